package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Conditions of the CollectionPolicy. True is good. False names the first offenders in its message,
// and Unknown means that nothing is known to be wrong but something cannot be seen.
const (
	// FleetHubReadable is False while the manager cannot read something that it needs.
	FleetHubReadable = "HubReadable"
	// FleetNoOrphansHeld is False while an orphan is held for any reason but ReasonKeep.
	FleetNoOrphansHeld   = "NoOrphansHeld"
	FleetBreakersClosed  = "BreakersClosed"
	FleetAgentsReporting = "AgentsReporting"
	// FleetTeardownsProgressing also covers stuck collections and hub Applications that wait too long.
	FleetTeardownsProgressing = ReportTeardownsProgressing
	FleetApplicationsFresh    = ReportApplicationsFresh
	FleetShardsHealthy        = ReportShardsHealthy
	FleetNoLeftovers          = ReportNoLeftovers
	// FleetGuardInForce is False for a Notice too: a guard that is off on purpose is still off.
	FleetGuardInForce = ReportGuardInForce
)

// Reasons that only the fleet's summary has.
const (
	// ReasonAwaitingReport is a cluster whose add-on is too new for its agent to count as silent.
	ReasonAwaitingReport = "AwaitingReport"
	// ReasonDeletionStuck is an orphan that has been Deleting for longer than spec.budget.stuckAfter.
	ReasonDeletionStuck = "DeletionStuck"
	// ReasonNoAgents is the reason of a condition that no agent's report speaks to.
	ReasonNoAgents = "NoAgents"
	// ReasonNotJudged is the reason of a condition about orphans before the collector's first round.
	ReasonNotJudged = "NotJudged"
	// ReasonOther stands for what a report counts but does not list, and for words that the hub does not know.
	ReasonOther = "Other"
)

// Bounds of the lists in a CollectionPolicyStatus. The counts beside them are exact.
const (
	MaxExamples = 5
	MaxBreakers = 20
)

// CollectionPolicyStatus sums up the fleet. Its size does not grow with the fleet, and it is written
// only when it changes: Manager says how to tell whether anybody still stands behind it.
type CollectionPolicyStatus struct {
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// +optional
	Manager ManagerInfo `json:"manager,omitzero"`
	// +optional
	Works WorkTotals `json:"works"`
	// +optional
	Orphans OrphanTotals `json:"orphans"`
	// +optional
	Breakers BreakerTotals `json:"breakers"`
	// +optional
	Clusters ClusterTotals `json:"clusters"`
	// +optional
	Applications ApplicationTotals `json:"applications"`
	// +optional
	Teardowns TeardownTotals `json:"teardowns"`
	// Unread lists what the manager cannot read. Counts that rest on it are the last ones seen.
	// +optional
	Unread []UnreadResource `json:"unread,omitempty"`
	// Findings is what is wrong or in doubt about the clusters, worst first, with equal rows folded.
	// +optional
	Findings []Finding `json:"findings,omitempty"`
}

// ManagerInfo identifies the manager that wrote a status.
type ManagerInfo struct {
	// +optional
	Version string `json:"version,omitempty"`
	// Lease is the leader's Lease. Once it has expired or has no holder, no manager is at work and
	// this status is old. It is absent when the manager runs without leader election.
	// +optional
	Lease *LeaseReference `json:"lease,omitempty"`
}

// LeaseReference names a coordination.k8s.io Lease.
type LeaseReference struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// WorkTotals counts the works that deliver an Application.
type WorkTotals struct {
	Total int32 `json:"total"`
	// ReadOnly counts the works without an Application that are frozen on purpose.
	ReadOnly int32 `json:"readOnly"`
}

// OrphanTotals counts the orphans that still exist.
type OrphanTotals struct {
	Waiting  int32 `json:"waiting"`
	Held     int32 `json:"held"`
	Deleting int32 `json:"deleting"`
	// Stuck counts those of Deleting that have taken longer than spec.budget.stuckAfter.
	// +optional
	Stuck int32 `json:"stuck"`
	// Classes splits them by phase and reason: Held, Deleting, then Waiting, and the largest first.
	// +optional
	Classes []OrphanClass `json:"classes,omitempty"`
}

// OrphanClass is the orphans of one phase and reason.
type OrphanClass struct {
	Phase  Phase  `json:"phase"`
	Reason Reason `json:"reason"`
	Count  int32  `json:"count"`
	// Examples are the first few works, as cluster/name.
	// +optional
	Examples []string `json:"examples,omitempty"`
}

// BreakerTotals counts the hub namespaces whose breaker is open.
type BreakerTotals struct {
	Open int32 `json:"open"`
	// Namespaces lists those with the most orphans.
	// +optional
	Namespaces []OpenBreaker `json:"namespaces,omitempty"`
}

// OpenBreaker is the numbers that opened one hub namespace's breaker.
type OpenBreaker struct {
	Namespace string `json:"namespace"`
	// Unexplained counts the Unexplained orphans that are waiting, held or deleting.
	Unexplained int32 `json:"unexplained"`
	// Collected counts those collected within the breaker's window.
	Collected int32 `json:"collected"`
	// Works counts the works that name an Application in the namespace.
	Works        int32 `json:"works"`
	Applications int32 `json:"applications"`
}

// ClusterTotals counts clusters. An agent for the hub's own Argo CD counts in Reporting and Silent
// even where the hub is no ManagedCluster.
type ClusterTotals struct {
	// Total counts the ManagedClusters.
	Total int32 `json:"total"`
	// Enabled counts those with the add-on.
	Enabled int32 `json:"enabled"`
	// Available counts those of Enabled where the cluster and the add-on are available, so that
	// orphans can be collected.
	Available int32 `json:"available"`
	// Reporting counts the agents that write their report.
	Reporting int32 `json:"reporting"`
	// Silent counts the agents that have stopped writing it, or never began.
	Silent int32 `json:"silent"`
	// Guarded counts those of Reporting that have the Namespace guard in force.
	Guarded int32 `json:"guarded"`
}

// ApplicationTotals counts the Applications on the clusters. Those of a silent agent are Unknown.
type ApplicationTotals struct {
	Total int64 `json:"total"`
	// +optional
	States map[ApplicationState]int64 `json:"states,omitempty"`
}

// TeardownTotals counts the deletions of Applications that have not finished.
type TeardownTotals struct {
	// Stuck counts the terminating Applications that the clusters report as stuck.
	Stuck int64 `json:"stuck"`
	// Waiting counts the terminating hub Applications that wait for their work to go.
	Waiting int32 `json:"waiting"`
	// Overdue counts those of Waiting that have waited for longer than spec.budget.stuckAfter.
	Overdue int32 `json:"overdue"`
}

// UnreadResource is a resource that the manager cannot read.
type UnreadResource struct {
	// Resource is named as RBAC names it.
	Resource string `json:"resource"`
	// Reason is Forbidden for a missing right, and otherwise Unreadable.
	Reason  Reason `json:"reason"`
	Message string `json:"message"`
}

// Severity says how much a finding matters.
// +kubebuilder:validation:Enum=Problem;Doubt;Notice
type Severity string

// The severities, worst first.
const (
	// SeverityProblem makes its topic's condition False.
	SeverityProblem Severity = "Problem"
	// SeverityDoubt makes it Unknown.
	SeverityDoubt Severity = "Doubt"
	// SeverityNotice is expected, or chosen, and leaves it as it is.
	SeverityNotice Severity = "Notice"
)

// Topic is what a finding is about.
type Topic string

// The topics, and what a finding's Count counts under each. A finding that repeats a report's
// condition, as every Doubt does, counts clusters.
const (
	// TopicAgents counts clusters.
	TopicAgents Topic = "Agents"
	// TopicShards counts shard faults.
	TopicShards Topic = "Shards"
	// TopicApplications counts Applications on the clusters.
	TopicApplications Topic = "Applications"
	// TopicTeardowns counts stuck Applications on the clusters.
	TopicTeardowns Topic = "Teardowns"
	// TopicHubTeardowns counts hub Applications that wait for their work. Overdue ones are a Problem.
	TopicHubTeardowns Topic = "HubTeardowns"
	// TopicLeftovers counts leftovers. The reason Evicting is the eviction countdowns.
	TopicLeftovers Topic = "Leftovers"
	// TopicGuard counts clusters.
	TopicGuard Topic = "Guard"
)

// Finding is everything in the fleet with one severity, topic and reason.
type Finding struct {
	Severity Severity `json:"severity"`
	Topic    Topic    `json:"topic"`
	// Reason is the word that the reports, the metrics and the docs use.
	Reason string `json:"reason"`
	// Count counts the offenders.
	Count int64 `json:"count"`
	// Clusters counts the clusters that they are on.
	Clusters int32 `json:"clusters"`
	// Examples has one offender from each of the clusters with the most.
	// +optional
	Examples []Offender `json:"examples,omitempty"`
}

// Offender is one example of a finding. Name and Message may be a cluster's own text, cut short and
// without control characters.
type Offender struct {
	Cluster string `json:"cluster"`
	// Count counts the finding's offenders on this cluster.
	Count int64 `json:"count"`
	// Name is the first of them: an Application as namespace/name, a destination or a work. It is
	// absent where the offender is the cluster.
	// +optional
	Name string `json:"name,omitempty"`
	// +optional
	Since *metav1.Time `json:"since,omitempty"`
	// Message gives the cause and the remedy.
	// +optional
	Message string `json:"message,omitempty"`
}
