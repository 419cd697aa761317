package shards

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/shard"
)

func unowned(destination string) shard.Verdict {
	return shard.Verdict{Findings: []v1alpha1.ShardFinding{{Reason: v1alpha1.ShardUnowned, Destination: destination}}}
}

func TestConfirm(t *testing.T) {
	// A round is . (healthy), ? (doubt) or the letter of an unowned destination; F is a reported fault.
	for rounds, want := range map[string]string{
		".aa.aa.": ".......",
		".aaaa.":  "...FF.",
		"aaa":     "??F",
		".??.":    "....",
		".????.":  "...??.",
		"?.":      "?.",
		".ababa":  "...???",
		".aaa?b":  "...F??",
	} {
		var h history
		got := ""
		for _, round := range rounds {
			verdict := map[rune]shard.Verdict{'?': {Doubt: "slow"}, 'a': unowned("a"), 'b': unowned("b")}[round]
			switch state := h.confirm(verdict, time.Now()); {
			case len(state.Findings) > 0:
				got += "F"
			case state.Doubt != "":
				got += "?"
			default:
				got += "."
			}
		}
		assert.Equal(t, want, got, rounds)
	}
}
