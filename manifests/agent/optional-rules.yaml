# The rights that a setting adds when it is true.
readClusterSecrets:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [list, watch]
repairShards:
  - apiGroups: [argoproj.io]
    resources: [applications]
    verbs: [create]
  - apiGroups: [argoproj.io]
    resources: [applications]
    resourceNames: [gitops-gc-shard-repair]
    verbs: [delete]
