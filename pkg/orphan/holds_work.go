package orphan

import (
	"cmp"
	"strings"
	"time"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
)

func checkKeep(q question) Check {
	switch {
	case q.Work.Keep:
		return hold(v1alpha1.ReasonKeep, "The work is annotated %s", v1alpha1.KeepAnnotation)
	case q.Payload != nil && q.Payload.Keep:
		return hold(v1alpha1.ReasonKeep, "The Application in its payload is annotated %s", v1alpha1.KeepAnnotation)
	}
	return pass("No keep annotation")
}

func checkShape(q question) Check {
	if oddity := cmp.Or(q.Work.Oddity, q.Payload.Oddity); oddity != "" {
		return hold(v1alpha1.ReasonUnrecognized, "This is not a work as the propagation controllers write it: %s", oddity)
	}
	return pass("It delivers one Application, as a propagation controller writes it")
}

func checkSuccessor(q question) Check {
	notReady := func(problem string) Check {
		return hold(v1alpha1.ReasonSuccessorNotReady, "Its newer work %s %s", q.Application.Work(), problem)
	}
	s := q.Successor
	switch {
	case q.Application.Cluster == "":
		return hold(v1alpha1.ReasonSuccessorNotReady, "No newer work can exist while the Application names no cluster")
	case s == nil || s.Work.Application != q.Work.Application:
		return notReady("does not exist")
	case !s.Work.Deleting.IsZero() || !q.Application.Terminating.IsZero():
		return notReady("is being deleted")
	case s.Payload.ReadOnly:
		return notReady("is ReadOnly")
	case s.Payload.Orphaning:
		return notReady("orphans its Application")
	case s.Payload.Application.Name == "":
		return notReady("delivers no Application")
	case q.cause == v1alpha1.ReasonSuperseded && s.Payload.Application != q.Payload.Application:
		return notReady("delivers another object")
	case !s.Payload.Applied:
		return notReady("is not applied at its current generation")
	}
	return pass("Its newer work " + s.Work.String() + " is applied")
}

// released reports whether the cluster has let go of the Application, so that it outlives the work.
func (e *Evidence) released() bool {
	return e.Payload.Orphaning && e.Payload.Applied
}

// Cascades reports whether deleting the work would, by all that is known, delete the workload.
func (e *Evidence) Cascades() bool {
	return e.Payload != nil && !e.released() && (e.Payload.Cascades || e.Report.Cascade(e.Payload.Application) != nil)
}

// MayCascade reports whether the live Application could have a cascade finalizer that neither the
// payload nor a report shows.
func (e *Evidence) MayCascade(now time.Time) bool {
	return !e.Payload.SyncsFinalizers && !e.Report.listsEveryCascade(now)
}

// SuccessorReady reports whether a newer work has taken over.
func (e *Evidence) SuccessorReady() bool {
	cause, _ := Cause(e)
	return e.Application != nil && checkSuccessor(question{Evidence: e, cause: cause}).Outcome == Passes
}

func checkDestruction(q question) Check {
	destroys := func(format string, args ...any) Check {
		return hold(v1alpha1.ReasonWouldDestroy, format, args...)
	}
	p, live := q.Payload, q.Report.Cascade(q.Payload.Application)
	switch {
	case q.released():
		return pass("The Application stays on the cluster")
	case p.Orphaning:
		return destroys("The work is set to leave its Application, but the cluster has not applied that yet")
	case !p.Cascades && live != nil:
		return destroys("The workload should be preserved, but the live Application has a cascade finalizer")
	case !p.Cascades && q.MayCascade(q.now):
		return destroys("The workload should be preserved, and under this update strategy only a current report from the agent can rule out a cascade finalizer on the live Application")
	case !p.Cascades:
		return pass("The workload is preserved")
	case live != nil && len(live.SharedNamespaces) > 0 && (live.Unguarded || !q.Report.guarded(q.now)):
		return destroys("The cascade would take shared Namespace %.200s, and no guard protects it", strings.Join(live.SharedNamespaces, ", "))
	case q.Twin != nil:
		return destroys("The cascade would take the resources of Application %s, which has the same source and destination", q.Twin.NamespacedName)
	}
	return pass("The cascade takes nothing that another Application is known to use")
}

// checkCascade exists because an Application with a cascade finalizer cannot leave its work behind
// unless the finalizer is stripped on the hub, which is how people ask for a workload to stay.
func checkCascade(q question) Check {
	switch {
	case !q.Cascades():
		return pass("Deleting the work leaves the workload running")
	case q.Settings.AllowCascade:
		return pass("The policy allows the cascade")
	}
	return hold(v1alpha1.ReasonWouldCascade, "Deleting the work would delete the workload")
}
