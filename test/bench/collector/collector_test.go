package collector

import (
	"flag"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"open-cluster-management.io/gitops-gc/test/lab"
)

var (
	scale = flag.Float64("scale", 1, "multiplies the larger dimension of each fleet")
	pprof = flag.String("pprof", "0", "the manager's --pprof-bind-address")
	idle  = flag.Duration("idle", 65*time.Second, "how long requests are counted while nothing changes")
)

func scaled(n int) int { return max(leakEvery, int(float64(n)**scale)) }

// BenchmarkFleet is the workload that the peers run too.
func BenchmarkFleet(b *testing.B) {
	w := newWorld(b, scaled(1000), 10)
	for range 3 {
		b.Run("ColdStart", func(b *testing.B) {
			w.coldStart(b).Kill()
			w.releak()
		})
	}
	var manager *lab.Service
	b.Run("Idle", func(b *testing.B) {
		manager = w.coldStart(b)
		w.quiet(manager)
		w.idleRequests(b, manager.Identity.Username)
		peak(b, manager.Process)
	})
	if manager != nil {
		b.Run("LeakToDelete", func(b *testing.B) { w.latency(b, manager, w.placedBy(0, 200), 0) })
		b.Run("Release", func(b *testing.B) { w.release(b, w.placedBy(1, 100)) })
		manager.Kill()
	}
	// The peers get the same workload, without the leaks that were timed one by one.
	w.reset()
	for _, p := range peers {
		b.Run(p.binary, func(b *testing.B) { p.run(b, w) })
	}
}

// BenchmarkDense has few clusters with many works each.
func BenchmarkDense(b *testing.B) {
	w := newWorld(b, 50, scaled(1000))
	var manager *lab.Service
	b.Run("ColdStart", func(b *testing.B) { manager = w.coldStart(b) })
	// Every set leaves the first cluster that it is on, each through a decision of its own.
	b.Run("Failover", func(b *testing.B) {
		moved := w.spots(func(at spot) bool {
			return w.placed[at] && (at.cluster == 0 || at.cluster == 1 && !w.placed[spot{0, at.set}])
		})
		for _, at := range moved {
			w.placed[at] = false
		}
		w.each(w.sets, w.schedule)
		start := w.leak(moved...)
		b.ReportMetric(w.gone(manager.Process, moved...).Sub(start).Seconds(), "s")
		b.ReportMetric(float64(len(moved)), "works")
		w.keptTheRest()
		peak(b, manager.Process)
	})
}

func (w *world) coldStart(b *testing.B) *lab.Service {
	manager := w.startManager()
	w.collection(b, manager.Process, manager.Identity.Username)
	return manager
}

// collection measures a process that has just started, until it has deleted the last leak.
func (w *world) collection(b *testing.B, process *lab.Process, username string) {
	start, before := time.Now(), cpuSeconds(b, w.cluster.APIServer, w.cluster.Etcd)
	b.ReportMetric(w.gone(process, w.leaks()...).Sub(start).Seconds(), "s")
	b.ReportMetric(cpuSeconds(b, w.cluster.APIServer, w.cluster.Etcd)-before, "server-cpu-s")
	b.ReportMetric(cpuSeconds(b, process), "own-cpu-s")
	peak(b, process)
	all, _ := w.requests(username, start)
	b.ReportMetric(all, "requests")
	w.keptTheRest()
}

func cpuSeconds(b *testing.B, processes ...*lab.Process) (total float64) {
	for _, p := range processes {
		used, err := p.CPUSeconds()
		require.NoError(b, err)
		total += used
	}
	return total
}

func (w *world) idleRequests(b *testing.B, username string) {
	since := time.Now()
	time.Sleep(*idle)
	all, _ := w.requests(username, since)
	b.ReportMetric(all, "idle-requests")
}
