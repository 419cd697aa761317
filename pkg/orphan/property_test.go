package orphan

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	api "open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/propagation"
)

// facts vary a world without a direction. Later ones may undo earlier ones.
var facts = edits{
	approved, preserved, emptied, placedHere, ramen(true), ramen(false),
	func(w *world) { w.decision.Add("east", retainedForFailover) },
	func(w *world) { w.Payload.SyncsFinalizers = false },
	func(w *world) { w.Payload.Orphaning = true },
	func(w *world) { w.Payload.ReadOnly = true },
	func(w *world) { w.Work.Keep = true },
	func(w *world) { w.Settings.AllowCascade = true },
	func(w *world) { w.Settings.Grace = time.Minute },
	func(w *world) { w.Set.OnlyDecisions = false },
	func(w *world) { w.Twin = &propagation.Application{} },
	func(w *world) { w.Tally.Unexplained = 60 },
	func(w *world) {
		w.Sibling, w.Set.Listed = &propagation.Application{NamespacedName: ref("argocd", "other")}, []string{"other"}
	},
	reported(0, nil, "True"),
	reported(0, &api.DeletionImpact{Cascades: true, SharedNamespaces: []string{"a"}}, "True"),
	restore(Restore{Ended: now}),
	succeededOn("east"), succeededOn("west"), standalone,
}

// doubts each take knowledge away, or add a reason for care. A failed read also loses its answer.
var doubts = edits{
	func(w *world) { w.Unread[Applications], w.Application, w.Twin, w.Sibling = Failure{}, nil, nil, nil },
	func(w *world) { w.Unread[Sets], w.Set = Failure{}, nil },
	func(w *world) { w.Unread[Decisions], w.decision = Failure{}, nil },
	func(w *world) { w.Unread[Placements], w.placement, w.recovery = Failure{}, nil, nil },
	func(w *world) { w.Unread[Recoveries], w.recovery = Failure{}, nil },
	func(w *world) { w.Unread[Reports], w.Report = Failure{}, nil },
	func(w *world) { w.Unread[HubRestores], w.Hub.Restores = Failure{}, nil },
	func(w *world) { w.Unread[Works], w.Payload, w.Successor = Failure{}, nil, nil },
	func(w *world) { w.Unread[Policies], w.Settings = Failure{}, Settings{AllowCascade: true} },
	func(w *world) { w.placement.Count = nil },
	func(w *world) { w.placement.Deleting = true },
	func(w *world) { w.decision.Deleting = true },
	func(w *world) { w.Tally.Collected += 50 },
	func(w *world) { w.Payload.Applied = false },
	func(w *world) { w.Cluster.Problem = "is not available" },
	func(w *world) { w.Successor = nil },
	func(w *world) { w.Work.Approved = false },
	func(w *world) {
		if w.Set != nil {
			w.Set.Problem, w.Set.Listed = "error", nil
		}
	},
	func(w *world) {
		if w.Report != nil {
			w.Report.Heard = now.Add(-time.Hour)
		}
	},
}

func TestMoreDoubtNeverDeletes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	seen := map[Action]int{}
	for i := range 4000 {
		var base edits
		for _, fact := range facts {
			if random.IntN(6) == 0 {
				base = append(base, fact)
			}
		}
		before := Judge(moved(base...), now)
		seen[before.Action]++
		for j, doubt := range doubts {
			e := moved(append(base, doubt)...)
			if after := Judge(e, now); after.Action == Collect {
				require.Equal(t, Collect, before.Action, "world %d, doubt %d: was %s", i, j, before.Message)
				require.Empty(t, e.Unread, "world %d, doubt %d", i, j)
			}
		}
	}
	for _, action := range []Action{Keep, Hold, Wait, Collect} {
		require.Greater(t, seen[action], 10, "the worlds must reach %s", action)
	}
}

func TestOrderNeverPassesAHigherWaveOrTheBudget(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	settings := Settings{PerCluster: 3, StuckAfter: time.Minute}
	for range 3000 {
		var cases []*Case
		for i := range random.IntN(9) {
			c := inWave(string(rune('a'+i)), []string{"", "p", "q"}[random.IntN(3)], random.IntN(3), []Action{Collect, Collect, Hold, Wait, Leaving}[random.IntN(5)])
			if c.Verdict.Action == Leaving {
				c.InFlight = now
			}
			if random.IntN(10) == 0 {
				c.Payload = nil
			}
			cases = append(cases, c)
		}
		Order(cases, settings, now)
		started, leaving := 0, 0
		for _, c := range cases {
			if c.Verdict.Action == Leaving {
				leaving++
			}
			if c.Verdict.Action != Collect {
				continue
			}
			started++
			for _, other := range cases {
				require.NotNil(t, other.Payload, "an unread wave may be higher")
				require.False(t, other.Payload.Parent == c.Payload.Parent && other.wave() > c.wave())
			}
		}
		require.LessOrEqual(t, started, max(0, settings.PerCluster-leaving))
	}
}
