package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

// Phase is where an orphan stands.
// +kubebuilder:validation:Enum=Waiting;Held;Deleting;Collected
type Phase string

// The phases of an orphan.
const (
	// PhaseWaiting will be deleted without anybody's help.
	PhaseWaiting Phase = "Waiting"
	// PhaseHeld stays until something changes or a person decides.
	PhaseHeld Phase = "Held"
	// PhaseDeleting has been deleted on the hub, and the cluster is removing what it delivered.
	PhaseDeleting Phase = "Deleting"
	// PhaseCollected means that the work is gone.
	PhaseCollected Phase = "Collected"
)

// Conditions of an Orphan.
const (
	OrphanHeld      = "Held"
	OrphanCollected = "Collected"
)

// Orphan records one ManifestWork that its Application left behind. It is only a record: nothing
// written here can cause a deletion.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=gitops-gc
// +kubebuilder:printcolumn:name=Work,type=string,JSONPath=`.spec.work.name`
// +kubebuilder:printcolumn:name=Phase,type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.reason`
// +kubebuilder:printcolumn:name=Cause,type=string,JSONPath=`.status.cause`,priority=1
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.message`,priority=1
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type Orphan struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec OrphanSpec `json:"spec"`
	// +optional
	Status OrphanStatus `json:"status,omitzero"`
}

// OrphanSpec names the work. It also holds the saved copy, because a hub restore drops status.
type OrphanSpec struct {
	// Work is the ManifestWork, in this namespace.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="work is immutable"
	Work WorkReference `json:"work"`
	// Application is the hub Application that the work was made for, as namespace/name.
	// +optional
	Application string `json:"application,omitempty"`
	// ApplicationSet is the set that made the Application, as namespace/name.
	// +optional
	ApplicationSet string `json:"applicationSet,omitempty"`
	// Saved is written before the work is deleted.
	// +optional
	Saved *SavedCopy `json:"saved,omitempty"`
}

// WorkReference identifies one incarnation of a ManifestWork.
type WorkReference struct {
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=128
	UID types.UID `json:"uid"`
}

// SavedCopy is what it takes to bring a work back.
type SavedCopy struct {
	// Time is when the copy was taken.
	Time metav1.MicroTime `json:"time"`
	// Reason is why the work was due at that time: its cause, or Approved.
	// +optional
	Reason Reason `json:"reason,omitempty"`
	// Cause is why the work was an orphan at that time.
	// +optional
	Cause Reason `json:"cause,omitempty"`
	// Work is the ManifestWork with its name, labels, annotations and spec, ready to be created.
	// +kubebuilder:pruning:PreserveUnknownFields
	Work runtime.RawExtension `json:"work"`
}

// OrphanStatus is the latest verdict.
type OrphanStatus struct {
	// +optional
	Phase Phase `json:"phase,omitempty"`
	// Reason is why the orphan is in this phase.
	// +optional
	Reason Reason `json:"reason,omitempty"`
	// Cause is why the work is an orphan: Moved, Superseded, Retargeted or Unexplained.
	// +optional
	Cause Reason `json:"cause,omitempty"`
	// Message says what happens next, or what to do.
	// +optional
	Message string `json:"message,omitempty"`
	// Since is when the phase or the reason last changed.
	// +optional
	Since *metav1.Time `json:"since,omitempty"`
	// DueTime is when the grace period ends.
	// +optional
	DueTime *metav1.Time `json:"dueTime,omitempty"`
	// Conditions are Held and Collected.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// OrphanList is a list of Orphans.
// +kubebuilder:object:root=true
type OrphanList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []Orphan `json:"items"`
}
