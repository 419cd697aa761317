// Package agent runs the agent beside real, sharded Argo CD controllers: east's, and the hub's own.
package agent

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	argov1 "github.com/argoproj/argo-cd/v3/pkg/apis/application/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/test/lab"
	"open-cluster-management.io/gitops-gc/test/lab/agentlab"
	"open-cluster-management.io/gitops-gc/test/lab/argocd"
	"open-cluster-management.io/gitops-gc/test/lab/fleet"
)

// faultyControllerEnv names an application controller from before Argo CD 3.6, for the hub to run.
const faultyControllerEnv = "GITOPS_GC_LAB_FAULTY_CONTROLLER"

const ns = fleet.Namespace

var (
	f          *fleet.Fleet
	east       *fleet.Spoke
	eastReport agentlab.Report
	// With these, an Application is Stale after 15 seconds.
	quickRefresh = map[string]string{"timeout.reconciliation": "2s", "timeout.reconciliation.jitter": "1s"}
	quickAgent   = []string{"--stale-margin=10s", "--shard-interval=1s", "--teardown-stuck-after=3s"}
)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "4")
	lab.Main(m, func(ctx context.Context, l *lab.Lab) (err error) {
		f, err = fleet.Start(ctx, l, fleet.Options{
			Clusters:        []string{"east"},
			HubArgoCD:       argocd.Options{Settings: quickRefresh},
			SpokeArgoCD:     argocd.Options{Settings: quickRefresh},
			HubController:   &argocd.ControllerOptions{Replicas: 2, Path: os.Getenv(faultyControllerEnv)},
			SpokeController: argocd.ControllerOptions{Replicas: 2},
		})
		if err != nil {
			return err
		}
		east, eastReport = f.Spoke("east"), agentlab.Report{Hub: f.Hub, Cluster: "east"}
		_, err = east.StartAgent(ctx, lab.AgentOptions{Args: quickAgent})
		return err
	})
}

func await(t *testing.T, report agentlab.Report, checks ...agentlab.Check) *v1alpha1.ClusterReportStatus {
	t.Helper()
	status, err := report.Await(t.Context(), checks...)
	require.NoError(t, err)
	return status
}

// onShardOne returns a second name for an instance's own cluster, pinned to shard 1, and an Application for it.
func onShardOne(t *testing.T, argo *argocd.Instance, name string) (*corev1.Secret, *argov1.Application) {
	secret, err := argo.ClusterSecret(name, argo.Identity)
	require.NoError(t, err)
	server := strings.Replace(string(secret.Data["server"]), "127.0.0.1", "localhost", 1)
	secret.Data["server"], secret.Data["shard"] = []byte(server), []byte("1")
	app := argo.NewApplication(name, fleet.WorkloadFolder)
	app.Spec.Destination.Server = server
	return secret, app
}

// The steps share east's conditions, so they run in turn.
func TestAManagedCluster(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	secret, pinned := onShardOne(t, east.ArgoCD, "pinned")
	require.NoError(t, errors.Join(
		east.Client.Create(ctx, secret), east.Client.Create(ctx, pinned), f.Hub.Client.Create(ctx, f.NewApplication("shop", "east")),
	))
	_, err := f.WaitDeployed(ctx, "shop")
	require.NoError(t, err)
	lab.Eventually(t, "pinned to be green", func() error { return east.ArgoCD.Green(ctx, "pinned") })

	t.Run("no false alarm over 20 refresh periods", noFalseAlarm)
	t.Run("a stopped shard is reported while its Applications look green", stoppedShard)
	t.Run("a stuck teardown names its wave, object and finalizer", stuckTeardown)
}

func noFalseAlarm(t *testing.T) {
	ctx := t.Context()
	await(t, eastReport, agentlab.Healthy, agentlab.State(ns, "pinned", v1alpha1.StateFresh), func(s *v1alpha1.ClusterReportStatus) error {
		if shop := agentlab.Application(s, ns, "shop"); shop.State != v1alpha1.StateFresh || shop.Deletion == nil || shop.Deletion.Resources != 1 {
			return fmt.Errorf("shop is %+v", shop)
		}
		return agentlab.Condition(v1alpha1.ReportGuardInForce, "True", "")(s)
	})
	before, err := eastReport.Get(ctx)
	require.NoError(t, err)

	reconciles, oldest := map[string]sets.Set[int64]{"shop": {}, "pinned": {}}, time.Duration(0)
	lab.Eventually(t, "20 refreshes on each shard", func() (pending error) {
		for name, seen := range reconciles {
			app, err := east.ArgoCD.Application(ctx, name)
			require.NoError(t, err)
			oldest = max(oldest, time.Since(app.Status.ReconciledAt.Time))
			if seen.Insert(app.Status.ReconciledAt.Unix()).Len() <= 20 {
				pending = fmt.Errorf("%s has had %d", name, seen.Len()-1)
			}
		}
		return pending
	})
	t.Logf("the oldest healthy age was %s", oldest)

	after, err := eastReport.Get(ctx)
	require.NoError(t, err)
	assert.Equal(t, before, after, "the report was not even written")
}

func stoppedShard(t *testing.T) {
	ctx, replica := t.Context(), east.ArgoCD.Replicas[1]
	replica.Process.Kill()
	finding := await(t, eastReport, agentlab.Faults(ns, v1alpha1.ShardDown), agentlab.Condition(v1alpha1.ReportShardsHealthy, "False", "ShardDown")).Shards[0]
	assert.EqualValues(t, 1, *finding.Shard)
	assert.EqualValues(t, 1, finding.Applications)
	await(t, eastReport, agentlab.State(ns, "pinned", v1alpha1.StateStale), agentlab.State(ns, "shop", v1alpha1.StateFresh))
	require.NoError(t, east.ArgoCD.Green(ctx, "pinned"))

	require.NoError(t, replica.Start(ctx))
	await(t, eastReport, agentlab.Healthy)
}

func stuckTeardown(t *testing.T) {
	ctx := t.Context()
	const manifest = "{apiVersion: v1, kind: ConfigMap, metadata: {name: wave%[1]d, annotations: {argocd.argoproj.io/sync-wave: '%[1]d'}, finalizers: [%[2]s]}}"
	require.NoError(t, f.Git.Commit(ctx, map[string]string{
		"waves/0.yaml": fmt.Sprintf(manifest, 0, ""), "waves/1.yaml": fmt.Sprintf(manifest, 1, "example.com/hold"), "waves/2.yaml": fmt.Sprintf(manifest, 2, ""),
	}))
	app := f.NewApplication("waves", "east")
	app.Spec.Source.Path = "waves"
	require.NoError(t, f.Hub.Client.Create(ctx, app))
	lab.Eventually(t, "the waves to be synced", func() error {
		return errors.Join(east.ArgoCD.Refresh(ctx, "waves"), east.ArgoCD.Green(ctx, "waves"))
	})
	require.NoError(t, f.Hub.Client.Delete(ctx, app))
	await(t, eastReport, agentlab.Condition(v1alpha1.ReportTeardownsProgressing, "False",
		"argocd/waves: Wave 1 waits for ConfigMap waves/wave1, held by finalizer example.com/hold"))
}
