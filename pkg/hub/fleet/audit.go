package fleet

import (
	"time"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/evidence"
	"open-cluster-management.io/gitops-gc/pkg/hub/collector"
	"open-cluster-management.io/gitops-gc/pkg/orphan"
)

// Audit is one reading of a hub, or of a part of it, without a manager.
type Audit struct {
	Works    int
	Findings []*evidence.Finding
	Clusters []*orphan.Cluster
	Addons   []*orphan.Addon
	Reports  []*orphan.Report
	Unread   map[orphan.Resource]error
}

// Status is what a manager would write, less the hub Applications that it holds back for their teardown.
func (a Audit) Status(now time.Time) v1alpha1.CollectionPolicyStatus {
	return summarize(facts{
		now: now, silentAfter: v1alpha1.SilentAfter, unread: a.Unread,
		works: a.Works, orphans: collector.SummaryOf(a.Findings, now),
		clusters: a.Clusters, addons: a.Addons, reports: a.Reports,
	}).status
}
