package v1alpha1

// Reason is one word for why a work is kept, waiting, held or collected. It is the same word in
// status, Events, metrics, the CLI and docs/reasons.md.
type Reason string

// Why a work is not an orphan.
const (
	ReasonInUse    Reason = "InUse"
	ReasonReadOnly Reason = "ReadOnly"
)

// Why a work is an orphan: its cause.
const (
	ReasonMoved       Reason = "Moved"
	ReasonSuperseded  Reason = "Superseded"
	ReasonRetargeted  Reason = "Retargeted"
	ReasonUnexplained Reason = "Unexplained"
)

// Why an orphan that nothing holds goes early, or late.
const (
	ReasonApproved  Reason = "Approved"
	ReasonWaveOrder Reason = "WaveOrder"
	ReasonBudget    Reason = "Budget"
	// ReasonDeletedByOther marks an orphan whose deletion somebody else asked for.
	ReasonDeletedByOther Reason = "DeletedByOther"
)

// Holds that no approval overrides.
const (
	ReasonKeep                Reason = "Keep"
	ReasonForbidden           Reason = "Forbidden"
	ReasonUnreadable          Reason = "Unreadable"
	ReasonArgoCDMissing       Reason = "ArgoCDMissing"
	ReasonNamespaceGone       Reason = "NamespaceGone"
	ReasonRestoreRunning      Reason = "RestoreRunning"
	ReasonHubPassive          Reason = "HubPassive"
	ReasonPullModelDisabled   Reason = "PullModelDisabled"
	ReasonRetainedForFailover Reason = "RetainedForFailover"
	ReasonClusterUnavailable  Reason = "ClusterUnavailable"
	ReasonAddonUnavailable    Reason = "AddonUnavailable"
	ReasonObserve             Reason = "Observe"
)

// Holds that an approval overrides.
const (
	ReasonUnrecognized      Reason = "Unrecognized"
	ReasonStillPlaced       Reason = "StillPlaced"
	ReasonPlacementUnknown  Reason = "PlacementUnknown"
	ReasonDisasterRecovery  Reason = "DisasterRecovery"
	ReasonSuccessorNotReady Reason = "SuccessorNotReady"
	ReasonWouldDestroy      Reason = "WouldDestroy"
	ReasonBreakerOpen       Reason = "BreakerOpen"
	ReasonRestoreSettling   Reason = "RestoreSettling"
	ReasonWouldCascade      Reason = "WouldCascade"
)
