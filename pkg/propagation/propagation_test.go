package propagation

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/yaml"

	"open-cluster-management.io/gitops-gc/pkg/apis/foreign"
	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
)

// realWork was written by ACM's propagation controller and OCM's work agent.
func realWork(tb testing.TB) *workv1.ManifestWork {
	text, err := os.ReadFile("testdata/work-deleting.yaml")
	require.NoError(tb, err)
	work := &workv1.ManifestWork{}
	require.NoError(tb, yaml.Unmarshal(text, work))
	return work
}

func TestRealWork(t *testing.T) {
	whole := realWork(t)
	work, payload := WorkOf(&whole.ObjectMeta), PayloadOf(whole)
	app := types.NamespacedName{Namespace: "argocd", Name: "wav"}
	require.Equal(t, app, work.Application)
	require.Empty(t, work.Oddity)
	require.False(t, work.Deleting.IsZero())
	require.Equal(t, &Payload{Application: app, Fingerprint: payload.Fingerprint, Cascades: true, SyncsFinalizers: true}, payload)

	require.True(t, work.Serves(&Application{NamespacedName: app, UID: "0eb08-1", Cluster: "west"}))
	require.False(t, work.Serves(&Application{NamespacedName: app, UID: "0eb09-1", Cluster: "west"}))
	require.False(t, work.Serves(&Application{NamespacedName: app, UID: "0eb08-1", Cluster: "east"}))
}

func TestEndsInUID(t *testing.T) {
	for name, ends := range map[string]bool{"web-0eb08": true, "addon-gitops-gc-deploy-0": false, "web-0ez08": false, "web-0eb081": false} {
		require.Equal(t, ends, EndsInUID(name), name)
	}
}

func TestKeepErrsTowardsKeeping(t *testing.T) {
	for value, keep := range map[string]bool{"true": true, "True": true, "yes": true, "": true, "false": false} {
		require.Equal(t, keep, kept(&metav1.ObjectMeta{Annotations: map[string]string{v1alpha1.KeepAnnotation: value}}), value)
	}
}

func TestCascades(t *testing.T) {
	for finalizer, cascades := range map[string]bool{
		ResourcesFinalizer: true, ResourcesFinalizer + "/background": true, ResourcesFinalizer + "/foreground": true,
		"post-delete-finalizer.argocd.argoproj.io": false, ResourcesFinalizer + ".example.com": false,
	} {
		require.Equal(t, cascades, Cascades([]string{finalizer}), finalizer)
	}
}

func TestFingerprint(t *testing.T) {
	of := func(spec string) Fingerprint {
		app := &foreign.Application{ObjectMeta: metav1.ObjectMeta{Namespace: "argocd"}}
		require.NoError(t, yaml.Unmarshal([]byte(spec), &app.Spec))
		return ApplicationOf(app).Fingerprint
	}
	base := of("{source: {repoURL: 'https://example.com/a.git', path: web}, destination: {namespace: argocd}}")
	for spec, same := range map[string]bool{
		"{source: {repoURL: 'https://Example.com/a/', path: ./web/, targetRevision: v2}, destination: {namespace: argocd, server: x}}": true,
		"{sources: [{repoURL: 'https://example.com/a', path: web}]}":                                                                   true,
		"{source: {repoURL: 'https://example.com/a', path: api}}":                                                                      false,
		"{source: {repoURL: 'https://example.com/a', path: web}, destination: {namespace: other}}":                                     false,
		"{source: {repoURL: 'https://example.com/a', path: web, helm: {releaseName: b}}}":                                              false,
	} {
		require.Equal(t, same, of(spec) == base, spec)
	}
}

func TestParent(t *testing.T) {
	label := map[string]string{"app.kubernetes.io/instance": "by-label"}
	require.Equal(t, "by-label", parent(&metav1.ObjectMeta{Labels: label}))
	require.Equal(t, "root", parent(&metav1.ObjectMeta{Labels: label, Annotations: map[string]string{"argocd.argoproj.io/tracking-id": "root:argoproj.io/Application:argocd/a"}}))
	require.Empty(t, parent(&metav1.ObjectMeta{}))
}

// Whatever a manifest holds, a payload without an oddity delivers a named Application.
func FuzzPayload(f *testing.F) {
	whole := realWork(f)
	for _, manifest := range whole.Spec.Workload.Manifests {
		f.Add(manifest.Raw)
	}
	f.Add([]byte(`{"apiVersion":"argoproj.io/v1alpha1","kind":"Application","spec":[]}`))
	f.Add([]byte(`null`))
	f.Fuzz(func(t *testing.T, raw []byte) {
		work := whole.DeepCopy()
		work.Spec.Workload.Manifests[2].Raw = raw
		if payload := PayloadOf(work); payload.Oddity == "" {
			require.True(t, json.Valid(raw))
			require.NotEmpty(t, payload.Application.Name)
		}
	})
}
