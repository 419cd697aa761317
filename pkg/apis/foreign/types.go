// Package foreign declares the few fields that the hub reads of other projects' kinds.
//
// Argo CD's own types would add about 65 MiB to every process that imports them, ACM's and Ramen's
// are not published as modules, and OCM's Placement cannot tell a count of 0 from no count. These
// types are for reading: writing one back would drop every other field.
//
// +kubebuilder:object:generate=true
// +kubebuilder:skip
package foreign

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Application is Argo CD's Application.
// +kubebuilder:object:root=true
type Application struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec ApplicationSpec `json:"spec"`
}

// ApplicationSpec is what an Application deploys, and where.
type ApplicationSpec struct {
	Source         *Source         `json:"source,omitempty"`
	Sources        []Source        `json:"sources,omitempty"`
	SourceHydrator *SourceHydrator `json:"sourceHydrator,omitempty"`
	Destination    Destination     `json:"destination"`
}

// Source holds the fields of a source that decide which objects it renders.
type Source struct {
	RepoURL   string    `json:"repoURL"`
	Path      string    `json:"path,omitempty"`
	Chart     string    `json:"chart,omitempty"`
	Helm      Helm      `json:"helm,omitzero"`
	Kustomize Kustomize `json:"kustomize,omitzero"`
}

// Helm is a source's Helm settings.
type Helm struct {
	ReleaseName string `json:"releaseName,omitempty"`
}

// Kustomize is a source's Kustomize settings.
type Kustomize struct {
	NamePrefix string `json:"namePrefix,omitempty"`
	NameSuffix string `json:"nameSuffix,omitempty"`
}

// SourceHydrator stands in place of a source where Argo CD renders the manifests into Git first.
type SourceHydrator struct {
	DrySource Source `json:"drySource"`
}

// Destination is where an Application deploys.
type Destination struct {
	Namespace string `json:"namespace,omitempty"`
}

// ApplicationSet is Argo CD's ApplicationSet.
// +kubebuilder:object:root=true
type ApplicationSet struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec   ApplicationSetSpec   `json:"spec"`
	Status ApplicationSetStatus `json:"status,omitzero"`
}

// ApplicationSetSpec keeps its generators undecoded. The API server does not validate nested ones,
// and one that fails to decode must not end the watch of all sets.
type ApplicationSetSpec struct {
	Generators []json.RawMessage `json:"generators"`
}

// Generator is one generator of a set, at any depth.
type Generator struct {
	ClusterDecisionResource *DecisionGenerator `json:"clusterDecisionResource,omitempty"`
	Matrix                  *NestedGenerators  `json:"matrix,omitempty"`
	Merge                   *NestedGenerators  `json:"merge,omitempty"`
}

// NestedGenerators is a matrix or a merge.
type NestedGenerators struct {
	Generators []Generator `json:"generators"`
}

// DecisionGenerator is the clusterDecisionResource generator.
type DecisionGenerator struct {
	ConfigMapRef  string               `json:"configMapRef"`
	Name          string               `json:"name,omitempty"`
	LabelSelector metav1.LabelSelector `json:"labelSelector,omitzero"`
}

// ApplicationSetStatus is a set's health and the Applications that it holds.
type ApplicationSetStatus struct {
	Conditions     []Condition `json:"conditions,omitempty"`
	Resources      []Named     `json:"resources,omitempty"`
	ResourcesCount int         `json:"resourcesCount,omitempty"`
}

// Condition is the part that all projects' conditions share.
type Condition struct {
	Type    string                 `json:"type"`
	Status  metav1.ConditionStatus `json:"status"`
	Message string                 `json:"message,omitempty"`
}

// Named is a list entry of which only the name matters.
type Named struct {
	Name string `json:"name"`
}

// Placement is OCM's Placement.
// +kubebuilder:object:root=true
type Placement struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Status PlacementStatus `json:"status,omitzero"`
}

// PlacementStatus is the scheduler's result.
type PlacementStatus struct {
	NumberOfSelectedClusters *int        `json:"numberOfSelectedClusters,omitempty"`
	Conditions               []Condition `json:"conditions,omitempty"`
}

// DRPlacementControl is Ramen's DRPlacementControl.
// +kubebuilder:object:root=true
type DRPlacementControl struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec DRPlacementControlSpec `json:"spec"`
}

// DRPlacementControlSpec is the recovery that was last asked for.
type DRPlacementControlSpec struct {
	Action string `json:"action,omitempty"`
}

// HubRestore is ACM's Restore.
// +kubebuilder:object:root=true
type HubRestore struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec   HubRestoreSpec `json:"spec"`
	Status RestoreStatus  `json:"status,omitzero"`
}

// HubRestoreSpec says whether the restore takes the clusters over.
type HubRestoreSpec struct {
	VeleroManagedClustersBackupName string `json:"veleroManagedClustersBackupName,omitempty"`
}

// VeleroRestore is Velero's Restore.
// +kubebuilder:object:root=true
type VeleroRestore struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec   VeleroRestoreSpec `json:"spec"`
	Status RestoreStatus     `json:"status,omitzero"`
}

// VeleroRestoreSpec is the namespaces that a restore writes to.
type VeleroRestoreSpec struct {
	IncludedNamespaces []string          `json:"includedNamespaces,omitempty"`
	ExcludedNamespaces []string          `json:"excludedNamespaces,omitempty"`
	NamespaceMapping   map[string]string `json:"namespaceMapping,omitempty"`
}

// RestoreStatus is the progress of either kind of restore.
type RestoreStatus struct {
	Phase               string       `json:"phase,omitempty"`
	CompletionTimestamp *metav1.Time `json:"completionTimestamp,omitempty"`
}
