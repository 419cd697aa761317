// Package soak runs the manager through a seeded plan of events and faults, and has an oracle judge it.
package soak

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"sync"
	"testing"
	"time"

	"open-cluster-management.io/gitops-gc/test/lab"
	"open-cluster-management.io/gitops-gc/test/soak/oracle"
	"open-cluster-management.io/gitops-gc/test/soak/sim"
)

var (
	seed      = flag.Uint64("seed", 1, "The seed of the plan.")
	events    = flag.Int("events", 1100, "The least number of events.")
	faults    = flag.Int("faults", 50, "The number of faults.")
	keepGoing = flag.Bool("keep-going", false, "Report every violation, and not only the first.")
)

func TestSoak(t *testing.T) {
	binary, err := lab.Binary(lab.ManagerBinary)
	must(t, err)
	plan := newPlan(t, *seed)
	hub := startControlPlane(t, lab.For(t)).newHub(t, lab.Command{Path: binary})

	outcome, err := run(t, hub, plan, func(violation *oracle.Violation) bool {
		t.Error(violation)
		return !*keepGoing
	})
	t.Logf("Manager processes: %d, of which killed at a step: %d. Ambushes: %d. Answers made up by the proxy: %v",
		hub.Managers.Starts.Load(), hub.Managers.KilledAtStep.Load(), hub.Ambushes.Load(), hub.Proxy.Answers())
	if outcome.Kept > 0 {
		t.Logf("Deleted: %v", outcome.Deleted)
		t.Logf("Held: %v", outcome.Held)
		t.Logf("Kept, as no orphans: %d", outcome.Kept)
		t.Logf("Windows in revisions: median %d, widest %d. Deletions overtaken inside theirs: %d", outcome.MedianWindow, outcome.WidestWindow, outcome.Overtaken)
	}
	if err != nil {
		t.Errorf("%v\nReplay with: make soak SEED=%d EVENTS=%d FAULTS=%d", err, *seed, *events, *faults)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newPlan(t *testing.T, seed uint64) sim.Plan {
	if *events < 1 || *faults < 0 {
		t.Fatalf("-events must be 1 or more and -faults 0 or more, not %d and %d", *events, *faults)
	}
	plan := sim.NewPlan(seed, *events, *faults)
	eventCount, stories := plan.Count(sim.Event)
	faultCount, kinds := plan.Count(sim.Fault)
	t.Logf("Seed %d, plan %s: %d events in %d stories, %d faults %v", seed, plan.Digest(), eventCount, len(stories), faultCount, kinds)
	return plan
}

// run plays a plan and waits for the hub to settle. It ends early, with the violation, when fatal says so.
func run(t *testing.T, hub *sim.Hub, plan sim.Plan, fatal func(*oracle.Violation) bool) (outcome oracle.Outcome, err error) {
	trace, err := hub.Lab.CreateLog("steps")
	must(t, err)
	defer trace.Close()

	ctx, stop := context.WithCancelCause(t.Context())
	var background sync.WaitGroup
	defer background.Wait()
	defer stop(nil)
	background.Go(func() { stop(hub.Managers.Run(ctx)) })
	background.Go(func() { stop(hub.RunWorkAgents(ctx)) })
	background.Go(func() {
		stop(hub.Oracle.Follow(ctx, func(violation *oracle.Violation) {
			if fatal(violation) {
				stop(violation)
			}
		}))
	})

	started := time.Now()
	err = hub.Play(ctx, plan, func(revision int64, step sim.Step) {
		fmt.Fprintf(trace, "%s after revision %d %s\n", time.Now().UTC().Format("15:04:05.000"), revision, step)
	})
	if err == nil {
		t.Logf("Played in %s", time.Since(started).Round(time.Second))
		err = lab.Wait(ctx, "every orphan to be collected, or held for a true reason", func() (err error) {
			outcome, err = hub.Oracle.Settled(ctx)
			return err
		})
	}
	return outcome, cmp.Or(context.Cause(ctx), err)
}
