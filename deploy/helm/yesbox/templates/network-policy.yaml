{{- if .Values.networkPolicy.enabled }}
{{- $policy := .Values.networkPolicy }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "yesbox.name" . }}
  labels: {{- include "yesbox.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "yesbox.selector" . | nindent 6 }}
  policyTypes: [Ingress{{ if $policy.egress }}, Egress{{ end }}]
  ingress:
    - ports: [{ port: main }]
      from:
        - podSelector:
            matchLabels: {{- include "yesbox.selector" . | nindent 14 }}
        {{- range $policy.callers }}
        - {{ toJson . }}
        {{- end }}
    {{- /* An empty list would let everybody in. */}}
    {{- with $policy.scrapers }}
    - ports: [{ port: operations }]
      from: {{ toJson . }}
    {{- end }}
  {{- if $policy.egress }}
  egress:
    - ports: [{ port: 53, protocol: UDP }, { port: 53, protocol: TCP }]
    - ports: [{ port: 50051 }]
      to:
        - podSelector:
            matchLabels: {{- include "yesbox.selector" . | nindent 14 }}
    {{- range $policy.egress }}
    - {{ toJson . }}
    {{- end }}
  {{- end }}
{{- if $policy.cameraEgress }}
{{- if not $policy.egress }}
{{- fail "Set networkPolicy.egress too: without it, cameraEgress would limit nothing." }}
{{- end }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "yesbox.name" . }}-cameras
  labels: {{- include "yesbox.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "yesbox.selector" . | nindent 6 }}
      app.kubernetes.io/component: cameras
  policyTypes: [Egress]
  egress: {{ toJson $policy.cameraEgress }}
{{- end }}
{{- end }}
