package addon_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/test/lab"
)

func agentOf(deployment *appsv1.Deployment) corev1.Container {
	return deployment.Spec.Template.Spec.Containers[0]
}

func TestTheDefaultAgent(t *testing.T) {
	t.Parallel()
	addon := enable(t, hub, "plain")
	work, deployment := delivered(t, hub, "plain", nil)
	require.Equal(t, lab.AgentNamespace, deployment.Namespace)
	require.Equal(t, agentImage, agentOf(deployment).Image)
	require.Contains(t, agentOf(deployment).Args, "--cluster-name=plain")
	for _, manifest := range work.Spec.Workload.Manifests {
		require.NotContains(t, string(manifest.Raw), `"kind":"Namespace"`, "the klusterlet's Namespace is not ours")
		require.NotContains(t, string(manifest.Raw), `"secrets"`)
	}
	requireRestricted(t, deployment)

	require.NoError(t, hub.Client.Get(t.Context(), client.ObjectKeyFromObject(addon), addon))
	require.Empty(t, addon.Finalizers)

	t.Run("follows the cluster's registries", func(t *testing.T) {
		require.NoError(t, hub.Annotate(t.Context(), &clusterv1.ManagedCluster{ObjectMeta: metav1.ObjectMeta{Name: "plain"}},
			clusterv1.ClusterImageRegistriesAnnotationKey, `{"registries":[{"source":"registry.example.com","mirror":"edge.example.com"}]}`))
		delivered(t, hub, "plain", func(d *appsv1.Deployment) bool { return agentOf(d).Image == "edge.example.com/gitops-gc:v1" })
	})
}

func TestAddOnDeploymentConfig(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	configure := func(guard string) {
		require.NoError(t, hub.Apply(ctx, `
apiVersion: addon.open-cluster-management.io/v1alpha1
kind: AddOnDeploymentConfig
metadata: {namespace: default, name: edge}
spec:
  agentInstallNamespace: platform
  customizedVariables: [{name: guard, value: "`+guard+`"}]
  nodePlacement: {nodeSelector: {role: infra}, tolerations: [{key: infra, operator: Exists}]}
  proxyConfig: {httpsProxy: "https://proxy.example.com", caBundle: Y2E=}
  registries: [{source: registry.example.com, mirror: mirror.example.com/ocm}]
  resourceRequirements: [{containerID: "*:*:*", resources: {limits: {memory: 1Gi}}}]
`))
	}
	runsWith := func(arg string) func(*appsv1.Deployment) bool {
		return func(d *appsv1.Deployment) bool { return slices.Contains(agentOf(d).Args, arg) }
	}
	configure("audit")
	addon := enable(t, hub, "edge", addonv1alpha1.AddOnConfig{
		ConfigGroupResource: addonv1alpha1.ConfigGroupResource{Group: addonv1alpha1.GroupName, Resource: "addondeploymentconfigs"},
		ConfigReferent:      addonv1alpha1.ConfigReferent{Namespace: "default", Name: "edge"},
	})

	work, deployment := delivered(t, hub, "edge", nil)
	pod := deployment.Spec.Template.Spec
	require.Contains(t, agentOf(deployment).Args, "--guard=audit", "the first work must already be configured")
	require.Equal(t, "platform", deployment.Namespace)
	require.Equal(t, "mirror.example.com/ocm/gitops-gc:v1", agentOf(deployment).Image)
	require.Equal(t, "1Gi", new(agentOf(deployment).Resources.Limits[corev1.ResourceMemory]).String())
	require.Contains(t, agentOf(deployment).Env, corev1.EnvVar{Name: "HTTPS_PROXY", Value: "https://proxy.example.com"})
	require.Equal(t, map[string]string{"role": "infra"}, pod.NodeSelector)
	require.Len(t, pod.Tolerations, 1)
	require.Equal(t, []workv1.OrphaningRule{{Resource: "namespaces", Name: "platform"}}, work.Spec.DeleteOption.SelectivelyOrphan.OrphaningRules)
	requireRestricted(t, deployment)

	configure("sometimes")
	lab.Eventually(t, "the bad value to be reported", func() error {
		require.NoError(t, hub.Client.Get(ctx, client.ObjectKeyFromObject(addon), addon))
		if c := meta.FindStatusCondition(addon.Status.Conditions, addonv1alpha1.ManagedClusterAddOnManifestApplied); c == nil || !strings.Contains(c.Message, `guard is "sometimes"`) {
			return fmt.Errorf("the condition is %v", c)
		}
		return nil
	})
	require.Equal(t, "platform", addon.Status.Namespace)
	delivered(t, hub, "edge", runsWith("--guard=audit"))

	configure("off")
	delivered(t, hub, "edge", runsWith("--guard=off"))
}

// requireRestricted asks the API server whether the Pod meets the restricted security standard.
func requireRestricted(t *testing.T, deployment *appsv1.Deployment) {
	t.Helper()
	require.NoError(t, hub.Apply(t.Context(), `
apiVersion: v1
kind: Namespace
metadata: {name: restricted, labels: {pod-security.kubernetes.io/enforce: restricted}}
`))
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "restricted", Name: "probe"}, Spec: deployment.Spec.Template.Spec}
	require.Nil(t, pod.Spec.SecurityContext.RunAsUser)
	require.Nil(t, pod.Spec.Containers[0].SecurityContext.RunAsUser)
	require.NoError(t, hub.Client.Create(t.Context(), pod, client.DryRunAll))
}
