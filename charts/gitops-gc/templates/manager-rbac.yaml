apiVersion: v1
kind: ServiceAccount
metadata:
  name: gitops-gc-manager
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "gitops-gc.labels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gitops-gc-manager
  labels: {{- include "gitops-gc.labels" . | nindent 4 }}
rules:
  # The evidence for a verdict.
  - apiGroups: [argoproj.io]
    resources: [applications, applicationsets]
    verbs: [get, list, watch]
  - apiGroups: [cluster.open-cluster-management.io]
    resources: [managedclusters, placements, placementdecisions, restores]
    verbs: [get, list, watch]
  - apiGroups: [addon.open-cluster-management.io]
    resources: [managedclusteraddons]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [namespaces, configmaps]
    verbs: [get, list, watch]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list, watch]
  - apiGroups: [ramendr.openshift.io]
    resources: [drplacementcontrols]
    verbs: [get, list, watch]
  - apiGroups: [velero.io]
    resources: [restores]
    verbs: [get, list, watch]
  # Collection.
  - apiGroups: [work.open-cluster-management.io]
    resources: [manifestworks]
    verbs: [get, list, watch, delete]
  # The annotation that releases a terminating Application.
  - apiGroups: [argoproj.io]
    resources: [applications]
    verbs: [patch]
  # The admission policy that keeps it until then. This ClusterRole owns the policy and its binding,
  # so they go with the chart. Both are applied, so their name limits the creates too.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    resourceNames: [gitops-gc-ordered-teardown]
    verbs: [create, update, patch, delete]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    verbs: [list, watch]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    resourceNames: [gitops-gc-manager]
    verbs: [list, watch]
  # Records. The manager may not change the policy that limits it.
  - apiGroups: [gitopsgc.open-cluster-management.io]
    resources: [orphans]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [gitopsgc.open-cluster-management.io]
    resources: [collectionpolicies]
    verbs: [get, list, watch, create]
  - apiGroups: [gitopsgc.open-cluster-management.io]
    resources: [clusterreports]
    verbs: [get, list, watch, create]
  - apiGroups: [gitopsgc.open-cluster-management.io]
    resources: [orphans/status, collectionpolicies/status, clusterreports/status]
    verbs: [update, patch]
  - apiGroups: ["", events.k8s.io]
    resources: [events]
    verbs: [create, patch]
---
{{ include "gitops-gc.binding" (dict "root" . "kind" "ClusterRole" "name" "gitops-gc-manager" "account" "gitops-gc-manager") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: gitops-gc-manager
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "gitops-gc.labels" . | nindent 4 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
---
{{ include "gitops-gc.binding" (dict "root" . "kind" "Role" "name" "gitops-gc-manager" "account" "gitops-gc-manager") }}
