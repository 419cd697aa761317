# A stand-in for Ramen's DRPlacementControl: the real names, and no schema.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: drplacementcontrols.ramendr.openshift.io
spec:
  group: ramendr.openshift.io
  scope: Namespaced
  names:
    kind: DRPlacementControl
    plural: drplacementcontrols
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          type: object
          x-kubernetes-preserve-unknown-fields: true
