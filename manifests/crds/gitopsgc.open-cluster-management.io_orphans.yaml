---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: orphans.gitopsgc.open-cluster-management.io
spec:
  group: gitopsgc.open-cluster-management.io
  names:
    categories:
    - gitops-gc
    kind: Orphan
    listKind: OrphanList
    plural: orphans
    singular: orphan
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.work.name
      name: Work
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.reason
      name: Reason
      type: string
    - jsonPath: .status.cause
      name: Cause
      priority: 1
      type: string
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          Orphan records one ManifestWork that its Application left behind. It is only a record: nothing
          written here can cause a deletion.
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
            description: OrphanSpec names the work. It also holds the saved copy,
              because a hub restore drops status.
            properties:
              application:
                description: Application is the hub Application that the work was
                  made for, as namespace/name.
                type: string
              applicationSet:
                description: ApplicationSet is the set that made the Application,
                  as namespace/name.
                type: string
              saved:
                description: Saved is written before the work is deleted.
                properties:
                  cause:
                    description: Cause is why the work was an orphan at that time.
                    type: string
                  reason:
                    description: 'Reason is why the work was due at that time: its
                      cause, or Approved.'
                    type: string
                  time:
                    description: Time is when the copy was taken.
                    format: date-time
                    type: string
                  work:
                    description: Work is the ManifestWork with its name, labels, annotations
                      and spec, ready to be created.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                required:
                - time
                - work
                type: object
              work:
                description: Work is the ManifestWork, in this namespace.
                properties:
                  name:
                    maxLength: 253
                    minLength: 1
                    type: string
                  uid:
                    description: |-
                      UID is a type that holds unique ID values, including UUIDs.  Because we
                      don't ONLY use UUIDs, this is an alias to string.  Being a type captures
                      intent and helps make sure that UIDs and names do not get conflated.
                    maxLength: 128
                    minLength: 1
                    type: string
                required:
                - name
                - uid
                type: object
                x-kubernetes-validations:
                - message: work is immutable
                  rule: self == oldSelf
            required:
            - work
            type: object
          status:
            description: OrphanStatus is the latest verdict.
            properties:
              cause:
                description: 'Cause is why the work is an orphan: Moved, Superseded,
                  Retargeted or Unexplained.'
                type: string
              conditions:
                description: Conditions are Held and Collected.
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
              dueTime:
                description: DueTime is when the grace period ends.
                format: date-time
                type: string
              message:
                description: Message says what happens next, or what to do.
                type: string
              phase:
                description: Phase is where an orphan stands.
                enum:
                - Waiting
                - Held
                - Deleting
                - Collected
                type: string
              reason:
                description: Reason is why the orphan is in this phase.
                type: string
              since:
                description: Since is when the phase or the reason last changed.
                format: date-time
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
