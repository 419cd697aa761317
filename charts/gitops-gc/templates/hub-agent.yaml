{{- /* The manifests are those that the add-on delivers to a managed cluster. */}}
{{- if .Values.hubAgent.enabled }}
{{- $values := .Values.hubAgent }}
{{- $labels := include "gitops-gc.labels" . | fromYaml }}
{{- $deployment := .Files.Get "files/agent/deployment.yaml" | fromYaml }}
{{- $clusterRole := .Files.Get "files/agent/clusterrole.yaml" | fromYaml }}
{{- $role := .Files.Get "files/agent/role.yaml" | fromYaml }}
{{- $binding := dict "root" . "account" "gitops-gc-agent" }}

{{- $optional := list }}
{{- range $setting, $rules := .Files.Get "files/agent/optional-rules.yaml" | fromYaml }}
{{- if get $values $setting }}
{{- $optional = concat $optional $rules }}
{{- end }}
{{- end }}
{{- if not $values.argoCDNamespaces }}
{{- $_ := set $clusterRole "rules" (concat $clusterRole.rules $optional) }}
{{- end }}

{{- $pod := $deployment.spec.template.spec }}
{{- $container := first $pod.containers }}
{{- $args := list (print "--namespace=" .Release.Namespace) (print "--cluster-name=" .Release.Namespace) (print "--guard=" $values.guard)
  (printf "--read-cluster-secrets=%t" $values.readClusterSecrets) (printf "--repair-shards=%t" $values.repairShards) }}
{{- $_ := set $container "args" (concat $container.args $args $values.extraArgs) }}
{{- $_ := set $container "resources" ($values.resources | default $container.resources) }}
{{- $_ := merge $container (dict "image" (include "gitops-gc.image" .) "imagePullPolicy" .Values.image.pullPolicy) }}
{{- $pullSecrets := list }}
{{- range .Values.image.pullSecrets }}
{{- $pullSecrets = append $pullSecrets (dict "name" .) }}
{{- end }}
{{- $_ := merge $pod (dict "nodeSelector" $values.nodeSelector "tolerations" $values.tolerations "imagePullSecrets" $pullSecrets) }}
{{- $_ := set $clusterRole.metadata "labels" $labels }}
{{- range list $deployment $role }}
{{- $_ := merge .metadata (dict "namespace" $.Release.Namespace "labels" $labels) }}
{{- end }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: gitops-gc-agent
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- toYaml $labels | nindent 4 }}
{{- range list $clusterRole $role }}
---
{{ toYaml . }}
---
{{ include "gitops-gc.binding" (merge (dict "kind" .kind "name" .metadata.name) $binding) }}
{{- end }}
{{- if $optional }}
{{- range $values.argoCDNamespaces }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: gitops-gc-agent-shards
  namespace: {{ quote . }}
  labels: {{- toYaml $labels | nindent 4 }}
rules: {{- toYaml $optional | nindent 2 }}
---
{{ include "gitops-gc.binding" (merge (dict "kind" "Role" "name" "gitops-gc-agent-shards" "namespace" .) $binding) }}
{{- end }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: gitops-gc-reporter
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- toYaml $labels | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: gitops-gc-reporter
subjects:
  - kind: ServiceAccount
    name: gitops-gc-agent
    namespace: {{ .Release.Namespace | quote }}
---
{{ toYaml $deployment }}
{{- end }}
