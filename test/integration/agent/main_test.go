// Package agent runs the agent's binary against real API servers, under the rights that the add-on
// gives it. The application controllers are stand-ins.
package agent

import (
	"context"
	"flag"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/hub/addon"
	"open-cluster-management.io/gitops-gc/test/lab"
	"open-cluster-management.io/gitops-gc/test/lab/agentlab"
)

var (
	// shared is its own hub, and has one agent. Each test has an Argo CD namespace of its own there.
	shared *lab.Cluster
	report agentlab.Report
	// bare starts without Argo CD, for the one test that needs a whole cluster's conditions.
	bare *lab.Cluster
)

func TestMain(m *testing.M) {
	// The tests mostly wait, so all can run at once.
	_ = flag.Set("test.parallel", "16")
	lab.Main(m, func(ctx context.Context, l *lab.Lab) error {
		var group errgroup.Group
		group.Go(func() (err error) {
			bare, err = l.StartCluster(ctx, lab.ClusterOptions{Name: "bare", Audit: true})
			return err
		})
		group.Go(func() (err error) {
			options := lab.ClusterOptions{Name: "shared", Audit: true, CRDs: append([]lab.CRDSet{lab.GitOpsGCCRDs}, lab.SpokeCRDs...)}
			if shared, err = l.StartCluster(ctx, options); err != nil {
				return err
			}
			// This applies the chart's roles, and among them the reporter's.
			if _, err = shared.ChartAccount(ctx, lab.ManagerBinary); err != nil {
				return err
			}
			_, report, err = startAgent(ctx, shared, "shared", "--teardown-stuck-after=3s")
			return err
		})
		return group.Wait()
	})
}

// reporterOf returns a cluster's identity on the hub. Unlike ReporterAccount, it runs no Helm.
func reporterOf(ctx context.Context, cluster string) (*lab.Identity, error) {
	if err := shared.CreateNamespaces(ctx, cluster); err != nil {
		return nil, err
	}
	identity, err := shared.User("agent-of-" + cluster)
	if err != nil {
		return nil, err
	}
	return identity, client.IgnoreAlreadyExists(shared.Client.Create(ctx, &rbacv1.RoleBinding{
		Namespace: cluster, Name: addon.ReporterRole, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: addon.ReporterRole},
		Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: identity.Username}},
	}))
}

func startAgent(ctx context.Context, cluster *lab.Cluster, name string, args ...string) (*lab.Service, agentlab.Report, error) {
	report := agentlab.Report{Hub: shared, Cluster: name}
	reporter, err := reporterOf(ctx, name)
	if err != nil {
		return nil, report, err
	}
	identity, err := cluster.AgentAccount(ctx, lab.AgentNamespace)
	if err != nil {
		return nil, report, err
	}
	agent, err := cluster.StartAgent(ctx, lab.AgentOptions{
		Identity: identity, Args: append([]string{"--shard-interval=200ms"}, args...), HubKubeconfig: reporter.Kubeconfig, ClusterName: name,
	})
	return agent, report, err
}

func await(t *testing.T, report agentlab.Report, checks ...agentlab.Check) *v1alpha1.ClusterReportStatus {
	t.Helper()
	status, err := report.Await(t.Context(), checks...)
	require.NoError(t, err)
	return status
}

func create(t *testing.T, cluster *lab.Cluster, objects ...client.Object) {
	t.Helper()
	for _, object := range objects {
		require.NoError(t, cluster.Client.Create(t.Context(), object))
	}
}

func start(t *testing.T, cluster *lab.Cluster, controller agentlab.Controller) []*agentlab.Replica {
	t.Helper()
	replicas, err := controller.Start(t.Context(), cluster)
	require.NoError(t, err)
	return replicas
}
