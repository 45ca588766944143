{{/* Short enough to leave room for a service's name. */}}
{{- define "yesbox.name" -}}
{{- ternary .Release.Name (printf "%s-yesbox" .Release.Name) (contains "yesbox" .Release.Name) | trunc 50 | trimSuffix "-" -}}
{{- end }}

{{- define "yesbox.selector" -}}
app.kubernetes.io/name: yesbox
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "yesbox.labels" -}}
{{ include "yesbox.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* The services that speak gRPC, with spaces between. */}}
{{- define "yesbox.grpcServices" -}}
{{- without (keys .Values.services) "web" | sortAlpha | join " " -}}
{{- end }}
