package v1alpha1

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The agent's rhythm.
const (
	// HeartbeatPeriod is the mean time between two writes of an unchanged report.
	HeartbeatPeriod = 5 * time.Minute
	// SilentAfter is when the hub stops believing a report: two missed heartbeats, with their jitter.
	SilentAfter = 12 * time.Minute
)

// Conditions of a ClusterReport. True is good. The hub turns all of them to Unknown, with reason
// ReasonAgentSilent, when the agent stops writing.
const (
	ReportAgentReporting       = "AgentReporting"
	ReportApplicationsFresh    = "ApplicationsFresh"
	ReportShardsHealthy        = "ShardsHealthy"
	ReportTeardownsProgressing = "TeardownsProgressing"
	ReportNoLeftovers          = "NoLeftovers"
	ReportGuardInForce         = "GuardInForce"
)

// ReasonAgentSilent is the reason of every condition of a report that is no longer written.
const ReasonAgentSilent = "AgentSilent"

// Reasons that the agent gives its conditions. A False ApplicationsFresh, ShardsHealthy or NoLeftovers
// has the word of its first offender instead: an ApplicationState, a ShardReason or a LeftoverReason.
const (
	// ReportReasonHealthy is the reason of a True condition.
	ReportReasonHealthy = "Healthy"
	// ReportReasonNoArgoCD means that the cluster has no Argo CD to judge.
	ReportReasonNoArgoCD = "NoArgoCD"
	// ReportReasonUnreadable means that a read from the cluster's API server fails.
	ReportReasonUnreadable = "Unreadable"
	// ReportReasonInconclusive means that the evidence shows neither a fault nor health.
	ReportReasonInconclusive = "Inconclusive"
	// ReportReasonTeardownStuck is the reason of a False TeardownsProgressing.
	ReportReasonTeardownStuck = "TeardownStuck"
)

// ClusterReport is what one cluster's agent sees. The hub treats it as untrusted input about that
// one cluster.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=gitops-gc
// +kubebuilder:validation:XValidation:rule="self.metadata.name == 'gitops-gc'",message="metadata.name must be gitops-gc"
// +kubebuilder:printcolumn:name=Applications,type=integer,JSONPath=`.status.totals.applications`
// +kubebuilder:printcolumn:name=Fresh,type=string,JSONPath=`.status.conditions[?(@.type=="ApplicationsFresh")].status`
// +kubebuilder:printcolumn:name=Shards,type=string,JSONPath=`.status.conditions[?(@.type=="ShardsHealthy")].status`
// +kubebuilder:printcolumn:name=Guard,type=string,JSONPath=`.status.conditions[?(@.type=="GuardInForce")].status`
// +kubebuilder:printcolumn:name=Heartbeat,type=date,JSONPath=`.status.heartbeatTime`
type ClusterReport struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// +optional
	Status ClusterReportStatus `json:"status,omitzero"`
}

// ClusterReportStatus stays under 256 KiB. Lists put problems first and may be cut; totals are exact.
type ClusterReportStatus struct {
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=16
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// HeartbeatTime is when the agent wrote this report, on the cluster's clock.
	// +optional
	HeartbeatTime *metav1.Time `json:"heartbeatTime,omitempty"`
	// +optional
	AgentVersion string `json:"agentVersion,omitempty"`
	// +optional
	Totals ReportTotals `json:"totals,omitzero"`
	// +optional
	Instances []InstanceReport `json:"instances,omitempty"`
	// +optional
	Applications []ApplicationReport `json:"applications,omitempty"`
	// +optional
	Shards []ShardFinding `json:"shards,omitempty"`
	// +optional
	SharedNamespaces []SharedNamespace `json:"sharedNamespaces,omitempty"`
	// +optional
	Leftovers []Leftover `json:"leftovers,omitempty"`
}

// ReportTotals counts everything that the agent saw, listed or not.
type ReportTotals struct {
	Applications int32 `json:"applications"`
	// States counts Applications by freshness.
	// +optional
	States map[ApplicationState]int32 `json:"states,omitempty"`
	// Cascading counts the delivered Applications that have a cascade finalizer. When that many are
	// listed, the hub knows that an unlisted one has none.
	// +optional
	Cascading int32 `json:"cascading,omitempty"`
	// +optional
	StuckTeardowns int32 `json:"stuckTeardowns,omitempty"`
	// +optional
	ShardFindings int32 `json:"shardFindings,omitempty"`
	// +optional
	SharedNamespaces int32 `json:"sharedNamespaces,omitempty"`
	// +optional
	Leftovers int32 `json:"leftovers,omitempty"`
	// Evictions counts the leftovers that are counting down to eviction.
	// +optional
	Evictions int32 `json:"evictions,omitempty"`
}

// InstanceReport is one Argo CD instance that the agent found.
type InstanceReport struct {
	Namespace string `json:"namespace"`
	// Controller is the application controller's workload, as Kind/name.
	Controller string `json:"controller"`
	Replicas   int32  `json:"replicas"`
	// StaleAfter is the age at which its Applications are Stale. It is absent where age says nothing.
	// +optional
	StaleAfter string `json:"staleAfter,omitempty"`
}

// ApplicationState is an Application's freshness.
// +kubebuilder:validation:Enum=Fresh;Stale;NeverReconciled;Erroring;OperationStuck;Paused;Unknown
type ApplicationState string

// The freshness states.
const (
	StateFresh           ApplicationState = "Fresh"
	StateStale           ApplicationState = "Stale"
	StateNeverReconciled ApplicationState = "NeverReconciled"
	StateErroring        ApplicationState = "Erroring"
	StateOperationStuck  ApplicationState = "OperationStuck"
	StatePaused          ApplicationState = "Paused"
	StateUnknown         ApplicationState = "Unknown"
)

// ApplicationReport is one Application on the cluster.
type ApplicationReport struct {
	Namespace string           `json:"namespace"`
	Name      string           `json:"name"`
	State     ApplicationState `json:"state"`
	// Since is when a state other than Fresh began.
	// +optional
	Since *metav1.Time `json:"since,omitempty"`
	// Message gives the cause and the remedy of a state other than Fresh.
	// +optional
	Message string `json:"message,omitempty"`
	// Deletion is set for an Application that a work delivered.
	// +optional
	Deletion *DeletionImpact `json:"deletion,omitempty"`
	// Teardown is set while the Application is terminating.
	// +optional
	Teardown *Teardown `json:"teardown,omitempty"`
}

// DeletionImpact is what deleting an Application would do.
type DeletionImpact struct {
	// Cascades is true when the live Application has a cascade finalizer.
	// +optional
	Cascades bool `json:"cascades,omitempty"`
	// +optional
	Resources int32 `json:"resources,omitempty"`
	// +optional
	Volumes int32 `json:"volumes,omitempty"`
	// +optional
	Namespaces int32 `json:"namespaces,omitempty"`
	// SharedNamespaces are those of its Namespaces that another live Application uses.
	// +optional
	SharedNamespaces []string `json:"sharedNamespaces,omitempty"`
	// Unguarded is true when the guard leaves out one of SharedNamespaces, because it opted out.
	// +optional
	Unguarded bool `json:"unguarded,omitempty"`
}

// Teardown says what a terminating Application waits for.
type Teardown struct {
	Since metav1.Time `json:"since"`
	// Stuck is true once the teardown has taken too long.
	// +optional
	Stuck bool `json:"stuck,omitempty"`
	// +optional
	Wave *int32 `json:"wave,omitempty"`
	// Object is the blocking object, as Kind namespace/name.
	// +optional
	Object string `json:"object,omitempty"`
	// +optional
	Finalizers []string `json:"finalizers,omitempty"`
	// Message says the above, or the cause where no object blocks, in one sentence.
	Message string `json:"message"`
}

// ShardReason is one kind of shard fault.
// +kubebuilder:validation:Enum=Unowned;DoublyOwned;ShardDown;ReplicaMismatch;HeartbeatDead
type ShardReason string

// The shard faults.
const (
	ShardUnowned         ShardReason = "Unowned"
	ShardDoublyOwned     ShardReason = "DoublyOwned"
	ShardDown            ShardReason = "ShardDown"
	ShardReplicaMismatch ShardReason = "ReplicaMismatch"
	ShardHeartbeatDead   ShardReason = "HeartbeatDead"
)

// ShardFinding is one fault of one Argo CD instance.
type ShardFinding struct {
	// Instance is the namespace of the Argo CD instance.
	Instance string      `json:"instance"`
	Reason   ShardReason `json:"reason"`
	// +optional
	Destination string `json:"destination,omitempty"`
	// Shard is the shard at fault, or the one that should own Destination, where that is known.
	// +optional
	Shard *int32 `json:"shard,omitempty"`
	// Applications counts the Applications affected.
	// +optional
	Applications int32       `json:"applications,omitempty"`
	Since        metav1.Time `json:"since"`
	Message      string      `json:"message"`
	Remedy       string      `json:"remedy"`
}

// SharedNamespace is a Namespace that one Application could delete while others use it.
type SharedNamespace struct {
	Name string `json:"name"`
	// Applications are its users, as namespace/name.
	// +optional
	Applications []string `json:"applications,omitempty"`
	// Guarded is true when the guard refuses its deletion.
	// +optional
	Guarded bool `json:"guarded,omitempty"`
}

// LeftoverReason is one kind of leftover.
// +kubebuilder:validation:Enum=Evicting;Ownerless
type LeftoverReason string

// The leftovers that only the cluster sees.
const (
	LeftoverEvicting  LeftoverReason = "Evicting"
	LeftoverOwnerless LeftoverReason = "Ownerless"
)

// Leftover is reported, never deleted.
type Leftover struct {
	Reason LeftoverReason `json:"reason"`
	// Name is the work's name, or the Application's namespace/name.
	Name string `json:"name"`
	// Since is when the countdown to eviction started.
	// +optional
	Since   *metav1.Time `json:"since,omitempty"`
	Message string       `json:"message"`
}

// ClusterReportList is a list of ClusterReports.
// +kubebuilder:object:root=true
type ClusterReportList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []ClusterReport `json:"items"`
}
