package shard

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
)

// maxShards bounds the work that a wild replica count can cause.
const maxShards = 1000

// Verdict is the shard state of one instance. Since is left for the caller to fill in.
type Verdict struct {
	Findings []v1alpha1.ShardFinding
	// Doubt, if set, is why there may be faults beyond Findings.
	Doubt string
}

// Judge finds the faults of one instance.
func Judge(c *Controller, now time.Time) Verdict {
	if c.count() > maxShards {
		return Verdict{Doubt: fmt.Sprintf("%s is set up for %d shards; the agent checks at most %d", c.workload(), c.count(), maxShards)}
	}
	alive, doubt := survivors(c)
	unowned, doubly := tally(c, alive)
	if doubt != "" {
		// The replica that did not answer may claim any of them.
		unowned = nil
	}
	findings := mismatches(c)
	down := downShards(c, alive, now)
	attribute(c, down, unowned)
	findings = append(findings, down...)
	for _, destination := range slices.Sorted(maps.Keys(unowned)) {
		findings = append(findings, unownedFinding(c, destination, unowned[destination]))
	}
	for _, destination := range slices.Sorted(maps.Keys(doubly)) {
		findings = append(findings, doublyOwnedFinding(c, destination, doubly[destination]))
	}
	for i := range findings {
		findings[i].Instance = c.Namespace
	}
	return Verdict{Findings: findings, Doubt: doubt}
}

// survivors returns the processes that are not known to be dead. A NetworkPolicy can refuse a
// connection too, so a refusal by a ready Pod counts as death only if another replica answers.
func survivors(c *Controller) (alive []Process, doubt string) {
	pathOpen := slices.ContainsFunc(c.Processes, func(p Process) bool { return p.Err == nil })
	for _, p := range c.Processes {
		if p.Err != nil && (!p.Ready || p.Refused && pathOpen) {
			continue
		}
		if p.Err != nil && doubt == "" {
			doubt = fmt.Sprintf("cannot read the claims of Pod %s/%s: %v", c.Namespace, p.Pod, p.Err)
		}
		alive = append(alive, p)
	}
	return alive, doubt
}

type overlap struct {
	applications int32
	pods         sets.Set[string]
}

// tally counts, by destination, the Applications that nobody claims and those that several do.
func tally(c *Controller, alive []Process) (unowned map[string]int32, doubly map[string]overlap) {
	unowned, doubly = map[string]int32{}, map[string]overlap{}
	var pods []string
	for _, app := range c.Applications {
		pods = pods[:0]
		for _, p := range alive {
			if p.Claims.Has(app.Name) {
				pods = append(pods, p.Pod)
			}
		}
		if len(pods) == 0 {
			unowned[app.Destination]++
		} else if len(pods) > 1 && !app.InvalidSpec {
			o := doubly[app.Destination]
			doubly[app.Destination] = overlap{o.applications + 1, sets.New(pods...).Union(o.pods)}
		}
	}
	return unowned, doubly
}

func mismatches(c *Controller) []v1alpha1.ShardFinding {
	var message, remedy string
	outdated := slices.IndexFunc(c.Processes, func(p Process) bool { return p.Shards != c.Shards })
	switch {
	case c.Replicas == 0:
		return nil
	case c.Dynamic && c.Replicas > 1 && len(c.Slots) != c.Replicas:
		message = fmt.Sprintf("%s has %d replicas, but the shard table has %d rows.", c.workload(), c.Replicas, len(c.Slots))
		remedy = "Only a restart helps: " + c.RestartCommand()
	case c.Dynamic:
		return nil
	case c.Shards != c.Replicas:
		message = fmt.Sprintf("%s has %d replicas, but ARGOCD_CONTROLLER_REPLICAS counts %d.", c.workload(), c.Replicas, c.Shards)
		remedy = fmt.Sprintf("Make them equal, which restarts the controller: kubectl -n %s set env %s ARGOCD_CONTROLLER_REPLICAS=%d", c.Namespace, c.workload(), c.Replicas)
	case outdated >= 0:
		p := c.Processes[outdated]
		message = fmt.Sprintf("Pod %s started with a count of %d shards, but there are %d.", p.Pod, p.Shards, c.Shards)
		remedy = "Only a restart helps: " + c.RestartCommand()
	default:
		return nil
	}
	return []v1alpha1.ShardFinding{{Reason: v1alpha1.ShardReplicaMismatch, Message: message, Remedy: remedy}}
}

// downShards finds the shards without a process, and those whose process has no heartbeat.
func downShards(c *Controller, alive []Process, now time.Time) []v1alpha1.ShardFinding {
	var findings []v1alpha1.ShardFinding
	for n := range c.count() {
		var slot Slot
		if i := slices.IndexFunc(c.Slots, func(s Slot) bool { return s.ShardNumber == n }); i >= 0 {
			slot = c.Slots[i]
		}
		// A lone replica takes every cluster and keeps no table.
		tabled := c.Dynamic && c.count() > 1
		holds := func(p Process) bool {
			return c.count() == 1 || tabled && p.Pod == slot.ControllerName || !tabled && p.Shard == n
		}
		finding := v1alpha1.ShardFinding{Shard: new(int32(n))}
		switch {
		case !slices.ContainsFunc(alive, holds):
			finding.Reason = v1alpha1.ShardDown
			finding.Message = fmt.Sprintf("Shard %d of %s has no process, so its Applications keep their last status.", n, c.workload())
			finding.Remedy = downRemedy(c, holds)
		case tabled && now.Sub(slot.HeartbeatTime) > c.DeadAfter:
			finding.Reason = v1alpha1.ShardHeartbeatDead
			finding.Message = fmt.Sprintf("Pod %s holds shard %d, but its last heartbeat was at %s.", slot.ControllerName, n, slot.HeartbeatTime.UTC().Format(time.RFC3339))
			finding.Remedy = fmt.Sprintf("Its readiness probe writes the heartbeat. Check that probe, then restart it: kubectl -n %s delete pod %s", c.Namespace, slot.ControllerName)
		default:
			continue
		}
		findings = append(findings, finding)
	}
	return findings
}

func downRemedy(c *Controller, holds func(Process) bool) string {
	if i := slices.IndexFunc(c.Processes, holds); i >= 0 {
		return fmt.Sprintf("See why it stopped (kubectl -n %[1]s describe pod %[2]s), then restart it: kubectl -n %[1]s delete pod %[2]s", c.Namespace, c.Processes[i].Pod)
	}
	if c.Replicas < c.count() {
		return fmt.Sprintf("Start it: kubectl -n %s scale %s --replicas=%d", c.Namespace, c.workload(), c.count())
	}
	return fmt.Sprintf("See why its Pod is missing: kubectl -n %s describe %s", c.Namespace, c.workload())
}

// attribute moves unclaimed Applications to the dead shard that explains them, so that one fault
// is one finding. Without an expected shard they go to the first dead one.
func attribute(c *Controller, findings []v1alpha1.ShardFinding, unowned map[string]int32) {
	for destination, applications := range unowned {
		shard, known := c.expected(destination)
		i := slices.IndexFunc(findings, func(f v1alpha1.ShardFinding) bool {
			return f.Reason == v1alpha1.ShardDown && (!known || int(*f.Shard) == shard)
		})
		if i >= 0 {
			findings[i].Applications += applications
			delete(unowned, destination)
		}
	}
}

func unownedFinding(c *Controller, destination string, applications int32) v1alpha1.ShardFinding {
	finding := v1alpha1.ShardFinding{
		Reason: v1alpha1.ShardUnowned, Destination: destination, Applications: applications,
		Message: "No replica claims this destination, so its Applications keep their last status.",
		Remedy:  "Restart the controller: " + c.RestartCommand(),
	}
	switch shard, known := c.expected(destination); {
	case !known:
		finding.Remedy = "Unless its cluster Secret has skip-reconcile or a negative shard, restart the controller: " + c.RestartCommand()
	case shard < 0:
		finding.Shard = new(int32(-1))
		finding.Remedy = "Its cluster Secret pins it to a negative shard. Remove the Secret's shard key."
	default:
		finding.Shard = new(int32(shard))
		finding.Message += fmt.Sprintf(" Shard %d should own it.", shard)
	}
	return finding
}

func doublyOwnedFinding(c *Controller, destination string, o overlap) v1alpha1.ShardFinding {
	finding := v1alpha1.ShardFinding{
		Reason: v1alpha1.ShardDoublyOwned, Destination: destination, Applications: o.applications,
		Message: fmt.Sprintf("Pods %s all claim this destination, and can undo each other's syncs.", strings.Join(sets.List(o.pods), ", ")),
		Remedy:  "Only a restart helps: " + c.RestartCommand(),
	}
	if shard, known := c.expected(destination); known && shard >= 0 {
		finding.Shard = new(int32(shard))
	}
	return finding
}
