package shard

import (
	"errors"
	"fmt"
	"testing"
	"time"

	argov1 "github.com/argoproj/argo-cd/v3/pkg/apis/application/v1alpha1"
	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

var (
	now        = time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)
	shop, bank = types.NamespacedName{Namespace: "argocd", Name: "shop"}, types.NamespacedName{Namespace: "argocd", Name: "bank"}
)

// healthy has shop on east, owned by shard 0, and bank on west, owned by shard 1.
func healthy() *Controller {
	return &Controller{
		Namespace: "argocd", Kind: "StatefulSet", Name: "ctl", Replicas: 2, Shards: 2,
		Processes: []Process{
			{Pod: "ctl-0", Ready: true, Shard: 0, Shards: 2, Claims: sets.New(shop)},
			{Pod: "ctl-1", Ready: true, Shard: 1, Shards: 2, Claims: sets.New(bank)},
		},
		Applications: []Application{{Name: shop, Destination: "east"}, {Name: bank, Destination: "west"}},
	}
}

func dynamic(c *Controller) {
	c.Dynamic, c.Kind, c.Shards, c.DeadAfter = true, "Deployment", 1, 30*time.Second
	c.Slots = []Slot{{0, "ctl-0", now}, {1, "ctl-1", now.Add(-30 * time.Second)}}
}

func fail(p *Process, ready, refused bool) {
	p.Claims, p.Err, p.Ready, p.Refused = nil, errors.New("no answer"), ready, refused
}

func expect(c *Controller, shards map[string]int) {
	c.Expected = func(destination string) (int, bool) { return shards[destination], true }
}

func TestJudge(t *testing.T) {
	for name, tc := range map[string]struct {
		change func(*Controller)
		// Each finding is "reason destination shard applications".
		findings []string
		remedy   string
		doubt    bool
	}{
		"healthy": {change: func(*Controller) {}},
		"unowned by claims alone": {
			change:   func(c *Controller) { c.Processes[1].Claims = nil },
			findings: []string{"Unowned west - 1"}, remedy: "kubectl -n argocd rollout restart statefulset/ctl",
		},
		"unowned with its expected shard": {
			change:   func(c *Controller) { c.Processes[1].Claims = nil; expect(c, map[string]int{"west": 1}) },
			findings: []string{"Unowned west 1 1"},
		},
		"negative pin": {
			change:   func(c *Controller) { c.Processes[1].Claims = nil; expect(c, map[string]int{"west": -4}) },
			findings: []string{"Unowned west -1 1"}, remedy: "shard key",
		},
		"doubly owned": {
			change:   func(c *Controller) { c.Processes[1].Claims.Insert(shop) },
			findings: []string{"DoublyOwned east - 1"}, remedy: "Only a restart",
		},
		"every replica claims an unresolvable destination": {
			change: func(c *Controller) { c.Processes[1].Claims.Insert(shop); c.Applications[0].InvalidSpec = true },
		},
		"Pod missing": {
			change:   func(c *Controller) { c.Processes = c.Processes[:1] },
			findings: []string{"ShardDown  1 1"}, remedy: "describe statefulset/ctl",
		},
		"Pod not ready": {
			change:   func(c *Controller) { fail(&c.Processes[1], false, false) },
			findings: []string{"ShardDown  1 1"}, remedy: "delete pod ctl-1",
		},
		"not ready but answering": {change: func(c *Controller) { c.Processes[1].Ready = false }},
		"refuses while its peer answers": {
			change: func(c *Controller) { fail(&c.Processes[1], true, true) }, findings: []string{"ShardDown  1 1"},
		},
		"all refuse, as under a NetworkPolicy": {
			change: func(c *Controller) { fail(&c.Processes[0], true, true); fail(&c.Processes[1], true, true) }, doubt: true,
		},
		"ready and slow": {change: func(c *Controller) { fail(&c.Processes[1], true, false) }, doubt: true},
		"a dead shard does not explain another's destination": {
			change: func(c *Controller) {
				c.Processes = []Process{{Pod: "ctl-0", Shards: 2}}
				expect(c, map[string]int{"east": 0, "west": 1})
			},
			findings: []string{"ShardDown  1 1", "Unowned east 0 1"},
		},
		"scaled down without the variable": {
			change:   func(c *Controller) { c.Replicas, c.Processes = 1, c.Processes[:1] },
			findings: []string{"ReplicaMismatch  - 0", "ShardDown  1 1"}, remedy: "ARGOCD_CONTROLLER_REPLICAS=1",
		},
		"a Pod with an old count": {
			change:   func(c *Controller) { c.Processes[0].Shards = 3 },
			findings: []string{"ReplicaMismatch  - 0"}, remedy: "Only a restart",
		},
		"scaled to zero": {
			change:   func(c *Controller) { c.Replicas, c.Shards, c.Processes = 0, 1, nil },
			findings: []string{"ShardDown  0 2"}, remedy: "--replicas=1",
		},
		"absurd count":    {change: func(c *Controller) { c.Shards = 1 << 30 }, doubt: true},
		"dynamic healthy": {change: dynamic},
		"dynamic, one replica and no table": {
			change: func(c *Controller) {
				dynamic(c)
				c.Replicas, c.Slots, c.Processes = 1, nil, []Process{{Pod: "x", Claims: sets.New(shop, bank)}}
			},
		},
		"dynamic, dead heartbeat": {
			change:   func(c *Controller) { dynamic(c); c.Slots[1].HeartbeatTime = now.Add(-31 * time.Second) },
			findings: []string{"HeartbeatDead  1 0"}, remedy: "delete pod ctl-1",
		},
		"dynamic, holder gone": {
			change: func(c *Controller) { dynamic(c); c.Processes = c.Processes[:1] }, findings: []string{"ShardDown  1 1"},
		},
		"dynamic, table too long": {
			change:   func(c *Controller) { dynamic(c); c.Slots = append(c.Slots, Slot{ShardNumber: 2}) },
			findings: []string{"ReplicaMismatch  - 0"}, remedy: "restart deployment/ctl",
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := healthy()
			tc.change(c)
			verdict := Judge(c, now)
			var findings []string
			for _, f := range verdict.Findings {
				shard := "-"
				if f.Shard != nil {
					shard = fmt.Sprint(*f.Shard)
				}
				findings = append(findings, fmt.Sprintf("%s %s %s %d", f.Reason, f.Destination, shard, f.Applications))
				assert.Contains(t, verdict.Findings[0].Remedy, tc.remedy)
				assert.NotEmpty(t, f.Remedy)
			}
			assert.Equal(t, tc.findings, findings)
			assert.Equal(t, tc.doubt, verdict.Doubt != "", verdict.Doubt)
		})
	}
}

func TestClusters(t *testing.T) {
	registered := []argov1.Cluster{
		{ID: "a", Name: "east", Server: "https://east"},
		{ID: "b", Name: "west", Server: "https://west", Annotations: map[string]string{"argocd.argoproj.io/skip-reconcile": "true"}},
		{ID: "c", Name: "pinned", Server: "https://pinned", Shard: new(int64(1))},
		{ID: "d", Name: "beyond", Server: "https://beyond", Shard: new(int64(7))},
	}
	expected := func(c *Clusters) map[string]int {
		shards := map[string]int{}
		for _, destination := range []string{"in-cluster", "https://east", "west", "pinned", "beyond", "stranger", ""} {
			if shard, known := c.Expected(destination); known {
				shards[destination] = shard
			}
		}
		return shards
	}
	roundRobin := NewClusters(registered, true, 3, "round-robin")
	assert.Equal(t, map[string]int{"in-cluster": 0, "https://east": 1, "west": 2, "pinned": 1, "beyond": 0}, expected(roundRobin))
	assert.Equal(t, map[string]int{"https://east": 0, "west": 1, "pinned": 1, "beyond": 0}, expected(NewClusters(registered, false, 3, "round-robin")))
	assert.Equal(t, map[string]int{"pinned": 1, "beyond": 0}, expected(NewClusters(registered, true, 3, "consistent-hashing")))
	assert.True(t, roundRobin.Paused("west"))
	assert.False(t, roundRobin.Paused("east"))
	assert.False(t, roundRobin.Resolves("stranger"))
}
