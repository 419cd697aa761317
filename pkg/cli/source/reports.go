package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/evidence"
	"open-cluster-management.io/gitops-gc/pkg/orphan"
)

// Report is one cluster's report.
type Report struct {
	*v1alpha1.ClusterReport
	// Heard is when its agent last wrote, or zero if it never did.
	Heard time.Time
	// Doubt is the AgentReporting condition of an agent that no longer stands behind its report.
	Doubt *metav1.Condition
}

func (h *Hub) reportOf(r *v1alpha1.ClusterReport) *Report {
	report := &Report{ClusterReport: r}
	if digest := evidence.ReportOf(r); digest.Written {
		report.Heard = digest.Heard
	}
	r.SetGroupVersionKind(reportKind)
	r.ManagedFields = nil
	if !h.FreshApplications {
		r.Status.Applications = slices.Clone(slices.DeleteFunc(r.Status.Applications, func(app v1alpha1.ApplicationReport) bool {
			return app.State == v1alpha1.StateFresh && app.Teardown == nil
		}))
	}
	return report
}

// at returns the report as it can be believed now. Of a silent agent's last word, the faults stay
// and all that was good becomes Unknown, whether or not a manager is there to say so.
func (r *Report) at(now time.Time) *Report {
	if (&orphan.Report{Heard: r.Heard, Conditions: r.Status.Conditions}).Current(now) {
		return r
	}
	doubt := metav1.Condition{
		Status: metav1.ConditionUnknown, Reason: v1alpha1.ReasonAgentSilent, LastTransitionTime: metav1.NewTime(r.Heard),
		Message: "The agent does not report. Check the gitops-gc add-on on that cluster.",
	}
	if own := meta.FindStatusCondition(r.Status.Conditions, v1alpha1.ReportAgentReporting); own != nil && own.Reason != v1alpha1.ReasonAgentSilent && now.Sub(r.Heard) < v1alpha1.SilentAfter {
		doubt.Reason, doubt.Message, doubt.LastTransitionTime = own.Reason, own.Message, own.LastTransitionTime
	}
	out := &Report{ClusterReport: r.DeepCopy(), Heard: r.Heard, Doubt: &doubt}
	out.Status.Conditions = nil
	for _, kind := range []string{
		v1alpha1.ReportAgentReporting, v1alpha1.ReportApplicationsFresh, v1alpha1.ReportShardsHealthy,
		v1alpha1.ReportTeardownsProgressing, v1alpha1.ReportNoLeftovers, v1alpha1.ReportGuardInForce,
	} {
		condition := doubt
		condition.Type = kind
		out.Status.Conditions = append(out.Status.Conditions, condition)
	}
	for i := range out.Status.Applications {
		if app := &out.Status.Applications[i]; app.State == v1alpha1.StateFresh {
			app.State = v1alpha1.StateUnknown
		}
	}
	if states := out.Status.Totals.States; states[v1alpha1.StateFresh] > 0 {
		states[v1alpha1.StateUnknown] += states[v1alpha1.StateFresh]
		delete(states, v1alpha1.StateFresh)
	}
	return out
}

// Report returns one cluster's report, or nil if it has none.
func (h *Hub) Report(ctx context.Context, cluster string) (*Report, error) {
	reports, err := h.reports(ctx, cluster)
	if report := reports[cluster]; report != nil {
		return report.at(h.Now()), nil
	}
	return nil, err
}

// Reports returns those of the clusters that the filter selects, by cluster. A cluster with the
// add-on and no report gets an empty one. It fails if that leaves none.
func (h *Hub) Reports(ctx context.Context) ([]*Report, error) {
	scope, err := h.Scope(ctx)
	if err != nil {
		return nil, err
	}
	only := scope.Namespace
	if len(scope.Clusters) == 1 {
		only = scope.Clusters[0]
	}
	reports, err := h.reports(ctx, only)
	if Absent(err) {
		return nil, fmt.Errorf("%w; these answers come from the gitops-gc add-on", err)
	} else if err != nil {
		return nil, err
	}
	h.Load(ctx, orphan.Addons)
	if err := h.Failed(orphan.Addons, h.Store.Addons.Err()); err != nil && !Absent(err) {
		return nil, err
	}
	reports = maps.Clone(reports)
	for _, addon := range h.Store.Addons.Select(evidence.Query{}) {
		if reports[addon.Cluster] == nil && !addon.Deleting {
			reports[addon.Cluster] = h.reportOf(&v1alpha1.ClusterReport{ObjectMeta: metav1.ObjectMeta{Namespace: addon.Cluster, Name: v1alpha1.ReportName}})
		}
	}
	for _, name := range append([]string{scope.Namespace}, scope.Clusters...) {
		if name != "" && reports[name] == nil {
			return nil, fmt.Errorf("no cluster named %q has the gitops-gc add-on", name)
		}
	}

	var selected []*Report
	for cluster, report := range reports {
		if scope.HasCluster(cluster) {
			selected = append(selected, report.at(h.Now()))
		}
	}
	if len(selected) == 0 {
		return nil, errors.New("cannot tell: none of these clusters has the gitops-gc add-on")
	}
	slices.SortFunc(selected, func(a, b *Report) int { return cmp.Compare(a.Namespace, b.Namespace) })
	return selected, nil
}

// reports returns at least that of the cluster, or all for no cluster.
func (h *Hub) reports(ctx context.Context, cluster string) (map[string]*Report, error) {
	switch {
	case h.files != nil:
		return h.files.reports, h.Failed(orphan.Reports, h.Store.Reports.Err())
	case h.watch != nil:
		return h.watchedReports(ctx)
	}
	return h.listReports(ctx, cluster)
}

func (h *Hub) listReports(ctx context.Context, cluster string) (map[string]*Report, error) {
	reports := map[string]*Report{}
	err := each(ctx, h, &v1alpha1.ClusterReportList{}, func(r *v1alpha1.ClusterReport) {
		reports[r.Namespace] = h.reportOf(r)
	}, client.InNamespace(cluster), named(v1alpha1.ReportName))
	return reports, h.Failed(orphan.Reports, err)
}
