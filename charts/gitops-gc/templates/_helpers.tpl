{{/* Object names are fixed, because a hub has room for one release. */}}

{{- define "gitops-gc.labels" -}}
app.kubernetes.io/name: gitops-gc
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "gitops-gc.managerSelector" -}}
app.kubernetes.io/name: gitops-gc
app.kubernetes.io/component: manager
{{- end }}

{{- define "gitops-gc.image" -}}
{{- required "set image.repository: no image is published, so build one with `make image` and push it to your registry" .Values.image.repository }}
{{- if .Values.image.digest }}@{{ .Values.image.digest }}{{ else }}:{{ .Values.image.tag | default .Chart.AppVersion }}{{ end }}
{{- end }}

{{/* Binds a role to a ServiceAccount of the release. Takes root, kind, name and account, and a Role's namespace if that is another. */}}
{{- define "gitops-gc.binding" -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ .kind }}Binding
metadata:
  name: {{ .name }}
  {{- if eq .kind "Role" }}
  namespace: {{ .namespace | default .root.Release.Namespace | quote }}
  {{- end }}
  labels: {{- include "gitops-gc.labels" .root | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ .kind }}
  name: {{ .name }}
subjects:
  - kind: ServiceAccount
    name: {{ .account }}
    namespace: {{ .root.Release.Namespace | quote }}
{{- end }}
