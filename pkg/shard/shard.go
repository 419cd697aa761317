// Package shard compares what the replicas of an application controller claim with what they should.
package shard

import (
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

// Controller is the evidence about one Argo CD instance.
type Controller struct {
	// Namespace, Kind and Name identify its workload, and Replicas is that one's spec.replicas.
	Namespace string
	Kind      string
	Name      string
	Replicas  int
	// Shards is the count in the Pod template, which dynamic distribution ignores.
	Shards int
	// Dynamic is true under dynamic distribution, where Slots say who holds each shard and a
	// heartbeat older than DeadAfter is dead.
	Dynamic   bool
	Slots     []Slot
	DeadAfter time.Duration

	Processes []Process
	// Applications are those that some replica must claim.
	Applications []Application
	// Expected gives the shard that should own a destination, where that is known. It may be nil.
	Expected func(destination string) (shard int, known bool)
}

// Slot is a row of the table that Argo CD keeps under dynamic distribution.
type Slot struct {
	ShardNumber    int
	ControllerName string
	HeartbeatTime  time.Time
}

// Process is a Pod of the controller, and the outcome of asking it for its claims.
type Process struct {
	Pod   string
	Ready bool
	// Shard and Shards are the shard that it takes itself for and the count that it runs with.
	// Dynamic distribution ignores both.
	Shard  int
	Shards int
	// Claims is valid unless Err is set. Refused is true when nothing listened on the port.
	Claims  sets.Set[types.NamespacedName]
	Err     error
	Refused bool
}

// Application is one that is not paused.
type Application struct {
	Name        types.NamespacedName
	Destination string
	// InvalidSpec is true when Argo CD rejects its spec. Its destination may not resolve then, and
	// before 3.6 every replica claims such an Application.
	InvalidSpec bool
}

// count is the number of shards that the controller is set up for.
func (c *Controller) count() int {
	if c.Dynamic {
		return max(1, c.Replicas)
	}
	return c.Shards
}

func (c *Controller) workload() string { return strings.ToLower(c.Kind) + "/" + c.Name }

// RestartCommand restarts every replica.
func (c *Controller) RestartCommand() string {
	return fmt.Sprintf("kubectl -n %s rollout restart %s", c.Namespace, c.workload())
}

func (c *Controller) expected(destination string) (int, bool) {
	if c.Expected == nil {
		return 0, false
	}
	return c.Expected(destination)
}
