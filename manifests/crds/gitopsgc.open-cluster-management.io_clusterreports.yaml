---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: clusterreports.gitopsgc.open-cluster-management.io
spec:
  group: gitopsgc.open-cluster-management.io
  names:
    categories:
    - gitops-gc
    kind: ClusterReport
    listKind: ClusterReportList
    plural: clusterreports
    singular: clusterreport
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.totals.applications
      name: Applications
      type: integer
    - jsonPath: .status.conditions[?(@.type=="ApplicationsFresh")].status
      name: Fresh
      type: string
    - jsonPath: .status.conditions[?(@.type=="ShardsHealthy")].status
      name: Shards
      type: string
    - jsonPath: .status.conditions[?(@.type=="GuardInForce")].status
      name: Guard
      type: string
    - jsonPath: .status.heartbeatTime
      name: Heartbeat
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          ClusterReport is what one cluster's agent sees. The hub treats it as untrusted input about that
          one cluster.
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
          status:
            description: ClusterReportStatus stays under 256 KiB. Lists put problems
              first and may be cut; totals are exact.
            properties:
              agentVersion:
                type: string
              applications:
                items:
                  description: ApplicationReport is one Application on the cluster.
                  properties:
                    deletion:
                      description: Deletion is set for an Application that a work
                        delivered.
                      properties:
                        cascades:
                          description: Cascades is true when the live Application
                            has a cascade finalizer.
                          type: boolean
                        namespaces:
                          format: int32
                          type: integer
                        resources:
                          format: int32
                          type: integer
                        sharedNamespaces:
                          description: SharedNamespaces are those of its Namespaces
                            that another live Application uses.
                          items:
                            type: string
                          type: array
                        unguarded:
                          description: Unguarded is true when the guard leaves out
                            one of SharedNamespaces, because it opted out.
                          type: boolean
                        volumes:
                          format: int32
                          type: integer
                      type: object
                    message:
                      description: Message gives the cause and the remedy of a state
                        other than Fresh.
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                    since:
                      description: Since is when a state other than Fresh began.
                      format: date-time
                      type: string
                    state:
                      description: ApplicationState is an Application's freshness.
                      enum:
                      - Fresh
                      - Stale
                      - NeverReconciled
                      - Erroring
                      - OperationStuck
                      - Paused
                      - Unknown
                      type: string
                    teardown:
                      description: Teardown is set while the Application is terminating.
                      properties:
                        finalizers:
                          items:
                            type: string
                          type: array
                        message:
                          description: Message says the above, or the cause where
                            no object blocks, in one sentence.
                          type: string
                        object:
                          description: Object is the blocking object, as Kind namespace/name.
                          type: string
                        since:
                          format: date-time
                          type: string
                        stuck:
                          description: Stuck is true once the teardown has taken too
                            long.
                          type: boolean
                        wave:
                          format: int32
                          type: integer
                      required:
                      - message
                      - since
                      type: object
                  required:
                  - name
                  - namespace
                  - state
                  type: object
                type: array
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
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              heartbeatTime:
                description: HeartbeatTime is when the agent wrote this report, on
                  the cluster's clock.
                format: date-time
                type: string
              instances:
                items:
                  description: InstanceReport is one Argo CD instance that the agent
                    found.
                  properties:
                    controller:
                      description: Controller is the application controller's workload,
                        as Kind/name.
                      type: string
                    namespace:
                      type: string
                    replicas:
                      format: int32
                      type: integer
                    staleAfter:
                      description: StaleAfter is the age at which its Applications
                        are Stale. It is absent where age says nothing.
                      type: string
                  required:
                  - controller
                  - namespace
                  - replicas
                  type: object
                type: array
              leftovers:
                items:
                  description: Leftover is reported, never deleted.
                  properties:
                    message:
                      type: string
                    name:
                      description: Name is the work's name, or the Application's namespace/name.
                      type: string
                    reason:
                      description: LeftoverReason is one kind of leftover.
                      enum:
                      - Evicting
                      - Ownerless
                      type: string
                    since:
                      description: Since is when the countdown to eviction started.
                      format: date-time
                      type: string
                  required:
                  - message
                  - name
                  - reason
                  type: object
                type: array
              shards:
                items:
                  description: ShardFinding is one fault of one Argo CD instance.
                  properties:
                    applications:
                      description: Applications counts the Applications affected.
                      format: int32
                      type: integer
                    destination:
                      type: string
                    instance:
                      description: Instance is the namespace of the Argo CD instance.
                      type: string
                    message:
                      type: string
                    reason:
                      description: ShardReason is one kind of shard fault.
                      enum:
                      - Unowned
                      - DoublyOwned
                      - ShardDown
                      - ReplicaMismatch
                      - HeartbeatDead
                      type: string
                    remedy:
                      type: string
                    shard:
                      description: Shard is the shard at fault, or the one that should
                        own Destination, where that is known.
                      format: int32
                      type: integer
                    since:
                      format: date-time
                      type: string
                  required:
                  - instance
                  - message
                  - reason
                  - remedy
                  - since
                  type: object
                type: array
              sharedNamespaces:
                items:
                  description: SharedNamespace is a Namespace that one Application
                    could delete while others use it.
                  properties:
                    applications:
                      description: Applications are its users, as namespace/name.
                      items:
                        type: string
                      type: array
                    guarded:
                      description: Guarded is true when the guard refuses its deletion.
                      type: boolean
                    name:
                      type: string
                  required:
                  - name
                  type: object
                type: array
              totals:
                description: ReportTotals counts everything that the agent saw, listed
                  or not.
                properties:
                  applications:
                    format: int32
                    type: integer
                  cascading:
                    description: |-
                      Cascading counts the delivered Applications that have a cascade finalizer. When that many are
                      listed, the hub knows that an unlisted one has none.
                    format: int32
                    type: integer
                  evictions:
                    description: Evictions counts the leftovers that are counting
                      down to eviction.
                    format: int32
                    type: integer
                  leftovers:
                    format: int32
                    type: integer
                  shardFindings:
                    format: int32
                    type: integer
                  sharedNamespaces:
                    format: int32
                    type: integer
                  states:
                    additionalProperties:
                      format: int32
                      type: integer
                    description: States counts Applications by freshness.
                    type: object
                  stuckTeardowns:
                    format: int32
                    type: integer
                required:
                - applications
                type: object
            type: object
        type: object
        x-kubernetes-validations:
        - message: metadata.name must be gitops-gc
          rule: self.metadata.name == 'gitops-gc'
    served: true
    storage: true
    subresources:
      status: {}
