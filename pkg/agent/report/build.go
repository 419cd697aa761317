// Package report turns what the agent sees into a ClusterReport, and writes that to the hub.
package report

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/version"
)

// Doubt is why a condition cannot be True. The zero Doubt is none.
type Doubt struct {
	Reason  string
	Message string
}

// View is everything that the agent sees, uncut.
type View struct {
	Instances    []v1alpha1.InstanceReport
	Applications []Application
	Shards       []v1alpha1.ShardFinding
	Shared       []v1alpha1.SharedNamespace
	Leftovers    []v1alpha1.Leftover
	Guard        metav1.Condition

	// Blind is set when the Applications cannot be read, so that the lists above prove nothing.
	Blind         Doubt
	FreshDoubt    Doubt
	ShardDoubt    Doubt
	LeftoverDoubt Doubt
}

// Application is one Application in a View.
type Application struct {
	v1alpha1.ApplicationReport
	// Pending marks an Unknown state that is no problem, because the first reconcile is not yet due.
	Pending bool
}

func (a *Application) key() string { return a.Namespace + "/" + a.Name }

// unfresh is true for a state that is a fault.
func (a *Application) unfresh() bool {
	return a.State != v1alpha1.StateFresh && a.State != v1alpha1.StatePaused && a.State != v1alpha1.StateUnknown
}

func (a *Application) doubtful() bool { return a.State == v1alpha1.StateUnknown && !a.Pending }

func (a *Application) stuck() bool { return a.Teardown != nil && a.Teardown.Stuck }

func (a *Application) cascades() bool { return a.Deletion != nil && a.Deletion.Cascades }

// Build returns the status for a view. It has no heartbeat and no transition times, so two builds
// are equal unless something changed.
func Build(view *View) *v1alpha1.ClusterReportStatus {
	status := &v1alpha1.ClusterReportStatus{
		AgentVersion: version.Version,
		Conditions:   conditions(view),
		Totals:       totals(view),
	}
	fill(status, view)
	return status
}

func totals(view *View) v1alpha1.ReportTotals {
	t := v1alpha1.ReportTotals{
		Applications:     int32(len(view.Applications)),
		States:           map[v1alpha1.ApplicationState]int32{},
		ShardFindings:    int32(len(view.Shards)),
		SharedNamespaces: int32(len(view.Shared)),
		Leftovers:        int32(len(view.Leftovers)),
	}
	for i := range view.Applications {
		app := &view.Applications[i]
		t.States[app.State]++
		if app.cascades() {
			t.Cascading++
		}
		if app.stuck() {
			t.StuckTeardowns++
		}
	}
	for _, leftover := range view.Leftovers {
		if leftover.Reason == v1alpha1.LeftoverEvicting {
			t.Evictions++
		}
	}
	return t
}

// Time returns nil for the zero time.
func Time(t time.Time) *metav1.Time {
	if t.IsZero() {
		return nil
	}
	return &metav1.Time{Time: t}
}
