package orphan

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

// retainedForFailover is the reason of the decision entry that Ramen keeps for the old cluster
// until its storage is demoted.
const retainedForFailover = "RetainedForFailover"

// Set is an ApplicationSet.
type Set struct {
	types.NamespacedName
	// Generators are its decision generators, at any depth.
	Generators []Generator
	// OnlyDecisions is true when every top-level generator contains a decision generator.
	OnlyDecisions bool
	// MergedIn is true when a generator's decisions only override values in a merge. A cluster that
	// they leave out keeps its Application, so they cannot explain why one is gone.
	MergedIn bool
	// Problem is the set's own error, or what makes its generators unreadable.
	Problem string
	// Malformed is true when a generator is unreadable, and so might follow a placement.
	Malformed bool
	// Listed are the Applications that it holds, sorted. It is nil unless the set is healthy and
	// its status lists them all.
	Listed []string
}

func (s *Set) lists(application string) bool {
	_, found := slices.BinarySearch(s.Listed, application)
	return found
}

// Generator is a clusterDecisionResource generator. It has a Name or a Selector.
type Generator struct {
	ConfigMap string
	Name      string
	Selector  labels.Selector
}

// Decision is a PlacementDecision: one slice of a Placement's result.
type Decision struct {
	types.NamespacedName
	Labels labels.Set
	// Placement is the name of the Placement that it is labelled with, if any.
	Placement string
	// Clusters maps each cluster to its entry's reason. It is nil for a decision without status.
	Clusters map[string]string
	// Owned is true when a Placement owns it, so that it goes when the Placement goes.
	Owned    bool
	Deleting bool
}

// Add records an entry. Of two entries for one cluster, the one that retains it counts.
func (d *Decision) Add(cluster, reason string) {
	if d.Clusters[cluster] != retainedForFailover {
		d.Clusters[cluster] = reason
	}
}

// Placement is an OCM Placement.
type Placement struct {
	types.NamespacedName
	// External is true when something other than the scheduler writes its decisions.
	External bool
	// Count is the scheduler's number of selected clusters. It is nil before the first scheduling.
	Count *int
	// Recovery is the DRPlacementControl that steers it, if any.
	Recovery types.NamespacedName
	Deleting bool
}

// Recovery is Ramen's DRPlacementControl.
type Recovery struct {
	types.NamespacedName
	Relocating bool
	Deleting   bool
}

// Schedule is one Placement with all of its slices, selected by the generator or not.
type Schedule struct {
	Placement *Placement
	Slices    []*Decision
	Recovery  *Recovery
}

// Placed is what one decision generator yields.
type Placed struct {
	// Selected are the slices that the generator reads.
	Selected []*Decision
	// Schedules are the Placements of those slices.
	Schedules []Schedule
	// Doubt says why the slices cannot be taken as the whole result, if so.
	Doubt string
	// Empty is true when the slices name no cluster, and no relocation explains that.
	Empty bool
}

// Weigh decides once, for all orphans of a set, how far a generator's slices can be trusted.
func Weigh(selected []*Decision, schedules []Schedule) *Placed {
	p := &Placed{Selected: selected, Schedules: schedules}
	if len(selected) == 0 {
		p.Doubt = "no PlacementDecision matches the set's generator"
		return p
	}
	empty := !slices.ContainsFunc(selected, func(d *Decision) bool { return len(d.Clusters) > 0 })
	relocating := false
	for _, s := range schedules {
		if p.Doubt = s.doubt(); p.Doubt != "" {
			return p
		}
		if empty && s.Placement != nil && s.Placement.External {
			if s.Recovery == nil || !s.Recovery.Relocating {
				p.Doubt = fmt.Sprintf("the decision of Placement %s is empty, and no relocation explains that", s.Placement.NamespacedName)
				return p
			}
			relocating = true
		}
	}
	p.Empty = empty && !relocating
	return p
}

// doubt exists because slices are written and deleted one by one, so that a selected cluster can be
// in none of them for a moment.
func (s Schedule) doubt() string {
	scheduled := s.Placement != nil && !s.Placement.External
	confirmedEmpty := scheduled && s.Placement.Count != nil && *s.Placement.Count == 0
	entries := 0
	for _, d := range s.Slices {
		switch {
		case d.Deleting:
			return fmt.Sprintf("PlacementDecision %s is being deleted", d.NamespacedName)
		case d.Owned && s.Placement == nil:
			return fmt.Sprintf("the Placement of PlacementDecision %s is gone", d.NamespacedName)
		case d.Clusters == nil && !confirmedEmpty:
			return fmt.Sprintf("PlacementDecision %s has no status", d.NamespacedName)
		}
		entries += len(d.Clusters)
	}
	switch {
	case s.Placement != nil && s.Placement.Deleting:
		return fmt.Sprintf("Placement %s is being deleted", s.Placement.NamespacedName)
	case !scheduled:
		return ""
	case s.Placement.Count == nil:
		return fmt.Sprintf("Placement %s has not been scheduled", s.Placement.NamespacedName)
	case *s.Placement.Count != entries || s.repeats(entries):
		return fmt.Sprintf("the decisions of Placement %s do not add up to its numberOfSelectedClusters", s.Placement.NamespacedName)
	}
	return ""
}

// repeats reports whether two slices name the same cluster.
func (s Schedule) repeats(entries int) bool {
	clusters := make(sets.Set[string], entries)
	for _, d := range s.Slices {
		for cluster := range d.Clusters {
			clusters.Insert(cluster)
		}
	}
	return clusters.Len() < entries
}

// naming returns a selected slice that names the work's cluster, preferring one that retains it.
func (e *Evidence) naming() (decision *Decision, retained bool) {
	for _, p := range e.Placements {
		for _, d := range p.Selected {
			reason, named := d.Clusters[e.Work.Namespace]
			if reason == retainedForFailover {
				return d, true
			}
			if named {
				decision = d
			}
		}
	}
	return decision, false
}

// doubt says why the set's decisions cannot be taken as the whole result, if so.
func (e *Evidence) doubt() string {
	if e.Set.Problem != "" {
		return fmt.Sprintf("ApplicationSet %s is in error (%s)", e.Set.NamespacedName, e.Set.Problem)
	}
	for _, p := range e.Placements {
		if p.Doubt != "" {
			return p.Doubt
		}
	}
	return ""
}

// dropped reports whether the set still serves the cluster, but no longer with this Application.
func (e *Evidence) dropped() bool {
	return e.Sibling != nil && e.Set.lists(e.Sibling.Name) && !e.Set.lists(e.Work.Application.Name)
}

// placedBySet reports whether decisions have a say about this work.
func (e *Evidence) placedBySet() bool {
	return e.Application == nil && e.Set != nil && (len(e.Set.Generators) > 0 || e.Set.Malformed)
}
