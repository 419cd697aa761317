package discovery

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func podSpec(t *testing.T, containers string) *corev1.PodSpec {
	t.Helper()
	spec := &corev1.PodSpec{}
	require.NoError(t, yaml.UnmarshalStrict([]byte(containers), &spec.Containers))
	return spec
}

func TestReadSettings(t *testing.T) {
	maps := configMaps{
		"argocd-cm": {"timeout.reconciliation": "30s", "timeout.reconciliation.jitter": "soon"},
		"extra":     {"RECONCILIATION_TIMEOUT": "1d"},
	}
	for name, tc := range map[string]struct {
		containers string
		want       func(*Settings)
	}{
		"upstream manifests": {`
- name: argocd-application-controller
  image: quay.io/argoproj/argocd:v3.1.0
  args: [/usr/local/bin/argocd-application-controller]
  env:
  - {name: REDIS_PASSWORD, valueFrom: {secretKeyRef: {name: argocd-redis, key: auth}}}
  - {name: ARGOCD_CONTROLLER_REPLICAS, value: "3"}
  - {name: ARGOCD_RECONCILIATION_TIMEOUT, valueFrom: {configMapKeyRef: {name: argocd-cm, key: timeout.reconciliation}}}
  - {name: ARGOCD_RECONCILIATION_JITTER, valueFrom: {configMapKeyRef: {name: argocd-cm, key: timeout.reconciliation.jitter}}}
  - {name: ARGOCD_APPLICATION_NAMESPACES, valueFrom: {configMapKeyRef: {name: absent, key: application.namespaces}}}`,
			func(s *Settings) { s.Refresh, s.Shards = 30*time.Second, 3 }},
		"Helm chart of Argo CD 2, behind a mesh sidecar": {`
- {name: istio-proxy, args: [proxy, --serviceCluster, argocd-application-controller.argocd]}
- name: application-controller
  image: registry.example.com:5000/argocd:v2.14.3@sha256:00
  args: [/usr/local/bin/argocd-application-controller, --metrics-port=9000]
  env: [{name: ARGOCD_APPLICATION_NAMESPACES, value: "team-*, /^x$/"}]`,
			func(s *Settings) {
				s.Refresh, s.Jitter, s.MetricsPort, s.ApplicationNamespaces = 3*time.Minute, 0, 9000, []string{"team-*", "/^x$/"}
			}},
		"operator, by digest, where a flag wins": {`
- name: argocd-application-controller
  image: registry.example.com/argocd-rhel8@sha256:00
  command: [argocd-application-controller, --operation-processors, "10", --repo-server-plaintext, --app-resync, "$(PERIOD)", --application-namespaces, "a,b"]
  env: [{name: PERIOD, value: "45"}, {name: ARGOCD_RECONCILIATION_TIMEOUT, value: 10m}]`,
			func(s *Settings) { s.Refresh, s.ApplicationNamespaces = 45*time.Second, []string{"a", "b"} }},
		"a shell script, and envFrom": {`
- name: main
  image: argocd:v3.0.0
  command: [sh, -c, "exec argocd-application-controller --sharding-method 'round-robin' --dynamic-cluster-distribution-enabled"]
  envFrom: [{prefix: ARGOCD_, configMapRef: {name: extra}}]`,
			func(s *Settings) { s.Refresh, s.Algorithm, s.Dynamic = 24*time.Hour, "round-robin", true }},
		"refresh off": {`[{name: application-controller, image: "argocd:v3.0.0", env: [{name: ARGOCD_RECONCILIATION_TIMEOUT, value: "0"}]}]`,
			func(s *Settings) { s.Refresh = 0 }},
		"only hard refreshes": {`[{name: application-controller, image: "argocd:v3.0.0", args: [--app-resync=0, --app-hard-resync=600]}]`,
			func(s *Settings) { s.Refresh = 10 * time.Minute }},
		"a setting from a Secret": {`
- name: application-controller
  image: argocd:v3.0.0
  env: [{name: ARGOCD_RECONCILIATION_TIMEOUT, valueFrom: {secretKeyRef: {name: s, key: k}}}]`,
			func(s *Settings) { s.Unresolved = "the controller takes ARGOCD_RECONCILIATION_TIMEOUT from a Secret" }},
	} {
		t.Run(name, func(t *testing.T) {
			want := Settings{
				Refresh: 2 * time.Minute, Jitter: time.Minute, Shards: 1, Shard: -1,
				Algorithm: "legacy", Heartbeat: 10 * time.Second, MetricsPort: 8082,
			}
			tc.want(&want)
			container := controllerContainer(podSpec(t, tc.containers))
			require.NotNil(t, container)
			assert.Equal(t, want, readSettings(container, maps))
		})
	}
}

func TestOtherComponentsAreNoControllers(t *testing.T) {
	assert.Nil(t, controllerContainer(podSpec(t, `[{name: argocd-applicationset-controller, args: [/usr/local/bin/argocd-applicationset-controller]}]`)))
}

func TestTrackingDefaultsFollowTheVersion(t *testing.T) {
	method := func(image string, config map[string]string) string {
		return string(newInstance(&workload{container: &corev1.Container{Image: image}}, configMaps{"argocd-cm": config}).TrackingMethod)
	}
	assert.Equal(t, "label", method("argocd:v2.14.0", nil))
	assert.Equal(t, "annotation", method("argocd:v3.0.0", nil))
	assert.Equal(t, "label", method("argocd:v3.0.0", map[string]string{"application.resourceTrackingMethod": "label"}))
}

func TestFor(t *testing.T) {
	wide, narrow := &Instance{Namespace: "a", ApplicationNamespaces: []string{"*"}}, &Instance{Namespace: "b", ApplicationNamespaces: []string{"team-*"}}
	all := Instances{wide, narrow}
	assert.Same(t, narrow, all.For("b", "a"), "an instance owns its own namespace")
	assert.Same(t, narrow, all.For("team-1", "b"))
	assert.Same(t, wide, all.For("team-1", ""))
	assert.Same(t, wide, all.For("other", "b"))
	assert.Nil(t, Instances{narrow}.For("other", "b"))
}

func FuzzReadSettings(f *testing.F) {
	f.Add("argocd-application-controller\n--app-resync\n99999999999999", "3m", "argocd:v2.9")
	f.Add("sh\n-c\nargocd-application-controller --application-namespaces='\"a' --help", "-1d", "@:/")
	f.Fuzz(func(t *testing.T, args, value, image string) {
		s := readSettings(&corev1.Container{Image: image, Args: strings.Split(args, "\n"), Env: []corev1.EnvVar{
			{Name: "ARGOCD_RECONCILIATION_TIMEOUT", Value: value}, {Name: "ARGOCD_CONTROLLER_REPLICAS", Value: value},
		}}, nil)
		require.GreaterOrEqual(t, 2*s.Refresh+s.Jitter, s.Refresh)
		require.GreaterOrEqual(t, s.Refresh, time.Duration(0))
		require.Positive(t, s.Shards)
	})
}
