{{- if .Values.ingress.enabled }}
{{- $ingress := .Values.ingress }}
{{- $host := required "Set ingress.host." $ingress.host }}
{{- /* Two, because controllers take the protocol from an annotation on the whole Ingress. */}}
{{- range $kind := list "grpc" "web" }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ include "yesbox.name" $ }}-{{ $kind }}
  labels: {{- include "yesbox.labels" $ | nindent 4 }}
  annotations: {{ get $ingress (print $kind "Annotations") | toJson }}
spec:
  {{- with $ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls:
    - hosts: [{{ quote $host }}]
      secretName: {{ required "Set ingress.tlsSecret: tokens must not travel in the clear." $ingress.tlsSecret | quote }}
  rules:
    - host: {{ quote $host }}
      http:
        paths:
          {{- range ternary (list "web") (splitList " " (include "yesbox.grpcServices" $)) (eq $kind "web") }}
          - path: {{ ternary "/" (printf "/yesbox.v1.%sService" (title .)) (eq . "web") }}
            pathType: Prefix
            backend:
              service:
                name: {{ include "yesbox.name" $ }}-{{ . }}
                port: { name: {{ $kind }} }
          {{- end }}
{{- end }}
{{- end }}
