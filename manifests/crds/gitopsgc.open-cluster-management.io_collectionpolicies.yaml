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
            description: CollectionPolicyStatus sums up the fleet.
            properties:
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
              orphans:
                description: OrphanTotals counts orphans by phase.
                properties:
                  deleting:
                    format: int32
                    type: integer
                  held:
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
