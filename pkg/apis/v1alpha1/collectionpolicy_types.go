package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Mode says whether the manager deletes.
// +kubebuilder:validation:Enum=Collect;Observe
type Mode string

// The modes of a CollectionPolicy.
const (
	ModeCollect Mode = "Collect"
	ModeObserve Mode = "Observe"
)

// CollectionPolicy holds the collector's settings, and its status sums up the fleet. Without one,
// the defaults apply.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,categories=gitops-gc
// +kubebuilder:validation:XValidation:rule="self.metadata.name == 'default'",message="metadata.name must be default"
// +kubebuilder:printcolumn:name=Mode,type=string,JSONPath=`.spec.mode`
// +kubebuilder:printcolumn:name=Works,type=integer,JSONPath=`.status.works.total`
// +kubebuilder:printcolumn:name=Waiting,type=integer,JSONPath=`.status.orphans.waiting`
// +kubebuilder:printcolumn:name=Held,type=integer,JSONPath=`.status.orphans.held`
// +kubebuilder:printcolumn:name=Deleting,type=integer,JSONPath=`.status.orphans.deleting`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type CollectionPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// +optional
	// +kubebuilder:default={}
	Spec CollectionPolicySpec `json:"spec,omitzero"`
	// +optional
	Status CollectionPolicyStatus `json:"status,omitzero"`
}

// CollectionPolicySpec is the collector's settings.
type CollectionPolicySpec struct {
	// Mode is Collect, or Observe to report without deleting.
	// +optional
	// +kubebuilder:default=Collect
	Mode Mode `json:"mode,omitempty"`
	// MovedGracePeriod is the wait before a Moved, Superseded or Retargeted orphan is deleted.
	// +optional
	// +kubebuilder:default="5s"
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('0s')",message="must be a duration such as 0s, 90s or 1h30m"
	// +kubebuilder:validation:Type=string
	MovedGracePeriod *metav1.Duration `json:"movedGracePeriod,omitempty"`
	// GracePeriod is the wait before an Unexplained orphan is deleted.
	// +optional
	// +kubebuilder:default="10m"
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('0s')",message="must be a duration such as 0s, 90s or 1h30m"
	// +kubebuilder:validation:Type=string
	GracePeriod *metav1.Duration `json:"gracePeriod,omitempty"`
	// AllowCascade waives the WouldCascade hold: Unexplained orphans are then collected even where
	// that deletes their workload.
	// +optional
	AllowCascade bool `json:"allowCascade,omitempty"`
	// Breaker stops the collection of Unexplained orphans when there are too many.
	// +optional
	// +kubebuilder:default={}
	Breaker Breaker `json:"breaker,omitzero"`
	// Budget limits the deletions in flight.
	// +optional
	// +kubebuilder:default={}
	Budget Budget `json:"budget,omitzero"`
	// RestoreSettlePeriod is how long Unexplained orphans are held after a restore ends.
	// +optional
	// +kubebuilder:default="1h"
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('0s')",message="must be a duration such as 0s, 90s or 1h30m"
	// +kubebuilder:validation:Type=string
	RestoreSettlePeriod *metav1.Duration `json:"restoreSettlePeriod,omitempty"`
	// Retention is how long an Orphan and its saved copy stay after collection.
	// +optional
	// +kubebuilder:default="168h"
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('0s')",message="must be a duration such as 0s, 90s or 1h30m"
	// +kubebuilder:validation:Type=string
	Retention *metav1.Duration `json:"retention,omitempty"`
	// PullModelNamespace holds ACM's ConfigMap multicluster-integrations-config.
	// +optional
	// +kubebuilder:default=open-cluster-management
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	PullModelNamespace string `json:"pullModelNamespace,omitempty"`
}

// Breaker counts the Unexplained orphans of one hub namespace. It opens above both MinOrphans and
// Percent, above MaxOrphans, or at two when no Application is left in that namespace.
// +kubebuilder:validation:XValidation:rule="!has(self.minOrphans) || !has(self.maxOrphans) || self.minOrphans <= self.maxOrphans",message="minOrphans must not be above maxOrphans",fieldPath=".minOrphans"
type Breaker struct {
	// MinOrphans is the count up to which Percent does not apply.
	// +optional
	// +kubebuilder:default=5
	// +kubebuilder:validation:Minimum=0
	MinOrphans *int32 `json:"minOrphans,omitempty"`
	// Percent is the tolerated share of the namespace's works.
	// +optional
	// +kubebuilder:default=10
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	Percent *int32 `json:"percent,omitempty"`
	// MaxOrphans is the tolerated count in a namespace of any size.
	// +optional
	// +kubebuilder:default=50
	// +kubebuilder:validation:Minimum=0
	MaxOrphans *int32 `json:"maxOrphans,omitempty"`
	// Window is how long a collected orphan still counts.
	// +optional
	// +kubebuilder:default="1h"
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('0s')",message="must be a duration such as 0s, 90s or 1h30m"
	// +kubebuilder:validation:Type=string
	Window *metav1.Duration `json:"window,omitempty"`
}

// Budget limits how much one cluster tears down at once.
type Budget struct {
	// PerCluster is the most orphans that may be deleting on one cluster.
	// +optional
	// +kubebuilder:default=10
	// +kubebuilder:validation:Minimum=1
	PerCluster *int32 `json:"perCluster,omitempty"`
	// StuckAfter is when a deletion counts as stuck and frees its slot.
	// +optional
	// +kubebuilder:default="10m"
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('1s')",message="must be a duration of 1s or more, such as 90s or 1h30m"
	// +kubebuilder:validation:Type=string
	StuckAfter *metav1.Duration `json:"stuckAfter,omitempty"`
}

// CollectionPolicyList is a list of CollectionPolicies.
// +kubebuilder:object:root=true
type CollectionPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []CollectionPolicy `json:"items"`
}
