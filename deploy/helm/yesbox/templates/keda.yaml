{{- if .Values.keda.enabled }}
{{- range $name, $scaled := .Values.keda.scaled }}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: {{ include "yesbox.name" $ }}-{{ $name }}
  labels: {{- include "yesbox.labels" $ | nindent 4 }}
spec:
  scaleTargetRef:
    name: {{ include "yesbox.name" $ }}-{{ $name }}
  # Never none, as these services also answer calls.
  minReplicaCount: {{ max 1 (get $.Values.services $name).replicas }}
  maxReplicaCount: {{ min $scaled.maxReplicas $.Values.kafka.partitions }}
  triggers:
    - type: kafka
      metadata:
        bootstrapServers: {{ quote $.Values.kafka.servers }}
        consumerGroup: {{ print $.Values.kafka.prefix $scaled.group | quote }}
        lagThreshold: {{ quote $.Values.keda.lagThreshold }}
        offsetResetPolicy: earliest
      {{- with $.Values.keda.authenticationRef }}
      authenticationRef: { name: {{ quote . }} }
      {{- end }}
{{- end }}
{{- end }}
