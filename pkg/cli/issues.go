package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/cli/source"
	"open-cluster-management.io/gitops-gc/pkg/orphan"
)

// whereWidth is the room that a status row leaves for cluster names on 80 columns.
const whereWidth = 14

// issue is one row of the status: everything in the fleet that is wrong in one way.
type issue struct {
	severity     v1alpha1.Severity
	what, reason string
	count        int64
	where        string
	detail       string
	// next is the command that tells more.
	next string
	// orphans is true for works that have yet to go, which are a finding at any severity.
	orphans bool
}

// issuesOf lists a summary's rows, worst first.
func issuesOf(s *source.Summary) (issues []issue) {
	if m := s.Manager; m.State == source.ManagerDown {
		issues = append(issues, issue{severity: v1alpha1.SeverityProblem, what: "Manager", reason: "ManagerDown", count: 1, where: "the hub", detail: m.Message})
	}
	for _, unread := range s.Status.Unread {
		if !slices.Contains(s.Gaps.Lacking, orphan.Resource(unread.Resource)) {
			issues = append(issues, issue{
				severity: v1alpha1.SeverityDoubt, what: "Hub", reason: string(unread.Reason), count: 1,
				where: source.Names([]orphan.Resource{orphan.Resource(unread.Resource)}), detail: unread.Message,
			})
		}
	}
	if breakers := s.Status.Breakers; breakers.Open > 0 {
		i := issue{severity: v1alpha1.SeverityProblem, what: "Breakers", reason: string(v1alpha1.ReasonBreakerOpen), count: int64(breakers.Open), next: "orphans"}
		var namespaces []string
		for _, b := range breakers.Namespaces {
			namespaces = append(namespaces, b.Namespace)
			i.detail += fmt.Sprintf("%s: %s. ", b.Namespace, source.TallyOf(b))
		}
		i.where = where(namespaces, int(breakers.Open))
		issues = append(issues, i)
	}
	if stuck := s.Status.Orphans.Stuck; stuck > 0 {
		issues = append(issues, issue{severity: v1alpha1.SeverityProblem, what: "Deleting orphans", reason: v1alpha1.ReasonDeletionStuck, count: int64(stuck), next: "orphans"})
	}
	for _, class := range s.Status.Orphans.Classes {
		issues = append(issues, orphanIssue(s, class))
	}
	for _, f := range s.Status.Findings {
		issues = append(issues, clusterIssue(f))
	}
	order := []v1alpha1.Severity{v1alpha1.SeverityProblem, v1alpha1.SeverityDoubt, v1alpha1.SeverityNotice}
	slices.SortStableFunc(issues, func(a, b issue) int {
		return cmp.Compare(slices.Index(order, a.severity), slices.Index(order, b.severity))
	})
	return issues
}

func orphanIssue(s *source.Summary, class v1alpha1.OrphanClass) issue {
	i := issue{
		severity: v1alpha1.SeverityNotice, what: string(class.Phase) + " orphans", reason: string(class.Reason), count: int64(class.Count),
		detail: some(class.Examples, int(class.Count), v1alpha1.MaxExamples), next: "orphans", orphans: class.Reason != v1alpha1.ReasonKeep,
	}
	// Without a manager, an orphan that is only Waiting waits for good.
	if i.orphans && (class.Phase == v1alpha1.PhaseHeld || s.Manager.State == source.ManagerDown || s.Manager.State == source.ManagerNotInstalled) {
		i.severity = v1alpha1.SeverityProblem
	}
	if class.Reason == v1alpha1.ReasonUnreadable && len(s.Gaps.Lacking) > 0 {
		i.what, i.reason = "Orphans", phaseUnjudged
	}
	var clusters []string
	for _, work := range class.Examples {
		cluster, _, _ := strings.Cut(work, "/")
		clusters = append(clusters, cluster)
	}
	if clusters = slices.Compact(clusters); int(class.Count) == len(class.Examples) {
		i.where = where(clusters, len(clusters))
	} else if len(clusters) > 0 {
		i.where = clusters[0] + ", ..."
	}
	return i
}

var topicCommands = map[v1alpha1.Topic]string{
	v1alpha1.TopicAgents: "apps", v1alpha1.TopicApplications: "apps", v1alpha1.TopicTeardowns: "apps", v1alpha1.TopicShards: "shards",
}

func clusterIssue(f v1alpha1.Finding) issue {
	i := issue{severity: f.Severity, what: string(f.Topic), reason: f.Reason, count: f.Count, next: cmp.Or(topicCommands[f.Topic], "status -o wide")}
	var clusters, names []string
	for _, example := range f.Examples {
		clusters = append(clusters, example.Cluster)
		names = append(names, strings.TrimSpace(example.Cluster+" "+example.Name))
	}
	if len(f.Examples) > 0 {
		i.where, i.detail = where(clusters, int(f.Clusters)), fmt.Sprintf("%s. %s", some(names, int(f.Count), len(names)), f.Examples[0].Message)
	}
	return i
}

// where names as many of total as fit, and at least one.
func where(names []string, total int) string {
	n := min(len(names), 1)
	for n < len(names) && len(strings.Join(names[:n+1], ", ")) <= whereWidth {
		n++
	}
	if total > n {
		return fmt.Sprintf("%s +%d", strings.Join(names[:n], ", "), total-n)
	}
	return strings.Join(names, ", ")
}

func nextSteps(issues []issue) string {
	var commands []string
	for _, i := range issues {
		if i.next != "" && !slices.Contains(commands, i.next) && (i.orphans || i.severity != v1alpha1.SeverityNotice) {
			commands = append(commands, i.next)
		}
	}
	return strings.Join(commands, ", ")
}
