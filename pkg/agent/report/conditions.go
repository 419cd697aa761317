package report

import (
	"cmp"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/clip"
)

const (
	maxNamed   = 5
	maxMessage = 1024
)

// offenders names the first few of a condition's faults, and counts them all.
type offenders struct {
	reason string
	named  []string
	count  int
}

func (o *offenders) add(reason string, describe func() string) {
	o.reason = cmp.Or(o.reason, reason)
	if o.count++; o.count <= maxNamed {
		o.named = append(o.named, describe())
	}
}

func (o *offenders) String() string {
	text := strings.Join(o.named, "; ")
	if o.count > len(o.named) {
		text += fmt.Sprintf("; and %d more", o.count-len(o.named))
	}
	return text
}

// condition is False for any fault, even under doubt, and True only without either.
func condition(conditionType string, faults offenders, doubt Doubt, healthy string) metav1.Condition {
	switch {
	case faults.count > 0:
		return metav1.Condition{Type: conditionType, Status: metav1.ConditionFalse, Reason: faults.reason, Message: faults.String()}
	case doubt != Doubt{}:
		return metav1.Condition{Type: conditionType, Status: metav1.ConditionUnknown, Reason: doubt.Reason, Message: doubt.Message}
	}
	return metav1.Condition{Type: conditionType, Status: metav1.ConditionTrue, Reason: v1alpha1.ReportReasonHealthy, Message: healthy}
}

func conditions(view *View) []metav1.Condition {
	var unfresh, stuck, shards, leftovers offenders
	freshDoubt := cmp.Or(view.Blind, view.FreshDoubt)
	for i := range view.Applications {
		app := &view.Applications[i]
		if app.unfresh() {
			unfresh.add(string(app.State), func() string { return fmt.Sprintf("%s is %s", app.key(), app.State) })
		}
		if app.doubtful() && freshDoubt == (Doubt{}) {
			freshDoubt = Doubt{v1alpha1.ReportReasonInconclusive, app.key() + ": " + app.Message}
		}
		if app.stuck() {
			stuck.add(v1alpha1.ReportReasonTeardownStuck, func() string { return app.key() + ": " + strings.TrimSuffix(app.Teardown.Message, ".") })
		}
	}
	for _, finding := range view.Shards {
		shards.add(string(finding.Reason), func() string { return describeFinding(finding) })
	}
	for _, leftover := range view.Leftovers {
		leftovers.add(string(leftover.Reason), func() string { return fmt.Sprintf("%s is %s", leftover.Name, leftover.Reason) })
	}

	guard := view.Guard
	guard.Type = v1alpha1.ReportGuardInForce
	all := []metav1.Condition{
		condition(v1alpha1.ReportAgentReporting, offenders{}, view.Blind, "The agent reads every Application."),
		condition(v1alpha1.ReportApplicationsFresh, unfresh, freshDoubt, "Every Application is Fresh, Paused or new."),
		condition(v1alpha1.ReportShardsHealthy, shards, cmp.Or(view.Blind, view.ShardDoubt), "Every destination has exactly one owner."),
		condition(v1alpha1.ReportTeardownsProgressing, stuck, view.Blind, "No teardown is stuck."),
		condition(v1alpha1.ReportNoLeftovers, leftovers, cmp.Or(view.Blind, view.LeftoverDoubt), "Nothing is left over."),
		guard,
	}
	for i := range all {
		all[i].Message = clip.Text(all[i].Message, maxMessage)
	}
	return all
}

func describeFinding(f v1alpha1.ShardFinding) string {
	if f.Destination != "" {
		return fmt.Sprintf("%s: %s is %s", f.Instance, f.Destination, f.Reason)
	}
	return f.Instance + ": " + strings.TrimSuffix(f.Message, ".")
}
