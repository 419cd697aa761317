package blocker

import (
	"context"
	"errors"
	"os"
	"testing"
	"time"

	argov1 "github.com/argoproj/argo-cd/v3/pkg/apis/application/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"open-cluster-management.io/gitops-gc/pkg/agent/apps"
)

// stuck has ConfigMaps wave0, wave1 and wave2.
func stuck(t *testing.T) *apps.App {
	data, err := os.ReadFile("testdata/stuck-in-wave.yaml")
	require.NoError(t, err)
	var app argov1.Application
	require.NoError(t, yaml.Unmarshal(data, &app))
	app.DeletionTimestamp.Time = time.Now().Add(-time.Minute)
	return apps.Trim(&app)
}

// cluster has the objects in live, unless every read fails with err.
type cluster struct {
	client.Reader
	live  map[string]metav1.ObjectMeta
	err   error
	reads int
}

func (c *cluster) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	c.reads++
	object, found := c.live[key.Name]
	if c.err == nil && !found {
		return apierrors.NewNotFound(schema.GroupResource{}, key.Name)
	}
	into.(*metav1.PartialObjectMetadata).ObjectMeta = object
	return c.err
}

func heldInWave(wave string, finalizers ...string) map[string]metav1.ObjectMeta {
	return map[string]metav1.ObjectMeta{"wave0": {}, "wave1": {
		DeletionTimestamp: new(metav1.Now()), Finalizers: finalizers, Annotations: map[string]string{"argocd.argoproj.io/sync-wave": wave},
	}}
}

func TestExplain(t *testing.T) {
	forbidden := apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no"))
	for want, change := range map[string]func(*apps.App, *cluster){
		"Wave 1 waits for ConfigMap wav/wave1, held by finalizer example.com/hold.": func(_ *apps.App, c *cluster) { c.live = heldInWave("1", "example.com/hold") },

		"Wave 7 waits for ConfigMap wav/wave1, whose dependents": func(_ *apps.App, c *cluster) { c.live = heldInWave("7", "foregroundDeletion") },
		"Wave 2 waits for ConfigMap wav/wave2, going by":         func(_ *apps.App, c *cluster) { c.err = errors.New("timeout") },
		"Wave 1 waits for ConfigMap wav/wave1, going by": func(a *apps.App, c *cluster) {
			c.err, a.Remaining[2].Status = forbidden, argov1.SyncStatusCodeOutOfSync
		},
		"no right to get":          func(_ *apps.App, c *cluster) { c.err = forbidden },
		"on another cluster":       func(a *apps.App, _ *cluster) { a.Destination.Server = "https://west.example.com" },
		"No object is terminating": func(*apps.App, *cluster) {},
		"A sync must end":          func(a *apps.App, _ *cluster) { a.OperationRequested = true },
		"skip-reconcile":           func(a *apps.App, _ *cluster) { a.Paused = true },
		"wave0 has Delete=confirm": func(a *apps.App, _ *cluster) { a.Remaining[0].RequiresDeletionConfirmation = true },
		"PreDelete hook":           func(a *apps.App, _ *cluster) { a.Finalizers = append(a.Finalizers, argov1.PreDeleteFinalizerName) },
		"PostDelete hook": func(a *apps.App, _ *cluster) {
			a.Cascades, a.Finalizers = false, []string{argov1.PostDeleteFinalizerName}
		},
		"own finalizer backup": func(a *apps.App, _ *cluster) { a.Cascades, a.Finalizers = false, []string{"backup"} },
		"DeletionError: no project": func(a *apps.App, _ *cluster) {
			a.Errors = []argov1.ApplicationCondition{{Type: "DeletionError", Message: "no project"}}
		},
		"held by finalizer example.com/hold. Argo CD has also reported DeletionError: not found": func(a *apps.App, c *cluster) {
			a.Errors, c.live = []argov1.ApplicationCondition{{Type: "DeletionError", Message: "not found"}}, heldInWave("1", "example.com/hold")
		},
		"DeletionError: not found. If that is over: Wave 2 waits for ConfigMap wav/wave2": func(a *apps.App, c *cluster) {
			a.Errors, c.err = []argov1.ApplicationCondition{{Type: "DeletionError", Message: "not found"}}, forbidden
		},
	} {
		app, c := stuck(t), &cluster{}
		change(app, c)
		inspector := Inspector{Reader: c}
		inspector.Round(t.Context(), []*apps.App{app})
		object, looked := inspector.Blocker(app.UID)
		assert.Contains(t, Explain(app, true, object, looked).Message, want)
	}
	assert.Contains(t, Explain(stuck(t), false, nil, false).Message, "No Argo CD controller")
}

func TestAnUnchangedTeardownIsNotReadAtEveryRound(t *testing.T) {
	app, c := stuck(t), &cluster{live: heldInWave("1", "example.com/hold")}
	inspector := Inspector{Reader: c}
	inspector.Round(t.Context(), []*apps.App{app})
	require.Equal(t, 2, c.reads)
	last := inspector.looks[app.UID]
	last.next = time.Now().Add(time.Hour)
	inspector.looks[app.UID] = last
	inspector.Round(t.Context(), []*apps.App{app})
	assert.Equal(t, 2, c.reads)

	progressed := *app
	progressed.Remaining = app.Remaining[:2]
	inspector.Round(t.Context(), []*apps.App{&progressed})
	assert.Equal(t, 3, c.reads)
	assert.Equal(t, 2*settleTime, inspector.looks[app.UID].wait)
}
