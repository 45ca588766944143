# Before any pod is replaced, so that a migration that fails leaves the old version running.
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "yesbox.name" . }}-migrate
  labels: {{- include "yesbox.labels" . | nindent 4 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 3
  template:
    metadata:
      labels: {{- include "yesbox.labels" . | nindent 8 }}
        app.kubernetes.io/component: migrate
    spec: {{- include "yesbox.pod" . | nindent 6 }}
      restartPolicy: Never
      containers:
        - name: migrate
          {{- include "yesbox.container" . | nindent 10 }}
          args: [migrate]
          env: {{- include "yesbox.adapterVariables" . | nindent 12 }}
            {{- include "yesbox.variables" .Values.env | nindent 12 }}
          resources: { requests: { cpu: 100m, memory: 256Mi }, limits: { cpu: "1", memory: 1Gi } }
          volumeMounts: {{- include "yesbox.mounts" . | nindent 12 }}
      volumes: {{- include "yesbox.volumes" . | nindent 8 }}
