// Package addon_test runs the chart and the manager's add-on on a real API server, under the chart's
// rights. OCM's add-on manager is a stand-in, and the tests play the registration agent.
package addon_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/test/lab"
	"open-cluster-management.io/gitops-gc/test/lab/standin"
)

const agentImage = lab.Image + ":v1"

var (
	hub     *lab.Cluster
	manager *lab.Service
)

func TestMain(m *testing.M) {
	lab.Main(m, func(ctx context.Context, l *lab.Lab) (err error) {
		hub, err = l.StartCluster(ctx, lab.ClusterOptions{
			Name: "hub", Audit: true, CRDs: lab.HubCRDs, Controllers: slices.Concat(lab.DeletionControllers, lab.SigningControllers),
			// OpenShift has this on.
			APIServerFlags: []string{"--enable-admission-plugins=OwnerReferencesPermissionEnforcement"},
		})
		if err != nil {
			return err
		}
		if err := hub.InstallChart(ctx); err != nil {
			return err
		}
		if _, err := standin.StartAddonManager(l, hub.Identity); err != nil {
			return err
		}
		manager, err = startManager(ctx, hub)
		return err
	})
}

func startManager(ctx context.Context, cluster *lab.Cluster) (*lab.Service, error) {
	account, err := cluster.ServiceAccount(ctx, lab.ManagerNamespace, lab.ManagerBinary)
	if err != nil {
		return nil, err
	}
	service, err := cluster.StartManager(ctx, lab.ServiceOptions{Identity: account, Args: []string{"--agent-image=" + agentImage}})
	if err != nil {
		return nil, err
	}
	return service, service.WaitReady(ctx)
}

// enable registers a cluster and creates its add-on.
func enable(t *testing.T, on *lab.Cluster, cluster string, configs ...addonv1alpha1.AddOnConfig) *addonv1alpha1.ManagedClusterAddOn {
	t.Helper()
	require.NoError(t, on.CreateNamespaces(t.Context(), cluster))
	require.NoError(t, on.Client.Create(t.Context(), &clusterv1.ManagedCluster{ObjectMeta: metav1.ObjectMeta{Name: cluster}}))
	addon := &addonv1alpha1.ManagedClusterAddOn{ObjectMeta: metav1.ObjectMeta{Namespace: cluster, Name: v1alpha1.AddonName}}
	addon.Spec.Configs = configs
	require.NoError(t, on.Client.Create(t.Context(), addon))
	return addon
}

func agentWork(cluster string) *workv1.ManifestWork {
	return &workv1.ManifestWork{ObjectMeta: metav1.ObjectMeta{Namespace: cluster, Name: "addon-gitops-gc-deploy-0"}}
}

// delivered waits until the Deployment in a cluster's work passes check.
func delivered(t *testing.T, on *lab.Cluster, cluster string, check func(*appsv1.Deployment) bool) (work *workv1.ManifestWork, deployment *appsv1.Deployment) {
	t.Helper()
	work = agentWork(cluster)
	lab.Eventually(t, "the agent's work on "+cluster, func() error {
		if err := on.Client.Get(t.Context(), client.ObjectKeyFromObject(work), work); err != nil {
			return err
		}
		for _, manifest := range work.Spec.Workload.Manifests {
			deployment = &appsv1.Deployment{}
			require.NoError(t, json.Unmarshal(manifest.Raw, deployment))
			if deployment.Kind == "Deployment" && (check == nil || check(deployment)) {
				return nil
			}
		}
		return fmt.Errorf("its Deployment is not as expected")
	})
	return work, deployment
}
