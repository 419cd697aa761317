// Package discovery finds the Argo CD instances of a cluster, and the settings that their
// application controllers run with.
package discovery

import (
	"time"

	argov1 "github.com/argoproj/argo-cd/v3/pkg/apis/application/v1alpha1"
	"github.com/argoproj/argo-cd/v3/util/security"
	corev1 "k8s.io/api/core/v1"
)

// Instance is one installation of Argo CD. A namespace holds at most one.
type Instance struct {
	Namespace string
	// ServiceAccount is the application controller's, in Namespace.
	ServiceAccount string
	// ApplicationNamespaces are the patterns (globs, or regular expressions between slashes) of the
	// namespaces besides Namespace whose Applications it reconciles. Serves applies them.
	ApplicationNamespaces []string

	// TrackingMethod, LabelKey and InstallationID say how it marks its resources. The first two
	// have their defaults filled in.
	TrackingMethod argov1.TrackingMethod
	LabelKey       string
	InstallationID string
	// Impersonation is true when it syncs as the service accounts that AppProjects name.
	Impersonation bool
	// InClusterDisabled is true when it refuses the cluster that it runs on as a destination.
	InClusterDisabled bool

	// Workload is the controller's StatefulSet or Deployment, and Replicas is its spec.replicas.
	Workload corev1.ObjectReference
	Replicas int
	// Settings are those of the Pod template. Each of Pods has the ones that it started with.
	Settings Settings
	Pods     []Pod
	// ShardMapping is the text of the table that replicas keep under dynamic distribution.
	ShardMapping string

	// Err is set when the instance's Pods or ConfigMaps cannot be read. Only Namespace,
	// ServiceAccount, Workload and Replicas can be trusted then.
	Err error
}

// Pod is one replica of the application controller.
type Pod struct {
	Name string
	// IP is empty unless the Pod is running.
	IP       string
	Ready    bool
	Settings Settings
}

// Settings are what a controller process reads from its flags and environment at start.
type Settings struct {
	// Refresh is the period of the controller's refreshes; zero turns them off.
	Refresh time.Duration
	Jitter  time.Duration
	// Shards is ARGOCD_CONTROLLER_REPLICAS, and at least 1.
	Shards int
	// Shard is ARGOCD_CONTROLLER_SHARD, or -1.
	Shard     int
	Algorithm string
	// Dynamic is true under dynamic cluster distribution, whose heartbeats are Heartbeat apart.
	Dynamic               bool
	Heartbeat             time.Duration
	MetricsPort           int
	ApplicationNamespaces []string
	// Unresolved says which of these could not be read, such as one that comes from a Secret.
	Unresolved string
}

// Serves is true when the instance reconciles the Applications of a namespace.
func (i *Instance) Serves(namespace string) bool {
	return security.IsNamespaceEnabled(namespace, i.Namespace, i.ApplicationNamespaces)
}

// Running returns the settings of each Pod, or those of the template when there is none.
func (i *Instance) Running() []Settings {
	if len(i.Pods) == 0 {
		return []Settings{i.Settings}
	}
	all := make([]Settings, len(i.Pods))
	for n, pod := range i.Pods {
		all[n] = pod.Settings
	}
	return all
}

// Instances are sorted by namespace.
type Instances []*Instance

// For returns the instance that reconciles an Application, given its namespace and its
// status.controllerNamespace, or nil.
func (all Instances) For(namespace, controllerNamespace string) *Instance {
	var found *Instance
	for _, instance := range all {
		if instance.Namespace == namespace {
			return instance
		}
		if (found == nil || instance.Namespace == controllerNamespace) && instance.Serves(namespace) {
			found = instance
		}
	}
	return found
}
