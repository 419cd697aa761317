apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: gitops-gc-agent
rules:
  # Leader election, and the lease that makes the add-on available.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [gitops-gc, gitops-gc-agent]
    verbs: [get, update]
  - apiGroups: ["", events.k8s.io]
    resources: [events]
    verbs: [create, patch]
