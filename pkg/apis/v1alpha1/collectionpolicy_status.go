package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// CollectionPolicyStatus sums up the fleet.
type CollectionPolicyStatus struct {
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// +optional
	Works WorkTotals `json:"works,omitzero"`
	// +optional
	Orphans OrphanTotals `json:"orphans,omitzero"`
}

// WorkTotals counts the works that deliver an Application.
type WorkTotals struct {
	Total int32 `json:"total"`
	// ReadOnly counts the works without an Application that are frozen on purpose.
	ReadOnly int32 `json:"readOnly"`
}

// OrphanTotals counts orphans by phase.
type OrphanTotals struct {
	Waiting  int32 `json:"waiting"`
	Held     int32 `json:"held"`
	Deleting int32 `json:"deleting"`
}
