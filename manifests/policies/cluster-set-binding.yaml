# A Placement sees only the sets that are bound to its namespace.
apiVersion: cluster.open-cluster-management.io/v1beta2
kind: ManagedClusterSetBinding
metadata:
  name: global
  namespace: gitops-gc
spec:
  clusterSet: global
