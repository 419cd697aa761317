// Package agent measures the agent's binary, with its default settings, on a real API server that
// is also its hub. The application controller is a stand-in.
package agent

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	argov1 "github.com/argoproj/argo-cd/v3/pkg/apis/application/v1alpha1"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/test/lab"
	"open-cluster-management.io/gitops-gc/test/lab/agentlab"
)

var (
	applications = flag.Int("applications", 5000, "Applications on the cluster")
	resources    = flag.Int("resources", 50, "resources of each Application")
	steady       = flag.Duration("steady", 150*time.Second, "the time over which every Application is reconciled once")
	samples      = flag.Int("samples", 5, "Applications that go stale, one after the other")
)

const (
	namespace = "argocd"
	// The period is long, so that nothing goes stale while the cluster is being filled.
	refresh   = time.Hour
	threshold = 2*refresh + 2*time.Minute
)

// BenchmarkAgent reports the agent's peak memory, its CPU and writes while all is well, and how long
// the hub takes to show a stale Application (the worst sample) and an unowned destination.
func BenchmarkAgent(b *testing.B) {
	ctx := b.Context()
	cluster, err := lab.For(b).StartCluster(ctx, lab.ClusterOptions{Audit: true, CRDs: append([]lab.CRDSet{lab.GitOpsGCCRDs}, lab.SpokeCRDs...)})
	require.NoError(b, err)
	replicas, err := agentlab.Controller{
		Namespace: namespace, Replicas: 2, Env: []corev1.EnvVar{{Name: "ARGOCD_RECONCILIATION_TIMEOUT", Value: refresh.String()}},
	}.Start(ctx, cluster)
	require.NoError(b, err)
	all := fill(b, cluster)
	replicas[0].Claim(all[1:]...)
	replicas[1].Claim(all[0])

	require.NoError(b, cluster.CreateNamespaces(ctx, cluster.Name))
	reporter, err := cluster.ReporterAccount(ctx, cluster.Name)
	require.NoError(b, err)
	identity, err := cluster.AgentAccount(ctx, lab.AgentNamespace)
	require.NoError(b, err)
	started := time.Now()
	agent, err := cluster.StartAgent(ctx, lab.AgentOptions{Identity: identity, HubKubeconfig: reporter.Kubeconfig})
	require.NoError(b, err)
	await := func(checks ...agentlab.Check) *v1alpha1.ClusterReportStatus {
		status, err := agentlab.Report{Hub: cluster, Cluster: cluster.Name}.Await(ctx, checks...)
		require.NoError(b, err)
		return status
	}
	status := await(agentlab.Healthy, agentlab.Condition(v1alpha1.ReportGuardInForce, "True", ""))
	require.EqualValues(b, len(all), status.Totals.States[v1alpha1.StateFresh])
	b.ReportMetric(time.Since(started).Seconds(), "first-report-s")

	setReconciledAt := func(app *argov1.Application, at time.Time) {
		patch := fmt.Appendf(nil, `{"status":{"reconciledAt":%q}}`, at.UTC().Format(time.RFC3339))
		require.NoError(b, cluster.Client.Patch(ctx, app.DeepCopy(), client.RawPatch(types.MergePatchType, patch)))
	}
	quietSince := time.Now()
	for i, app := range all {
		time.Sleep(time.Until(quietSince.Add(*steady * time.Duration(i) / time.Duration(len(all)))))
		setReconciledAt(app, time.Now())
	}
	requests, err := cluster.Requests(reporter.Username, quietSince)
	require.NoError(b, err)
	b.ReportMetric(float64(len(slices.DeleteFunc(requests, func(r lab.Request) bool { return !r.IsWrite() }))), "healthy-writes")
	b.ReportMetric(time.Since(quietSince).Seconds(), "healthy-s")

	var worst time.Duration
	for _, app := range all[:min(*samples, len(all))] {
		crossing := time.Now().Add(2 * time.Second).Truncate(time.Second)
		setReconciledAt(app, crossing.Add(-threshold))
		await(agentlab.State(namespace, app.Name, v1alpha1.StateStale))
		worst = max(worst, time.Since(crossing))
	}
	b.ReportMetric(worst.Seconds(), "stale-s")

	lost := time.Now()
	replicas[1].Claim()
	await(agentlab.Faults(namespace, v1alpha1.ShardUnowned))
	b.ReportMetric(time.Since(lost).Seconds(), "unowned-s")

	peak, err := agent.PeakMiB()
	require.NoError(b, err)
	b.ReportMetric(peak, "peak-MiB")
	require.NoError(b, agent.Stop())
	b.ReportMetric((agent.State().UserTime()+agent.State().SystemTime()).Seconds()/time.Since(started).Seconds(), "cores")
	b.ReportMetric(0, "ns/op")
}

// fill creates delivered Applications, each with its resources in status.resources and in the result
// of its last sync, as Argo CD leaves them. It returns them without their status.
func fill(b *testing.B, cluster *lab.Cluster) []*argov1.Application {
	all := make([]*argov1.Application, *applications)
	var group errgroup.Group
	group.SetLimit(8)
	for i := range all {
		all[i] = agentlab.Deliver(agentlab.NewApplication(namespace, fmt.Sprintf("application-%05d", i), 0))
		group.Go(func() error {
			app, result := all[i].DeepCopy(), &argov1.SyncOperationResult{Source: *all[i].Spec.Source}
			for n := range *resources {
				name := fmt.Sprintf("%s-part-%d", app.Name, n)
				app.Status.Resources = append(app.Status.Resources, argov1.ResourceStatus{
					Group: "apps", Version: "v1", Kind: "Deployment", Namespace: app.Name, Name: name, Status: argov1.SyncStatusCodeSynced,
				})
				result.Resources = append(result.Resources, &argov1.ResourceResult{
					Group: "apps", Version: "v1", Kind: "Deployment", Namespace: app.Name, Name: name,
					Status: "Synced", HookPhase: "Running", SyncPhase: "Sync", Message: "deployment.apps/" + name + " created",
				})
			}
			app.Status.OperationState = &argov1.OperationState{Phase: "Succeeded", StartedAt: *app.Status.ReconciledAt, SyncResult: result}
			return cluster.Client.Create(b.Context(), app)
		})
	}
	require.NoError(b, group.Wait())
	return all
}
