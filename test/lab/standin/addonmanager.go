package standin

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"open-cluster-management.io/gitops-gc/test/lab"
)

// StartAddonManager runs a stand-in for OCM's add-on manager. It makes the ClusterManagementAddOn the
// owner of each ManagedClusterAddOn, and names the configuration that applies to it. It knows one kind
// of configuration, and no install strategy or rollout.
func StartAddonManager(l *lab.Lab, hub *lab.Identity) (stop func(), err error) {
	config := rest.CopyConfig(hub.Config)
	config.QPS, config.Burst = 50, 100 // The real one's defaults.
	return Run(l, "addon-manager", config, "", func(mgr manager.Manager) error {
		m := addonManager{mgr.GetClient()}
		if err := builder.ControllerManagedBy(mgr).For(&addonv1alpha1.ClusterManagementAddOn{}).
			WithOptions(retryWithin(time.Second)).
			Complete(reconcile.AsReconciler(m.hub, defaultsPublisher(m))); err != nil {
			return err
		}
		return builder.ControllerManagedBy(mgr).For(&addonv1alpha1.ManagedClusterAddOn{}).
			Watches(&addonv1alpha1.ClusterManagementAddOn{}, handler.EnqueueRequestsFromMapFunc(m.everyAddon)).
			WithOptions(retryWithin(time.Second)).
			Complete(reconcile.AsReconciler(m.hub, m))
	})
}

type addonManager struct{ hub client.Client }

func (m addonManager) everyAddon(ctx context.Context, _ client.Object) (requests []reconcile.Request) {
	list := &addonv1alpha1.ManagedClusterAddOnList{}
	if err := m.hub.List(ctx, list); err != nil {
		return nil
	}
	for _, addon := range list.Items {
		requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&addon)})
	}
	return requests
}

func (m addonManager) Reconcile(ctx context.Context, addon *addonv1alpha1.ManagedClusterAddOn) (reconcile.Result, error) {
	owner := &addonv1alpha1.ClusterManagementAddOn{}
	if err := m.hub.Get(ctx, client.ObjectKey{Name: addon.Name}, owner); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if !metav1.IsControlledBy(addon, owner) {
		if err := controllerutil.SetControllerReference(owner, addon, lab.Scheme); err != nil {
			return reconcile.Result{}, err
		}
		return reconcile.Result{}, m.hub.Update(ctx, addon)
	}

	var want addonv1alpha1.ConfigReference
	switch {
	case len(addon.Spec.Configs) > 0:
		own := addon.Spec.Configs[0]
		want.ConfigGroupResource, want.DesiredConfig = own.ConfigGroupResource, &addonv1alpha1.ConfigSpecHash{ConfigReferent: own.ConfigReferent}
	case len(owner.Status.DefaultConfigReferences) > 0:
		common := owner.Status.DefaultConfigReferences[0]
		want.ConfigGroupResource, want.DesiredConfig = common.ConfigGroupResource, common.DesiredConfig
	default:
		return reconcile.Result{}, nil
	}
	want.ConfigReferent = want.DesiredConfig.ConfigReferent

	// The add-on's own manager writes the generation, and the hash of a configuration in the spec.
	changed := true
	if have := addon.Status.ConfigReferences; len(have) > 0 && have[0].ConfigReferent == want.ConfigReferent {
		changed = want.DesiredConfig.SpecHash != "" && want.DesiredConfig.SpecHash != have[0].DesiredConfig.SpecHash
	}
	if !changed {
		return reconcile.Result{}, nil
	}
	addon.Status.ConfigReferences = []addonv1alpha1.ConfigReference{want}
	meta.SetStatusCondition(&addon.Status.Conditions, metav1.Condition{
		Type: addonv1alpha1.ManagedClusterAddOnConditionConfigured, Status: metav1.ConditionTrue, Reason: "ConfigurationsConfigured",
	})
	return reconcile.Result{}, m.hub.Status().Update(ctx, addon)
}

// defaultsPublisher lists the default configuration in the status, where the add-on's own manager adds its hash.
type defaultsPublisher addonManager

func (p defaultsPublisher) Reconcile(ctx context.Context, owner *addonv1alpha1.ClusterManagementAddOn) (reconcile.Result, error) {
	if len(owner.Status.DefaultConfigReferences) > 0 {
		return reconcile.Result{}, nil
	}
	for _, supported := range owner.Spec.SupportedConfigs { //nolint:staticcheck // Its successor is only in v1beta1.
		if supported.DefaultConfig != nil {
			owner.Status.DefaultConfigReferences = append(owner.Status.DefaultConfigReferences, addonv1alpha1.DefaultConfigReference{
				ConfigGroupResource: supported.ConfigGroupResource,
				DesiredConfig:       &addonv1alpha1.ConfigSpecHash{ConfigReferent: *supported.DefaultConfig},
			})
		}
	}
	return reconcile.Result{}, p.hub.Status().Update(ctx, owner)
}
