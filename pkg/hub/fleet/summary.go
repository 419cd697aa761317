package fleet

import (
	"cmp"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/evidence"
	"open-cluster-management.io/gitops-gc/pkg/hub/collector"
	"open-cluster-management.io/gitops-gc/pkg/hub/teardown"
	"open-cluster-management.io/gitops-gc/pkg/orphan"
)

var phases = []v1alpha1.Phase{v1alpha1.PhaseHeld, v1alpha1.PhaseDeleting, v1alpha1.PhaseWaiting}

// facts are everything that a summary rests on. Only waits has an order: the longest first.
type facts struct {
	now         time.Time
	silentAfter time.Duration
	settings    orphan.Settings
	unread      map[orphan.Resource]error

	works int
	// orphans is nil before the collector's first round.
	orphans  *collector.Summary
	waits    []teardown.Wait
	clusters []*orphan.Cluster
	addons   []*orphan.Addon
	reports  []*orphan.Report
}

// summary is the fleet at one moment.
type summary struct {
	facts
	// status has no transition times, so two are equal unless something changed.
	status v1alpha1.CollectionPolicyStatus
	// unmarked are the clusters whose report has yet to say that its agent is silent.
	unmarked []string
	// next is when time alone will change the status, or zero for never.
	next time.Time

	findings findings
}

func summarize(f facts) *summary {
	s := &summary{facts: f, findings: findings{}}
	s.status.Works.Total = int32(f.works)
	if f.orphans != nil {
		s.addOrphans()
		s.addBreakers()
	}
	s.addUnread()
	s.addClusters()
	s.addWaits()
	s.status.Findings = s.findings.sorted()
	s.status.Conditions = s.conditions()
	return s
}

func (s *summary) changesAt(t time.Time) {
	if s.next.IsZero() || t.Before(s.next) {
		s.next = t
	}
}

func (s *summary) addOrphans() {
	s.status.Works.ReadOnly = int32(s.orphans.ReadOnly)
	totals := &s.status.Orphans
	totals.Stuck = int32(s.orphans.Stuck)
	byPhase := map[v1alpha1.Phase]int32{}
	for _, class := range s.orphans.Classes {
		out := v1alpha1.OrphanClass{Phase: class.Phase, Reason: class.Reason, Count: int32(class.Count)}
		for _, work := range first(class.Examples, v1alpha1.MaxExamples) {
			out.Examples = append(out.Examples, work.String())
		}
		totals.Classes = append(totals.Classes, out)
		byPhase[out.Phase] += out.Count
	}
	totals.Held, totals.Deleting, totals.Waiting = byPhase[v1alpha1.PhaseHeld], byPhase[v1alpha1.PhaseDeleting], byPhase[v1alpha1.PhaseWaiting]
	slices.SortFunc(totals.Classes, func(a, b v1alpha1.OrphanClass) int {
		return cmp.Or(byOrder(phases, a.Phase, b.Phase), cmp.Compare(b.Count, a.Count), cmp.Compare(a.Reason, b.Reason))
	})
}

func (s *summary) addBreakers() {
	var open []v1alpha1.OpenBreaker
	for namespace, t := range s.orphans.Breakers {
		open = append(open, v1alpha1.OpenBreaker{
			Namespace: namespace, Unexplained: int32(t.Unexplained), Collected: int32(t.Collected),
			Works: int32(t.Works), Applications: int32(t.Applications),
		})
	}
	slices.SortFunc(open, func(a, b v1alpha1.OpenBreaker) int {
		return cmp.Or(cmp.Compare(b.Unexplained+b.Collected, a.Unexplained+a.Collected), cmp.Compare(a.Namespace, b.Namespace))
	})
	s.status.Breakers = v1alpha1.BreakerTotals{Open: int32(len(open)), Namespaces: first(open, v1alpha1.MaxBreakers)}
}

func (s *summary) addUnread() {
	for _, resource := range slices.Sorted(maps.Keys(s.unread)) {
		failure, reason := evidence.FailureOf(s.unread[resource]), v1alpha1.ReasonUnreadable
		if failure.Forbidden {
			reason = v1alpha1.ReasonForbidden
		}
		s.status.Unread = append(s.status.Unread, v1alpha1.UnreadResource{Resource: string(resource), Reason: reason, Message: failure.Message})
	}
}

func (s *summary) addClusters() {
	agents := make(map[string]agent, len(s.addons))
	for _, addon := range s.addons {
		agents[addon.Cluster] = agent{name: addon.Cluster, addon: addon}
	}
	for _, report := range s.reports {
		agents[report.Cluster] = agent{name: report.Cluster, addon: agents[report.Cluster].addon, report: report}
	}
	totals := &s.status.Clusters
	totals.Total = int32(len(s.clusters))
	for _, cluster := range s.clusters {
		a, known := agents[cluster.Name]
		if !known {
			continue
		}
		a.cluster = cluster
		agents[cluster.Name] = a
		if a.addon != nil && !a.leaving() {
			totals.Enabled++
			if a.addon.Available && cluster.Problem == "" {
				totals.Available++
			}
		}
	}
	// While the reports cannot be read, the last ones seen would all seem to fall silent.
	if s.unread[orphan.Reports] != nil {
		return
	}
	for _, a := range agents {
		if !a.leaving() {
			s.addAgent(a)
		}
	}
}

func (s *summary) addWaits() {
	type place struct {
		row
		cluster string
	}
	longest := map[place]v1alpha1.Offender{}
	for _, wait := range s.waits {
		at := place{row{v1alpha1.SeverityNotice, v1alpha1.TopicHubTeardowns, string(wait.Reason)}, wait.Cluster}
		s.status.Teardowns.Waiting++
		if due := wait.Since.Add(s.settings.StuckAfter); s.now.Before(due) {
			s.changesAt(due)
		} else {
			at.severity = v1alpha1.SeverityProblem
			s.status.Teardowns.Overdue++
		}
		offender, seen := longest[at]
		if !seen {
			offender = v1alpha1.Offender{
				Cluster: evidence.Clip(wait.Cluster), Name: wait.Application.String(), Since: new(metav1.NewTime(wait.Since)), Message: wait.Message,
			}
		}
		offender.Count++
		longest[at] = offender
	}
	for at, offender := range longest {
		s.findings.add(at.row, offender)
	}
}
