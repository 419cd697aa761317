package soak

import (
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/test/lab"
	"open-cluster-management.io/gitops-gc/test/soak/oracle"
	"open-cluster-management.io/gitops-gc/test/soak/sim"
)

var (
	mutate = flag.Bool("mutants", false, "Run TestMutants.")
	focus  = flag.Bool("focus", false, "Give each mutant only the stories about what it lacks, and no faults.")
)

// mutations each put one safeguard behind a switch, in a build that never touches the checkout.
var mutations = []struct{ file, old, mutated string }{
	{"pkg/orphan/checks.go", "if !check.applies(q) {", "if !check.applies(q) || Without == check.name {"},
	{"pkg/orphan/order.go", "top.wave() > c.wave():", `top.wave() > c.wave() && Without != "Wave order":`},
	{"pkg/orphan/verdict.go", "case now.Before(due):", `case now.Before(due) && Without != "Grace":`},
	{"pkg/hub/collector/delete.go", "verdict.Checks = nil", `if verdict.Checks = nil; orphan.Without == "Live re-check" { verdict = d.verdict }`},
	{"pkg/hub/collector/delete.go", "c.catchUp(ctx, d); err != nil {", `c.catchUp(ctx, d); err != nil && orphan.Without != map[bool]string{true: "Live wave order", false: "Live breaker"}[d.payload.Ordered()] {`},
	{"pkg/hub/collector/save.go", "record := orphan.NewRecord(work)", `if orphan.Without == "Saved copy" { return nil }; record := orphan.NewRecord(work)`},
}

const switchSource = `package orphan
import "os"
var Without = os.Getenv("WITHOUT")
`

// mutants names what each one lacks, and the rules that it must be seen to break. None means any.
var mutants = []struct {
	without string
	// about picks its stories under -focus.
	about  string
	breaks []v1alpha1.Reason
}{
	{"Live re-check", "by a live finalizer", nil},
	{"Live wave order", "-w1", []v1alpha1.Reason{v1alpha1.ReasonWaveOrder}},
	{"Live breaker", "the other Applications", []v1alpha1.Reason{v1alpha1.ReasonBreakerOpen}},
	{"Keep", "by keep", []v1alpha1.Reason{v1alpha1.ReasonKeep}},
	{"Namespace", "terminating namespace", []v1alpha1.Reason{v1alpha1.ReasonNamespaceGone}},
	{"Restore", "a Velero restore", []v1alpha1.Reason{v1alpha1.ReasonRestoreRunning, v1alpha1.ReasonHubPassive}},
	{"Pull model", "pull model", []v1alpha1.Reason{v1alpha1.ReasonPullModelDisabled}},
	{"Shape", "another owner", []v1alpha1.Reason{v1alpha1.ReasonUnrecognized}},
	{"Membership", "a decision for the cluster", []v1alpha1.Reason{v1alpha1.ReasonStillPlaced, v1alpha1.ReasonRetainedForFailover}},
	{"Disaster recovery", "DRPlacementControl in deletion", []v1alpha1.Reason{v1alpha1.ReasonDisasterRecovery}},
	{"Placement", "a missing slice", []v1alpha1.Reason{v1alpha1.ReasonPlacementUnknown}},
	{"Successor", "a successor that lags", []v1alpha1.Reason{v1alpha1.ReasonSuccessorNotReady}},
	{"Cluster", "an offline cluster", []v1alpha1.Reason{v1alpha1.ReasonClusterUnavailable}},
	{"Breaker", "deserted-", []v1alpha1.Reason{v1alpha1.ReasonBreakerOpen}},
	{"Restore settling", "just ended", []v1alpha1.Reason{v1alpha1.ReasonRestoreSettling}},
	{"Destruction", "a renamed twin", []v1alpha1.Reason{v1alpha1.ReasonWouldDestroy}},
	{"Cascade", "a cascade finalizer", []v1alpha1.Reason{v1alpha1.ReasonWouldCascade}},
	{"Add-on", "no add-on", []v1alpha1.Reason{v1alpha1.ReasonAddonUnavailable}},
	{"Mode", "by Observe", []v1alpha1.Reason{v1alpha1.ReasonObserve}},
	{"Wave order", "-w3", []v1alpha1.Reason{v1alpha1.ReasonWaveOrder}},
	{"Grace", "-w3", []v1alpha1.Reason{oracle.RuleGrace}},
	{"Saved copy", "-w3", []v1alpha1.Reason{oracle.RuleSavedCopy}},
}

// TestMutants shows that the soak can fail: it must catch a manager that lacks any one safeguard.
func TestMutants(t *testing.T) {
	if !*mutate {
		t.Skip("needs -mutants")
	}
	binary := buildMutant(t)
	// Mutants take turns on a few control planes, and none is restarted: a start costs more than a catch.
	idle := make(chan *controlPlane, len(mutants))
	suite := t
	for _, mutant := range mutants {
		t.Run(mutant.without, func(t *testing.T) {
			t.Parallel()
			var plane *controlPlane
			select {
			case plane = <-idle:
				plane.wipe(t)
			default:
				plane = startControlPlane(t, lab.For(suite))
			}
			defer func() { idle <- plane }()

			plan := slices.DeleteFunc(newPlan(t, *seed), func(step sim.Step) bool { return step.Story == sim.Restart })
			if *focus {
				plan = plan.About(mutant.about)
			}
			hub := plane.newHub(t, lab.Command{Path: binary, Env: []string{"WITHOUT=" + mutant.without}})
			// A hold that is lifted before a slow mutant gets to it would let the mutant pass.
			hub.Patience = 45 * time.Second
			_, err := run(t, hub, plan, func(*oracle.Violation) bool { return true })
			violation, caught := errors.AsType[*oracle.Violation](err)
			switch {
			case !caught:
				t.Fatalf("The soak found no violation. It ended with: %v", err)
			case mutant.breaks != nil && !slices.ContainsFunc(violation.Rules, func(rule v1alpha1.Reason) bool { return slices.Contains(mutant.breaks, rule) }):
				t.Fatalf("Want a violation of %v, got: %v", mutant.breaks, violation)
			}
			t.Log("Caught:", violation)
		})
	}
}

func buildMutant(t *testing.T) string {
	root, err := lab.Root()
	must(t, err)
	dir := t.TempDir()
	write := func(name, content string) string {
		path := filepath.Join(dir, name)
		must(t, os.WriteFile(path, []byte(content), 0o600))
		return path
	}

	replace := map[string]string{filepath.Join(root, "pkg/orphan/without.go"): write("without.go", switchSource)}
	for _, m := range mutations {
		path := filepath.Join(root, m.file)
		source, err := os.ReadFile(cmp.Or(replace[path], path))
		must(t, err)
		if count := strings.Count(string(source), m.old); count != 1 {
			t.Fatalf("%s has %q %d times, and the mutation needs it once", m.file, m.old, count)
		}
		replace[path] = write(filepath.Base(path), strings.Replace(string(source), m.old, m.mutated, 1))
	}
	overlay, err := json.Marshal(struct{ Replace map[string]string }{replace})
	must(t, err)

	binary := filepath.Join(dir, "mutant")
	build := exec.CommandContext(t.Context(), "go", "build", "-overlay", write("overlay.json", string(overlay)), "-ldflags=-s -w", "-o", binary, "./cmd/"+lab.ManagerBinary)
	build.Dir = root
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("Building the mutant: %v\n%s", err, output)
	}
	return binary
}
