package fleet

import (
	"cmp"
	"slices"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
)

// The orders of a status's findings.
var (
	severities = []v1alpha1.Severity{v1alpha1.SeverityProblem, v1alpha1.SeverityDoubt, v1alpha1.SeverityNotice}
	topics     = []v1alpha1.Topic{
		v1alpha1.TopicAgents, v1alpha1.TopicShards, v1alpha1.TopicApplications, v1alpha1.TopicTeardowns,
		v1alpha1.TopicHubTeardowns, v1alpha1.TopicLeftovers, v1alpha1.TopicGuard,
	}
)

type row struct {
	severity v1alpha1.Severity
	topic    v1alpha1.Topic
	reason   string
}

// findings folds offenders into rows. Callers take reasons from fixed lists, which bounds the rows.
type findings map[row]*v1alpha1.Finding

// add takes all of one cluster's offenders of one row.
func (f findings) add(r row, offender v1alpha1.Offender) {
	finding := f[r]
	if finding == nil {
		finding = &v1alpha1.Finding{Severity: r.severity, Topic: r.topic, Reason: r.reason}
		f[r] = finding
	}
	finding.Count += offender.Count
	finding.Clusters++
	at, _ := slices.BinarySearchFunc(finding.Examples, offender, func(a, b v1alpha1.Offender) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Cluster, b.Cluster))
	})
	finding.Examples = first(slices.Insert(finding.Examples, at, offender), v1alpha1.MaxExamples)
}

// sorted has one order for one fleet, so that an unchanged fleet gives an unchanged status.
func (f findings) sorted() []v1alpha1.Finding {
	var list []v1alpha1.Finding
	for _, finding := range f {
		list = append(list, *finding)
	}
	slices.SortFunc(list, func(a, b v1alpha1.Finding) int {
		return cmp.Or(
			byOrder(severities, a.Severity, b.Severity), byOrder(topics, a.Topic, b.Topic),
			cmp.Compare(b.Count, a.Count), cmp.Compare(a.Reason, b.Reason))
	})
	return list
}

func byOrder[T comparable](order []T, a, b T) int {
	return cmp.Compare(slices.Index(order, a), slices.Index(order, b))
}

func first[T any](list []T, n int) []T { return list[:min(len(list), n)] }
