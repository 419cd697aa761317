package addon_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/test/lab"
	"open-cluster-management.io/gitops-gc/test/lab/standin"
)

func TestBadValuesAreRefused(t *testing.T) {
	t.Parallel()
	for value, cause := range map[string]string{
		"image.repository=":                                "no image is published",
		"image.repository=example.com/gitops-gc:v1":        "repository",
		"manager.replica=3":                                "replica",
		"addon.config.proxyConfig.httpProxi=x":             "httpProxi",
		"addon.enabled=false,addon.placement.enabled=true": "needs addon.enabled",
	} {
		_, err := hub.RenderChart(t.Context(), value)
		require.ErrorContains(t, err, cause, value)
	}
}

func TestOptionsAreValidAndRestricted(t *testing.T) {
	t.Parallel()
	objects, err := hub.RenderChart(t.Context(), "addon.placement.enabled=true", "addon.placement.labelSelector.matchLabels.env=prod", "hubAgent.enabled=true")
	require.NoError(t, err)
	kinds := map[string]int{}
	for _, object := range objects {
		kinds[object.GetKind()]++
		if object.GetKind() != "CustomResourceDefinition" {
			require.NoError(t, hub.Client.Apply(t.Context(), client.ApplyConfigurationFromUnstructured(object.DeepCopy()),
				client.FieldOwner("test"), client.ForceOwnership, client.DryRunAll), object.GetKind())
		}
		switch object.GetKind() {
		case "Deployment":
			deployment := &appsv1.Deployment{}
			require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, deployment))
			requireRestricted(t, deployment)
		case "Placement":
			placement := &clusterv1beta1.Placement{}
			require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, placement))
			require.ElementsMatch(t, []clusterv1beta1.Toleration{
				{Key: clusterv1.ManagedClusterTaintUnreachable, Operator: clusterv1beta1.TolerationOpExists},
				{Key: clusterv1.ManagedClusterTaintUnavailable, Operator: clusterv1beta1.TolerationOpExists},
			}, placement.Spec.Tolerations)
		}
	}
	require.Equal(t, []int{2, 1, 1}, []int{kinds["Deployment"], kinds["Placement"], kinds["ManagedClusterSetBinding"]})
}

// One release goes through its life while one manager process keeps running.
func TestInstallUpgradeUninstall(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	own, err := lab.For(t).StartCluster(ctx, lab.ClusterOptions{CRDs: []lab.CRDSet{lab.OCMHubCRDs}})
	require.NoError(t, err)
	_, err = standin.StartAddonManager(own.Lab, own.Identity)
	require.NoError(t, err)

	// Without the add-on the manager lacks its rights, says so, and is ready all the same.
	require.NoError(t, own.InstallChart(ctx, "addon.enabled=false"))
	service, err := startManager(ctx, own)
	require.NoError(t, err)
	enable(t, own, "early")
	lab.Eventually(t, "the missing right to be logged", func() error { return logged(service, "cannot list resource") })
	require.NoError(t, own.Gone(ctx, agentWork("early")))

	// An older release's CRD lacked the printer columns.
	crd := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: "orphans." + v1alpha1.Group}}
	require.NoError(t, own.Client.Get(ctx, client.ObjectKeyFromObject(crd), crd))
	crd.Spec.Versions[0].AdditionalPrinterColumns = nil
	require.NoError(t, own.Client.Update(ctx, crd))

	require.NoError(t, own.InstallChart(ctx))
	require.NoError(t, own.Client.Get(ctx, client.ObjectKeyFromObject(crd), crd))
	require.NotEmpty(t, crd.Spec.Versions[0].AdditionalPrinterColumns)
	delivered(t, own, "early", nil)
	require.NoError(t, service.Stop())

	record := &v1alpha1.Orphan{ObjectMeta: metav1.ObjectMeta{Namespace: "early", Name: "saved"}}
	record.Spec.Work.Name, record.Spec.Work.UID = "app-12345", "12345"
	require.NoError(t, own.Client.Create(ctx, record))
	_, err = own.Helm(ctx, "uninstall", lab.Release, "--namespace", lab.ManagerNamespace)
	require.NoError(t, err)
	require.NoError(t, errors.Join(
		own.Gone(ctx, &addonv1alpha1.ClusterManagementAddOn{ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.AddonName}}),
		own.Gone(ctx, &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: lab.ManagerBinary}}),
	))
	require.NoError(t, own.Client.Get(ctx, client.ObjectKeyFromObject(crd), crd))
	require.Nil(t, crd.DeletionTimestamp)
	require.NoError(t, own.Client.Get(ctx, client.ObjectKeyFromObject(record), record))
}
