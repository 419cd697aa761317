package source

import (
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/evidence"
	"open-cluster-management.io/gitops-gc/pkg/hub/fleet"
	"open-cluster-management.io/gitops-gc/pkg/orphan"
	"open-cluster-management.io/gitops-gc/pkg/propagation"
)

// Summary is the fleet, or the part of it that the filter selects.
type Summary struct {
	Manager *Manager      `json:"manager"`
	Mode    v1alpha1.Mode `json:"mode,omitempty"`
	// Audited is true when Status comes from reading the whole hub, and not from the manager.
	Audited bool                            `json:"audited"`
	Status  v1alpha1.CollectionPolicyStatus `json:"status"`
	// Gaps are what the audit could not read.
	Gaps Gaps `json:"-"`
}

// Summary takes a live manager's word, which costs two requests on a hub of any size. Without one,
// or with a filter, or when asked to, it audits the hub.
func (h *Hub) Summary(ctx context.Context, audit bool) (*Summary, error) {
	manager := h.Manager(ctx)
	if manager.State == ManagerRunning && h.Filter.Empty() && !audit {
		return &Summary{Manager: manager, Mode: manager.Mode, Status: *manager.Status}, nil
	}
	if err := h.Outage(); err != nil {
		return nil, err
	}
	findings, err := h.Audit(ctx)
	if err != nil {
		return nil, err
	}
	scope, err := h.Scope(ctx)
	if err != nil {
		return nil, err
	}

	s, all := h.Store, evidence.Query{}
	works := slices.DeleteFunc(s.Works.Select(all), func(w *propagation.Work) bool { return !scope.HasWork(w) })
	// A filter on works selects the clusters that they are on.
	hosts := sets.New(scope.Namespace)
	for _, work := range works {
		hosts.Insert(work.Namespace)
	}
	out := func(cluster string) bool {
		return !scope.allows(cluster) || (scope.Namespace != "" || len(scope.Sets) > 0 || scope.Works != nil) && !hosts.Has(cluster)
	}
	summary := &Summary{Manager: manager, Audited: true, Gaps: h.Gaps(findings, slices.Collect(maps.Keys(s.Unread()))...)}
	summary.Status = fleet.Audit{
		Works: len(works), Findings: findings, Unread: s.Unread(),
		Clusters: slices.DeleteFunc(s.Clusters.Select(all), func(c *orphan.Cluster) bool { return out(c.Name) }),
		Addons:   slices.DeleteFunc(s.Addons.Select(all), func(a *orphan.Addon) bool { return out(a.Cluster) }),
		Reports:  slices.DeleteFunc(s.Reports.Select(all), func(r *orphan.Report) bool { return out(r.Cluster) }),
	}.Status(h.Now())
	if s.Policies.Err() == nil && s.Policies.Served() {
		if summary.Mode = v1alpha1.ModeCollect; s.Settings().Observe {
			summary.Mode = v1alpha1.ModeObserve
		}
	}
	return summary, nil
}
