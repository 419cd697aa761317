package source

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/evidence"
	"open-cluster-management.io/gitops-gc/pkg/orphan"
)

// Gaps are the reads that an answer had to do without.
type Gaps struct {
	// Lacking are kinds that the files do not hold. Few dumps hold all, so this is no failure.
	Lacking []orphan.Resource
	// Bare are the orphans' hub namespaces of which the files hold no Application: a must-gather
	// covers only some namespaces.
	Bare []string
	// Err is the first read that failed, with the number of the others.
	Err error
}

// Gaps returns what the findings' verdicts could not read, and which of the other resources the Store could not.
func (h *Hub) Gaps(findings []*evidence.Finding, others ...orphan.Resource) Gaps {
	failures, unread, bare := map[orphan.Resource]error{}, h.Store.Unread(), sets.New[string]()
	for _, f := range findings {
		if f.Verdict.Action == orphan.Keep || f.Verdict.Action == orphan.Leaving {
			continue
		}
		if namespace := f.Work.Application.Namespace; h.files != nil && h.Store.Applications.InNamespace(namespace) == 0 {
			bare.Insert(namespace)
		}
		for resource, failure := range f.Evidence.Unread {
			if failures[resource] = errors.New(failure.Message); h.complete() && unread[resource] != nil {
				others = append(others, resource)
			}
		}
	}
	for _, resource := range append(others, orphan.Applications) {
		if h.complete() && unread[resource] != nil {
			failures[resource] = unread[resource]
		}
	}

	gaps := Gaps{Bare: sets.List(bare)}
	var failed []orphan.Resource
	for _, resource := range slices.Sorted(maps.Keys(failures)) {
		if h.files != nil && errors.Is(failures[resource], evidence.ErrNotLoaded) {
			gaps.Lacking = append(gaps.Lacking, resource)
		} else {
			failed = append(failed, resource)
		}
	}
	if len(failed) > 0 {
		gaps.Err = h.Failed(failed[0], failures[failed[0]])
	}
	if len(failed) > 1 {
		gaps.Err = fmt.Errorf("%w; also unread: %s", gaps.Err, Names(failed[1:]))
	}
	return gaps
}

// Names lists resources as kubectl get takes them, without the group where that is clear.
func Names(resources []orphan.Resource) string {
	names := make([]string, len(resources))
	for i, resource := range resources {
		if names[i], _, _ = strings.Cut(string(resource), "."); names[i] == "restores" {
			names[i] = string(resource)
		}
	}
	return strings.Join(names, ", ")
}

// Unjudged reports whether an orphan is held only because the files lack a kind. The hub itself may
// give it any verdict.
func Unjudged(f *evidence.Finding) bool {
	if f.Verdict.Action != orphan.Hold || f.Verdict.Reason != v1alpha1.ReasonUnreadable {
		return false
	}
	for _, failure := range f.Evidence.Unread {
		if failure.Message != evidence.ErrNotLoaded.Error() {
			return false
		}
	}
	return true
}

// reword keeps a verdict from files from speaking of a read that will work again.
func reword(f *evidence.Finding) {
	if Unjudged(f) {
		_, story := orphan.Cause(f.Evidence)
		f.Verdict.Message = story + ". The files lack what it takes to say whether it would be collected."
	}
}
