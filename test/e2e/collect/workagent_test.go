package collect_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/test/lab"
)

// The verdict rests on these habits of the work agent. The tests involve no manager: passing both with
// and without the real binaries is what shows that the stand-in has them right.

func TestWorkAgentDeletesByOwnerReference(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		strategy workv1.UpdateStrategyType
		survives bool
	}{
		"create-only-and-orphan-releases": {workv1.UpdateStrategyTypeCreateOnly, true},
		"read-only-and-orphan-destroys":   {workv1.UpdateStrategyTypeReadOnly, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx := t.Context()
			work, object := deliverConfigMap(t, name)
			before := work.DeepCopy()
			work.Spec.DeleteOption = &workv1.DeleteOption{PropagationPolicy: workv1.DeletePropagationPolicyTypeOrphan}
			work.Spec.ManifestConfigs = []workv1.ManifestConfigOption{{
				ResourceIdentifier: workv1.ResourceIdentifier{Resource: "configmaps", Namespace: object.Namespace, Name: name},
				UpdateStrategy:     &workv1.UpdateStrategy{Type: c.strategy},
			}}
			require.NoError(t, f.Hub.Client.Patch(ctx, work, client.MergeFrom(before)))
			lab.Eventually(t, "the change", func() error { return f.Applied(ctx, work) })

			require.NoError(t, f.Hub.Client.Delete(ctx, work))
			lab.Eventually(t, "the work to go", func() error { return f.Hub.Gone(ctx, work) })
			if c.survives {
				require.NoError(t, west.Client.Get(ctx, client.ObjectKeyFromObject(object), object))
			} else {
				require.NoError(t, west.Gone(ctx, object))
			}
		})
	}
}

func TestWorkAgentCountsDownForAWorkThatVanished(t *testing.T) {
	ctx := t.Context()
	work, object := deliverConfigMap(t, "vanished")
	require.NoError(t, west.WorkAgent.Paused(func() error {
		patch(t, work, `{"metadata":{"finalizers":null}}`)
		return f.Hub.Client.Delete(ctx, work)
	}))

	lab.Eventually(t, "the countdown", func() error {
		applied, err := appliedWork(t, work)
		if err == nil && applied.Status.EvictionStartTime == nil {
			err = errors.New("no evictionStartTime")
		}
		return err
	})
	require.NoError(t, west.Client.Get(ctx, client.ObjectKeyFromObject(object), object))
}

// deliverConfigMap puts one ConfigMap on west by a plain work, and waits until the agent tracks it.
func deliverConfigMap(t *testing.T, name string) (*workv1.ManifestWork, *corev1.ConfigMap) {
	t.Helper()
	object := &corev1.ConfigMap{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name},
	}
	work := &workv1.ManifestWork{ObjectMeta: metav1.ObjectMeta{Namespace: west.Name, Name: name}}
	work.Spec.Workload.Manifests = []workv1.Manifest{{RawExtension: runtime.RawExtension{Object: object.DeepCopy()}}}
	require.NoError(t, f.Hub.Client.Create(t.Context(), work))
	lab.Eventually(t, "the delivery", func() error {
		applied, err := appliedWork(t, work)
		if err == nil && len(applied.Status.AppliedResources) == 0 {
			err = errors.New("no applied resource")
		}
		return errors.Join(err, f.Applied(t.Context(), work))
	})
	return work, object
}

var errNotApplied = errors.New("no AppliedManifestWork")

func appliedWork(t *testing.T, work *workv1.ManifestWork) (*workv1.AppliedManifestWork, error) {
	t.Helper()
	list := &workv1.AppliedManifestWorkList{}
	require.NoError(t, f.Spoke(work.Namespace).Client.List(t.Context(), list))
	for _, applied := range list.Items {
		if applied.Spec.ManifestWorkName == work.Name {
			return &applied, nil
		}
	}
	return nil, fmt.Errorf("%w for %s", errNotApplied, work.Name)
}
