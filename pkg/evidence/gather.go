package evidence

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/orphan"
	"open-cluster-management.io/gitops-gc/pkg/propagation"
)

// Gatherer assembles evidence for one round of verdicts. What the works of a round share, it works
// out once. It is safe for concurrent use.
type Gatherer struct {
	source    Source
	placed    memo[types.NamespacedName, *placement]
	residents memo[string, residents]
}

// NewGatherer starts a round.
func NewGatherer(source Source) *Gatherer {
	return &Gatherer{source: source}
}

// failures collects the reads that failed, so that gathering can go on with the others.
type failures map[orphan.Resource]orphan.Failure

func (f failures) note(resource orphan.Resource, err error) {
	if err != nil {
		f[resource] = FailureOf(err)
	}
}

func get[T any](ctx context.Context, f failures, table Table[T], namespace, name string) *T {
	fact, err := table.Get(ctx, types.NamespacedName{Namespace: namespace, Name: name})
	f.note(table.Resource(), err)
	return fact
}

func list[T any](ctx context.Context, f failures, table Table[T], query Query) []*T {
	facts, err := table.List(ctx, query)
	f.note(table.Resource(), err)
	return facts
}

// Warm makes a live Source's independent reads for one work all at once, so that Gather finds their
// answers waiting. One by one they would add up: a consistent list alone can take 100 ms.
func (g *Gatherer) Warm(ctx context.Context, work *propagation.Work, payload *propagation.Payload) {
	s := g.source
	var reading sync.WaitGroup
	for _, read := range []func(failures){
		func(f failures) { get(ctx, f, s.CRDs, "", string(orphan.Applications)) },
		func(f failures) { list(ctx, f, s.HubRestores, Query{}) },
		func(f failures) { list(ctx, f, s.VeleroRestores, Query{}) },
		func(f failures) { get(ctx, f, s.Clusters, "", work.Namespace) },
		func(f failures) { get(ctx, f, s.Addons, work.Namespace, v1alpha1.AddonName) },
		func(f failures) { get(ctx, f, s.Reports, work.Namespace, v1alpha1.ReportName) },
		func(failures) { g.placement(ctx, work.Set) },
		func(f failures) {
			if payload.Cascades {
				g.residentsOf(ctx, f, work.Namespace)
			}
		},
	} {
		reading.Go(func() { read(failures{}) })
	}
	g.hub(ctx, failures{}, work.Application.Namespace, settingsOr(get(ctx, failures{}, s.Policies, "", v1alpha1.PolicyName)))
	reading.Wait()
}

// Gather reads everything for the verdict on one work, except the Tally and the Grace. A nil
// payload comes with the error that reading it gave.
func (g *Gatherer) Gather(ctx context.Context, work *propagation.Work, payload *propagation.Payload, payloadErr error) *orphan.Evidence {
	unread := failures{}
	unread.note(orphan.Works, payloadErr)
	e := &orphan.Evidence{
		Work:     work,
		Payload:  payload,
		Settings: settingsOr(get(ctx, unread, g.source.Policies, "", v1alpha1.PolicyName)),
		Unread:   unread,
	}
	e.Hub = g.hub(ctx, unread, work.Application.Namespace, e.Settings)
	e.Cluster = get(ctx, unread, g.source.Clusters, "", work.Namespace)
	e.Addon = get(ctx, unread, g.source.Addons, work.Namespace, v1alpha1.AddonName)

	// What only some orphans need is read before the Application tells which, so that the
	// Application, whose return is the likeliest change, is the last read before a deletion.
	unlessSuperseded := failures{}
	e.Report = get(ctx, unlessSuperseded, g.source.Reports, work.Namespace, v1alpha1.ReportName)
	if e.Cascades() {
		e.Twin = g.resident(ctx, unlessSuperseded, work, trait{fingerprint: payload.Fingerprint})
	}
	placed := g.placement(ctx, work.Set)
	ifGone := failures{}
	maps.Copy(ifGone, placed.unread)
	var sibling *propagation.Application
	if placed.names(work.Namespace) {
		sibling = g.resident(ctx, ifGone, work, trait{set: work.Set})
	}

	app, err := g.source.Applications.Get(ctx, work.Application)
	if errors.Is(err, ErrNotServed) {
		e.Hub.ArgoCDMissing = true
		return e
	}
	unread.note(orphan.Applications, err)
	if e.Application = app; app == nil || app.Cluster != work.Namespace {
		maps.Copy(unread, unlessSuperseded)
	}
	switch {
	case app == nil:
		maps.Copy(unread, ifGone)
		e.Set, e.Placements, e.Sibling = placed.set, placed.generators, sibling
	case app.Cluster != "" && !work.Serves(app):
		successor, payload, err := g.source.Fetch(ctx, app.Work())
		if unread.note(orphan.Works, err); successor != nil {
			e.Successor = &orphan.Successor{Work: successor, Payload: payload}
		}
	}
	return e
}

func (g *Gatherer) hub(ctx context.Context, unread failures, namespace string, settings orphan.Settings) orphan.Hub {
	// A CRD's deletion removes all Applications while the resource is still served.
	crd := get(ctx, unread, g.source.CRDs, "", string(orphan.Applications))
	home := get(ctx, unread, g.source.Namespaces, "", namespace)
	hub := orphan.Hub{ArgoCDMissing: crd == nil || crd.Deleting, NamespaceGone: home == nil || home.Deleting}

	hub.Restores = append(hub.Restores, list(ctx, unread, g.source.HubRestores, Query{})...)
	for _, restore := range list(ctx, unread, g.source.VeleroRestores, Query{}) {
		if restore.covers(namespace) {
			hub.Restores = append(hub.Restores, &restore.Restore)
		}
	}
	if config := get(ctx, unread, g.source.ConfigMaps, settings.PullModelNamespace, pullModelConfigMap); config != nil {
		hub.PullModelDisabled = config.PullModelDisabled
		if config.Fault != nil {
			unread.note(orphan.ConfigMaps, fmt.Errorf("config.yaml in %s: %w", config.NamespacedName, config.Fault))
		}
	}
	return hub
}
