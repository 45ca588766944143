# Traefik's routes: gRPC calls by the name of their service, and all else to the review page.
# Traefik expands this as a Go template. Each REPLICAS_* variable lists HOST:PORT with commas.
{{- $services := list "Catalog" "Oracle" "Detection" "Proposals" "Training" "Cameras" }}
http:
  routers:
    {{- range $services }}
    {{ lower . }}:
      rule: PathPrefix(`/yesbox.v1.{{ . }}Service/`)
      service: {{ lower . }}
    {{- end }}
    health-and-reflection:
      rule: PathPrefix(`/grpc.`)
      service: catalog
    web:
      rule: PathPrefix(`/`)
      entryPoints: [public]
      service: web

  services:
    {{- range $services }}
    {{ lower . }}:
      loadBalancer:
        # Asks only whether the process takes calls: an oracle records verdicts without Kafka.
        healthCheck: { mode: grpc, interval: 1s, timeout: 10s }
        servers:
          {{- range splitList "," (env (print "REPLICAS_" .)) }}
          - url: h2c://{{ . }}
          {{- end }}
    {{- end }}
    web:
      loadBalancer:
        healthCheck: { path: /healthz, interval: 1s, timeout: 10s }
        servers:
          {{- range splitList "," (env "REPLICAS_Web") }}
          - url: http://{{ . }}
          {{- end }}

tls:
  stores:
    default:
      defaultCertificate:
        certFile: "{{ env "TLS_FOLDER" }}/certificate.pem"
        keyFile: "{{ env "TLS_FOLDER" }}/key.pem"
