# See docs/deployment.md.

image:
  # Required: where you pushed the image of deploy/Dockerfile.
  repository: ""
  # By default the chart's appVersion.
  tag: ""
  pullSecrets: []

# Required: a Secret with the keys root-token (32 characters or more), database-url, s3-access-key
# and s3-secret-key; with SASL, kafka-password; and to let Prometheus in, metrics-token.
existingSecret: ""

kafka:
  # Required: HOST:PORT, with commas between several.
  servers: ""
  prefix: yesbox.
  partitions: 12
  # -1 takes the broker's default.
  replication: -1
  securityProtocol: SASL_SSL
  saslMechanism: SCRAM-SHA-512
  username: yesbox

s3:
  # Required, such as https://minio.example.com.
  endpoint: ""
  bucket: yesbox
  region: ""

# A ConfigMap whose ca.crt has signed the certificates of Kafka, S3 and PostgreSQL.
authorityConfigMap: ""

# A Secret with tls.crt, tls.key and ca.crt, as cert-manager writes it, for the names of all seven
# Services. With it the services speak only TLS, to one another and to the ingress.
internalTlsSecret: ""

models:
  # A claim that all pods can mount, to keep downloaded networks. Otherwise each pod has its own.
  existingClaim: ""
  # A Hugging Face mirror, for a cluster with no internet.
  mirror: ""
  # Use only what the claim holds.
  offline: false

# Further variables for every service, such as YESBOX_LOG_LEVEL. Quote large numbers.
env: {}

# Each also takes gpus, env, nodeSelector, tolerations and affinity.
services:
  catalog:
    replicas: 2
    resources: { requests: { cpu: 250m, memory: 512Mi }, limits: { cpu: "2", memory: 2Gi } }
  oracle:
    replicas: 2
    resources: { requests: { cpu: 250m, memory: 256Mi }, limits: { cpu: "1", memory: 1Gi } }
  detection:
    replicas: 2
    gpus: 1
    resources: { requests: { cpu: "1", memory: 2Gi }, limits: { cpu: "4", memory: 6Gi } }
  proposals:
    replicas: 1
    resources: { requests: { cpu: "1", memory: 2Gi }, limits: { cpu: "4", memory: 6Gi } }
  training:
    replicas: 1
    gpus: 1
    resources: { requests: { cpu: "1", memory: 4Gi }, limits: { cpu: "4", memory: 12Gi } }
  cameras:
    replicas: 2
    env: { YESBOX_CAMERA_CONCURRENT_DETECTIONS: "2" }
    resources: { requests: { cpu: 500m, memory: 512Mi }, limits: { cpu: "4", memory: 4Gi } }
  web:
    replicas: 2
    resources: { requests: { cpu: 100m, memory: 256Mi }, limits: { cpu: "1", memory: 1Gi } }

# One host for the SDK and the review page.
ingress:
  enabled: false
  className: ""
  host: ""
  tlsSecret: ""
  # What tells your controller that these backends speak gRPC, and that streams may last.
  grpcAnnotations: {}
  webAnnotations: {}

# The Gateway API does not let a GRPCRoute and an HTTPRoute share a host.
gateway:
  enabled: false
  parentRefs: []
  grpcHost: ""
  webHost: ""

networkPolicy:
  enabled: true
  # Who may call the services besides one another. Narrow it to your ingress controller.
  callers: [{ namespaceSelector: {} }]
  # Who may read /metrics.
  scrapers: [{ namespaceSelector: {} }]
  # Rules for Kafka, S3, PostgreSQL and the models. With any, all else but DNS is shut.
  egress: []
  # With `egress`, further rules for the cameras service alone, which lead to your cameras.
  cameraEgress: []

# Scales on the lag of consumer groups. Needs KEDA.
keda:
  enabled: false
  # A TriggerAuthentication with Kafka's sasl, tls, username and password.
  authenticationRef: ""
  # Waiting events for each replica.
  lagThreshold: 2
  scaled:
    detection: { group: detection.mining, maxReplicas: 8 }
    proposals: { group: proposals.proposing, maxReplicas: 4 }
