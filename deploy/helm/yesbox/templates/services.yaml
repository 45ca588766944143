{{- $tls := ne .Values.internalTlsSecret "" }}
{{- range $name, $service := .Values.services }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "yesbox.name" $ }}-{{ $name }}
  labels: {{- include "yesbox.labels" $ | nindent 4 }}
spec:
  selector: {{- include "yesbox.selector" $ | nindent 4 }}
    app.kubernetes.io/component: {{ $name }}
  ports:
    {{- if eq $name "web" }}
    - { name: web, port: 8000, targetPort: main, appProtocol: {{ ternary "https" "http" $tls }} }
    {{- else }}
    - { name: grpc, port: 50051, targetPort: main, appProtocol: {{ ternary "https" "kubernetes.io/h2c" $tls }} }
    {{- end }}
{{- end }}
