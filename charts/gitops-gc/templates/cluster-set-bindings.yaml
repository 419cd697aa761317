{{- /* A Placement sees only the sets that are bound to its namespace. Each set is bound once. */}}
{{- $sets := list }}
{{- if .Values.addon.placement.enabled }}
{{- $sets = concat $sets .Values.addon.placement.clusterSets }}
{{- end }}
{{- if .Values.policies.enabled }}
{{- $sets = concat $sets .Values.policies.clusterSets }}
{{- end }}
{{- range uniq $sets }}
---
apiVersion: cluster.open-cluster-management.io/v1beta2
kind: ManagedClusterSetBinding
metadata:
  name: {{ quote . }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "gitops-gc.labels" $ | nindent 4 }}
spec:
  clusterSet: {{ quote . }}
{{- end }}
