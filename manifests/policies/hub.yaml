# The hub is non-compliant when orphans are held, a breaker is open, agents are silent, or the
# manager cannot read or is down. The templates work as in clusters.yaml.
apiVersion: policy.open-cluster-management.io/v1
kind: Policy
metadata:
  name: gitops-gc-hub
  namespace: gitops-gc
  annotations:
    policy.open-cluster-management.io/description: No orphaned ManifestWork waits for a person, and every agent reports.
    policy.open-cluster-management.io/standards: NIST SP 800-53
    policy.open-cluster-management.io/categories: CM Configuration Management
    policy.open-cluster-management.io/controls: CM-2 Baseline Configuration
spec:
  disabled: false
  remediationAction: inform
  hubTemplateOptions:
    serviceAccountName: gitops-gc-policies
  policy-templates:
    - objectDefinition:
        apiVersion: policy.open-cluster-management.io/v1
        kind: ConfigurationPolicy
        metadata:
          name: gitops-gc-hub
        spec:
          severity: high
          remediationAction: inform
          # A dead manager leaves its last status behind, so its Deployment is checked too.
          customMessage:
            compliant: No orphan is held, no breaker is open and every agent reports.
            noncompliant: |
              {{hub $problems := list hub}}
              {{hub- $manager := lookup "apps/v1" "Deployment" .PolicyMetadata.namespace "gitops-gc-manager" | default dict hub}}
              {{hub- $fleet := lookup "gitopsgc.open-cluster-management.io/v1alpha1" "CollectionPolicy" "" "default" | default dict hub}}
              {{hub- $hubAgent := lookup "gitopsgc.open-cluster-management.io/v1alpha1" "ClusterReport" .PolicyMetadata.namespace "gitops-gc" | default dict hub}}
              {{hub- if not (dig "status" "availableReplicas" 0 $manager) hub}}
                {{hub- $problems = append $problems "ManagerDown: Deployment gitops-gc-manager has no available replica." hub}}
              {{hub- end hub}}
              {{hub- range $type := list "HubReadable" "NoOrphansHeld" "BreakersClosed" "AgentsReporting" hub}}
                {{hub- $c := dict "status" "Unknown" "reason" "NotJudged" "message" "CollectionPolicy default does not say." hub}}
                {{hub- range dig "status" "conditions" list $fleet hub}}
                  {{hub- if eq .type $type hub}}{{hub $c = . hub}}{{hub end hub}}
                {{hub- end hub}}
                {{hub- if ne $c.status "True" hub}}
                  {{hub- $problems = append $problems (printf "%s is %s: %.600s" $type $c.status $c.message) hub}}
                {{hub- end hub}}
              {{hub- end hub}}
              {{hub- range dig "status" "conditions" list $hubAgent hub}}
                {{hub- if and (has .type (list "ApplicationsFresh" "ShardsHealthy" "TeardownsProgressing")) (ne .status "True") (ne .reason "AgentSilent") hub}}
                  {{hub- $problems = append $problems (printf "%s is %s on the hub itself: %.600s" .type .status .message) hub}}
                {{hub- end hub}}
              {{hub- end hub}}
              {{hub- regexFindAll "[A-Za-z0-9./:;,()=_-]+" (join " - " $problems) -1 | join " " | default "No problem." hub}}
          object-templates-raw: |
            {{hub if $problems hub}}
            - complianceType: musthave
              objectDefinition:
                apiVersion: v1
                kind: Namespace
                metadata:
                  name: gitops-gc.sees-no-problem
            {{hub else hub}}
            []
            {{hub end hub}}
---
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata:
  name: gitops-gc-hub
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
  name: gitops-gc-hub
  namespace: gitops-gc
placementRef:
  apiGroup: cluster.open-cluster-management.io
  kind: Placement
  name: gitops-gc-hub
subjects:
  - apiGroup: policy.open-cluster-management.io
    kind: Policy
    name: gitops-gc-hub
