package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/cli/screen"
	"open-cluster-management.io/gitops-gc/pkg/cli/source"
	"open-cluster-management.io/gitops-gc/pkg/evidence"
	"open-cluster-management.io/gitops-gc/pkg/orphan"
)

// link is one object on the way from a placement to a cluster.
type link struct {
	Kind  string `json:"kind"`
	Name  string `json:"name"`
	State string `json:"state"`
	// aside is true for an object that the next one does not follow from.
	aside bool
	// broken is true where the chain no longer leads to this work.
	broken bool
}

func treeOf(chain []link) *screen.Node {
	top := &screen.Node{}
	parent := top
	for _, l := range chain {
		tone := screen.Strong
		if l.broken {
			tone = screen.Bad
		}
		if node := parent.Add(tone, l.Kind+" "+l.Name+":", l.State); !l.aside || parent == top {
			parent = node
		}
	}
	return top.Children[0]
}

func chainOf(ctx context.Context, hub *source.Hub, f *evidence.Finding) []link {
	var chain []link
	if f.Work.Set.Name != "" {
		chain = placementLinks(ctx, hub, f)
	}
	chain = append(chain, applicationLink(f))
	if s := f.Evidence.Successor; s != nil {
		chain = append(chain, link{Kind: "ManifestWork", Name: s.Work.String(), State: "its current work, " + applied(s.Payload.Applied), aside: true})
	}
	chain = append(chain, workLink(hub, f), clusterLink(f))
	if f.Payload != nil && f.Payload.Application.Name != "" {
		chain = append(chain, spokeLink(ctx, hub, f))
	}
	return chain
}

// missing words why an object is not there: it is gone, or nobody can tell.
func missing(unread map[orphan.Resource]orphan.Failure, resource orphan.Resource, gone string) (state string, broken bool) {
	switch failure, failed := unread[resource]; {
	case !failed:
		return gone, true
	case failure.Message == evidence.ErrNotLoaded.Error():
		return "not in the files", false
	}
	return "cannot be read", false
}

func placementLinks(ctx context.Context, hub *source.Hub, f *evidence.Finding) (chain []link) {
	set, placements, unread := hub.Gatherer().Placement(ctx, f.Work.Set)
	for _, placed := range placements {
		for _, s := range placed.Schedules {
			chain = append(chain, scheduleLinks(s)...)
		}
		decision := decisionLink(placed, f.Work.Namespace)
		if len(placed.Selected) == 0 {
			decision.State, decision.broken = missing(unread, orphan.Decisions, "none matches")
		}
		chain = append(chain, decision)
	}
	l := link{Kind: "ApplicationSet", Name: f.Work.Set.String(), State: "follows the decisions"}
	switch {
	case set == nil:
		l.State, l.broken = missing(unread, orphan.Sets, "gone")
	case set.Problem != "":
		l.State, l.broken = "in error: "+set.Problem, true
	case len(set.Generators) == 0:
		l.State = "follows no placement"
	case !set.OnlyDecisions || set.MergedIn:
		l.State += ", and other generators"
	}
	return append(chain, l)
}

func scheduleLinks(s orphan.Schedule) (chain []link) {
	if r := s.Recovery; r != nil {
		l := link{Kind: "DRPlacementControl", Name: r.String(), State: "steers the placement"}
		if r.Deleting {
			l.State, l.broken = "being deleted", true
		} else if r.Relocating {
			l.State = "its action is Relocate"
		}
		chain = append(chain, l)
	}
	if p := s.Placement; p != nil {
		l := link{Kind: "Placement", Name: p.String(), State: "not scheduled yet"}
		if p.External {
			l.State = "decided from outside the scheduler"
		} else if p.Count != nil {
			l.State = "selects " + count(*p.Count, "cluster")
		}
		chain = append(chain, l)
	}
	return chain
}

// decisionLink folds a generator's slices, of which a large fleet has dozens.
func decisionLink(placed *orphan.Placed, cluster string) link {
	l := link{Kind: "PlacementDecision", Name: "of the generator"}
	named := map[string]string{}
	for i, d := range placed.Selected {
		if _, has := d.Clusters[cluster]; has || i == 0 {
			l.Name = d.String()
		}
		maps.Copy(named, d.Clusters)
	}
	if more := len(placed.Selected) - 1; more > 0 {
		l.Name += fmt.Sprintf(" and %d more", more)
	}
	switch reason, has := named[cluster]; {
	case has && reason != "":
		l.State = fmt.Sprintf("names %s (%s)", cluster, reason)
	case has:
		l.State = "names " + cluster
	case len(named) == 0:
		l.State, l.broken = "names no cluster", true
	default:
		l.State, l.broken = fmt.Sprintf("names %s, and not %s", some(slices.Sorted(maps.Keys(named)), len(named), 3), cluster), true
	}
	return l
}

// some joins the first few of total names.
func some(names []string, total, limit int) string {
	names = names[:min(len(names), limit)]
	if total > len(names) {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), total-len(names))
	}
	return strings.Join(names, ", ")
}

func applicationLink(f *evidence.Finding) link {
	l, app := link{Kind: "Application", Name: f.Work.Application.String(), broken: true}, f.Evidence.Application
	switch {
	case app == nil:
		l.State, l.broken = missing(f.Evidence.Unread, orphan.Applications, "gone from the hub")
	case f.Work.Serves(app):
		l.State, l.broken = "names "+app.Cluster, false
	case app.Cluster == f.Work.Namespace:
		l.State = "recreated, with a new UID"
	default:
		l.State = "now names " + cmp.Or(app.Cluster, "no cluster")
	}
	if app != nil && !app.Terminating.IsZero() {
		l.State += ", and is being deleted"
	}
	return l
}

func applied(is bool) string {
	if is {
		return "applied"
	}
	return "not applied at its generation"
}

func workLink(hub *source.Hub, f *evidence.Finding) link {
	states := []string{"cannot be read"}
	if p := f.Payload; p != nil {
		if states[0] = applied(p.Applied); p.Wave != nil {
			states = append(states, fmt.Sprint("wave ", *p.Wave))
		}
	}
	if !f.Work.Deleting.IsZero() {
		states[0] = "deleting for " + age(f.Work.Deleting, hub.Now())
	}
	if f.Work.Keep {
		states = append(states, "kept")
	}
	if f.Work.Approved {
		states = append(states, "approved")
	}
	return link{Kind: "ManifestWork", Name: f.Work.String(), State: strings.Join(states, ", ")}
}

func clusterLink(f *evidence.Finding) link {
	l := link{Kind: "ManagedCluster", Name: f.Work.Namespace, State: "available"}
	if c := f.Evidence.Cluster; c == nil {
		l.State, l.broken = missing(f.Evidence.Unread, orphan.Clusters, "gone")
	} else if c.Problem != "" {
		l.State, l.broken = strings.TrimPrefix(c.Problem, "is "), true
	}
	return l
}

func spokeLink(ctx context.Context, hub *source.Hub, f *evidence.Finding) link {
	name := f.Payload.Application
	l := link{Kind: "Application", Name: name.String() + " on " + f.Work.Namespace, State: "no agent reports on it"}
	report, err := hub.Report(ctx, f.Work.Namespace)
	if err != nil && !source.Absent(err) {
		l.State = "its report cannot be read"
	}
	if report == nil {
		return l
	}
	i := slices.IndexFunc(report.Status.Applications, func(app v1alpha1.ApplicationReport) bool {
		return app.Namespace == name.Namespace && app.Name == name.Name
	})
	switch {
	case report.Doubt != nil:
		l.State = fmt.Sprintf("Unknown (%s). %s", report.Doubt.Reason, report.Doubt.Message)
	case i < 0:
		l.State = "not listed in the agent's report"
	default:
		state, since, message := standingOf(report.Status.Applications[i])
		if l.State = state; !since.IsZero() {
			l.State += " for " + age(since, hub.Now())
		}
		if message != "" {
			l.State += ". " + message
		}
	}
	return l
}
