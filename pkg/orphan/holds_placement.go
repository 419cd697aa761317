package orphan

import "open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"

func checkMembership(q question) Check {
	decision, retained := q.naming()
	switch {
	case retained:
		return hold(v1alpha1.ReasonRetainedForFailover, "PlacementDecision %s retains this cluster for a failover", decision.NamespacedName)
	case decision == nil:
		return pass("No decision names this cluster")
	case q.dropped():
		return pass("The cluster is placed, but the set now serves it with " + q.Sibling.Name)
	}
	return hold(v1alpha1.ReasonStillPlaced, "PlacementDecision %s still names this cluster", decision.NamespacedName)
}

// checkRecovery exists because deleting a DRPlacementControl in mid-relocation drops the protection
// of volumes that are about to be deleted.
func checkRecovery(q question) Check {
	for _, p := range q.Placements {
		for _, s := range p.Schedules {
			if s.Recovery != nil && s.Recovery.Deleting {
				return hold(v1alpha1.ReasonDisasterRecovery, "DRPlacementControl %s is being deleted", s.Recovery.NamespacedName)
			}
		}
	}
	return pass("No DRPlacementControl is being deleted")
}

func checkPlacement(q question) Check {
	if doubt := q.doubt(); doubt != "" {
		return hold(v1alpha1.ReasonPlacementUnknown, "Its placement is unknown: %s", doubt)
	}
	return pass("The decisions are complete")
}
