package sim

import (
	"fmt"
	"slices"
	"strings"

	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
)

// set is an ApplicationSet, with a Placement and decisions of the same name.
type set struct {
	namespace, name string
	// ramen says that Ramen writes its one decision, and no scheduler.
	ramen bool
	// mixed adds a generator that no decision drives.
	mixed bool
}

const retained = "RetainedForFailover"

func (t *set) ref() ref       { return ref{argoAPI, "ApplicationSet", t.namespace, t.name} }
func (t *set) placement() ref { return ref{clusterAPI, "Placement", t.namespace, t.name} }

func (t *set) control() ref {
	return ref{"ramendr.openshift.io/v1alpha1", "DRPlacementControl", t.namespace, t.name}
}

func (t *set) slice(number int) ref {
	return ref{clusterAPI, "PlacementDecision", t.namespace, fmt.Sprintf("%s-decision-%d", t.name, number)}
}

// member returns the set's Application for a cluster.
func (t *set) member(template app, cluster string) app {
	template.name, template.cluster, template.set = t.name+"-"+cluster, cluster, t.name
	return template
}

// createSet plays the creation of a set and its Placement, with nothing decided yet.
func (s *story) createSet(t *set) {
	find := fmt.Sprintf(`"labelSelector":{"matchLabels":{%q:%q}}`, clusterv1beta1.PlacementLabel, t.name)
	if t.ramen && s.chance(50) {
		find = fmt.Sprintf(`"name":%q`, t.slice(1).name)
	}
	const list = `{"list":{"elements":[{"size":"small"}]}}`
	generators := `{"clusterDecisionResource":{"configMapRef":"acm-placement",` + find + `}}`
	if t.mixed {
		generators += "," + list
	} else if s.chance(25) {
		generators = `{"matrix":{"generators":[` + generators + "," + list + `]}}`
	}

	placement := create(t.placement(), `{"spec":{}}`)
	if t.ramen {
		placement = inOrder(create(t.control(), `{"spec":{}}`), create(t.placement(), fmt.Sprintf(`{"spec":{},"metadata":{"annotations":{
			"cluster.open-cluster-management.io/experimental-scheduling-disable":"true",
			"drplacementcontrol.ramendr.openshift.io/drpc-name":%q,"drplacementcontrol.ramendr.openshift.io/drpc-namespace":%q}}}`, t.name, t.namespace)))
	}
	s.play(change{"create Placement " + t.name, placement}, change{"create ApplicationSet " + t.name, create(t.ref(),
		`{"spec":{"generators":[`+generators+`],"template":{"metadata":{},"spec":{"project":"default","destination":{}}}}}`)})
}

// decided writes one slice. An entry is a cluster, or cluster:reason.
func (t *set) decided(number int, entries ...string) change {
	status := clusterv1beta1.PlacementDecisionStatus{Decisions: []clusterv1beta1.ClusterDecision{}}
	for _, entry := range entries {
		cluster, reason, _ := strings.Cut(entry, ":")
		status.Decisions = append(status.Decisions, clusterv1beta1.ClusterDecision{ClusterName: cluster, Reason: reason})
	}
	slice := t.slice(number)
	return change{fmt.Sprint("decide ", slice.name, " ", entries), inOrder(
		create(slice, fmt.Sprintf(`{"metadata":{"labels":{%q:%q}}}`, clusterv1beta1.PlacementLabel, t.name)), patchStatus(slice, asJSON(status)))}
}

func (t *set) counted(count int) change {
	return change{fmt.Sprint("count ", count, " in Placement ", t.name), patchStatus(t.placement(),
		fmt.Sprintf(`{"numberOfSelectedClusters":%d,"conditions":[%s]}`, count, condition(clusterv1beta1.PlacementConditionSatisfied, count > 0)))}
}

func (t *set) acts(action string) change {
	return change{"ask Ramen for " + action + " of " + t.name, patch(t.control(), fmt.Sprintf(`{"spec":{"action":%q}}`, action))}
}

// lists writes the status of a healthy set.
func (t *set) lists(apps ...app) change {
	var names, resources []string
	for _, a := range apps {
		names = append(names, a.name)
	}
	slices.Sort(names)
	for _, name := range names {
		resources = append(resources, fmt.Sprintf(`{"group":"argoproj.io","kind":"Application","namespace":%q,"name":%q}`, t.namespace, name))
	}
	return change{fmt.Sprint("list ", names, " in ApplicationSet ", t.name), patchStatus(t.ref(),
		fmt.Sprintf(`{"resources":[%s],"resourcesCount":%d,"conditions":%s}`, strings.Join(resources, ","), len(apps), health(true)))}
}

func health(healthy bool) string {
	return "[" + condition("ErrorOccurred", !healthy) + "," + condition("ParametersGenerated", healthy) + "," + condition("ResourcesUpToDate", healthy) + "]"
}
