package orphan

import (
	"fmt"
	"time"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
)

// Outcome is the result of one check.
type Outcome string

// The outcomes.
const (
	Passes Outcome = "Passes"
	Holds  Outcome = "Holds"
	// Overridden would hold, but the work is approved.
	Overridden Outcome = "Overridden"
	// Unjudged could not be decided, because a read failed.
	Unjudged Outcome = "Unjudged"
)

// Check is one hold, tried against the evidence.
type Check struct {
	Name    string
	Outcome Outcome
	// Reason is empty for a check that passes.
	Reason v1alpha1.Reason
	// Finding is the evidence, as a sentence without its full stop.
	Finding string
	until   time.Time
}

// question is what a check looks at.
type question struct {
	*Evidence
	cause v1alpha1.Reason
	now   time.Time
}

// checks are in the order in which their holds are reported.
var checks = []struct {
	name    string
	applies func(question) bool
	reads   []Resource
	run     func(question) Check
}{
	{"Keep", always, nil, checkKeep},
	{"Argo CD", always, []Resource{CRDs}, checkArgoCD},
	{"Namespace", always, []Resource{Namespaces}, checkNamespace},
	{"Restore", always, []Resource{HubRestores, VeleroRestores}, checkRestore},
	{"Pull model", always, []Resource{ConfigMaps}, checkPullModel},
	{"Shape", always, []Resource{Works}, checkShape},
	{"Membership", placed, []Resource{Decisions}, checkMembership},
	{"Disaster recovery", placed, []Resource{Placements, Recoveries}, checkRecovery},
	{"Placement", placed, []Resource{ConfigMaps, Decisions, Placements, Recoveries}, checkPlacement},
	{"Successor", succeeded, []Resource{Works}, checkSuccessor},
	{"Cluster", always, []Resource{Clusters}, checkCluster},
	{"Breaker", unexplained, []Resource{Sets, Decisions, Policies}, checkBreaker},
	{"Restore settling", unexplained, []Resource{Sets, Decisions, HubRestores, VeleroRestores}, checkSettling},
	{"Destruction", removesWorkload, []Resource{Works, Reports, Applications}, checkDestruction},
	{"Cascade", unexplained, []Resource{Works, Sets, Decisions, Policies}, checkCascade},
	{"Add-on", always, []Resource{Addons}, checkAddon},
	{"Mode", always, []Resource{Policies}, checkMode},
}

func always(question) bool            { return true }
func placed(q question) bool          { return q.placedBySet() }
func succeeded(q question) bool       { return q.Application != nil }
func unexplained(q question) bool     { return q.cause == v1alpha1.ReasonUnexplained }
func removesWorkload(q question) bool { return q.cause != v1alpha1.ReasonSuperseded }

func runChecks(e *Evidence, cause v1alpha1.Reason, now time.Time) []Check {
	q := question{Evidence: e, cause: cause, now: now}
	results := make([]Check, 0, len(checks))
	for _, check := range checks {
		if !check.applies(q) {
			continue
		}
		var result Check
		if resource, failure, failed := e.unread(check.reads...); failed {
			result = unknown("read", resource, failure)
		} else if result = check.run(q); result.Outcome == Holds && e.Work.Approved && Approvable(result.Reason) {
			result.Outcome = Overridden
		}
		result.Name = check.name
		results = append(results, result)
	}
	return results
}

func pass(finding string) Check {
	return Check{Outcome: Passes, Finding: finding}
}

func hold(reason v1alpha1.Reason, format string, args ...any) Check {
	return Check{Outcome: Holds, Reason: reason, Finding: fmt.Sprintf(format, args...)}
}

func unknown(verb string, resource Resource, failure Failure) Check {
	reason := v1alpha1.ReasonUnreadable
	if failure.Forbidden {
		reason = v1alpha1.ReasonForbidden
	}
	return Check{Outcome: Unjudged, Reason: reason, Finding: fmt.Sprintf("Cannot %s %s: %s", verb, resource, failure.Message)}
}
