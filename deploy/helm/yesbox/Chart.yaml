apiVersion: v2
name: yesbox
description: The yesbox services, on your own Kafka, S3 and PostgreSQL.
type: application
version: 0.1.0
appVersion: 0.1.0
# For the sleep before a pod is stopped.
kubeVersion: ">=1.30.0-0"
