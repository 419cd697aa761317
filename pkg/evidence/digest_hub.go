package evidence

import (
	"maps"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"open-cluster-management.io/gitops-gc/pkg/apis/foreign"
	"open-cluster-management.io/gitops-gc/pkg/orphan"
)

const (
	argoCDConfigMap    = "argocd-cm"
	pullModelConfigMap = "multicluster-integrations-config"
)

// Presence is a Namespace or a CRD.
type Presence struct {
	Name       string
	Generation int64
	Deleting   bool
}

func presenceOf(m *metav1.PartialObjectMetadata) *Presence {
	return &Presence{Name: m.Name, Generation: m.Generation, Deleting: m.DeletionTimestamp != nil}
}

// ConfigMap is a decision generator's ConfigMap, ACM's pull-model switch, or the argocd-cm that
// marks a namespace as the home of an Argo CD. No other ConfigMap is kept, and no content.
type ConfigMap struct {
	types.NamespacedName
	// ReadsDecisions is true when it points a generator at the cluster names of PlacementDecisions.
	ReadsDecisions    bool
	PullModelDisabled bool
	// Fault is set when the switch cannot be parsed.
	Fault error
}

func configMapOf(cm *corev1.ConfigMap) *ConfigMap {
	out := &ConfigMap{NamespacedName: client.ObjectKeyFromObject(cm)}
	switch {
	case cm.Name == pullModelConfigMap:
		var config struct {
			PullModel struct {
				Basic struct {
					Disabled bool `json:"disabled"`
				} `json:"basic"`
			} `json:"pullModel"`
		}
		out.Fault = yaml.Unmarshal([]byte(cm.Data["config.yaml"]), &config)
		out.PullModelDisabled = config.PullModel.Basic.Disabled
	case cm.Data["apiVersion"] != "" && cm.Data["kind"] != "":
		out.ReadsDecisions = strings.HasPrefix(cm.Data["apiVersion"], clusterv1beta1.GroupName+"/") &&
			cm.Data["kind"] == "placementdecisions" && cm.Data["statusListKey"] == "decisions" && cm.Data["matchKey"] == "clusterName"
	case cm.Name != argoCDConfigMap:
		return nil
	}
	return out
}

// restoreOf takes every phase but the given final ones as running, those of later versions included.
func restoreOf(m *metav1.ObjectMeta, status foreign.RestoreStatus, final ...string) orphan.Restore {
	out := orphan.Restore{
		NamespacedName: types.NamespacedName{Namespace: m.Namespace, Name: m.Name},
		Created:        m.CreationTimestamp.Time,
		Running:        !slices.Contains(final, status.Phase),
	}
	if out.Running {
		return out
	}
	// Without a completion time, the last write to the object is the latest that it can have ended.
	out.Ended = out.Created
	for _, entry := range m.ManagedFields {
		if entry.Time != nil && entry.Time.After(out.Ended) {
			out.Ended = entry.Time.Time
		}
	}
	if status.CompletionTimestamp != nil {
		out.Ended = status.CompletionTimestamp.Time
	}
	return out
}

func hubRestoreOf(r *foreign.HubRestore) *orphan.Restore {
	out := restoreOf(&r.ObjectMeta, r.Status, "Finished", "FinishedWithErrors", "Error")
	out.Hub = true
	out.SkipsClusters = strings.EqualFold(strings.TrimSpace(r.Spec.VeleroManagedClustersBackupName), "skip")
	if strings.HasPrefix(r.Status.Phase, "Enabled") {
		out.Running, out.Syncing = false, true
	}
	return &out
}

// VeleroRestore is a Velero restore with the namespaces that it writes to.
type VeleroRestore struct {
	orphan.Restore
	Spec foreign.VeleroRestoreSpec
}

func veleroRestoreOf(r *foreign.VeleroRestore) *VeleroRestore {
	return &VeleroRestore{Restore: restoreOf(&r.ObjectMeta, r.Status, "Completed", "PartiallyFailed", "Failed", "FailedValidation"), Spec: r.Spec}
}

// covers follows Velero: no included namespace means all, names are globs, and exclusion wins.
func (r *VeleroRestore) covers(namespace string) bool {
	matches := func(pattern string) bool {
		matched, _ := path.Match(pattern, namespace)
		return matched
	}
	// A glob that path.Match does not know, such as {a,b}, may include the namespace.
	mayMatch := func(pattern string) bool { return matches(pattern) || strings.ContainsAny(pattern, "{[") }
	if slices.Contains(slices.Collect(maps.Values(r.Spec.NamespaceMapping)), namespace) {
		return true
	}
	return (len(r.Spec.IncludedNamespaces) == 0 || slices.ContainsFunc(r.Spec.IncludedNamespaces, mayMatch)) &&
		!slices.ContainsFunc(r.Spec.ExcludedNamespaces, matches)
}
