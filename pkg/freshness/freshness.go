// Package freshness decides whether Argo CD is still working on an Application.
package freshness

import (
	"fmt"
	"time"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
)

// SkewTolerance is how far two clocks of one cluster may differ before ages mean nothing.
const SkewTolerance = 30 * time.Second

// Controller is what is known of the controller that should reconcile an Application.
type Controller struct {
	// Refresh and Jitter are its settings. A Refresh of zero turns periodic refreshes off.
	Refresh time.Duration
	Jitter  time.Duration
	// Doubt, if set, is why no age can be judged.
	Doubt string
}

// Limits are the agent's own settings.
type Limits struct {
	// Margin allows for the controller's queue and for the refresh itself.
	Margin time.Duration
	// Operation is the longest that a sync may run.
	Operation time.Duration
}

// Threshold is the age beyond which an Application is stale. The controller looks once a period,
// and skips an Application that is a moment too young, so a healthy age reaches two periods.
func Threshold(c Controller, limits Limits) time.Duration {
	return 2*c.Refresh + c.Jitter + limits.Margin
}

// Application is the evidence about one Application. A zero time means that it did not happen.
type Application struct {
	Paused  bool
	Created time.Time
	// ReconciledAt is on the controller's clock. Seen is when the agent first saw that value, on
	// its own, and Moved is true if it saw another before.
	ReconciledAt time.Time
	Seen         time.Time
	Moved        bool
	// Resumed is when the agent saw a pause end.
	Resumed time.Time
	// RefreshAsked and SyncAsked are when the agent first saw a request that is still not taken up.
	RefreshAsked time.Time
	SyncAsked    time.Time
	// SyncStarted and SyncMessage describe a sync that has not ended.
	SyncStarted time.Time
	SyncMessage string
	// Error is the text of an error condition. InvalidSpec is true when it is one under which Argo
	// CD leaves reconciledAt alone.
	Error       string
	ErrorSince  time.Time
	InvalidSpec bool
}

// Verdict is an Application's state. Its text holds no age, so it is the same from second to second.
type Verdict struct {
	State   v1alpha1.ApplicationState
	Since   time.Time
	Message string
	// Pending marks an Unknown that is no fault: the first reconcile is not yet due.
	Pending bool
}

const checkController = "Check the shard findings and the application controller's log."

// Judge gives the state of an Application.
func Judge(app Application, c Controller, limits Limits, now time.Time) Verdict {
	switch {
	case app.Paused:
		return Verdict{State: v1alpha1.StatePaused}
	case c.Doubt != "":
		return Verdict{State: v1alpha1.StateUnknown, Message: c.Doubt}
	case app.InvalidSpec:
		return erroring(app)
	}
	threshold := Threshold(c, limits)
	age := judgeAge(app, c, threshold, now)
	switch {
	case age.State == v1alpha1.StateStale || age.State == v1alpha1.StateNeverReconciled:
		// An error from before the freeze is a clue, but the freeze is the fault.
		if app.Error != "" {
			age.Message += " Last error: " + app.Error
		}
		return age
	case overdue(app.SyncStarted, limits.Operation, now):
		return Verdict{State: v1alpha1.StateOperationStuck, Since: app.SyncStarted.Add(limits.Operation),
			Message: fmt.Sprintf("A sync has run for over %s (%s). Fix what it waits for, or end it with argocd app terminate-op.", limits.Operation, app.SyncMessage)}
	case overdue(app.SyncAsked, threshold, now):
		return Verdict{State: v1alpha1.StateOperationStuck, Since: app.SyncAsked.Add(threshold),
			Message: "A sync was requested and no controller has started it. " + checkController}
	case app.Error != "":
		return erroring(app)
	}
	return age
}

func erroring(app Application) Verdict {
	return Verdict{State: v1alpha1.StateErroring, Since: app.ErrorSince, Message: app.Error}
}

func judgeAge(app Application, c Controller, threshold time.Duration, now time.Time) Verdict {
	stale := func(from time.Time, message string) Verdict {
		return Verdict{State: v1alpha1.StateStale, Since: from.Add(threshold), Message: message + " " + checkController}
	}
	unknown := func(message string) Verdict { return Verdict{State: v1alpha1.StateUnknown, Message: message} }
	// The agent's own sighting bounds a timestamp from a clock that runs ahead.
	last := earlier(app.ReconciledAt, app.Seen)
	if app.ReconciledAt.IsZero() {
		last = earlier(app.Created, app.Seen)
	}
	old := overdue(last, threshold, now)

	switch {
	case (old || app.ReconciledAt.IsZero()) && !app.Resumed.IsZero() && !overdue(app.Resumed, threshold, now),
		!old && app.ReconciledAt.IsZero():
		return Verdict{State: v1alpha1.StateUnknown, Pending: true, Message: "Waiting for the controller to take it up."}
	case app.ReconciledAt.IsZero():
		return Verdict{State: v1alpha1.StateNeverReconciled, Since: last.Add(threshold),
			Message: "No controller has ever reconciled it. " + checkController}
	case old && c.Refresh > 0 && app.Moved && app.Seen.Sub(last) > max(threshold, SkewTolerance) && !overdue(app.Seen, threshold, now):
		return unknown("Clock skew: reconciledAt was already old when it was written. Check the time on the controller's node.")
	case old && c.Refresh > 0:
		return stale(last, fmt.Sprintf("Not reconciled since %s; the limit is %s.", app.ReconciledAt.UTC().Format(time.RFC3339), threshold))
	case overdue(app.RefreshAsked, threshold, now):
		return stale(app.RefreshAsked, "A refresh was requested and no controller has done it.")
	case app.ReconciledAt.Sub(now) > SkewTolerance:
		return unknown("Clock skew: reconciledAt is in the future. Check the time on the controller's and the agent's nodes.")
	case old:
		return unknown("Periodic refresh is off (timeout.reconciliation is 0), so its age says nothing.")
	}
	return Verdict{State: v1alpha1.StateFresh}
}

func overdue(since time.Time, limit time.Duration, now time.Time) bool {
	return !since.IsZero() && now.Sub(since) > limit
}

func earlier(t, bound time.Time) time.Time {
	if !bound.IsZero() && bound.Before(t) {
		return bound
	}
	return t
}
