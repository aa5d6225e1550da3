{{- $roles := dict "reader" (concat (.Files.Get "rules/reader.yaml" | fromYaml).rules .Values.extraRules) }}
{{- $_ := set $roles "events" (list (dict "apiGroups" (list "") "resources" (list "events") "verbs" (list "create"))) }}
{{- if .Values.rescue.enabled }}
{{- $_ := set $roles "rescuer" (.Files.Get "rules/rescuer.yaml" | fromYaml).rules }}
{{- end }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
{{- range $role, $rules := $roles }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $.Release.Name }}-chart-{{ $role }}
rules: {{- toYaml $rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $.Release.Name }}-chart-{{ $role }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $.Release.Name }}-chart-{{ $role }}}
subjects:
  - {kind: ServiceAccount, name: {{ $.Release.Name }}, namespace: {{ $.Release.Namespace }}}
{{- end }}
