// Package agent runs on each cluster. It watches Argo CD there and reports to the hub.
package agent

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"open-cluster-management.io/gitops-gc/pkg/agent/apps"
	"open-cluster-management.io/gitops-gc/pkg/agent/discovery"
	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
)

// Guard protects shared Namespaces.
type Guard interface {
	// Observe gives the guard a complete view of the cluster, and returns what it has to report.
	// The leader calls it every second, from one goroutine, except while the Applications or an
	// instance cannot be read. It must not block: the guard does its writes elsewhere. The
	// arguments are never changed, so it may keep them; applications.Version tells when they differ.
	Observe(instances discovery.Instances, applications apps.Snapshot) GuardState
}

// GuardState is the guard's part of the report.
type GuardState struct {
	// Condition gives GuardInForce its status, reason and message.
	Condition metav1.Condition
	// Shared lists every shared Namespace, in a stable order. The reporter cuts it to size.
	Shared []v1alpha1.SharedNamespace
	// Impact, unless nil, returns the shared Namespaces that an Application's cascade could take, and
	// whether one of them has opted out of the guard.
	Impact func(namespace, name string) (shared []string, unguarded bool)
	// Ready is false while a guard that is enabled and supported is not in force. The add-on is
	// not available until it is true.
	Ready bool
}
