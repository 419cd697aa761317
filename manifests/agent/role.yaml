apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: gitops-gc-agent
rules:
  # Leader election, and the lease that makes the add-on available.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
  - apiGroups: ["", events.k8s.io]
    resources: [events]
    verbs: [create, patch]
