{{/* What the Deployments and the migration Job have in common. */}}

{{- define "yesbox.pod" -}}
automountServiceAccountToken: false
# Their variables would be named YESBOX_*, like our settings.
enableServiceLinks: false
{{- with .Values.image.pullSecrets }}
imagePullSecrets: {{ toJson . }}
{{- end }}
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  seccompProfile: { type: RuntimeDefault }
{{- end }}

{{- define "yesbox.container" -}}
image: "{{ required "Set image.repository." .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
{{- end }}

{{- define "yesbox.volumes" -}}
- { name: scratch, emptyDir: {} }
{{- with .Values.authorityConfigMap }}
- { name: authority, configMap: { name: {{ quote . }} } }
{{- end }}
{{- end }}

{{- define "yesbox.mounts" -}}
- { name: scratch, mountPath: /tmp }
{{- if .Values.authorityConfigMap }}
- { name: authority, mountPath: /etc/yesbox/authority, readOnly: true }
{{- end }}
{{- end }}

{{/* Takes a dict of variables, and leaves out the empty ones. */}}
{{- define "yesbox.variables" -}}
{{- range $name, $value := . }}
{{- if ne (toString $value) "" }}
- { name: {{ $name }}, value: {{ toString $value | quote }} }
{{- end }}
{{- end }}
{{- end }}

{{/* Takes (list $ KEY OPTIONAL). The variable is named after the key. */}}
{{- define "yesbox.secret" -}}
- name: YESBOX_{{ index . 1 | upper | replace "-" "_" }}
  valueFrom:
    secretKeyRef:
      name: {{ required "Set existingSecret." (first .).Values.existingSecret | quote }}
      key: {{ index . 1 }}
      optional: {{ index . 2 }}
{{- end }}

{{- define "yesbox.adapterVariables" -}}
{{- $authority := ternary "/etc/yesbox/authority/ca.crt" "" (ne .Values.authorityConfigMap "") -}}
{{- $sasl := hasPrefix "SASL" .Values.kafka.securityProtocol -}}
{{ include "yesbox.secret" (list $ "database-url" false) }}
{{ include "yesbox.secret" (list $ "s3-access-key" false) }}
{{ include "yesbox.secret" (list $ "s3-secret-key" false) }}
{{ include "yesbox.secret" (list $ "kafka-password" (not $sasl)) }}
{{- include "yesbox.variables" (dict
  "YESBOX_KAFKA_SERVERS" (required "Set kafka.servers." .Values.kafka.servers)
  "YESBOX_KAFKA_PREFIX" .Values.kafka.prefix
  "YESBOX_KAFKA_PARTITIONS" .Values.kafka.partitions
  "YESBOX_KAFKA_REPLICATION" .Values.kafka.replication
  "YESBOX_KAFKA_SECURITY_PROTOCOL" .Values.kafka.securityProtocol
  "YESBOX_KAFKA_SASL_MECHANISM" .Values.kafka.saslMechanism
  "YESBOX_KAFKA_USERNAME" .Values.kafka.username
  "YESBOX_KAFKA_CA_FILE" $authority
  "YESBOX_S3_ENDPOINT" (required "Set s3.endpoint." .Values.s3.endpoint)
  "YESBOX_S3_BUCKET" .Values.s3.bucket
  "YESBOX_S3_REGION" .Values.s3.region
  "YESBOX_S3_CA_FILE" $authority
  "PGSSLROOTCERT" $authority
) }}
{{- end }}

{{- define "yesbox.replicaVariables" -}}
{{- $peers := list -}}
{{- range splitList " " (include "yesbox.grpcServices" .) }}
{{- $peers = append $peers (printf "%s=%s-%s:50051" . (include "yesbox.name" $) .) }}
{{- end -}}
{{- $tls := ne .Values.internalTlsSecret "" -}}
{{ include "yesbox.secret" (list $ "metrics-token" true) }}
{{- include "yesbox.variables" (dict
  "YESBOX_OPERATIONS_LISTEN" "0.0.0.0:9090"
  "YESBOX_PEERS" (join "," $peers)
  "YESBOX_PEER_TLS" (ternary "/etc/yesbox/tls/ca.crt" "false" $tls)
  "YESBOX_TLS_CERTIFICATE" (ternary "/etc/yesbox/tls/tls.crt" "" $tls)
  "YESBOX_TLS_KEY" (ternary "/etc/yesbox/tls/tls.key" "" $tls)
  "HF_ENDPOINT" .Values.models.mirror
  "HF_HUB_OFFLINE" (ternary "1" "" .Values.models.offline)
) }}
{{- end }}
