package orphan

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/propagation"
)

// Action is what to do with a work.
type Action string

// The actions. Only Collect leads to a deletion.
const (
	// Keep is for a work that is not an orphan.
	Keep Action = "Keep"
	// Unknown is for a work whose Application cannot be read: it may not be an orphan at all.
	Unknown Action = "Unknown"
	Hold    Action = "Hold"
	Wait    Action = "Wait"
	Collect Action = "Collect"
	// Leaving is for a work whose deletion was already asked for.
	Leaving Action = "Leaving"
)

// Verdict is the judgement on one work.
type Verdict struct {
	Action Action
	Reason v1alpha1.Reason
	// Cause is why the work is an orphan, where the evidence tells.
	Cause v1alpha1.Reason
	// Message says what happens next, or what to do. It holds no count or age, so that it stays
	// the same while nothing about this work changes.
	Message string
	// Until is when time alone may change the verdict, or zero.
	Until time.Time
	// Grace goes into the evidence for the next verdict on this work.
	Grace Grace
	// Checks are the holds that apply to this kind of orphan, each with its outcome.
	Checks []Check
}

// Grace says since when a work has been an orphan for one cause, with no hold.
type Grace struct {
	Cause v1alpha1.Reason
	Since time.Time
}

// Phase is the Orphan phase that shows the verdict.
func (v Verdict) Phase() v1alpha1.Phase {
	switch v.Action {
	case Wait, Collect:
		return v1alpha1.PhaseWaiting
	case Leaving:
		return v1alpha1.PhaseDeleting
	default:
		return v1alpha1.PhaseHeld
	}
}

// Judge is the verdict on one work, before wave order and the budget. A read that failed is
// unknown, and unknown holds whatever was approved.
func Judge(e *Evidence, now time.Time) Verdict {
	if !e.Work.Deleting.IsZero() {
		return Deleting(v1alpha1.ReasonDeletedByOther, "")
	}
	if e.Work.Serves(e.Application) {
		return Verdict{Action: Keep, Reason: v1alpha1.ReasonInUse, Message: fmt.Sprintf("Application %s exists and names this cluster.", e.Work.Application)}
	}
	if e.Payload != nil && e.Payload.ReadOnly {
		return Verdict{Action: Keep, Reason: v1alpha1.ReasonReadOnly, Message: "The work is ReadOnly: it is frozen on purpose, and deleting it would destroy the workload."}
	}
	if resource, failure, failed := e.unread(Applications); failed && e.Application == nil {
		v := Refusal("read", resource, failure)
		v.Action = Unknown
		return v
	}

	cause, story := Cause(e)
	v := Verdict{Cause: cause, Checks: runChecks(e, cause, now)}
	if hold := v.hold(e); hold != nil {
		v.Action, v.Reason, v.Until = Hold, hold.Reason, hold.until
		v.Message = fmt.Sprintf("%s. %s. %s", story, hold.Finding, wayOut(hold.Reason))
		return v
	}

	v.Grace = e.Grace
	if v.Grace.Cause != cause || v.Grace.Since.IsZero() {
		v.Grace = Grace{Cause: cause, Since: now}
	}
	grace := e.Settings.grace(cause)
	switch due := v.Grace.Since.Add(grace); {
	case e.Work.Approved:
		v.Action, v.Reason, v.Message = Collect, v1alpha1.ReasonApproved, story+". Its collection is approved."
	case now.Before(due):
		v.Action, v.Reason, v.Until = Wait, cause, due
		v.Message = fmt.Sprintf("%s. The work is collected after a grace period of %s.", story, grace)
	default:
		v.Action, v.Reason, v.Message = Collect, cause, story+". The work is due for collection."
	}
	return v
}

// hold picks the check to report. What is known comes before what could not be read, and the
// switches come last, so that a fleet in Observe mode shows what would stay held after a resume.
func (v Verdict) hold(e *Evidence) *Check {
	for i := range v.Checks {
		if c := &v.Checks[i]; c.Outcome == Holds && !isSwitch(c.Reason) {
			return c
		}
	}
	if len(e.Unread) > 0 {
		resource := slices.Min(slices.Collect(maps.Keys(e.Unread)))
		c := unknown("read", resource, e.Unread[resource])
		return &c
	}
	for i := range v.Checks {
		if c := &v.Checks[i]; c.Outcome == Holds {
			return c
		}
	}
	return nil
}

func isSwitch(reason v1alpha1.Reason) bool {
	return reason == v1alpha1.ReasonAddonUnavailable || reason == v1alpha1.ReasonObserve
}

// Deleting is the verdict on a work that was deleted for the given reason.
func Deleting(reason, cause v1alpha1.Reason) Verdict {
	return Verdict{Action: Leaving, Reason: reason, Cause: cause, Message: "The work is deleted, and goes once the cluster has removed what it delivered."}
}

// BlockedBy adds to a Leaving verdict what the cluster says that the teardown waits for.
func (v Verdict) BlockedBy(report *Report, payload *propagation.Payload) Verdict {
	if report == nil || payload == nil {
		return v
	}
	if teardown := report.Teardowns[payload.Application]; teardown != nil {
		v.Message += fmt.Sprintf(" Since %s, the cluster reports of Application %s: %.500s",
			teardown.Since.UTC().Format(time.RFC3339), payload.Application, teardown.Message)
	}
	return v
}

// Refusal is the hold for a request that failed.
func Refusal(verb string, resource Resource, failure Failure) Verdict {
	c := unknown(verb, resource, failure)
	return Verdict{Action: Hold, Reason: c.Reason, Message: c.Finding + ". " + wayOut(c.Reason)}
}
