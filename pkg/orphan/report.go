package orphan

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
)

// Report is what the hub keeps of a ClusterReport.
type Report struct {
	Cluster string
	// Heard is when the agent last wrote, on the hub's clock where the API server tells.
	Heard time.Time
	// Written is false until an agent first writes. Heard is then the report's creation.
	Written    bool
	Conditions []metav1.Condition
	Totals     v1alpha1.ReportTotals
	// Cascading holds the listed Applications that have a cascade finalizer.
	Cascading map[types.NamespacedName]*v1alpha1.DeletionImpact
	// Teardowns holds the listed Applications that are terminating.
	Teardowns map[types.NamespacedName]*v1alpha1.Teardown
	// Faults folds the faults that the report lists, so that its size does not follow theirs.
	Faults map[Fault]v1alpha1.Offender
}

// Fault is one kind of fault that a report can list.
type Fault struct {
	Topic  v1alpha1.Topic
	Reason string
}

// Current reports whether the agent still stands behind the report.
func (r *Report) Current(now time.Time) bool {
	return r != nil && now.Sub(r.Heard) < v1alpha1.SilentAfter &&
		meta.IsStatusConditionTrue(r.Conditions, v1alpha1.ReportAgentReporting)
}

// Cascade returns what deleting the Application would take with it, or nil if no cascade is
// reported. An old report still counts here, since it can only hold.
func (r *Report) Cascade(app types.NamespacedName) *v1alpha1.DeletionImpact {
	if r == nil {
		return nil
	}
	return r.Cascading[app]
}

// listsEveryCascade reports whether an Application missing from Cascading surely has no cascade finalizer.
func (r *Report) listsEveryCascade(now time.Time) bool {
	return r.Current(now) && len(r.Cascading) >= int(r.Totals.Cascading)
}

func (r *Report) guarded(now time.Time) bool {
	return r.Current(now) && meta.IsStatusConditionTrue(r.Conditions, v1alpha1.ReportGuardInForce)
}
