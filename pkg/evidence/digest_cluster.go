package evidence

import (
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/orphan"
)

func clusterOf(c *clusterv1.ManagedCluster) *orphan.Cluster {
	out := &orphan.Cluster{Name: c.Name, Deleting: c.DeletionTimestamp != nil}
	tainted := func(key string) bool {
		return slices.ContainsFunc(c.Spec.Taints, func(t clusterv1.Taint) bool { return t.Key == key })
	}
	switch {
	case out.Deleting:
		out.Problem = "is being deleted"
	case tainted(clusterv1.ManagedClusterTaintUnreachable):
		out.Problem = "is tainted unreachable"
	case tainted(clusterv1.ManagedClusterTaintUnavailable):
		out.Problem = "is tainted unavailable"
	case !meta.IsStatusConditionTrue(c.Status.Conditions, clusterv1.ManagedClusterConditionAvailable):
		out.Problem = "is not available"
	}
	return out
}

func addonOf(a *addonv1alpha1.ManagedClusterAddOn) *orphan.Addon {
	return &orphan.Addon{
		Cluster:   a.Namespace,
		UID:       a.UID,
		Created:   a.CreationTimestamp.Time,
		Available: meta.IsStatusConditionTrue(a.Status.Conditions, addonv1alpha1.ManagedClusterAddOnConditionAvailable),
		Deleting:  a.DeletionTimestamp != nil,
	}
}

// ReportOf reads a ClusterReport.
func ReportOf(r *v1alpha1.ClusterReport) *orphan.Report {
	out := &orphan.Report{
		Cluster:    r.Namespace,
		Heard:      heard(r),
		Written:    written(r),
		Faults:     faultsOf(r),
		Conditions: r.Status.Conditions,
		Totals:     r.Status.Totals,
		Cascading:  map[types.NamespacedName]*v1alpha1.DeletionImpact{},
		Teardowns:  map[types.NamespacedName]*v1alpha1.Teardown{},
	}
	for _, app := range r.Status.Applications {
		key := types.NamespacedName{Namespace: app.Namespace, Name: app.Name}
		if app.Deletion != nil && app.Deletion.Cascades {
			out.Cascading[key] = app.Deletion
		}
		if app.Teardown != nil {
			out.Teardowns[key] = app.Teardown
		}
	}
	return out
}

// heard takes the API server's stamp on the agent's last write, since the cluster's clock may be
// anywhere. Without managed fields, as in a dump, the agent's own word counts up to the present.
func heard(r *v1alpha1.ClusterReport) time.Time {
	if len(r.ManagedFields) == 0 && r.Status.HeartbeatTime != nil {
		return orphan.Earliest(r.Status.HeartbeatTime.Time, time.Now())
	}
	last := r.CreationTimestamp.Time
	for _, entry := range r.ManagedFields {
		if entry.Subresource == "status" && entry.Manager != v1alpha1.ManagerFieldOwner && entry.Time != nil && entry.Time.After(last) {
			last = entry.Time.Time
		}
	}
	return last
}

// RecordOf reads an Orphan.
func RecordOf(o *v1alpha1.Orphan) *orphan.Record {
	namespace, name, _ := strings.Cut(o.Spec.Application, "/")
	out := &orphan.Record{
		NamespacedName:  client.ObjectKeyFromObject(o),
		UID:             o.UID,
		ResourceVersion: o.ResourceVersion,
		Work:            o.Spec.Work,
		Application:     types.NamespacedName{Namespace: namespace, Name: name},
		Status:          o.Status,
	}
	if saved := o.Spec.Saved; saved != nil {
		out.Saved, out.SavedReason, out.SavedCause = saved.Time.Time, saved.Reason, saved.Cause
	}
	return out
}
