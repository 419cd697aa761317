# A stand-in for ACM's MulticlusterApplicationSetReport: the real names, and no schema.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: multiclusterapplicationsetreports.apps.open-cluster-management.io
spec:
  group: apps.open-cluster-management.io
  scope: Namespaced
  names:
    kind: MulticlusterApplicationSetReport
    plural: multiclusterapplicationsetreports
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          x-kubernetes-preserve-unknown-fields: true
