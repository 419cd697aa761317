package collector

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	workv1 "open-cluster-management.io/api/work/v1"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/propagation"
	"open-cluster-management.io/gitops-gc/test/lab"
	"open-cluster-management.io/gitops-gc/test/lab/stage"
)

// placedBy returns up to count of a set's spots, and leaves it at least as many.
func (w *world) placedBy(set, count int) []spot {
	spots := w.spots(func(at spot) bool { return at.set == set && w.placed[at] })
	return spots[:min(count, len(spots)/2)]
}

// latency drops the spots of one set from its decision, and then leaks their works one at a time, with
// a pause between. Each is timed from before its Application's deletion until etcd reports the work's.
func (w *world) latency(b *testing.B, manager *lab.Service, spots []spot, pause time.Duration) {
	for _, at := range spots {
		w.placed[at] = false
	}
	w.must(w.schedule(spots[0].set))
	time.Sleep(2 * time.Second)
	var took []time.Duration
	for _, at := range spots {
		time.Sleep(pause)
		start := w.leak(at)
		took = append(took, w.gone(manager.Process, at).Sub(start))
	}
	w.keptTheRest()
	percentiles(b, took)
}

// release deletes ordered Applications one at a time. Each is timed from before its work's deletion
// until etcd has its release.
func (w *world) release(b *testing.B, spots []spot) {
	var took []time.Duration
	for _, at := range spots {
		app := stage.App{Namespace: namespace, Name: at.app()}.Object()
		w.must(w.hub.Annotate(w.ctx, app, propagation.SyncWaveAnnotation, "1"))
		w.must(w.hub.Client.Delete(w.ctx, app))
		time.Sleep(100 * time.Millisecond)
		w.placed[at] = false
		changes, start := w.press.Watch(w.ctx, w.appKeys[at], clientv3.WithCreatedNotify()), time.Now()
		<-changes
		w.must(w.hub.Client.Delete(w.ctx, &workv1.ManifestWork{Namespace: clusterName(at.cluster), Name: path.Base(w.workKeys[at])}))
		select {
		case change := <-changes:
			if !strings.Contains(string(change.Events[0].Kv.Value), v1alpha1.ReleasedAnnotation) {
				b.Fatalf("%s changed, and is not released", at.app())
			}
		case <-time.After(lab.Timeout):
			b.Fatalf("%s is never released", at.app())
		}
		took = append(took, time.Since(start))
	}
	percentiles(b, took)
}

func percentiles(b *testing.B, took []time.Duration) {
	slices.Sort(took)
	for _, percentile := range []int{50, 99} {
		b.ReportMetric(took[(len(took)*percentile+99)/100-1].Seconds()*1000, fmt.Sprintf("ms-p%d", percentile))
	}
	b.ReportMetric(0, "ns/op")
}
