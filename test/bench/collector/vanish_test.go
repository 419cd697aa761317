package collector

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// BenchmarkVanish removes the Applications of all sets but the first at once, while their decisions
// stay. The first goes on leaking meanwhile.
func BenchmarkVanish(b *testing.B) {
	w := newWorld(b, scaled(3500), 10)
	w.simulateAgents()
	manager := w.startManager()
	w.gone(manager.Process, w.leaks()...)
	w.quiet(manager)

	vanished := w.spots(func(at spot) bool { return w.placed[at] && at.set > 0 })
	start := w.leak(vanished...)
	w.latency(b, manager, w.placedBy(0, 20), leakPause)
	for orphans := w.status().Orphans; int(orphans.Held) < len(vanished); orphans = w.status().Orphans {
		w.must(manager.Alive())
		require.Less(b, time.Since(start), patience, "%d vanished, and the status has %+v", len(vanished), orphans)
		time.Sleep(500 * time.Millisecond)
	}
	b.ReportMetric(time.Since(start).Seconds(), "s-all-held")
	b.ReportMetric(float64(len(vanished)), "works")
	_, writes := w.requests(manager.Identity.Username, start)
	b.ReportMetric(writes/time.Since(start).Seconds(), "writes/s")
	w.keptTheRest()
	peak(b, manager.Process)
}
