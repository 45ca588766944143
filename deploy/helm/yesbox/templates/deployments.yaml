{{- range $name, $service := .Values.services }}
{{- $port := ternary 8000 50051 (eq $name "web") }}
{{- $resources := deepCopy $service.resources }}
{{- if $service.gpus }}
{{- $_ := set $resources.limits "nvidia.com/gpu" $service.gpus }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "yesbox.name" $ }}-{{ $name }}
  labels: {{- include "yesbox.labels" $ | nindent 4 }}
spec:
  {{- if not (and $.Values.keda.enabled (hasKey $.Values.keda.scaled $name)) }}
  replicas: {{ $service.replicas }}
  {{- end }}
  {{- if $service.gpus }}
  # A new pod may need the GPU that an old one holds.
  strategy:
    rollingUpdate: { maxSurge: 0, maxUnavailable: 1 }
  {{- end }}
  selector:
    matchLabels: {{- include "yesbox.selector" $ | nindent 6 }}
      app.kubernetes.io/component: {{ $name }}
  template:
    metadata:
      labels: {{- include "yesbox.labels" $ | nindent 8 }}
        app.kubernetes.io/component: {{ $name }}
    spec: {{- include "yesbox.pod" $ | nindent 6 }}
      {{- with pick $service "nodeSelector" "tolerations" "affinity" }}
      {{- toYaml . | nindent 6 }}
      {{- end }}
      terminationGracePeriodSeconds: 45
      containers:
        - name: {{ $name }}
          {{- include "yesbox.container" $ | nindent 10 }}
          args: [serve, --cluster, {{ $name }}]
          env:
            - { name: YESBOX_LISTEN, value: "0.0.0.0:{{ $port }}" }
            # Otherwise torch and ONNX Runtime start a thread for each core of the node.
            - name: OMP_NUM_THREADS
              valueFrom:
                resourceFieldRef: { resource: limits.cpu }
            {{- include "yesbox.replicaVariables" $ | nindent 12 }}
            {{- if ne $name "web" }}
            {{- include "yesbox.secret" (list $ "root-token" false) | nindent 12 }}
            {{- include "yesbox.adapterVariables" $ | nindent 12 }}
            {{- end }}
            {{- include "yesbox.variables" (merge (dict) ($service.env | default dict) $.Values.env) | nindent 12 }}
          ports:
            - { name: main, containerPort: {{ $port }} }
            - { name: operations, containerPort: 9090 }
          startupProbe:
            httpGet: { path: /healthz, port: operations }
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: operations }
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: operations }
            periodSeconds: 5
            timeoutSeconds: 5
          # Lets the Service stop sending calls before the drain refuses them.
          lifecycle:
            preStop:
              sleep: { seconds: 5 }
          resources: {{ toJson $resources }}
          volumeMounts: {{- include "yesbox.mounts" $ | nindent 12 }}
            - { name: models, mountPath: /cache }
            {{- if $.Values.internalTlsSecret }}
            - { name: tls, mountPath: /etc/yesbox/tls, readOnly: true }
            {{- end }}
      volumes: {{- include "yesbox.volumes" $ | nindent 8 }}
        - name: models
          {{- if and $.Values.models.existingClaim (has $name (list "detection" "proposals" "training")) }}
          persistentVolumeClaim: { claimName: {{ quote $.Values.models.existingClaim }} }
          {{- else }}
          emptyDir: {}
          {{- end }}
        {{- with $.Values.internalTlsSecret }}
        - { name: tls, secret: { secretName: {{ quote . }} } }
        {{- end }}
{{- end }}
