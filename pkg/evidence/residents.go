package evidence

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"open-cluster-management.io/gitops-gc/pkg/orphan"
	"open-cluster-management.io/gitops-gc/pkg/propagation"
)

// trait is what two Applications on a cluster can share: a fingerprint, or a set.
type trait struct {
	fingerprint propagation.Fingerprint
	set         types.NamespacedName
}

func traits(app *propagation.Application) [2]trait {
	return [2]trait{{fingerprint: app.Fingerprint}, {set: types.NamespacedName{Namespace: app.Namespace, Name: app.Set}}}
}

// residents are the Applications of one cluster, by trait.
type residents map[trait][]types.NamespacedName

func (g *Gatherer) residentsOf(ctx context.Context, unread failures, cluster string) residents {
	index, err := g.residents.do(cluster, func() (residents, error) {
		apps, err := g.source.Applications.List(ctx, Query{Group: cluster})
		// Sorted, so that a message names the same Application every time.
		slices.SortFunc(apps, func(a, b *propagation.Application) int {
			return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Namespace, b.Namespace))
		})
		index := residents{}
		for _, app := range apps {
			for _, t := range traits(app) {
				index[t] = append(index[t], app.NamespacedName)
			}
		}
		return index, err
	})
	unread.note(orphan.Applications, err)
	return index
}

// resident returns another live Application on the work's cluster that has the trait, or nil.
func (g *Gatherer) resident(ctx context.Context, unread failures, work *propagation.Work, wanted trait) *propagation.Application {
	cluster := work.Namespace
	// The list only nominates: a live Source may have taken it from a cache.
	for _, key := range g.residentsOf(ctx, unread, cluster)[wanted] {
		if key == work.Application {
			continue
		}
		app := get(ctx, unread, g.source.Applications, key.Namespace, key.Name)
		if app == nil || app.Cluster != cluster || !app.Terminating.IsZero() {
			continue
		}
		if has := traits(app); slices.Contains(has[:], wanted) {
			return app
		}
	}
	return nil
}
