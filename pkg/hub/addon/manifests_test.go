package addon

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
)

const testImage = "registry.example.com/ocm/gitops-gc:v1"

type config = addonv1alpha1.AddOnDeploymentConfigSpec

func render(t *testing.T, c config) ([]runtime.Object, *appsv1.Deployment) {
	t.Helper()
	c.AgentInstallNamespace = DefaultNamespace
	objects, err := Manifests(&clusterv1.ManagedCluster{ObjectMeta: metav1.ObjectMeta{Name: "east"}}, testImage, c)
	require.NoError(t, err)
	return objects, objects[len(objects)-1].(*appsv1.Deployment)
}

func variables(pairs ...string) (list []addonv1alpha1.CustomizedVariable) {
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		list = append(list, addonv1alpha1.CustomizedVariable{Name: name, Value: value})
	}
	return list
}

func TestWhereSecretsAreReadable(t *testing.T) {
	readsSecrets := func(rule rbacv1.PolicyRule) bool {
		return slices.Contains(rule.APIGroups, "") && (slices.Contains(rule.Resources, "secrets") || slices.Contains(rule.Resources, "*"))
	}
	for settings, want := range map[string][]string{
		"readClusterSecrets=true":  {"cluster"},
		"":                         nil,
		"readClusterSecrets=false": nil,
		"repairShards=true":        nil,
		"argoCDNamespaces=a":       nil,
		"readClusterSecrets=true argoCDNamespaces=b,a": {"a", "b"},
	} {
		objects, _ := render(t, config{CustomizedVariables: variables(strings.Fields(settings)...)})
		var got []string
		for _, object := range objects {
			if role, ok := object.(*rbacv1.ClusterRole); ok && slices.ContainsFunc(role.Rules, readsSecrets) {
				got = append(got, "cluster")
			}
			if role, ok := object.(*rbacv1.Role); ok && slices.ContainsFunc(role.Rules, readsSecrets) {
				got = append(got, role.Namespace)
			}
		}
		require.Equal(t, want, got, settings)
	}
}

func TestSettings(t *testing.T) {
	s, err := parseSettings(variables("guard=audit", "staleMargin=90s", "ofAnotherAddon=true"))
	require.NoError(t, err)
	require.Equal(t, settings{args: []string{"--guard=audit", "--stale-margin=90s"}}, s)

	for _, bad := range variables("guard=", "repairShards=yes", "staleMargin=0s", "scrapeTimeout=10", "argoCDNamespaces=", "argoCDNamespaces=a b") {
		_, err := parseSettings([]addonv1alpha1.CustomizedVariable{bad})
		require.ErrorContains(t, err, bad.Name)
	}
}

// FuzzSettings checks that no accepted value holds anything that the kubelet would expand.
func FuzzSettings(f *testing.F) {
	f.Add("guard", "off")
	f.Add("staleMargin", "$(HOME)")
	f.Add("argoCDNamespaces", "a, b,a")
	f.Fuzz(func(t *testing.T, name, value string) {
		s, _ := parseSettings([]addonv1alpha1.CustomizedVariable{{Name: name, Value: value}})
		require.False(t, strings.ContainsAny(strings.Join(slices.Concat(s.args, s.argoCDNamespaces), ""), "$ \n"))
	})
}

func TestMirrors(t *testing.T) {
	type mirrors = []addonv1alpha1.ImageMirror
	cluster := &clusterv1.ManagedCluster{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{
		clusterv1.ClusterImageRegistriesAnnotationKey: `{"registries":[{"mirror":"cluster.example.com"}]}`,
	}}}
	for want, registries := range map[string]mirrors{
		"a.example.com/ocm/gitops-gc:v1":   {{Source: "registry.example.com/", Mirror: "a.example.com/"}},
		"b.example.com/agent:v1":           {{Source: "registry.example.com/ocm/gitops-gc", Mirror: "b.example.com/agent"}},
		"last.example.com/gitops-gc:v1":    {{Mirror: "first.example.com"}, {Mirror: "last.example.com"}, {Source: "registry.example.com"}},
		"cluster.example.com/gitops-gc:v1": {{Source: "registry.example.com/oc", Mirror: "part-of-a-name.example.com"}},
	} {
		got, err := mirrored(testImage, registries, cluster)
		require.NoError(t, err)
		require.Equal(t, want, got)
	}

	cluster.Annotations[clusterv1.ClusterImageRegistriesAnnotationKey] = "{"
	_, err := mirrored(testImage, nil, cluster)
	require.ErrorContains(t, err, clusterv1.ClusterImageRegistriesAnnotationKey)
}

func TestTheLastMatchingResourcesWin(t *testing.T) {
	limit := func(id, memory string) addonv1alpha1.ContainerResourceRequirements {
		return addonv1alpha1.ContainerResourceRequirements{ContainerID: id, Resources: corev1.ResourceRequirements{
			Limits: corev1.ResourceList{corev1.ResourceMemory: resource.MustParse(memory)},
		}}
	}
	_, deployment := render(t, config{ResourceRequirements: []addonv1alpha1.ContainerResourceRequirements{
		limit("*:*:*", "1Gi"), limit("deployments:gitops-gc-agent:agent", "2Gi"), limit("daemonsets:*:*", "3Gi"), limit("*:other:*", "4Gi"),
	}})
	require.Equal(t, "2Gi", deployment.Spec.Template.Spec.Containers[0].Resources.Limits.Memory().String())
}

func TestProxy(t *testing.T) {
	c := config{ProxyConfig: addonv1alpha1.ProxyConfig{HTTPSProxy: "https://me:a$(b)@proxy.example.com", NoProxy: ".example.com", CABundle: []byte("one")}}
	_, first := render(t, c)
	container := first.Spec.Template.Spec.Containers[0]
	require.Subset(t, container.Env, []corev1.EnvVar{
		{Name: "HTTPS_PROXY", Value: "https://me:a$$(b)@proxy.example.com"},
		{Name: "NO_PROXY", Value: "$(KUBERNETES_SERVICE_HOST),.example.com"},
	})
	require.Contains(t, container.Args, "--hub-proxy-ca=/var/run/proxy/ca-bundle.crt")

	c.ProxyConfig.CABundle = []byte("two")
	_, second := render(t, c)
	require.NotEqual(t, first.Spec.Template, second.Spec.Template, "a new bundle replaces the Pod")

	_, plain := render(t, config{})
	require.Empty(t, plain.Spec.Template.Spec.Containers[0].Env)
}
