package fleet

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/orphan"
)

// reportConditions are the conditions that every report has.
var reportConditions = []string{
	v1alpha1.ReportAgentReporting, v1alpha1.ReportApplicationsFresh, v1alpha1.ReportShardsHealthy,
	v1alpha1.ReportTeardownsProgressing, v1alpha1.ReportNoLeftovers, v1alpha1.ReportGuardInForce,
}

// agent is what the hub knows of one cluster's agent. It has a report, an add-on, or both: the
// agent for the hub's own Argo CD has no add-on.
type agent struct {
	name    string
	cluster *orphan.Cluster
	addon   *orphan.Addon
	report  *orphan.Report
}

// leaving is true where the agent is being removed on purpose.
func (a agent) leaving() bool {
	return a.addon != nil && a.addon.Deleting || a.cluster != nil && a.cluster.Deleting
}

func (a agent) written() bool { return a.report != nil && a.report.Written }

// heard is when the agent last wrote or, if it never did, when it was first expected to.
func (a agent) heard() time.Time {
	if a.report == nil || !a.report.Written && a.addon != nil && a.addon.Created.Before(a.report.Heard) {
		return a.addon.Created
	}
	return a.report.Heard
}

func (a agent) condition(conditionType string) *metav1.Condition {
	if a.report == nil {
		return nil
	}
	return meta.FindStatusCondition(a.report.Conditions, conditionType)
}

func (a agent) markedAs(conditionType string) bool {
	c := a.condition(conditionType)
	return c != nil && c.Status == metav1.ConditionUnknown && c.Reason == v1alpha1.ReasonAgentSilent
}

func (a agent) expired(now time.Time, silentAfter time.Duration) bool {
	return now.Sub(a.heard()) >= silentAfter
}

// needsMark is true while the report of a silent agent does not say so. Only the clock decides, so
// that nothing which an agent has just written is ever replaced.
func (a agent) needsMark(now time.Time, silentAfter time.Duration) bool {
	return !a.leaving() && a.expired(now, silentAfter) &&
		slices.ContainsFunc(reportConditions, func(conditionType string) bool { return !a.markedAs(conditionType) })
}

// silence words the agent's silence. It holds no age, which would change with every reading.
func (a agent) silence() string {
	since := a.heard().UTC().Format(time.RFC3339)
	text := fmt.Sprintf("The agent has not reported since %s.", since)
	if !a.written() {
		text = fmt.Sprintf("The agent has never reported, and was expected from %s.", since)
	}
	if a.cluster != nil && a.cluster.Problem != "" {
		return text + " The cluster " + a.cluster.Problem + "."
	}
	return text + " Check its Pod, and its connection to the hub."
}

// silentConditions replace all of a report's conditions, so that none is left True.
func (a agent) silentConditions(now time.Time) []metav1.Condition {
	conditions := make([]metav1.Condition, len(reportConditions))
	for i, conditionType := range reportConditions {
		conditions[i] = metav1.Condition{
			Type: conditionType, Status: metav1.ConditionUnknown, Reason: v1alpha1.ReasonAgentSilent,
			Message: a.silence(), LastTransitionTime: metav1.NewTime(now),
		}
		if old := a.condition(conditionType); old != nil && old.Status == metav1.ConditionUnknown {
			conditions[i].LastTransitionTime = old.LastTransitionTime
		}
	}
	return conditions
}
