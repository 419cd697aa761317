package oracle

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	"sigs.k8s.io/yaml"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
)

func (v view) wholeHub(w *work, f *finding) {
	policy := v.policy()
	f.hold(v1alpha1.ReasonObserve, policy.Mode == v1alpha1.ModeObserve)

	crd := v.definitions.get(v.revision, "", "applications.argoproj.io")
	f.hold(v1alpha1.ReasonArgoCDMissing, crd == nil || !crd.Spec.Versions[0].Served)
	namespace := v.namespaces.get(v.revision, "", w.hubNamespace())
	f.hold(v1alpha1.ReasonNamespaceGone, namespace == nil || namespace.DeletionTimestamp != nil)

	if config := v.configMaps.get(v.revision, policy.PullModelNamespace, "multicluster-integrations-config"); config != nil {
		var settings struct {
			PullModel struct{ Basic struct{ Disabled bool } }
		}
		err := yaml.Unmarshal([]byte(config.Data["config.yaml"]), &settings)
		f.hold(v1alpha1.ReasonPullModelDisabled, err == nil && settings.PullModel.Basic.Disabled)
	}

	settle := func(r *restore) {
		f.hold(v1alpha1.ReasonRestoreSettling, f.cause == v1alpha1.ReasonUnexplained &&
			v.now.Sub(r.Status.CompletionTimestamp.Time) < policy.RestoreSettlePeriod.Duration)
	}
	for _, r := range v.hubRestores.all(v.revision) {
		running := slices.Contains([]string{"", "Started", "Running", "Unknown"}, r.Status.Phase)
		f.hold(v1alpha1.ReasonRestoreRunning, running)
		f.hold(v1alpha1.ReasonHubPassive, strings.HasPrefix(r.Status.Phase, "Enabled"))
		settle(r)
	}
	for _, r := range v.veleroRestores.all(v.revision) {
		if slices.Contains(r.Spec.IncludedNamespaces, w.hubNamespace()) {
			f.hold(v1alpha1.ReasonRestoreRunning, r.Status.CompletionTimestamp.IsZero())
			settle(r)
		}
	}
}

func (v view) cluster(w *work, f *finding) {
	f.hold(v1alpha1.ReasonClusterUnavailable, !v.online(w.Namespace))
	addon := v.addons.get(v.revision, w.Namespace, v1alpha1.AddonName)
	f.hold(v1alpha1.ReasonAddonUnavailable, addon == nil || !meta.IsStatusConditionTrue(addon.Status.Conditions, "Available"))
}

func (v view) online(name string) bool {
	cluster := v.clusters.get(v.revision, "", name)
	return cluster != nil && cluster.DeletionTimestamp == nil &&
		meta.IsStatusConditionTrue(cluster.Status.Conditions, clusterv1.ManagedClusterConditionAvailable) &&
		!slices.ContainsFunc(cluster.Spec.Taints, func(taint clusterv1.Taint) bool {
			return taint.Key == clusterv1.ManagedClusterTaintUnreachable || taint.Key == clusterv1.ManagedClusterTaintUnavailable
		})
}
