package teardown_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/propagation"
	"open-cluster-management.io/gitops-gc/test/lab"
	"open-cluster-management.io/gitops-gc/test/lab/drill"
	"open-cluster-management.io/gitops-gc/test/lab/fleet"
)

func newWaves(t *testing.T, name string) *drill.Waves {
	w, err := drill.NewWaves(t.Context(), f, east, name)
	require.NoError(t, err)
	return w
}

func appOfApps(t *testing.T, name string, on bool) {
	w := newWaves(t, name)
	deleteInOrder(t, w, w.DeployAppOfApps, on)
}

func reverseSet(t *testing.T, name string, on bool) {
	w := newWaves(t, name)
	deleteInOrder(t, w, w.DeployReverseSet, on)
}

func deleteInOrder(t *testing.T, w *drill.Waves, deploy func(context.Context) (client.Object, error), on bool) {
	ctx := t.Context()
	parent, err := deploy(ctx)
	require.NoError(t, err)
	require.NoError(t, f.Hub.Client.Delete(ctx, parent))
	if on {
		message, err := w.WaitExplained(ctx)
		require.NoError(t, err)
		for _, words := range []string{"Application argocd/" + w.Tenant.Name, "since 20", "cluster east", "ConfigMap " + w.Tenant.Name + "/workload", "in wave 0"} {
			assert.Contains(t, message, words)
		}
	}
	finish(t, w, on)
	lab.Eventually(t, "the parent to go", func() error { return f.Hub.Gone(ctx, parent) })
}

// finish checks what became of the operator while the tenant is blocked, and then lets both go.
func finish(t *testing.T, w *drill.Waves, ordered bool) {
	t.Helper()
	ctx := t.Context()
	if ordered {
		lab.Eventually(t, "the tenant to be blocked", func() error { return w.TenantBlocked(ctx) })
		lab.Consistently(t, "the operator to stay", settle, func() error { return w.OrderKept(ctx) })
	} else {
		lab.Eventually(t, "the operator to go first", func() error { return w.OrderLost(ctx) })
	}
	require.NoError(t, w.FinishTenant(ctx))
	require.NoError(t, w.WaitGone(ctx))
}

// orphanWaves has no switch but the waves themselves.
func orphanWaves(t *testing.T, name string, on bool) {
	ctx, w := t.Context(), newWaves(t, name)
	if !on {
		delete(w.Operator.Annotations, propagation.SyncWaveAnnotation)
		delete(w.Tenant.Annotations, propagation.SyncWaveAnnotation)
	}
	require.NoError(t, w.Deploy(ctx, w.Operator, w.Tenant))
	work, err := f.AppliedWork(ctx, w.Operator.Name)
	require.NoError(t, err)
	require.NoError(t, errors.Join(f.DeleteWithoutFinalizers(ctx, w.Tenant), f.DeleteWithoutFinalizers(ctx, w.Operator)))
	if on {
		lab.Eventually(t, "the operator's work to wait", func() error { return f.OrphanIs(ctx, work, v1alpha1.PhaseWaiting, v1alpha1.ReasonWaveOrder) })
	}
	finish(t, w, on)
}

// flipBack wants an Application back while it is held. Its set then overwrites its annotations.
func flipBack(t *testing.T, name string, _ bool) {
	ctx, w := t.Context(), newWaves(t, name)
	set := f.NewApplicationSet(name)
	set.Spec.Template.Name, set.Spec.Template.Spec = w.Tenant.Name, w.Tenant.Spec
	set.Spec.Template.Annotations[propagation.SyncWaveAnnotation] = "1"
	require.NoError(t, errors.Join(f.Place(ctx, name, east.Name), f.Hub.Client.Create(ctx, set)))
	first, err := f.WaitDeployed(ctx, w.Tenant.Name)
	require.NoError(t, err)

	require.NoError(t, f.Place(ctx, name))
	_, err = w.WaitExplained(ctx)
	require.NoError(t, err)
	require.NoError(t, f.Place(ctx, name, east.Name))
	lab.Consistently(t, "the hold to last", settle, func() error {
		app, err := f.ArgoCD.Application(ctx, w.Tenant.Name)
		if err == nil && app.DeletionTimestamp == nil {
			return errors.New("a new Application was made while the old one's work is deleting")
		}
		return err
	})

	require.NoError(t, w.FinishTenant(ctx))
	lab.Eventually(t, "the tenant to run again, from one new work", func() error {
		works, err := f.Works(ctx, east.Name, w.Tenant.Name)
		if len(works) != 1 || works[0].UID == first.UID {
			return fmt.Errorf("there are %d works, or the old one", len(works))
		}
		return errors.Join(err, east.Runs(ctx, w.Tenant.Name))
	})
}

func uninstall(t *testing.T) {
	ctx, w := t.Context(), newWaves(t, "uninstall")
	require.NoError(t, w.Deploy(ctx, w.Operator, w.Tenant))
	shared := deployShared(t, east.ArgoCD, "uninstall-shared", true)
	require.NoError(t, f.Hub.Client.Delete(ctx, w.Tenant))
	message, err := w.WaitExplained(ctx)
	require.NoError(t, err)
	awaitSummary(t, "the status to show the wait", func(status *v1alpha1.CollectionPolicyStatus) bool {
		return slices.ContainsFunc(status.Findings, func(finding v1alpha1.Finding) bool {
			return finding.Topic == v1alpha1.TopicHubTeardowns && finding.Examples[0].Message == message
		})
	})

	_, err = f.Hub.Helm(ctx, "uninstall", lab.Release, "--namespace", lab.ManagerNamespace)
	require.NoError(t, err)
	lab.Eventually(t, "no policy, add-on or held Application to be left", func() error {
		return errors.Join(noPolicies(ctx, f.Hub), noPolicies(ctx, east.Cluster), f.Hub.Gone(ctx, fleet.Addon(east.Name)), f.Hub.Gone(ctx, w.Tenant.DeepCopy()))
	})
	lab.Consistently(t, "the workloads to stay", settle, func() error {
		return errors.Join(w.OrderKept(ctx), shared.Intact(ctx), east.Runs(ctx, "bystander"))
	})
	require.NoError(t, errors.Join(w.FinishTenant(ctx), f.Hub.Client.Delete(ctx, w.Operator)))
	require.NoError(t, w.WaitGone(ctx))
}

func noPolicies(ctx context.Context, cluster *lab.Cluster) error {
	policies, bindings := &admissionv1.ValidatingAdmissionPolicyList{}, &admissionv1.ValidatingAdmissionPolicyBindingList{}
	err := errors.Join(cluster.Client.List(ctx, policies), cluster.Client.List(ctx, bindings))
	if len(policies.Items)+len(bindings.Items) > 0 {
		return fmt.Errorf("%s has %d policies and %d bindings", cluster.Name, len(policies.Items), len(bindings.Items))
	}
	return err
}
