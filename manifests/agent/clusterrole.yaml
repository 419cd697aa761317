apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gitops-gc-agent
rules:
  # Each Argo CD controller, and the settings that it runs with. An instance can be in any namespace.
  - apiGroups: [apps]
    resources: [statefulsets, deployments]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [pods, configmaps]
    verbs: [list, watch]
  # What blocks a teardown. Secrets and custom resources are left out.
  - apiGroups: [""]
    resources: [configmaps, namespaces, persistentvolumeclaims, persistentvolumes, pods, serviceaccounts, services]
    verbs: [get]
  - apiGroups: [apps, batch, networking.k8s.io, policy, rbac.authorization.k8s.io, storage.k8s.io]
    resources: ["*"]
    verbs: [get]
  # Leftovers.
  - apiGroups: [work.open-cluster-management.io]
    resources: [appliedmanifestworks]
    verbs: [list, watch]
  # Freshness, and what a deletion would do.
  - apiGroups: [argoproj.io]
    resources: [applications, appprojects]
    verbs: [get, list, watch]
  # The Namespace guard. This ClusterRole owns its policy and bindings, so they go with the add-on.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    resourceNames: [gitops-gc-agent]
    verbs: [list, watch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies]
    resourceNames: [gitops-gc-namespace-guard]
    verbs: [get, list, watch, create, update, patch, delete]
  # There is one binding for each Application namespace, so their names are not known in advance.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicybindings]
    verbs: [list, watch, create, update, patch, delete]
  # The hand-over of a Namespace's tracking mark.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [list, watch, patch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
