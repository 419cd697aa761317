# Enables the add-on, and with it collection, on every cluster labelled gitops-gc=enabled. Taking the
# label off, or deleting this policy, disables it again where this policy enabled it.
#
# A ManagedClusterAddOn lives on the hub, so the policy runs there. It needs a ManagedClusterSetBinding
# in its namespace, such as ../cluster-set-binding.yaml.
apiVersion: policy.open-cluster-management.io/v1
kind: Policy
metadata:
  name: gitops-gc-enable
  namespace: gitops-gc
spec:
  disabled: false
  remediationAction: enforce
  policy-templates:
    - objectDefinition:
        apiVersion: policy.open-cluster-management.io/v1
        kind: ConfigurationPolicy
        metadata:
          name: gitops-gc-enable
        spec:
          severity: medium
          remediationAction: enforce
          pruneObjectBehavior: DeleteIfCreated
          object-templates-raw: |
            {{- range (lookup "cluster.open-cluster-management.io/v1" "ManagedCluster" "" "" "gitops-gc=enabled").items }}
            {{- if not .metadata.deletionTimestamp }}
            - complianceType: musthave
              objectDefinition:
                apiVersion: addon.open-cluster-management.io/v1alpha1
                kind: ManagedClusterAddOn
                metadata:
                  name: gitops-gc
                  namespace: "{{ .metadata.name }}"
                spec: {}
            {{- end }}
            {{- end }}
---
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata:
  name: gitops-gc-enable
  namespace: gitops-gc
spec:
  predicates:
    - requiredClusterSelector:
        labelSelector:
          matchLabels:
            local-cluster: "true"
  # Without these an outage would take the policy away.
  tolerations:
    - {key: cluster.open-cluster-management.io/unreachable, operator: Exists}
    - {key: cluster.open-cluster-management.io/unavailable, operator: Exists}
---
apiVersion: policy.open-cluster-management.io/v1
kind: PlacementBinding
metadata:
  name: gitops-gc-enable
  namespace: gitops-gc
placementRef:
  apiGroup: cluster.open-cluster-management.io
  kind: Placement
  name: gitops-gc-enable
subjects:
  - apiGroup: policy.open-cluster-management.io
    kind: Policy
    name: gitops-gc-enable
