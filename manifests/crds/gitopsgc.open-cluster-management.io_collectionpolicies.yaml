---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: collectionpolicies.gitopsgc.open-cluster-management.io
spec:
  group: gitopsgc.open-cluster-management.io
  names:
    categories:
    - gitops-gc
    kind: CollectionPolicy
    listKind: CollectionPolicyList
    plural: collectionpolicies
    singular: collectionpolicy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.mode
      name: Mode
      type: string
    - jsonPath: .status.works.total
      name: Works
      type: integer
    - jsonPath: .status.orphans.waiting
      name: Waiting
      type: integer
    - jsonPath: .status.orphans.held
      name: Held
      type: integer
    - jsonPath: .status.orphans.deleting
      name: Deleting
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          CollectionPolicy holds the collector's settings, and its status sums up the fleet. Without one,
          the defaults apply.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            default: {}
            description: CollectionPolicySpec is the collector's settings.
            properties:
              allowCascade:
                description: |-
                  AllowCascade waives the WouldCascade hold: Unexplained orphans are then collected even where
                  that deletes their workload.
                type: boolean
              breaker:
                default: {}
                description: Breaker stops the collection of Unexplained orphans when
                  there are too many.
                properties:
                  maxOrphans:
                    default: 50
                    description: MaxOrphans is the tolerated count in a namespace
                      of any size.
                    format: int32
                    minimum: 0
                    type: integer
                  minOrphans:
                    default: 5
                    description: MinOrphans is the count up to which Percent does
                      not apply.
                    format: int32
                    minimum: 0
                    type: integer
                  percent:
                    default: 10
                    description: Percent is the tolerated share of the namespace's
                      works.
                    format: int32
                    maximum: 100
                    minimum: 0
                    type: integer
                  window:
                    default: 1h
                    description: Window is how long a collected orphan still counts.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration such as 0s, 90s or 1h30m
                      rule: self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$')
                        && duration(self) >= duration('0s')
                type: object
                x-kubernetes-validations:
                - fieldPath: .minOrphans
                  message: minOrphans must not be above maxOrphans
                  rule: '!has(self.minOrphans) || !has(self.maxOrphans) || self.minOrphans
                    <= self.maxOrphans'
              budget:
                default: {}
                description: Budget limits the deletions in flight.
                properties:
                  perCluster:
                    default: 10
                    description: PerCluster is the most orphans that may be deleting
                      on one cluster.
                    format: int32
                    minimum: 1
                    type: integer
                  stuckAfter:
                    default: 10m
                    description: StuckAfter is when a deletion counts as stuck and
                      frees its slot.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration of 1s or more, such as 90s or 1h30m
                      rule: self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$')
                        && duration(self) >= duration('1s')
                type: object
              gracePeriod:
                default: 10m
                description: GracePeriod is the wait before an Unexplained orphan
                  is deleted.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration such as 0s, 90s or 1h30m
                  rule: self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$') && duration(self)
                    >= duration('0s')
              mode:
                default: Collect
                description: Mode is Collect, or Observe to report without deleting.
                enum:
                - Collect
                - Observe
                type: string
              movedGracePeriod:
                default: 5s
                description: MovedGracePeriod is the wait before a Moved, Superseded
                  or Retargeted orphan is deleted.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration such as 0s, 90s or 1h30m
                  rule: self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$') && duration(self)
                    >= duration('0s')
              pullModelNamespace:
                default: open-cluster-management
                description: PullModelNamespace holds ACM's ConfigMap multicluster-integrations-config.
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
              restoreSettlePeriod:
                default: 1h
                description: RestoreSettlePeriod is how long Unexplained orphans are
                  held after a restore ends.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration such as 0s, 90s or 1h30m
                  rule: self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$') && duration(self)
                    >= duration('0s')
              retention:
                default: 168h
                description: Retention is how long an Orphan and its saved copy stay
                  after collection.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration such as 0s, 90s or 1h30m
                  rule: self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$') && duration(self)
                    >= duration('0s')
            type: object
          status:
            description: |-
              CollectionPolicyStatus sums up the fleet. Its size does not grow with the fleet, and it is written
              only when it changes: Manager says how to tell whether anybody still stands behind it.
            properties:
              applications:
                description: ApplicationTotals counts the Applications on the clusters.
                  Those of a silent agent are Unknown.
                properties:
                  states:
                    additionalProperties:
                      format: int64
                      type: integer
                    type: object
                  total:
                    format: int64
                    type: integer
                required:
                - total
                type: object
              breakers:
                description: BreakerTotals counts the hub namespaces whose breaker
                  is open.
                properties:
                  namespaces:
                    description: Namespaces lists those with the most orphans.
                    items:
                      description: OpenBreaker is the numbers that opened one hub
                        namespace's breaker.
                      properties:
                        applications:
                          format: int32
                          type: integer
                        collected:
                          description: Collected counts those collected within the
                            breaker's window.
                          format: int32
                          type: integer
                        namespace:
                          type: string
                        unexplained:
                          description: Unexplained counts the Unexplained orphans
                            that are waiting, held or deleting.
                          format: int32
                          type: integer
                        works:
                          description: Works counts the works that name an Application
                            in the namespace.
                          format: int32
                          type: integer
                      required:
                      - applications
                      - collected
                      - namespace
                      - unexplained
                      - works
                      type: object
                    type: array
                  open:
                    format: int32
                    type: integer
                required:
                - open
                type: object
              clusters:
                description: |-
                  ClusterTotals counts clusters. An agent for the hub's own Argo CD counts in Reporting and Silent
                  even where the hub is no ManagedCluster.
                properties:
                  available:
                    description: |-
                      Available counts those of Enabled where the cluster and the add-on are available, so that
                      orphans can be collected.
                    format: int32
                    type: integer
                  enabled:
                    description: Enabled counts those with the add-on.
                    format: int32
                    type: integer
                  guarded:
                    description: Guarded counts those of Reporting that have the Namespace
                      guard in force.
                    format: int32
                    type: integer
                  reporting:
                    description: Reporting counts the agents that write their report.
                    format: int32
                    type: integer
                  silent:
                    description: Silent counts the agents that have stopped writing
                      it, or never began.
                    format: int32
                    type: integer
                  total:
                    description: Total counts the ManagedClusters.
                    format: int32
                    type: integer
                required:
                - available
                - enabled
                - guarded
                - reporting
                - silent
                - total
                type: object
              conditions:
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              findings:
                description: Findings is what is wrong or in doubt about the clusters,
                  worst first, with equal rows folded.
                items:
                  description: Finding is everything in the fleet with one severity,
                    topic and reason.
                  properties:
                    clusters:
                      description: Clusters counts the clusters that they are on.
                      format: int32
                      type: integer
                    count:
                      description: Count counts the offenders.
                      format: int64
                      type: integer
                    examples:
                      description: Examples has one offender from each of the clusters
                        with the most.
                      items:
                        description: |-
                          Offender is one example of a finding. Name and Message may be a cluster's own text, cut short and
                          without control characters.
                        properties:
                          cluster:
                            type: string
                          count:
                            description: Count counts the finding's offenders on this
                              cluster.
                            format: int64
                            type: integer
                          message:
                            description: Message gives the cause and the remedy.
                            type: string
                          name:
                            description: |-
                              Name is the first of them: an Application as namespace/name, a destination or a work. It is
                              absent where the offender is the cluster.
                            type: string
                          since:
                            format: date-time
                            type: string
                        required:
                        - cluster
                        - count
                        type: object
                      type: array
                    reason:
                      description: Reason is the word that the reports, the metrics
                        and the docs use.
                      type: string
                    severity:
                      description: Severity says how much a finding matters.
                      enum:
                      - Problem
                      - Doubt
                      - Notice
                      type: string
                    topic:
                      description: Topic is what a finding is about.
                      type: string
                  required:
                  - clusters
                  - count
                  - reason
                  - severity
                  - topic
                  type: object
                type: array
              manager:
                description: ManagerInfo identifies the manager that wrote a status.
                properties:
                  lease:
                    description: |-
                      Lease is the leader's Lease. Once it has expired or has no holder, no manager is at work and
                      this status is old. It is absent when the manager runs without leader election.
                    properties:
                      name:
                        type: string
                      namespace:
                        type: string
                    required:
                    - name
                    - namespace
                    type: object
                  version:
                    type: string
                type: object
              orphans:
                description: OrphanTotals counts the orphans that still exist.
                properties:
                  classes:
                    description: 'Classes splits them by phase and reason: Held, Deleting,
                      then Waiting, and the largest first.'
                    items:
                      description: OrphanClass is the orphans of one phase and reason.
                      properties:
                        count:
                          format: int32
                          type: integer
                        examples:
                          description: Examples are the first few works, as cluster/name.
                          items:
                            type: string
                          type: array
                        phase:
                          description: Phase is where an orphan stands.
                          enum:
                          - Waiting
                          - Held
                          - Deleting
                          - Collected
                          type: string
                        reason:
                          description: |-
                            Reason is one word for why a work is kept, waiting, held or collected. It is the same word in
                            status, Events, metrics, the CLI and docs/reasons.md.
                          type: string
                      required:
                      - count
                      - phase
                      - reason
                      type: object
                    type: array
                  deleting:
                    format: int32
                    type: integer
                  held:
                    format: int32
                    type: integer
                  stuck:
                    description: Stuck counts those of Deleting that have taken longer
                      than spec.budget.stuckAfter.
                    format: int32
                    type: integer
                  waiting:
                    format: int32
                    type: integer
                required:
                - deleting
                - held
                - waiting
                type: object
              teardowns:
                description: TeardownTotals counts the deletions of Applications that
                  have not finished.
                properties:
                  overdue:
                    description: Overdue counts those of Waiting that have waited
                      for longer than spec.budget.stuckAfter.
                    format: int32
                    type: integer
                  stuck:
                    description: Stuck counts the terminating Applications that the
                      clusters report as stuck.
                    format: int64
                    type: integer
                  waiting:
                    description: Waiting counts the terminating hub Applications that
                      wait for their work to go.
                    format: int32
                    type: integer
                required:
                - overdue
                - stuck
                - waiting
                type: object
              unread:
                description: Unread lists what the manager cannot read. Counts that
                  rest on it are the last ones seen.
                items:
                  description: UnreadResource is a resource that the manager cannot
                    read.
                  properties:
                    message:
                      type: string
                    reason:
                      description: Reason is Forbidden for a missing right, and otherwise
                        Unreadable.
                      type: string
                    resource:
                      description: Resource is named as RBAC names it.
                      type: string
                  required:
                  - message
                  - reason
                  - resource
                  type: object
                type: array
              works:
                description: WorkTotals counts the works that deliver an Application.
                properties:
                  readOnly:
                    description: ReadOnly counts the works without an Application
                      that are frozen on purpose.
                    format: int32
                    type: integer
                  total:
                    format: int32
                    type: integer
                required:
                - readOnly
                - total
                type: object
            type: object
        type: object
        x-kubernetes-validations:
        - message: metadata.name must be default
          rule: self.metadata.name == 'default'
    served: true
    storage: true
    subresources:
      status: {}
