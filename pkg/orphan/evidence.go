// Package orphan holds the rules of collection as pure functions: evidence and the time go in, a
// verdict comes out. The manager and the CLI both call them.
package orphan

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/propagation"
)

// Evidence is everything that a verdict on one work rests on. A nil pointer means that the object
// does not exist, unless its resource is in Unread.
type Evidence struct {
	Work        *propagation.Work
	Payload     *propagation.Payload
	Application *propagation.Application

	// Successor is the work of Application as it is now, where that is another work.
	Successor *Successor
	// Set and Placements, one for each of its decision generators, are read once Application is gone.
	Set        *Set
	Placements []*Placed
	// Sibling is a live Application of the same set on this cluster.
	Sibling *propagation.Application
	// Twin is a live Application on this cluster with the payload's source and destination.
	Twin *propagation.Application

	Cluster *Cluster
	Addon   *Addon
	Report  *Report
	Hub     Hub

	Settings Settings
	Tally    Tally
	// Grace is what the previous verdict on this UID returned.
	Grace Grace

	// Unread holds the reads that failed.
	Unread map[Resource]Failure
}

// Resource names something that a verdict reads, as RBAC does.
type Resource string

// The resources that a verdict reads.
const (
	Works          Resource = "manifestworks.work.open-cluster-management.io"
	Applications   Resource = "applications.argoproj.io"
	Sets           Resource = "applicationsets.argoproj.io"
	Placements     Resource = "placements.cluster.open-cluster-management.io"
	Decisions      Resource = "placementdecisions.cluster.open-cluster-management.io"
	Clusters       Resource = "managedclusters.cluster.open-cluster-management.io"
	Addons         Resource = "managedclusteraddons.addon.open-cluster-management.io"
	Recoveries     Resource = "drplacementcontrols.ramendr.openshift.io"
	HubRestores    Resource = "restores.cluster.open-cluster-management.io"
	VeleroRestores Resource = "restores.velero.io"
	ConfigMaps     Resource = "configmaps"
	Namespaces     Resource = "namespaces"
	CRDs           Resource = "customresourcedefinitions.apiextensions.k8s.io"
	Policies       Resource = "collectionpolicies." + v1alpha1.Group
	Reports        Resource = "clusterreports." + v1alpha1.Group
	Records        Resource = "orphans." + v1alpha1.Group
)

// Failure is a read that gave no answer.
type Failure struct {
	Forbidden bool
	Message   string
}

// Successor is the newer work of a recreated or retargeted Application.
type Successor struct {
	Work    *propagation.Work
	Payload *propagation.Payload
}

// Cluster is a ManagedCluster.
type Cluster struct {
	Name string
	// Problem says why a deletion could not reach it now, if so.
	Problem  string
	Deleting bool
}

// Addon is the gitops-gc ManagedClusterAddOn of one cluster.
type Addon struct {
	Cluster   string
	UID       types.UID
	Created   time.Time
	Available bool
	Deleting  bool
}

// Hub is the state of the hub, as it concerns the Applications of one namespace.
type Hub struct {
	// ArgoCDMissing is true when the Application CRD is not served, or is being deleted.
	ArgoCDMissing bool
	// NamespaceGone is true when the Application's namespace is missing or terminating.
	NamespaceGone     bool
	PullModelDisabled bool
	// Restores are ACM's, and those of Velero that cover the Application's namespace.
	Restores []*Restore
}

// Restore is an ACM or a Velero restore.
type Restore struct {
	types.NamespacedName
	Created time.Time
	// Ended is zero while it runs or syncs.
	Ended time.Time
	// Hub is true for ACM's.
	Hub     bool
	Running bool
	// Syncing is true for an ACM restore that keeps a passive hub up to date.
	Syncing bool
	// SkipsClusters is true for an ACM restore that leaves the clusters with the other hub.
	SkipsClusters bool
}

// unread returns the failure of the first of these resources that could not be read.
func (e *Evidence) unread(resources ...Resource) (Resource, Failure, bool) {
	for _, resource := range resources {
		if failure, ok := e.Unread[resource]; ok {
			return resource, failure, true
		}
	}
	return "", Failure{}, false
}
