package shards

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/shard"
)

// confirmations is how many rounds in a row must show a fault. Replicas and the agent learn of a
// change at slightly different times, and a restarting replica claims nothing for a moment.
const confirmations = 3

// Checking is the doubt about an instance that has no verdict yet.
const Checking = "the first check of the shards has not finished"

type faultKey struct {
	reason      v1alpha1.ShardReason
	destination string
	shard       int32
}

type sighting struct {
	first  time.Time
	rounds int
}

// history tells lasting faults from passing ones.
type history struct {
	faults map[faultKey]sighting
	// unsettled counts the rounds in a row that were neither healthy nor showed a confirmed fault.
	unsettled  int
	wasHealthy bool
}

func keyOf(f v1alpha1.ShardFinding) faultKey {
	key := faultKey{reason: f.Reason, destination: f.Destination}
	if f.Shard != nil && f.Destination == "" {
		key.shard = *f.Shard
	}
	return key
}

// confirm adds a round. A healthy instance stays healthy through a blip, but no other is called
// healthy before a round has shown it to be.
func (h *history) confirm(verdict shard.Verdict, now time.Time) State {
	state := State{Doubt: verdict.Doubt}
	faults := map[faultKey]sighting{}
	for _, finding := range verdict.Findings {
		seen, known := h.faults[keyOf(finding)]
		if !known {
			seen.first = now
		}
		seen.rounds++
		faults[keyOf(finding)] = seen
		if seen.rounds >= confirmations {
			finding.Since = metav1.NewTime(seen.first).Rfc3339Copy()
			state.Findings = append(state.Findings, finding)
		}
	}
	h.faults = faults

	if healthy := verdict.Doubt == "" && len(verdict.Findings) == 0; healthy || len(state.Findings) > 0 {
		h.unsettled, h.wasHealthy = 0, healthy
		return state
	}
	h.unsettled++
	switch {
	case h.wasHealthy && h.unsettled < confirmations:
		state.Doubt = ""
	case state.Doubt == "":
		state.Doubt = "a possible shard fault is being confirmed"
	}
	return state
}
