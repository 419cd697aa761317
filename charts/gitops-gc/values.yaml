# The image holds the manager and the agent. None is published: build it with `make image`, push it
# to your registry, and name it here.
image:
  repository: ""
  # Empty means the chart's appVersion.
  tag: ""
  # A digest, as sha256:..., wins over the tag.
  digest: ""
  pullPolicy: IfNotPresent
  # Names of Secrets in the release's namespace. Agents use the klusterlet's pull Secret.
  pullSecrets: []

manager:
  replicas: 2
  resources:
    requests:
      cpu: 100m
      memory: 256Mi
    limits:
      memory: 512Mi
  nodeSelector: {}
  tolerations: []
  priorityClassName: ""
  podAnnotations: {}
  extraArgs: []

addon:
  # False leaves out the add-on and the rights that it needs. The manager then only reports.
  enabled: true
  # Enables the add-on, and with it collection, on every cluster that a Placement selects.
  placement:
    enabled: false
    # The chart binds these ManagedClusterSets to the release's namespace.
    clusterSets: [global]
    labelSelector: {}
  # The spec of the default AddOnDeploymentConfig: agentInstallNamespace, customizedVariables,
  # nodePlacement, proxyConfig, registries and resourceRequirements.
  config: {}

# An agent for the hub's own Argo CD. Its ClusterReport is in the release's namespace. On a hub that
# manages itself, enable the add-on on that cluster instead.
hubAgent:
  enabled: false
  # enforce, audit or "off". YAML reads a bare off as false.
  guard: enforce
  readClusterSecrets: false
  repairShards: false
  # Limits the rights that the two settings above need to these namespaces. Empty means all.
  argoCDNamespaces: []
  # Empty means the same as the add-on's agents.
  resources: {}
  nodeSelector: {}
  tolerations: []
  extraArgs: []

# ACM Policies that show each cluster's problems, and the hub's, as non-compliance. They only inform.
policies:
  enabled: false
  # The chart binds these ManagedClusterSets to the release's namespace. One must hold local-cluster.
  clusterSets: [global]

monitoring:
  # Labels for the three objects below, such as the one that your Prometheus selects by.
  labels: {}
  serviceMonitor:
    enabled: false
    interval: 30s
  prometheusRule:
    enabled: false
    # Labels for every alert.
    alertLabels: {}
    # Names of alerts to leave out.
    disabled: []
    # Where you publish docs/monitoring.md. Each alert then links to its section.
    runbookURL: ""
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard:
    enabled: false
