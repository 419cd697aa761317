package fleet

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/orphan"
)

// A condition's message names this many causes, and this many offenders of each.
const maxNamed = 3

// cause is one thing that keeps a condition from being True.
type cause struct{ reason, text string }

// condition is False for any fault, even under doubt, and True only without either.
func condition(conditionType, healthy string, faults, doubts []cause) metav1.Condition {
	status, causes := metav1.ConditionFalse, faults
	if len(faults) == 0 {
		status, causes = metav1.ConditionUnknown, doubts
	}
	if len(causes) == 0 {
		return metav1.Condition{Type: conditionType, Status: metav1.ConditionTrue, Reason: v1alpha1.ReportReasonHealthy, Message: healthy}
	}
	var texts []string
	for _, c := range causes {
		texts = append(texts, c.text)
	}
	return metav1.Condition{Type: conditionType, Status: status, Reason: causes[0].reason, Message: name(texts, len(texts), "; ") + "."}
}

// name joins the first few names, and says how many of total that leaves out.
func name(names []string, total int, separator string) string {
	names = first(names, maxNamed)
	if rest := total - len(names); rest > 0 {
		return fmt.Sprintf("%s%sand %d more", strings.Join(names, separator), separator, rest)
	}
	return strings.Join(names, separator)
}

func clusters(n int32) string {
	if n == 1 {
		return "1 cluster"
	}
	return fmt.Sprintf("%d clusters", n)
}

func (s *summary) conditions() []metav1.Condition {
	unjudged := s.unreadable(orphan.Works, orphan.Applications)
	if s.orphans == nil {
		unjudged = append(unjudged, cause{v1alpha1.ReasonNotJudged, "The collector has not finished its first round"})
	}
	unlisted := s.unreadable(orphan.Reports, orphan.Addons)
	silent, doubtful := s.found(v1alpha1.SeverityProblem, v1alpha1.TopicAgents), s.found(v1alpha1.SeverityDoubt, v1alpha1.TopicAgents)
	// Whatever an agent cannot tell may be wrong.
	unseen := slices.Concat(unlisted, silent, doubtful)
	if s.status.Clusters.Reporting == 0 && len(unseen) == 0 {
		unseen = []cause{{v1alpha1.ReasonNoAgents, "No agent reports"}}
	}
	reporting := clusters(s.status.Clusters.Reporting)
	reported := func(conditionType string, topic v1alpha1.Topic, healthy string, more ...cause) metav1.Condition {
		return condition(conditionType, fmt.Sprintf(healthy, reporting),
			append(s.found(v1alpha1.SeverityProblem, topic), more...), append(s.found(v1alpha1.SeverityDoubt, topic), unseen...))
	}
	// A cluster without Argo CD has nothing to guard against.
	unguarded := slices.DeleteFunc(s.found(v1alpha1.SeverityNotice, v1alpha1.TopicGuard), func(c cause) bool {
		return c.reason == v1alpha1.ReportReasonNoArgoCD
	})
	return []metav1.Condition{
		condition(v1alpha1.FleetHubReadable, "The manager reads everything that it needs.", s.unreadable(), nil),
		condition(v1alpha1.FleetNoOrphansHeld, "No orphan waits for a person.", s.held(), unjudged),
		condition(v1alpha1.FleetBreakersClosed, "No breaker is open.", s.openBreakers(), unjudged),
		condition(v1alpha1.FleetAgentsReporting, "No agent is silent, with reports from "+reporting+".", silent, slices.Concat(unlisted, doubtful)),
		reported(v1alpha1.FleetApplicationsFresh, v1alpha1.TopicApplications, "No Application is stale on %s."),
		reported(v1alpha1.FleetShardsHealthy, v1alpha1.TopicShards, "No shard is at fault on %s."),
		reported(v1alpha1.FleetTeardownsProgressing, v1alpha1.TopicTeardowns, "No teardown is stuck on %s.", s.stuckOnHub()...),
		reported(v1alpha1.FleetNoLeftovers, v1alpha1.TopicLeftovers, "Nothing is left over on %s."),
		reported(v1alpha1.FleetGuardInForce, v1alpha1.TopicGuard, "The guard is in force wherever Argo CD runs on %s.", unguarded...),
	}
}

func (s *summary) found(severity v1alpha1.Severity, topic v1alpha1.Topic) []cause {
	var causes []cause
	for _, f := range s.status.Findings {
		if f.Severity != severity || f.Topic != topic {
			continue
		}
		var names []string
		for _, example := range f.Examples {
			if example.Name == "" {
				names = append(names, example.Cluster)
			} else {
				names = append(names, example.Name+" on "+example.Cluster)
			}
		}
		count := clusters(f.Clusters)
		if f.Examples[0].Name != "" || f.Count != int64(f.Clusters) {
			count = fmt.Sprintf("%d on %s", f.Count, count)
		}
		causes = append(causes, cause{f.Reason, fmt.Sprintf("%s: %s (%s)", f.Reason, count, name(names, int(f.Clusters), ", "))})
	}
	return causes
}

// unreadable returns those of the resources that cannot be read, or all such if none is given.
func (s *summary) unreadable(resources ...orphan.Resource) []cause {
	var causes []cause
	for _, u := range s.status.Unread {
		if len(resources) == 0 || slices.Contains(resources, orphan.Resource(u.Resource)) {
			causes = append(causes, cause{string(u.Reason), fmt.Sprintf("%s: %s", u.Reason, u.Resource)})
		}
	}
	return causes
}

func (s *summary) held() []cause {
	var causes []cause
	for _, c := range s.status.Orphans.Classes {
		// A person has already decided about one that is kept.
		if c.Phase == v1alpha1.PhaseHeld && c.Reason != v1alpha1.ReasonKeep {
			causes = append(causes, cause{string(c.Reason), fmt.Sprintf("%s: %d (%s)", c.Reason, c.Count, name(c.Examples, int(c.Count), ", "))})
		}
	}
	return causes
}

func (s *summary) openBreakers() []cause {
	var names []string
	for _, b := range s.status.Breakers.Namespaces {
		names = append(names, fmt.Sprintf("%s: %s", b.Namespace, s.orphans.Breakers[b.Namespace]))
	}
	if len(names) == 0 {
		return nil
	}
	return []cause{{string(v1alpha1.ReasonBreakerOpen), name(names, int(s.status.Breakers.Open), "; ")}}
}

func (s *summary) stuckOnHub() []cause {
	causes := s.found(v1alpha1.SeverityProblem, v1alpha1.TopicHubTeardowns)
	if stuck := s.status.Orphans.Stuck; stuck > 0 {
		causes = append(causes, cause{v1alpha1.ReasonDeletionStuck, fmt.Sprintf("%s: %d of the %d orphans that are Deleting",
			v1alpha1.ReasonDeletionStuck, stuck, s.status.Orphans.Deleting)})
	}
	return causes
}
