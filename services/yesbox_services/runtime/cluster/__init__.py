"""Services as replicas that share only PostgreSQL, an S3 bucket and Kafka."""
