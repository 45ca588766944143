# yesbox on one machine, with Apache Kafka, MinIO and PostgreSQL. See docs/deployment.md.
#
#   deploy/make-secrets.sh          once: writes .env and a certificate
#   docker compose up -d --build --wait
#
# `make cluster` and the tests start the same commands as local processes. They rewrite addresses,
# so write each as HOST:PORT.
name: yesbox

x-replica-environment: &replica-environment
  YESBOX_LISTEN: 0.0.0.0:50051
  YESBOX_OPERATIONS_LISTEN: 0.0.0.0:9090
  YESBOX_METRICS_TOKEN: ${METRICS_TOKEN:?run deploy/make-secrets.sh}
  # Inside the Compose network. TLS ends at the proxy.
  YESBOX_PEERS: proxy:8080
  YESBOX_PEER_TLS: "false"

x-service-environment: &service-environment
  <<: *replica-environment
  YESBOX_ROOT_TOKEN: ${ROOT_TOKEN:?run deploy/make-secrets.sh}
  YESBOX_DATABASE_URL: postgresql://yesbox:${POSTGRES_PASSWORD:?run deploy/make-secrets.sh}@postgres:5432/yesbox
  YESBOX_S3_ENDPOINT: http://minio:9000
  YESBOX_S3_ACCESS_KEY: yesbox
  YESBOX_S3_SECRET_KEY: ${MINIO_PASSWORD:?run deploy/make-secrets.sh}
  YESBOX_KAFKA_SERVERS: kafka:9092
  YESBOX_KAFKA_SECURITY_PROTOCOL: SASL_PLAINTEXT
  YESBOX_KAFKA_USERNAME: yesbox
  YESBOX_KAFKA_PASSWORD: ${KAFKA_PASSWORD:?run deploy/make-secrets.sh}

x-health: &health
  interval: 10s
  timeout: 5s
  retries: 6
  start_period: 120s

x-replica: &replica
  image: yesbox:local
  # The migrate service builds it.
  pull_policy: never
  restart: unless-stopped
  init: true
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 30s
  # Networks that were downloaded and converted. Only a cache: replicas need not share it.
  volumes: ["models:/cache", "/tmp"]
  environment: *service-environment
  depends_on:
    migrate: { condition: service_completed_successfully }
  healthcheck:
    <<: *health
    test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9090/readyz')"]

x-gpu: &gpu
  <<: *replica
  profiles: [gpu]
  deploy:
    resources:
      reservations:
        devices: [{ driver: nvidia, count: 1, capabilities: [gpu] }]

services:
  kafka:
    image: apache/kafka:4.4.0
    restart: unless-stopped
    environment:
      CLUSTER_ID: eWVzYm94LWNvbXBvc2UtMQ
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_LISTENERS: CLIENTS://0.0.0.0:9092,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: CLIENTS://kafka:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: CLIENTS:SASL_PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_INTER_BROKER_LISTENER_NAME: CLIENTS
      KAFKA_SASL_ENABLED_MECHANISMS: PLAIN
      KAFKA_SASL_MECHANISM_INTER_BROKER_PROTOCOL: PLAIN
      KAFKA_LISTENER_NAME_CLIENTS_PLAIN_SASL_JAAS_CONFIG: >-
        org.apache.kafka.common.security.plain.PlainLoginModule required username="yesbox"
        password="${KAFKA_PASSWORD}" user_yesbox="${KAFKA_PASSWORD}";
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: "0"
      KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS: "4"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_LOG_CLEANER_DEDUPE_BUFFER_SIZE: "8000000"
      # A lone broker has no replica that would keep an event through a power cut.
      KAFKA_LOG_FLUSH_INTERVAL_MESSAGES: "1"
      KAFKA_HEAP_OPTS: -Xmx384m
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      <<: *health
      test: [CMD, nc, -z, 127.0.0.1, "9092"]

  minio:
    image: cgr.dev/chainguard/minio:latest
    restart: unless-stopped
    command: [server, /data, --address, "0.0.0.0:9000"]
    environment:
      MINIO_ROOT_USER: yesbox
      MINIO_ROOT_PASSWORD: ${MINIO_PASSWORD}
      MINIO_BROWSER: "off"
      MINIO_UPDATE: "off"
      MINIO_CALLHOME_ENABLE: "off"
    volumes: ["minio:/data"]
    # For backups.
    ports: ["127.0.0.1:19000:9000"]
    healthcheck:
      <<: *health
      test: [CMD, mc, ready, local]

  postgres:
    image: postgres:18
    restart: unless-stopped
    command: [postgres, -c, max_connections=200]
    environment:
      POSTGRES_USER: yesbox
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: ["postgres:/var/lib/postgresql"]
    # For backups.
    ports: ["127.0.0.1:15432:5432"]
    healthcheck:
      <<: *health
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, yesbox]

  proxy:
    image: traefik:v3.7
    restart: unless-stopped
    environment:
      TRAEFIK_ENTRYPOINTS_PUBLIC_ADDRESS: 0.0.0.0:8443
      TRAEFIK_ENTRYPOINTS_PUBLIC_HTTP_TLS: "true"
      # An upload is one request, however long it lasts.
      TRAEFIK_ENTRYPOINTS_PUBLIC_TRANSPORT_RESPONDINGTIMEOUTS_READTIMEOUT: "0"
      TRAEFIK_ENTRYPOINTS_INTERNAL_ADDRESS: 0.0.0.0:8080
      TRAEFIK_ENTRYPOINTS_INTERNAL_TRANSPORT_RESPONDINGTIMEOUTS_READTIMEOUT: "0"
      TRAEFIK_PING_ENTRYPOINT: internal
      TRAEFIK_PROVIDERS_FILE_FILENAME: /etc/yesbox/proxy.yml
      TRAEFIK_GLOBAL_CHECKNEWVERSION: "false"
      TRAEFIK_LOG_FORMAT: json
      # Read by proxy.yml.
      TLS_FOLDER: /etc/yesbox/tls
      REPLICAS_Catalog: catalog:50051
      REPLICAS_Oracle: oracle-1:50051,oracle-2:50051
      REPLICAS_Detection: detection-1:50051,detection-2:50051
      REPLICAS_Proposals: proposals:50051
      REPLICAS_Training: training:50051
      REPLICAS_Cameras: cameras:50051
      REPLICAS_Web: web:8000
    volumes:
      - ./deploy/proxy.yml:/etc/yesbox/proxy.yml:ro
      - ${TLS_FOLDER:?run deploy/make-secrets.sh}:/etc/yesbox/tls:ro
    ports: ["${PUBLIC_ADDRESS:-127.0.0.1:8443}:8443"]
    healthcheck:
      <<: *health
      test: [CMD, traefik, healthcheck]

  migrate:
    <<: *replica
    build: { context: ., dockerfile: deploy/Dockerfile }
    command: [migrate]
    restart: on-failure:3
    healthcheck: { disable: true }
    depends_on:
      kafka: { condition: service_healthy }
      minio: { condition: service_healthy }
      postgres: { condition: service_healthy }

  catalog:
    <<: *replica
    command: [serve, --cluster, catalog]

  oracle-1: &oracle
    <<: *replica
    command: [serve, --cluster, oracle]
  oracle-2: *oracle

  detection-1: &detection
    <<: *replica
    command: [serve, --cluster, detection]
    # A reviewer never waits for mining or training.
    cpu_shares: 256
  detection-2: *detection

  proposals:
    <<: *replica
    command: [serve, --cluster, proposals]
    cpu_shares: 256

  training:
    <<: *replica
    command: [serve, --cluster, training]
    cpu_shares: 256

  cameras:
    <<: *replica
    command: [serve, --cluster, cameras]
    cpu_shares: 256
    environment:
      <<: *service-environment
      # One for each replica of detection.
      YESBOX_CAMERA_CONCURRENT_DETECTIONS: "2"

  web:
    <<: *replica
    command: [serve, --cluster, web]
    environment:
      <<: *replica-environment
      YESBOX_LISTEN: 0.0.0.0:8000

  # These take the names by which the proxy knows the replicas that they replace.
  detection-gpu:
    <<: *gpu
    command: [serve, --cluster, detection]
    networks: { default: { aliases: [detection-1] } }

  training-gpu:
    <<: *gpu
    command: [serve, --cluster, training]
    networks: { default: { aliases: [training] } }

volumes:
  kafka:
  minio:
  postgres:
  models:
