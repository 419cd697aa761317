package collector

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	clientv3 "go.etcd.io/etcd/client/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/orphan"
	"open-cluster-management.io/gitops-gc/test/lab"
	"open-cluster-management.io/gitops-gc/test/lab/stage"
	"open-cluster-management.io/gitops-gc/test/lab/standin"
)

// leakPause lets whatever yields to a deletion get going again before the next.
const leakPause = 300 * time.Millisecond

// BenchmarkLargest is ACM's documented limit. The agents and OCM's add-on manager are stand-ins.
func BenchmarkLargest(b *testing.B) {
	w := newWorld(b, scaled(3500), 10)
	heartbeats := w.simulateAgents()
	var manager *lab.Service
	for i := range 3 {
		b.Run("ColdStart", func(b *testing.B) {
			if i > 0 {
				manager.Kill()
				w.releak()
			}
			manager = w.coldStart(b)
		})
	}
	w.quiet(manager)
	b.Run("LeakToDelete", func(b *testing.B) { w.latency(b, manager, w.placedBy(0, 100), leakPause) })
	manager.Kill()

	// With the chart's ClusterManagementAddOn and an image, the manager delivers an agent to every cluster.
	w.must(w.cluster.InstallChart(w.ctx))
	manager = w.startManager("--agent-image=" + lab.Image)
	w.must(manager.WaitReady(w.ctx))
	start := time.Now()
	_, err := standin.StartAddonManager(w.cluster.Lab, w.cluster.Identity)
	w.must(err)
	delivered := func(agents int) {
		for have := 0; have < len(w.placed)-len(w.leaks())+agents; time.Sleep(time.Second) {
			works, err := w.press.Get(w.ctx, stage.Prefix(string(orphan.Works)), clientv3.WithPrefix(), clientv3.WithCountOnly())
			w.must(err)
			w.must(manager.Alive())
			require.Less(b, time.Since(start), patience)
			have = int(works.Count)
		}
	}
	// At first OCM's add-on manager writes to every add-on too. Halfway, only our delivery is left.
	b.Run("LeakToDeleteAsEnablingBegins", func(b *testing.B) { w.latency(b, manager, w.placedBy(1, 100), leakPause) })
	b.Run("LeakToDeleteHalfway", func(b *testing.B) {
		delivered(w.clusters / 2)
		w.latency(b, manager, w.placedBy(3, 100), leakPause)
	})
	b.Run("EnableEverywhere", func(b *testing.B) {
		delivered(w.clusters)
		b.ReportMetric(time.Since(start).Seconds(), "s")
		peak(b, manager.Process)
	})
	w.quiet(manager)
	b.Run("Steady", func(b *testing.B) {
		since, before := time.Now(), heartbeats.Load()
		time.Sleep(*idle)
		all, writes := w.requests(manager.Identity.Username, since)
		b.ReportMetric(all, "manager-requests")
		b.ReportMetric((writes+float64(heartbeats.Load()-before))/idle.Seconds(), "hub-writes/s")
		peak(b, manager.Process)
	})
	// The set covers every cluster, so dropping its first one rewrites every slice.
	b.Run("OneDecisionChange", func(b *testing.B) {
		at := w.spots(func(at spot) bool { return at.set == 2 && w.placed[at] })[0]
		w.placed[at] = false
		start := time.Now()
		w.must(w.schedule(at.set))
		leaked := w.leak(at)
		b.ReportMetric(w.gone(manager.Process, at).Sub(leaked).Seconds()*1000, "ms")
		w.quiet(manager)
		all, _ := w.requests(manager.Identity.Username, start)
		b.ReportMetric(all, "requests")
		b.ReportMetric(0, "ns/op")
	})
}

// simulateAgents gives every cluster a healthy report, and rewrites each once in a heartbeat period.
func (w *world) simulateAgents() *atomic.Int64 {
	// The agent sets this label too. Without any field, the API server would keep no managedFields.
	template := &v1alpha1.ClusterReport{Namespace: stage.PlateCluster, Name: v1alpha1.ReportName, Labels: map[string]string{"app.kubernetes.io/name": v1alpha1.AddonName}}
	w.must(w.hub.Client.Create(w.ctx, template))
	status := &template.Status
	for _, condition := range []string{
		v1alpha1.ReportAgentReporting, v1alpha1.ReportApplicationsFresh, v1alpha1.ReportShardsHealthy,
		v1alpha1.ReportTeardownsProgressing, v1alpha1.ReportNoLeftovers, v1alpha1.ReportGuardInForce,
	} {
		status.Conditions = append(status.Conditions, metav1.Condition{Type: condition, Status: metav1.ConditionTrue, Reason: "Simulated", LastTransitionTime: metav1.Now()})
	}
	count := int32(w.sets)
	status.Totals = v1alpha1.ReportTotals{Applications: count, Cascading: count, States: map[v1alpha1.ApplicationState]int32{v1alpha1.StateFresh: count}}
	for s := range w.sets {
		status.Applications = append(status.Applications, v1alpha1.ApplicationReport{
			Namespace: namespace, Name: setName(s) + "-" + stage.PlateCluster, State: v1alpha1.StateFresh,
			Deletion: &v1alpha1.DeletionImpact{Cascades: true, Resources: 50},
		})
	}
	agent := client.WithFieldOwner(w.hub.Client, v1alpha1.AgentFieldOwner)
	w.must(agent.Status().Update(w.ctx, template))
	plate := w.plate(orphan.Reports, template)
	for c := range w.clusters {
		w.press.Stamp(plate, stage.PlateCluster, clusterName(c))
	}
	w.must(w.press.CatchUp(w.ctx))

	var written atomic.Int64
	ctx, stop := context.WithCancel(w.ctx)
	w.Cleanup(stop)
	go func() {
		tick := time.Tick(v1alpha1.HeartbeatPeriod / time.Duration(w.clusters))
		for c := 0; ctx.Err() == nil; c++ {
			<-tick
			report := &v1alpha1.ClusterReport{ObjectMeta: metav1.ObjectMeta{Namespace: clusterName(c % w.clusters), Name: v1alpha1.ReportName}}
			beat := fmt.Appendf(nil, `{"status":{"heartbeatTime":%q}}`, time.Now().UTC().Format(time.RFC3339))
			if agent.Status().Patch(ctx, report, client.RawPatch(client.Merge.Type(), beat)) == nil {
				written.Add(1)
			}
		}
	}()
	return &written
}
