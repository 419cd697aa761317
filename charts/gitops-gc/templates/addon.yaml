{{- if .Values.addon.enabled }}
apiVersion: addon.open-cluster-management.io/v1alpha1
kind: ClusterManagementAddOn
metadata:
  name: gitops-gc
  labels: {{- include "gitops-gc.labels" . | nindent 4 }}
  annotations:
    addon.open-cluster-management.io/lifecycle: addon-manager
spec:
  addOnMeta:
    displayName: GitOps garbage collector
    description: Collects orphaned ManifestWorks, and reports stale Argo CD Applications and shard faults.
  supportedConfigs:
    - group: addon.open-cluster-management.io
      resource: addondeploymentconfigs
      defaultConfig:
        namespace: {{ .Release.Namespace | quote }}
        name: gitops-gc
  installStrategy:
    {{- if .Values.addon.placement.enabled }}
    type: Placements
    placements:
      - namespace: {{ .Release.Namespace | quote }}
        name: gitops-gc
        rolloutStrategy:
          type: All
    {{- else }}
    type: Manual
    {{- end }}
---
apiVersion: addon.open-cluster-management.io/v1alpha1
kind: AddOnDeploymentConfig
metadata:
  name: gitops-gc
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "gitops-gc.labels" . | nindent 4 }}
spec: {{- toYaml .Values.addon.config | nindent 2 }}
{{- if .Values.addon.placement.enabled }}
---
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata:
  name: gitops-gc
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "gitops-gc.labels" . | nindent 4 }}
spec:
  clusterSets: {{- toYaml .Values.addon.placement.clusterSets | nindent 4 }}
  {{- with .Values.addon.placement.labelSelector }}
  predicates:
    - requiredClusterSelector:
        labelSelector: {{- toYaml . | nindent 10 }}
  {{- end }}
  # Without these an outage would uninstall the agent, and the guard with it.
  tolerations:
    - {key: cluster.open-cluster-management.io/unreachable, operator: Exists}
    - {key: cluster.open-cluster-management.io/unavailable, operator: Exists}
{{- end }}
{{- else if .Values.addon.placement.enabled }}
{{- fail "addon.placement.enabled needs addon.enabled" }}
{{- end }}
