package teardown

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	argov1 "github.com/argoproj/argo-cd/v3/pkg/apis/application/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/events"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/pkg/admission"
	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/evidence"
	"open-cluster-management.io/gitops-gc/pkg/hub/teardown"
	"open-cluster-management.io/gitops-gc/pkg/propagation"
	"open-cluster-management.io/gitops-gc/test/lab"
)

func startOrder(t *testing.T, identity *lab.Identity, off bool) (_ *teardown.Controller, stop func()) {
	hub, err := evidence.NewClient(identity.Config)
	require.NoError(t, err)
	store := evidence.NewStore()
	controller := teardown.New(teardown.Options{
		Store: store, Hub: hub, Kube: kubernetes.NewForConfigOrDie(identity.Config), Recorder: &events.FakeRecorder{}, Off: off,
	})
	return controller, background(t,
		func(ctx context.Context) { store.Watch(ctx, hub) },
		func(ctx context.Context) { assert.NoError(t, controller.Start(ctx)) })
}

func awaitOrder(t *testing.T, controller *teardown.Controller, reason string) {
	t.Helper()
	lab.Eventually(t, "ordered teardown to be "+reason, func() error {
		if condition := controller.Condition(); condition.Reason != reason {
			return fmt.Errorf("it is %+v", condition)
		}
		return nil
	})
}

// departure is a terminating hub Application of wave 1 with its work, on a cluster of its own name.
type departure struct {
	t     *testing.T
	app   *argov1.Application
	work  *workv1.ManifestWork
	addon *addonv1alpha1.ManagedClusterAddOn
}

func depart(t *testing.T, name string, changes ...func(*departure)) *departure {
	ctx := t.Context()
	require.NoError(t, cluster.CreateNamespaces(ctx, name, "hub"))
	managed := create(t, &clusterv1.ManagedCluster{Name: name})
	managed.Status.Conditions = []metav1.Condition{condition(clusterv1.ManagedClusterConditionAvailable)}
	require.NoError(t, cluster.Client.Status().Update(ctx, managed))

	d := &departure{t: t, app: newApplication("hub/" + name), addon: create(t, &addonv1alpha1.ManagedClusterAddOn{Namespace: name, Name: v1alpha1.AddonName})}
	d.app.Labels = map[string]string{propagation.PullLabel: "true"}
	d.app.Annotations = map[string]string{propagation.ClusterAnnotation: name, propagation.SyncWaveAnnotation: "1"}
	d.work = &workv1.ManifestWork{Namespace: name, Finalizers: []string{workv1.ManifestWorkFinalizer}, Annotations: map[string]string{
		propagation.HubApplicationNamespaceAnnotation: "hub", propagation.HubApplicationNameAnnotation: name,
	}}
	d.work.Spec.Workload.Manifests = []workv1.Manifest{{RawExtension: runtime.RawExtension{
		Raw: []byte(`{"apiVersion":"argoproj.io/v1alpha1","kind":"Application","metadata":{"namespace":"gitops","name":"` + name + `"}}`),
	}}}
	for _, change := range changes {
		change(d)
	}
	d.work.Name = propagation.WorkName(name, create(t, d.app).UID)
	create(t, d.work)
	require.NoError(t, cluster.Client.Delete(ctx, d.app))
	return d
}

func condition(kind string) metav1.Condition {
	return metav1.Condition{Type: kind, Status: metav1.ConditionTrue, Reason: "Test", LastTransitionTime: metav1.Now()}
}

func patch(t *testing.T, object client.Object, text string, options ...client.PatchOption) error {
	return cluster.Client.Patch(t.Context(), object, client.RawPatch(types.MergePatchType, []byte(text)), options...)
}

const noFinalizers = `{"metadata":{"finalizers":null}}`

// letGo tries what the producer does, and changes nothing.
func (d *departure) letGo() error {
	return patch(d.t, d.app.DeepCopy(), noFinalizers, client.DryRunAll)
}

func (d *departure) awaitRelease(reason v1alpha1.Reason) {
	d.t.Helper()
	lab.Eventually(d.t, "the release", func() error {
		app := &argov1.Application{}
		err := cluster.Client.Get(d.t.Context(), client.ObjectKeyFromObject(d.app), app)
		if got := app.Annotations[v1alpha1.ReleasedAnnotation]; got != string(reason) {
			return fmt.Errorf("the annotation is %q", got)
		}
		return errors.Join(err, d.letGo())
	})
}

func (d *departure) wait(controller *teardown.Controller) (teardown.Wait, bool) {
	for _, wait := range controller.Waits() {
		if wait.Cluster == d.work.Namespace {
			return wait, true
		}
	}
	return teardown.Wait{}, false
}

func (d *departure) awaitWait(controller *teardown.Controller, reason v1alpha1.Reason, says string) {
	d.t.Helper()
	lab.Eventually(d.t, "the wait", func() error {
		if wait, _ := d.wait(controller); wait.Reason != reason || !strings.Contains(wait.Message, says) {
			return fmt.Errorf("it is %+v", wait)
		}
		return nil
	})
	require.NoError(d.t, refusal(d.letGo()))
}

func TestOrder(t *testing.T) {
	t.Parallel()
	cluster.NeedAdmissionPolicies(t)
	ctx := t.Context()
	manager, err := cluster.ChartAccount(ctx, lab.ManagerBinary)
	require.NoError(t, err)
	// The controller starts late, and finds what waits already.
	early := depart(t, "early")
	require.NoError(t, early.letGo(), "without the policy")
	controller, stop := startOrder(t, manager, false)
	awaitOrder(t, controller, admission.ReasonEnforcing)
	lab.Eventually(t, "the policy to act", func() error { return refusal(early.letGo()) })
	early.awaitWait(controller, teardown.ReasonWorkNotDeleted, "propagation controller")

	t.Run("it stays until its work is gone, and says why", func(t *testing.T) {
		d := depart(t, "ordered")
		require.NoError(t, cluster.Client.Delete(ctx, d.work))
		d.awaitWait(controller, teardown.ReasonWorkDeleting, "not reporting")
		assert.ErrorContains(t, d.letGo(), v1alpha1.ReleasedAnnotation)
		require.NoError(t, patch(t, d.app, `{"metadata":{"labels":{"edited":"yes"}}}`), "other edits pass")

		report := create(t, &v1alpha1.ClusterReport{Namespace: "ordered", Name: v1alpha1.ReportName})
		report.Status.Conditions = []metav1.Condition{condition(v1alpha1.ReportAgentReporting)}
		report.Status.Applications = []v1alpha1.ApplicationReport{{Namespace: "gitops", Name: "ordered", State: v1alpha1.StateFresh, Teardown: &v1alpha1.Teardown{
			Since: metav1.Now(), Wave: new(int32(3)), Object: "ConfigMap shop/db", Finalizers: []string{"example.com/backup"},
		}}}
		require.NoError(t, cluster.Client.Status().Update(ctx, report))
		d.awaitWait(controller, teardown.ReasonWorkDeleting, `"ConfigMap shop/db" in wave 3 is held by finalizer "example.com/backup"`)

		awaitSilence(t, manager)

		require.NoError(t, patch(t, d.work, noFinalizers))
		d.awaitRelease(teardown.ReasonWorkGone)
		// An ApplicationSet that wants the Application back overwrites its annotations.
		assert.ErrorContains(t, patch(t, d.app, fmt.Sprintf(`{"metadata":{"annotations":{%q:null}}}`, v1alpha1.ReleasedAnnotation)), "about to go")
		lab.Eventually(t, "the wait to end", func() error {
			if wait, waits := d.wait(controller); waits {
				return errors.New(wait.Message)
			}
			return nil
		})
	})
	t.Run("the label orders one without a wave, and a person can release it", func(t *testing.T) {
		d := depart(t, "labelled", func(d *departure) {
			delete(d.app.Annotations, propagation.SyncWaveAnnotation)
			d.app.Labels[v1alpha1.WaitForTeardownLabel] = "true"
		})
		d.awaitWait(controller, teardown.ReasonWorkNotDeleted, "")
		require.NoError(t, cluster.Annotate(ctx, d.app, v1alpha1.ReleasedAnnotation, ""))
		require.NoError(t, d.letGo())
		require.NoError(t, cluster.Client.Get(ctx, client.ObjectKeyFromObject(d.work), d.work))
		assert.Nil(t, d.work.DeletionTimestamp, "it never deletes a work")
	})
	t.Run("others are not held", func(t *testing.T) {
		for name, change := range map[string]func(*departure){
			"no-wave":    func(d *departure) { delete(d.app.Annotations, propagation.SyncWaveAnnotation) },
			"bad-wave":   func(d *departure) { d.app.Annotations[propagation.SyncWaveAnnotation] = "1\n" },
			"huge-wave":  func(d *departure) { d.app.Annotations[propagation.SyncWaveAnnotation] = strings.Repeat("9", 30) },
			"not-pulled": func(d *departure) { d.app.Labels[propagation.PullLabel] = "false" },
			"no-cluster": func(d *departure) { delete(d.app.Annotations, propagation.ClusterAnnotation) },
			"foreground": func(d *departure) { d.app.Finalizers = []string{argov1.ForegroundPropagationPolicyFinalizer} },
		} {
			assert.NoError(t, depart(t, name, change).letGo(), name)
		}
	})
	t.Run("it is released at once where no order can be kept", func(t *testing.T) {
		d := depart(t, "disabled")
		d.awaitWait(controller, teardown.ReasonWorkNotDeleted, "")
		require.NoError(t, cluster.Client.Delete(ctx, d.addon))
		d.awaitRelease(teardown.ReasonAddonAbsent)

		d = depart(t, "removed")
		d.awaitWait(controller, teardown.ReasonWorkNotDeleted, "")
		require.NoError(t, cluster.Client.Delete(ctx, &clusterv1.ManagedCluster{Name: "removed"}))
		d.awaitRelease(teardown.ReasonClusterRemoved)

		depart(t, "frozen", func(d *departure) {
			d.work.Spec.ManifestConfigs = []workv1.ManifestConfigOption{{
				ResourceIdentifier: workv1.ResourceIdentifier{Resource: "applications", Name: "frozen"},
				UpdateStrategy:     &workv1.UpdateStrategy{Type: workv1.UpdateStrategyTypeReadOnly},
			}}
		}).awaitRelease(v1alpha1.ReasonReadOnly)
		depart(t, "odd", func(d *departure) { d.app.Annotations[propagation.ClusterAnnotation] = `../"odd"` }).awaitRelease(teardown.ReasonClusterRemoved)
	})
	t.Run("a missing right is reported, and holds", func(t *testing.T) {
		role := &rbacv1.ClusterRole{}
		require.NoError(t, cluster.Client.Get(ctx, client.ObjectKey{Name: teardown.Owner}, role))
		rules := role.Rules
		without := func(verb, resource string) {
			role.Rules = nil
			for _, rule := range rules {
				if slices.Contains(rule.Resources, resource) {
					rule.Verbs = slices.DeleteFunc(slices.Clone(rule.Verbs), func(v string) bool { return v == verb })
				}
				if len(rule.Verbs) > 0 {
					role.Rules = append(role.Rules, rule)
				}
			}
			require.NoError(t, cluster.Client.Update(ctx, role))
		}
		without("get", "manifestworks")
		d := depart(t, "forbidden")
		d.awaitWait(controller, v1alpha1.ReasonUnreadable, "cannot get")
		without("patch", "applications")
		require.NoError(t, patch(t, d.work, noFinalizers))
		require.NoError(t, cluster.Client.Delete(ctx, d.work))
		d.awaitWait(controller, teardown.ReasonReleaseFailed, "cannot patch")
		without("", "")
		d.awaitRelease(teardown.ReasonWorkGone)
	})

	binding := &admissionv1.ValidatingAdmissionPolicyBinding{Name: teardown.PolicyName}
	require.NoError(t, cluster.Client.Delete(ctx, binding))
	lab.Eventually(t, "the binding to be restored", func() error { return cluster.Client.Get(ctx, client.ObjectKeyFromObject(binding), binding) })
	stop()

	_, stop = startOrder(t, manager, true)
	lab.Eventually(t, "off to remove the policy", func() error { return errors.Join(policyGone(ctx, teardown.PolicyName), early.letGo()) })
	stop()

	// Uninstalling, with the manager stopped.
	_, stop = startOrder(t, manager, false)
	lab.Eventually(t, "the policy to act", func() error { return refusal(early.letGo()) })
	stop()
	require.NoError(t, cluster.Client.Delete(ctx, &rbacv1.ClusterRole{Name: teardown.Owner}))
	lab.Eventually(t, "the policy to go with the chart", func() error { return errors.Join(policyGone(ctx, teardown.PolicyName), early.letGo()) })
}

func TestOrderSaysWhenTheHubLacksTheAPI(t *testing.T) {
	t.Parallel()
	controller, _ := startOrder(t, old.Identity, false)
	awaitOrder(t, controller, admission.ReasonUnsupported)
	assert.Equal(t, metav1.ConditionFalse, controller.Condition().Status)
	assert.Contains(t, controller.Condition().Message, "not in force: this cluster does not serve ValidatingAdmissionPolicy")
}
