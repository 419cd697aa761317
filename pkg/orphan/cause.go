package orphan

import (
	"fmt"
	"slices"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
)

// Cause says why a work that does not serve its Application is an orphan, and tells the story in a
// clause. It is empty while the decisions still name the cluster or cannot be trusted: the holds
// for those cases speak then, and a failover does not count towards the breaker.
func Cause(e *Evidence) (v1alpha1.Reason, string) {
	app := e.Work.Application
	switch {
	case e.Application != nil && e.Application.Cluster == e.Work.Namespace:
		return v1alpha1.ReasonSuperseded, fmt.Sprintf("Application %s was recreated", app)
	case e.Application != nil:
		return v1alpha1.ReasonRetargeted, fmt.Sprintf("Application %s now names cluster %q", app, e.Application.Cluster)
	}
	unexplained := func(why string) (v1alpha1.Reason, string) {
		return v1alpha1.ReasonUnexplained, fmt.Sprintf("Application %s is gone, and %s", app, why)
	}
	if _, _, failed := e.unread(Sets, Decisions); failed {
		return unexplained("its set or decisions cannot be read")
	}
	switch {
	case e.Work.Set.Name == "":
		return unexplained("it belonged to no ApplicationSet")
	case e.Set == nil:
		return unexplained("so is its ApplicationSet")
	case !e.placedBySet():
		return unexplained("its ApplicationSet follows no placement")
	}
	decision, retained := e.naming()
	switch {
	case retained || e.doubt() != "" || decision != nil && !e.dropped():
		return "", fmt.Sprintf("Application %s is gone", app)
	case decision != nil:
		return unexplained("its ApplicationSet serves this cluster with other Applications")
	case !e.Set.OnlyDecisions:
		return unexplained("its ApplicationSet has generators other than placements")
	case e.Set.MergedIn:
		return unexplained("its placement only overrides values in a merge generator")
	case slices.ContainsFunc(e.Placements, func(p *Placed) bool { return p.Empty }):
		return unexplained("its placement selects no cluster at all")
	}
	return v1alpha1.ReasonMoved, fmt.Sprintf("The placement of ApplicationSet %s no longer selects this cluster", e.Set.NamespacedName)
}

// Urgent reports, without the payload, whether a work may be due within seconds. The others are held
// by their decisions, or have the long grace period ahead.
func Urgent(e *Evidence) bool {
	cause, _ := Cause(e)
	return e.Work.Approved || cause != "" && cause != v1alpha1.ReasonUnexplained
}
