# A cluster is non-compliant unless its add-on is available and its report says that the
# Applications are fresh, the shards healthy and no teardown stuck. What is missing or Unknown
# counts as a problem, so a dead agent cannot look compliant.
apiVersion: policy.open-cluster-management.io/v1
kind: Policy
metadata:
  name: gitops-gc-clusters
  namespace: gitops-gc
  annotations:
    policy.open-cluster-management.io/description: Argo CD on this cluster reconciles every Application, and no teardown is stuck.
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
          name: gitops-gc-cluster
        spec:
          severity: high
          remediationAction: inform
          # The hub resolves this whole object as one template with its keys sorted, so $problems is
          # set here and still in scope in object-templates-raw. A report's text is cut down to
          # plain characters, because the cluster would run a template that it found in there.
          customMessage:
            compliant: Every Application is fresh, the shards are healthy and no teardown is stuck.
            noncompliant: |
              {{hub $problems := list hub}}
              {{hub- $addon := lookup "addon.open-cluster-management.io/v1alpha1" "ManagedClusterAddOn" .ManagedClusterName "gitops-gc" | default dict hub}}
              {{hub- $report := lookup "gitopsgc.open-cluster-management.io/v1alpha1" "ClusterReport" .ManagedClusterName "gitops-gc" | default dict hub}}
              {{hub- $available := false hub}}
              {{hub- range dig "status" "conditions" list $addon hub}}
                {{hub- if and (eq .type "Available") (eq .status "True") hub}}{{hub $available = true hub}}{{hub end hub}}
              {{hub- end hub}}
              {{hub- if not $available hub}}
                {{hub- $problems = append $problems "AddonUnavailable: the gitops-gc add-on is not available." hub}}
              {{hub- end hub}}
              {{hub- range $type := list "AgentReporting" "ApplicationsFresh" "ShardsHealthy" "TeardownsProgressing" hub}}
                {{hub- $c := dict "status" "Unknown" "reason" "AwaitingReport" "message" "The agent has not reported yet." hub}}
                {{hub- range dig "status" "conditions" list $report hub}}
                  {{hub- if eq .type $type hub}}{{hub $c = . hub}}{{hub end hub}}
                {{hub- end hub}}
                {{hub- if ne $c.status "True" hub}}
                  {{hub- $problems = append $problems (printf "%s is %s, %.64s: %.600s" $type $c.status $c.reason $c.message) hub}}
                  {{hub- if eq $type "AgentReporting" hub}}{{hub break hub}}{{hub end hub}}
                {{hub- end hub}}
              {{hub- end hub}}
              {{hub- regexFindAll "[A-Za-z0-9./:;,()=_-]+" (join " - " $problems) -1 | join " " | default "No problem." hub}}
          # No Namespace can have a dot in its name, so nothing on the cluster can satisfy this.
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
  name: gitops-gc-clusters
  namespace: gitops-gc
spec:
  predicates:
    - requiredClusterSelector:
        labelSelector:
          # The hub puts this label on every cluster that has the add-on, whatever its health.
          matchExpressions:
            - {key: feature.open-cluster-management.io/addon-gitops-gc, operator: Exists}
  # Without these an outage would take the policy away.
  tolerations:
    - {key: cluster.open-cluster-management.io/unreachable, operator: Exists}
    - {key: cluster.open-cluster-management.io/unavailable, operator: Exists}
---
apiVersion: policy.open-cluster-management.io/v1
kind: PlacementBinding
metadata:
  name: gitops-gc-clusters
  namespace: gitops-gc
placementRef:
  apiGroup: cluster.open-cluster-management.io
  kind: Placement
  name: gitops-gc-clusters
subjects:
  - apiGroup: policy.open-cluster-management.io
    kind: Policy
    name: gitops-gc-clusters
