# The policies run on managed clusters, and what they judge is on the hub. Their hub templates read
# it as this account.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: gitops-gc-policies
  namespace: gitops-gc
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gitops-gc-policies
rules:
  - apiGroups: [gitopsgc.open-cluster-management.io]
    resources: [clusterreports, collectionpolicies]
    verbs: [get, list, watch]
  - apiGroups: [addon.open-cluster-management.io]
    resources: [managedclusteraddons]
    resourceNames: [gitops-gc]
    verbs: [get, list, watch]
  - apiGroups: [apps]
    resources: [deployments]
    resourceNames: [gitops-gc-manager]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gitops-gc-policies
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: gitops-gc-policies
subjects:
  - kind: ServiceAccount
    name: gitops-gc-policies
    namespace: gitops-gc
