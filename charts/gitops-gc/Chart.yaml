apiVersion: v2
name: gitops-gc
description: Collects the ManifestWorks that Argo CD ApplicationSets leave behind on an Open Cluster Management hub
type: application
# make dist sets both versions.
version: 0.0.0
appVersion: v0.0.0
kubeVersion: ">=1.29.0-0"
keywords: [open-cluster-management, argo-cd, gitops]
annotations:
  artifacthub.io/license: Apache-2.0
