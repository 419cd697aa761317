package oracle

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	workv1 "open-cluster-management.io/api/work/v1"

	"open-cluster-management.io/gitops-gc/test/lab/standin"
)

type application struct {
	Kind              string
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Source      struct{ RepoURL, Path string }
		Destination struct{ Namespace string }
	}
}

func (a *application) cluster() string  { return a.Annotations[standin.ClusterAnnotation] }
func (a *application) workName() string { return a.Name + "-" + string(a.UID[:5]) }

func (a *application) cascades() bool {
	return slices.ContainsFunc(a.Finalizers, func(f string) bool { return strings.HasPrefix(f, "resources-finalizer.argocd.argoproj.io") })
}

func (a *application) parent() string {
	if name, _, tracked := strings.Cut(a.Annotations["argocd.argoproj.io/tracking-id"], ":"); tracked {
		return name
	}
	return a.Labels["app.kubernetes.io/instance"]
}

func (a *application) wave() (wave int, carried bool) {
	wave, err := strconv.Atoi(a.Annotations["argocd.argoproj.io/sync-wave"])
	return wave, err == nil
}

type work struct {
	workv1.ManifestWork
	// payload is its Application.
	payload application
	// foreign says that it delivers more than a propagation controller would.
	foreign bool
}

// UnmarshalJSON also takes the payload apart.
func (w *work) UnmarshalJSON(data []byte) error {
	if err := json.Unmarshal(data, &w.ManifestWork); err != nil {
		return err
	}
	for _, manifest := range w.Spec.Workload.Manifests {
		var object application
		if err := json.Unmarshal(manifest.Raw, &object); err != nil {
			return err
		}
		switch object.Kind {
		case "Application":
			w.foreign = w.foreign || w.payload.Kind != ""
			w.payload = object
		case "Namespace", "AppProject":
			w.foreign = w.foreign || !w.orphans(strings.ToLower(object.Kind)+"s", object.Name)
		default:
			w.foreign = true
		}
	}
	w.foreign = w.foreign || w.payload.Kind == ""
	return nil
}

func (w *work) String() string       { return w.Namespace + "/" + w.Name }
func (w *work) hubNamespace() string { return w.Annotations[standin.HubNamespaceAnnotation] }
func (w *work) hubName() string      { return w.Annotations[standin.HubNameAnnotation] }
func (w *work) ours() bool           { return w.hubNamespace() != "" && w.hubName() != "" }

func (w *work) orphans(resource, name string) bool {
	option := w.Spec.DeleteOption
	if option == nil {
		return false
	}
	return option.PropagationPolicy == workv1.DeletePropagationPolicyTypeOrphan ||
		option.SelectivelyOrphan != nil && slices.ContainsFunc(option.SelectivelyOrphan.OrphaningRules, func(rule workv1.OrphaningRule) bool {
			return rule.Resource == resource && rule.Name == name
		})
}

func (w *work) strategy() workv1.UpdateStrategyType {
	for _, config := range w.Spec.ManifestConfigs {
		if config.ResourceIdentifier.Resource == "applications" && config.UpdateStrategy != nil {
			return config.UpdateStrategy.Type
		}
	}
	return workv1.UpdateStrategyTypeUpdate
}

func (w *work) applied() bool {
	applied := meta.FindStatusCondition(w.Status.Conditions, workv1.WorkApplied)
	return applied != nil && applied.Status == metav1.ConditionTrue && applied.ObservedGeneration == w.Generation
}

type generator struct {
	ClusterDecisionResource *decisionGenerator
	Matrix, Merge           struct{ Generators []generator }
}

type decisionGenerator struct {
	ConfigMapRef, Name string
	LabelSelector      struct{ MatchLabels map[string]string }
}

func (g generator) decisionGenerators() (found []*decisionGenerator) {
	if g.ClusterDecisionResource != nil {
		found = append(found, g.ClusterDecisionResource)
	}
	for _, nested := range slices.Concat(g.Matrix.Generators, g.Merge.Generators) {
		found = append(found, nested.decisionGenerators()...)
	}
	return found
}

type named struct{ Name string }

type applicationSet struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct{ Generators []generator }
	Status            struct {
		Conditions     []metav1.Condition
		Resources      []named
		ResourcesCount int
	}
}

type placement struct {
	metav1.ObjectMeta `json:"metadata"`
	Status            struct{ NumberOfSelectedClusters *int }
}

type decision struct {
	metav1.ObjectMeta `json:"metadata"`
	Status            *clusterv1beta1.PlacementDecisionStatus
}

type drPlacementControl struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct{ Action string }
}

// restore is ACM's or Velero's.
type restore struct {
	Spec   struct{ IncludedNamespaces []string }
	Status struct {
		Phase               string
		CompletionTimestamp metav1.Time
	}
}

type definition struct {
	Spec struct{ Versions []struct{ Served bool } }
}
