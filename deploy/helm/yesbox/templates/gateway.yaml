{{- if .Values.gateway.enabled }}
apiVersion: gateway.networking.k8s.io/v1
kind: GRPCRoute
metadata:
  name: {{ include "yesbox.name" . }}
  labels: {{- include "yesbox.labels" . | nindent 4 }}
spec:
  parentRefs: {{ toJson .Values.gateway.parentRefs }}
  hostnames: [{{ required "Set gateway.grpcHost." .Values.gateway.grpcHost | quote }}]
  rules:
    {{- range splitList " " (include "yesbox.grpcServices" .) }}
    - matches:
        - method: { service: yesbox.v1.{{ title . }}Service }
      backendRefs:
        - { name: {{ include "yesbox.name" $ }}-{{ . }}, port: 50051 }
    {{- end }}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: {{ include "yesbox.name" . }}
  labels: {{- include "yesbox.labels" . | nindent 4 }}
spec:
  parentRefs: {{ toJson .Values.gateway.parentRefs }}
  hostnames: [{{ required "Set gateway.webHost." .Values.gateway.webHost | quote }}]
  rules:
    - backendRefs:
        - { name: {{ include "yesbox.name" . }}-web, port: 8000 }
{{- end }}
