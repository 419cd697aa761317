package report

import (
	"encoding/json"
	"iter"
	"slices"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
)

// Sizes in bytes of JSON. The status budget leaves room under 256 KiB for the object's metadata,
// and the Applications get what the other lists leave of it.
const (
	statusBudget   = 248 << 10
	instanceBudget = 8 << 10
	shardBudget    = 48 << 10
	leftoverBudget = 24 << 10
	sharedBudget   = 24 << 10

	// maxNames bounds a list within an entry, so that no one entry can crowd out the others.
	maxNames = 20
)

// fill adds as much of each list as fits.
func fill(status *v1alpha1.ClusterReportStatus, view *View) {
	status.Instances = fit(slices.Values(view.Instances), instanceBudget)
	status.Shards = fit(slices.Values(view.Shards), shardBudget)
	status.Leftovers = fit(slices.Values(view.Leftovers), leftoverBudget)
	status.SharedNamespaces = fit(func(yield func(v1alpha1.SharedNamespace) bool) {
		for _, shared := range view.Shared {
			if shared.Applications = cut(shared.Applications); !yield(shared) {
				return
			}
		}
	}, sharedBudget)
	status.Applications = fit(byRank(view.Applications), statusBudget-size(status))
}

// carryCascades gives a report that knows no Application the cascades of the one before it. The hub
// holds works by those, and a failed read must not lift a hold.
func carryCascades(status, before *v1alpha1.ClusterReportStatus) {
	status.Totals.Applications, status.Totals.Cascading = before.Totals.Applications, before.Totals.Cascading
	status.Totals.States = map[v1alpha1.ApplicationState]int32{v1alpha1.StateUnknown: before.Totals.Applications}
	var carried []Application
	for _, app := range before.Applications {
		if app.Deletion != nil && app.Deletion.Cascades {
			carried = append(carried, Application{Namespace: app.Namespace, Name: app.Name, State: v1alpha1.StateUnknown, Deletion: app.Deletion})
		}
	}
	status.Applications = fit(byRank(carried), statusBudget-size(status))
}

// fit takes items until the next would exceed the budget. It passes over one that is outsize.
func fit[T any](items iter.Seq[T], budget int) []T {
	var taken []T
	outsize := budget / 4
	for item := range items {
		n := size(item) + len(",")
		if n > outsize {
			continue
		}
		if budget -= n; budget < 0 {
			break
		}
		taken = append(taken, item)
	}
	return taken
}

func size[T any](value T) int {
	// The API's types always marshal.
	data, _ := json.Marshal(value)
	return len(data)
}

func cut(names []string) []string { return names[:min(len(names), maxNames)] }

// The two scales that order Applications: how wrong one is, then how much its deletion matters to
// the collector, which holds a work when it cannot rule out a cascade.
const (
	troubleLevels = 5
	stakeLevels   = 5
)

func (a *Application) trouble() int {
	return slices.Index([]bool{a.stuck(), a.unfresh(), a.Teardown != nil, a.doubtful(), true}, true)
}

func (a *Application) stake() int {
	takesShared := a.cascades() && len(a.Deletion.SharedNamespaces) > 0
	return slices.Index([]bool{takesShared, a.cascades(), a.Deletion != nil, a.State != v1alpha1.StatePaused, true}, true)
}

// byRank yields the Applications by rank, and within a rank in the order given.
func byRank(applications []Application) iter.Seq[v1alpha1.ApplicationReport] {
	var ranks [troubleLevels * stakeLevels][]*Application
	for i := range applications {
		app := &applications[i]
		rank := app.trouble()*stakeLevels + app.stake()
		ranks[rank] = append(ranks[rank], app)
	}
	return func(yield func(v1alpha1.ApplicationReport) bool) {
		for _, app := range slices.Concat(ranks[:]...) {
			entry := app.ApplicationReport
			if entry.Deletion != nil && len(entry.Deletion.SharedNamespaces) > maxNames {
				entry.Deletion = entry.Deletion.DeepCopy()
				entry.Deletion.SharedNamespaces = cut(entry.Deletion.SharedNamespaces)
			}
			if !yield(entry) {
				return
			}
		}
	}
}
