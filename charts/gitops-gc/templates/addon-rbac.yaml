# Each agent is bound to this in its own cluster's namespace, and to nothing else on the hub.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gitops-gc-reporter
  labels: {{- include "gitops-gc.labels" . | nindent 4 }}
rules:
  # RBAC cannot limit a create by name. The CRD does.
  - apiGroups: [gitopsgc.open-cluster-management.io]
    resources: [clusterreports]
    verbs: [create]
  - apiGroups: [gitopsgc.open-cluster-management.io]
    resources: [clusterreports]
    resourceNames: [gitops-gc]
    verbs: [get, list, watch]
  - apiGroups: [gitopsgc.open-cluster-management.io]
    resources: [clusterreports/status]
    resourceNames: [gitops-gc]
    verbs: [update, patch]
{{- if .Values.addon.enabled }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gitops-gc-addon-manager
  labels: {{- include "gitops-gc.labels" . | nindent 4 }}
rules:
  - apiGroups: [addon.open-cluster-management.io]
    resources: [addondeploymentconfigs]
    verbs: [list, watch]
  - apiGroups: [addon.open-cluster-management.io]
    resources: [clustermanagementaddons]
    resourceNames: [gitops-gc]
    verbs: [list, watch]
  - apiGroups: [addon.open-cluster-management.io]
    resources: [clustermanagementaddons/status, managedclusteraddons/status]
    resourceNames: [gitops-gc]
    verbs: [patch]
  # OpenShift asks for this right before an object may name the add-on as its controller.
  - apiGroups: [addon.open-cluster-management.io]
    resources: [managedclusteraddons/finalizers]
    resourceNames: [gitops-gc]
    verbs: [update]
  # The work that delivers the agent.
  - apiGroups: [work.open-cluster-management.io]
    resources: [manifestworks]
    verbs: [create]
  - apiGroups: [work.open-cluster-management.io]
    resources: [manifestworks]
    resourceNames: [addon-gitops-gc-deploy-0]
    verbs: [patch]
  # The agent's certificate.
  - apiGroups: [certificates.k8s.io]
    resources: [certificatesigningrequests]
    verbs: [list, watch]
  - apiGroups: [certificates.k8s.io]
    resources: [certificatesigningrequests/approval]
    verbs: [update]
  - apiGroups: [certificates.k8s.io]
    resources: [signers]
    resourceNames: [kubernetes.io/kube-apiserver-client]
    verbs: [approve]
  # The agent's RoleBinding and its report. Both are applied, so their names limit the creates too.
  # Setting an owner on an existing object takes the right to delete it on OpenShift.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [rolebindings]
    resourceNames: [gitops-gc-reporter]
    verbs: [list, watch, create, patch, delete]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    resourceNames: [gitops-gc-reporter]
    verbs: [bind]
  - apiGroups: [gitopsgc.open-cluster-management.io]
    resources: [clusterreports]
    resourceNames: [gitops-gc]
    verbs: [create, patch, delete]
---
{{ include "gitops-gc.binding" (dict "root" . "kind" "ClusterRole" "name" "gitops-gc-addon-manager" "account" "gitops-gc-manager") }}
{{- end }}
