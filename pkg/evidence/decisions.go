package evidence

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"

	"open-cluster-management.io/gitops-gc/pkg/orphan"
)

// placement is a set with what each of its decision generators yields.
type placement struct {
	set        *orphan.Set
	generators []*orphan.Placed
	unread     failures
}

func (p *placement) names(cluster string) bool {
	return slices.ContainsFunc(p.generators, func(placed *orphan.Placed) bool {
		return slices.ContainsFunc(placed.Selected, func(d *orphan.Decision) bool {
			_, named := d.Clusters[cluster]
			return named
		})
	})
}

func (g *Gatherer) placement(ctx context.Context, set types.NamespacedName) *placement {
	p, _ := g.placed.do(set, func() (*placement, error) {
		p := &placement{unread: failures{}}
		if set.Name != "" {
			p.set = get(ctx, p.unread, g.source.Sets, set.Namespace, set.Name)
		}
		if p.set != nil {
			for _, generator := range p.set.Generators {
				p.generators = append(p.generators, g.follow(ctx, p.unread, set.Namespace, generator))
			}
		}
		return p, nil
	})
	return p
}

// Placement returns a set with what its decision generators yield, and the reads that failed. Evidence
// has these only once the Application is gone.
func (g *Gatherer) Placement(ctx context.Context, set types.NamespacedName) (*orphan.Set, []*orphan.Placed, map[orphan.Resource]orphan.Failure) {
	p := g.placement(ctx, set)
	return p.set, p.generators, p.unread
}

// follow finds a generator's decisions as Argo CD does: in its controller's namespace, which also
// holds the generator's ConfigMap.
func (g *Gatherer) follow(ctx context.Context, unread failures, namespace string, generator orphan.Generator) *orphan.Placed {
	var selected []*orphan.Decision
	var doubt string
	homes := g.homes(ctx, unread, namespace, generator.ConfigMap)
	if len(homes) == 0 {
		// The set cannot work like this, but its decisions may still retain the cluster.
		doubt = fmt.Sprintf("the generator's ConfigMap %.253q does not exist", generator.ConfigMap)
		homes = []*ConfigMap{{NamespacedName: types.NamespacedName{Namespace: namespace}, ReadsDecisions: true}}
		if _, failed := unread[orphan.ConfigMaps]; failed {
			doubt = ""
		}
	}
	for _, home := range homes {
		found := g.selected(ctx, unread, home.Namespace, generator)
		switch {
		case !home.ReadsDecisions:
			doubt = fmt.Sprintf("ConfigMap %s does not point at the clusterName of PlacementDecisions", home.NamespacedName)
		case len(found) > 0 && len(selected) > 0:
			doubt = fmt.Sprintf("the Argo CD in either namespace %s or %s may run the set", selected[0].Namespace, home.Namespace)
		}
		selected = append(selected, found...)
	}
	placed := orphan.Weigh(selected, g.schedules(ctx, unread, selected))
	placed.Doubt = cmp.Or(doubt, placed.Doubt)
	return placed
}

// homes returns the generator's ConfigMap in each namespace whose Argo CD may run the set. A set
// outside any Argo CD's namespace does not say which one that is.
func (g *Gatherer) homes(ctx context.Context, unread failures, namespace, name string) []*ConfigMap {
	if name == "" {
		return nil
	}
	runsArgoCD := func(namespace string) bool {
		return get(ctx, unread, g.source.ConfigMaps, namespace, argoCDConfigMap) != nil
	}
	var own []*ConfigMap
	if found := get(ctx, unread, g.source.ConfigMaps, namespace, name); found != nil {
		own = []*ConfigMap{found}
	}
	if runsArgoCD(namespace) {
		return own
	}
	all := slices.SortedFunc(slices.Values(list(ctx, unread, g.source.ConfigMaps, Query{Group: name})), func(a, b *ConfigMap) int {
		return cmp.Compare(a.Namespace, b.Namespace)
	})
	beside := slices.DeleteFunc(slices.Clone(all), func(c *ConfigMap) bool { return !runsArgoCD(c.Namespace) })
	switch {
	case len(beside) > 0:
		return beside
	case len(own) > 0:
		return own
	}
	return all
}

func (g *Gatherer) selected(ctx context.Context, unread failures, namespace string, generator orphan.Generator) []*orphan.Decision {
	if generator.Name != "" {
		if d := get(ctx, unread, g.source.Decisions, namespace, generator.Name); d != nil {
			return []*orphan.Decision{d}
		}
		return nil
	}
	placement, _ := generator.Selector.RequiresExactMatch(clusterv1beta1.PlacementLabel)
	return slices.DeleteFunc(g.decisions(ctx, unread, namespace, placement), func(d *orphan.Decision) bool {
		return !generator.Selector.Matches(d.Labels)
	})
}

// decisions lists a Placement's slices by name, or all of the namespace for no Placement.
func (g *Gatherer) decisions(ctx context.Context, unread failures, namespace, placement string) []*orphan.Decision {
	found := list(ctx, unread, g.source.Decisions, Query{Namespace: namespace, Group: placement})
	return slices.SortedFunc(slices.Values(found), func(a, b *orphan.Decision) int { return cmp.Compare(a.Name, b.Name) })
}

func (g *Gatherer) schedules(ctx context.Context, unread failures, selected []*orphan.Decision) []orphan.Schedule {
	var schedules []orphan.Schedule
	seen := map[types.NamespacedName]bool{}
	for _, d := range selected {
		key := types.NamespacedName{Namespace: d.Namespace, Name: d.Placement}
		switch {
		case d.Placement == "":
			schedules = append(schedules, orphan.Schedule{Slices: []*orphan.Decision{d}})
		case !seen[key]:
			seen[key] = true
			s := orphan.Schedule{
				Slices:    g.decisions(ctx, unread, d.Namespace, d.Placement),
				Placement: get(ctx, unread, g.source.Placements, d.Namespace, d.Placement),
			}
			if s.Placement != nil && s.Placement.Recovery.Name != "" {
				s.Recovery = get(ctx, unread, g.source.Recoveries, s.Placement.Recovery.Namespace, s.Placement.Recovery.Name)
			}
			schedules = append(schedules, s)
		}
	}
	return schedules
}
