{{- define "unwedge-register.name" -}}
{{ .Release.Name | trunc 44 | trimSuffix "-" }}-webhooks
{{- end }}

{{- define "unwedge-register.manifest" -}}
{{ tpl (required "manifest: give the webhook configurations as YAML text" .Values.manifest) . }}
{{- end }}

{{- define "unwedge-register.labels" -}}
app.kubernetes.io/name: unwedge-register
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}
