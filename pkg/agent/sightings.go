package agent

import (
	"time"

	argov1 "github.com/argoproj/argo-cd/v3/pkg/apis/application/v1alpha1"
	"k8s.io/apimachinery/pkg/types"

	"open-cluster-management.io/gitops-gc/pkg/agent/apps"
	"open-cluster-management.io/gitops-gc/pkg/freshness"
)

// sightings remember, on the agent's clock, when it saw what Applications do not put a time on.
type sightings map[types.UID]*freshness.Application

// observe returns the evidence about an Application, and notes what is new about it.
func (s sightings) observe(app *apps.App, paused bool, now time.Time) freshness.Application {
	seen, known := s[app.UID]
	if !known {
		seen = &freshness.Application{Paused: paused, Created: app.Created, ReconciledAt: app.ReconciledAt, Seen: now}
		s[app.UID] = seen
	}
	if !app.ReconciledAt.Equal(seen.ReconciledAt) {
		// A reconcile answers the refresh requests before it, even if a new one is already there.
		seen.ReconciledAt, seen.Seen, seen.Moved, seen.RefreshAsked = app.ReconciledAt, now, true, time.Time{}
	}
	// Fixing the spec ends a pause too: reconciledAt stood still under the error.
	invalid := app.Error(argov1.ApplicationConditionInvalidSpecError)
	if seen.Paused && !paused || seen.InvalidSpec && invalid == nil {
		seen.Resumed = now
	}
	seen.Paused, seen.InvalidSpec = paused, invalid != nil
	seen.RefreshAsked = since(seen.RefreshAsked, app.RefreshRequested && !paused, now)
	seen.SyncAsked = since(seen.SyncAsked, app.OperationRequested && app.Operation == nil && !paused, now)

	evidence := *seen
	if app.Operation != nil {
		evidence.SyncStarted, evidence.SyncMessage = app.Operation.Started, app.Operation.Message
	}
	failure := invalid
	for i := 0; failure == nil && i < len(app.Errors); i++ {
		// A DeletionError is the teardown's to report.
		if app.Errors[i].Type != argov1.ApplicationConditionDeletionError {
			failure = &app.Errors[i]
		}
	}
	if failure != nil {
		evidence.Error = failure.Type + ": " + failure.Message
		if failure.LastTransitionTime != nil {
			evidence.ErrorSince = failure.LastTransitionTime.Time
		}
	}
	return evidence
}

// since returns when something that holds was first seen to, or zero.
func since(first time.Time, holds bool, now time.Time) time.Time {
	switch {
	case !holds:
		return time.Time{}
	case first.IsZero():
		return now
	}
	return first
}

// keep forgets the Applications that are gone.
func (s sightings) keep(applications []*apps.App) sightings {
	if len(s) <= len(applications) {
		return s
	}
	kept := make(sightings, len(applications))
	for _, app := range applications {
		if seen := s[app.UID]; seen != nil {
			kept[app.UID] = seen
		}
	}
	return kept
}
