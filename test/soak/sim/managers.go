package sim

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/test/lab"
)

// Managers keeps a manager running, as its Deployment would.
type Managers struct {
	Cluster *lab.Cluster
	Command lab.Command
	// Starts counts the processes, and KilledAtStep those that were killed in the middle of a collection.
	Starts, KilledAtStep atomic.Int64

	mu      sync.Mutex
	running []*lab.Process
}

// Run starts a manager whenever there is none, until ctx ends or one of them panics.
func (m *Managers) Run(ctx context.Context) error {
	defer m.kill()
	for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		if err := m.replenish(ctx); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (m *Managers) replenish(ctx context.Context) (err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.running = slices.DeleteFunc(m.running, func(p *lab.Process) bool {
		ended := p.Alive() != nil
		if ended && strings.Contains(p.Log(), "\ngoroutine ") {
			err = fmt.Errorf("a manager panicked: see %s", p.LogPath)
		}
		return ended
	})
	// While the API server is away the lease cannot be ended, and the next round tries again.
	if err == nil && len(m.running) == 0 && m.endLease(ctx) == nil {
		return m.start()
	}
	return err
}

// endLease spares the run the wait for a lease to run out.
func (m *Managers) endLease(ctx context.Context) error {
	return m.Cluster.Client.DeleteAllOf(ctx, &coordinationv1.Lease{}, client.InNamespace(lab.ManagerNamespace))
}

func (m *Managers) start() error {
	process, err := m.Cluster.Lab.Start(m.Command)
	if err == nil {
		m.Starts.Add(1)
		m.running = append(m.running, process)
	}
	return err
}

func (m *Managers) kill() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, process := range m.running {
		process.Kill()
	}
}

// succession is how one leader gives way to the next.
type succession string

const (
	handOver succession = "the leader stops cleanly"
	crash    succession = "the leader crashes, and the standby waits for its lease"
	freeze   succession = "the leader freezes, loses its lease, and wakes up beside the new one"
)

func (m *Managers) changeLeader(ctx context.Context, how succession) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	signal := syscall.SIGTERM
	switch how {
	case crash:
		signal = syscall.SIGKILL
	case freeze:
		signal = syscall.SIGCONT
		for _, old := range m.running {
			old.Signal(syscall.SIGSTOP)
		}
		if err := m.endLease(ctx); err != nil {
			return err
		}
	}
	for _, old := range m.running {
		time.AfterFunc(2*time.Second, func() { old.Signal(signal) })
	}
	return m.start()
}
