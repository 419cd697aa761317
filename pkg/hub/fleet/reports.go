package fleet

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"open-cluster-management.io/gitops-gc/pkg/admission"
	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/evidence"
	"open-cluster-management.io/gitops-gc/pkg/orphan"
)

// The words that the hub takes from a report. Any other becomes ReasonOther, so that no cluster can
// add rows to the status or labels to the metrics.
var (
	faultyStates = []v1alpha1.ApplicationState{
		v1alpha1.StateStale, v1alpha1.StateNeverReconciled, v1alpha1.StateErroring, v1alpha1.StateOperationStuck,
	}
	states       = append([]v1alpha1.ApplicationState{v1alpha1.StateFresh, v1alpha1.StatePaused, v1alpha1.StateUnknown}, faultyStates...)
	shardReasons = []v1alpha1.ShardReason{
		v1alpha1.ShardUnowned, v1alpha1.ShardDoublyOwned, v1alpha1.ShardDown, v1alpha1.ShardReplicaMismatch, v1alpha1.ShardHeartbeatDead,
	}
	doubtReasons = []string{v1alpha1.ReportReasonNoArgoCD, v1alpha1.ReportReasonUnreadable, v1alpha1.ReportReasonInconclusive}
	guardFaults  = []string{admission.ReasonForbidden, admission.ReasonFailed}
	guardNotices = []string{
		admission.ReasonOff, admission.ReasonUnsupported, admission.ReasonInstalling, admission.ReasonUninstalling,
		admission.ReasonAuditing, v1alpha1.ReportReasonNoArgoCD,
	}
)

// addAgent counts one agent, and what it reports if that can be believed.
func (s *summary) addAgent(a agent) {
	note := func(severity v1alpha1.Severity, reason, message string, since *metav1.Time) {
		s.findings.add(row{severity, v1alpha1.TopicAgents, reason}, v1alpha1.Offender{Cluster: a.name, Count: 1, Since: since, Message: message})
	}
	heard := new(metav1.NewTime(a.heard()))
	if a.expired(s.now, s.silentAfter) || a.markedAs(v1alpha1.ReportAgentReporting) {
		s.status.Clusters.Silent++
		note(v1alpha1.SeverityProblem, v1alpha1.ReasonAgentSilent, a.silence(), heard)
		if a.report != nil {
			s.addApplications(v1alpha1.StateUnknown, int64(a.report.Totals.Applications))
		}
		if a.needsMark(s.now, s.silentAfter) {
			s.unmarked = append(s.unmarked, a.name)
		}
		return
	}
	s.changesAt(a.heard().Add(s.silentAfter))
	if !a.written() {
		note(v1alpha1.SeverityNotice, v1alpha1.ReasonAwaitingReport, "The agent has not reported yet.", heard)
		return
	}

	s.status.Clusters.Reporting++
	sighted := s.expect(a, v1alpha1.TopicAgents, v1alpha1.ReportAgentReporting)
	// The leases of the cluster and of the add-on run out before the agent counts as silent.
	switch {
	case a.cluster != nil && a.cluster.Problem != "":
		note(v1alpha1.SeverityDoubt, string(v1alpha1.ReasonClusterUnavailable), "The cluster "+a.cluster.Problem+", so its report may be old.", nil)
	case a.addon != nil && !a.addon.Available:
		note(v1alpha1.SeverityDoubt, string(v1alpha1.ReasonAddonUnavailable), "The add-on is not available, so nothing is collected here.", nil)
	}
	for _, part := range []struct {
		topic     v1alpha1.Topic
		condition string
		faults    int64
	}{
		{v1alpha1.TopicApplications, v1alpha1.ReportApplicationsFresh, s.addStates(a.report)},
		{v1alpha1.TopicShards, v1alpha1.ReportShardsHealthy, s.addShards(a.report)},
		{v1alpha1.TopicTeardowns, v1alpha1.ReportTeardownsProgressing, s.addTeardowns(a.report)},
		{v1alpha1.TopicLeftovers, v1alpha1.ReportNoLeftovers, s.addLeftovers(a.report)},
	} {
		// An agent that cannot see has one finding, and not the same one under every topic.
		if part.faults == 0 && sighted {
			s.expect(a, part.topic, part.condition)
		}
	}
	if s.expect(a, v1alpha1.TopicGuard, v1alpha1.ReportGuardInForce) {
		s.status.Clusters.Guarded++
	}
}

// expect returns whether a report's condition is True, and adds a finding if it is not.
func (s *summary) expect(a agent, topic v1alpha1.Topic, conditionType string) bool {
	c := a.condition(conditionType)
	r := row{v1alpha1.SeverityDoubt, topic, v1alpha1.ReasonOther}
	switch {
	case c == nil:
		s.findings.add(r, v1alpha1.Offender{Cluster: a.name, Count: 1, Message: "The report has no condition " + conditionType + "."})
		return false
	case c.Status == metav1.ConditionTrue:
		return true
	case c.Status != metav1.ConditionFalse:
		if slices.Contains(doubtReasons, c.Reason) {
			r.reason = c.Reason
		}
	case topic == v1alpha1.TopicGuard && slices.Contains(guardNotices, c.Reason):
		r.severity, r.reason = v1alpha1.SeverityNotice, c.Reason
	case topic == v1alpha1.TopicGuard && slices.Contains(guardFaults, c.Reason):
		r.severity, r.reason = v1alpha1.SeverityProblem, c.Reason
	default:
		r.severity = v1alpha1.SeverityProblem
	}
	s.findings.add(r, v1alpha1.Offender{Cluster: a.name, Count: 1, Message: evidence.Clip(c.Message)})
	return false
}

// addFaults adds a report's faults of one kind and returns their number. A list may be cut and a
// total may be wrong, so the larger one counts: no report can take away from another's faults.
func (s *summary) addFaults(r *orphan.Report, topic v1alpha1.Topic, reason string, total int64) int64 {
	offender := r.Faults[orphan.Fault{Topic: topic, Reason: reason}]
	offender.Cluster, offender.Count = r.Cluster, max(offender.Count, total)
	if offender.Count > 0 {
		s.findings.add(row{v1alpha1.SeverityProblem, topic, reason}, offender)
	}
	return offender.Count
}

func (s *summary) addApplications(state v1alpha1.ApplicationState, count int64) {
	if count <= 0 {
		return
	}
	totals := &s.status.Applications
	if totals.States == nil {
		totals.States = map[v1alpha1.ApplicationState]int64{}
	}
	totals.Total += count
	totals.States[state] += count
}

func (s *summary) addStates(r *orphan.Report) (faults int64) {
	for _, state := range states {
		count := int64(r.Totals.States[state])
		if slices.Contains(faultyStates, state) {
			count = s.addFaults(r, v1alpha1.TopicApplications, string(state), count)
			faults += count
		}
		s.addApplications(state, count)
	}
	return faults
}

func (s *summary) addShards(r *orphan.Report) (faults int64) {
	for _, reason := range shardReasons {
		faults += s.addFaults(r, v1alpha1.TopicShards, string(reason), 0)
	}
	return faults + s.addFaults(r, v1alpha1.TopicShards, v1alpha1.ReasonOther, int64(r.Totals.ShardFindings)-faults)
}

func (s *summary) addTeardowns(r *orphan.Report) int64 {
	stuck := s.addFaults(r, v1alpha1.TopicTeardowns, v1alpha1.ReportReasonTeardownStuck, int64(r.Totals.StuckTeardowns))
	s.status.Teardowns.Stuck += stuck
	return stuck
}

func (s *summary) addLeftovers(r *orphan.Report) int64 {
	evicting := s.addFaults(r, v1alpha1.TopicLeftovers, string(v1alpha1.LeftoverEvicting), int64(r.Totals.Evictions))
	return evicting + s.addFaults(r, v1alpha1.TopicLeftovers, string(v1alpha1.LeftoverOwnerless), int64(r.Totals.Leftovers)-evicting)
}
