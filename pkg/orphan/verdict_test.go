package orphan

import (
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	api "open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/propagation"
)

var now = time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)

func ref(namespace, name string) types.NamespacedName {
	return types.NamespacedName{Namespace: namespace, Name: name}
}

// world is evidence with the parts that Weigh works from, so that an edit can change either.
type world struct {
	Evidence
	decision  *Decision
	placement *Placement
	recovery  *Recovery
}

// moved is a work on east whose placement has moved to west, with nothing to hold it and no grace.
func moved(edits ...func(*world)) *Evidence {
	w := &world{
		Evidence: Evidence{
			Work:     &propagation.Work{NamespacedName: ref("east", "web-11111"), UID: "w", Application: ref("argocd", "web"), Set: ref("argocd", "set")},
			Payload:  &propagation.Payload{Application: ref("argocd", "web"), Cascades: true, SyncsFinalizers: true, Applied: true},
			Set:      &Set{NamespacedName: ref("argocd", "set"), Generators: []Generator{{Name: "d"}}, OnlyDecisions: true},
			Cluster:  &Cluster{Name: "east"},
			Addon:    &Addon{Available: true},
			Settings: SettingsOf(api.CollectionPolicySpec{MovedGracePeriod: &metav1.Duration{}, GracePeriod: &metav1.Duration{}}),
			Tally:    Tally{Works: 100, Applications: 99, Unexplained: 1},
			Unread:   map[Resource]Failure{},
		},
		decision:  &Decision{NamespacedName: ref("argocd", "d"), Clusters: map[string]string{"west": ""}},
		placement: &Placement{NamespacedName: ref("argocd", "p"), Count: new(1)},
	}
	for _, edit := range edits {
		edit(w)
	}
	if w.Application != nil {
		w.Set = nil
	}
	switch {
	case w.Set == nil || len(w.Set.Generators) == 0:
	case w.decision == nil:
		w.Placements = []*Placed{Weigh(nil, nil)}
	default:
		selected := []*Decision{w.decision}
		w.Placements = []*Placed{Weigh(selected, []Schedule{{Placement: w.placement, Slices: selected, Recovery: w.recovery}})}
	}
	return &w.Evidence
}

func approved(w *world)   { w.Work.Approved = true }
func preserved(w *world)  { w.Payload.Cascades = false }
func standalone(w *world) { w.Work.Set, w.Set = types.NamespacedName{}, nil }
func emptied(w *world)    { w.decision.Clusters, w.placement.Count = map[string]string{}, new(0) }
func placedHere(w *world) { w.decision.Clusters = map[string]string{"east": ""} }

func succeededOn(cluster string) func(*world) {
	return func(w *world) {
		w.Application = &propagation.Application{NamespacedName: w.Work.Application, UID: "22222", Cluster: cluster}
		w.Successor = &Successor{
			Work:    &propagation.Work{NamespacedName: w.Application.Work(), Application: w.Work.Application},
			Payload: &propagation.Payload{Application: w.Payload.Application, Applied: true},
		}
	}
}

func ramen(relocating bool) func(*world) {
	return func(w *world) { w.placement.External, w.recovery = true, &Recovery{Relocating: relocating} }
}

func reported(age time.Duration, impact *api.DeletionImpact, guard metav1.ConditionStatus) func(*world) {
	return func(w *world) {
		w.Report = &Report{Heard: now.Add(-age), Conditions: []metav1.Condition{
			{Type: api.ReportAgentReporting, Status: metav1.ConditionTrue}, {Type: api.ReportGuardInForce, Status: guard},
		}}
		if impact != nil {
			w.Report.Cascading = map[types.NamespacedName]*api.DeletionImpact{w.Payload.Application: impact}
			w.Report.Totals.Cascading = 1
		}
	}
}

func restore(r Restore) func(*world) {
	return func(w *world) { w.Hub.Restores = append(w.Hub.Restores, &r) }
}

type edits = []func(*world)

func TestJudge(t *testing.T) {
	shared := &api.DeletionImpact{Cascades: true, SharedNamespaces: []string{"shared"}}
	update := func(w *world) { w.Payload.SyncsFinalizers = false }
	sibling := func(listed ...string) func(*world) {
		return func(w *world) {
			w.Sibling, w.Set.Listed = &propagation.Application{NamespacedName: ref("argocd", "other")}, listed
		}
	}
	day := 24 * time.Hour
	for name, c := range map[string]struct {
		edits  edits
		action Action
		reason api.Reason
	}{
		"in use": {edits{func(w *world) {
			w.Application = &propagation.Application{NamespacedName: w.Work.Application, UID: "11111-2", Cluster: "east"}
		}, approved}, Keep, api.ReasonInUse},
		"ReadOnly":               {edits{func(w *world) { w.Payload.ReadOnly = true }, approved}, Keep, api.ReasonReadOnly},
		"already deleted":        {edits{func(w *world) { w.Work.Deleting = now }}, Leaving, api.ReasonDeletedByOther},
		"Application unreadable": {edits{func(w *world) { w.Unread[Applications] = Failure{Forbidden: true} }}, Unknown, api.ReasonForbidden},
		"payload unreadable":     {edits{func(w *world) { w.Payload, w.Unread[Works] = nil, Failure{} }, approved}, Hold, api.ReasonUnreadable},

		"moved":                  {nil, Collect, api.ReasonMoved},
		"moved, no Placement":    {edits{func(w *world) { w.placement = nil }}, Collect, api.ReasonMoved},
		"relocating":             {edits{emptied, ramen(true)}, Collect, api.ReasonMoved},
		"failed over":            {edits{ramen(false)}, Collect, api.ReasonMoved},
		"superseded":             {edits{succeededOn("east")}, Collect, api.ReasonSuperseded},
		"retargeted":             {edits{succeededOn("west")}, Collect, api.ReasonRetargeted},
		"standalone":             {edits{standalone, preserved}, Collect, api.ReasonUnexplained},
		"set gone":               {edits{preserved, func(w *world) { w.Set = nil }}, Collect, api.ReasonUnexplained},
		"set without placements": {edits{preserved, func(w *world) { w.Set.Generators = nil }}, Collect, api.ReasonUnexplained},
		"other generators":       {edits{preserved, func(w *world) { w.Set.OnlyDecisions = false }}, Collect, api.ReasonUnexplained},
		"empty decision":         {edits{preserved, emptied}, Collect, api.ReasonUnexplained},
		"confirmed no status":    {edits{preserved, emptied, func(w *world) { w.decision.Clusters = nil }}, Collect, api.ReasonUnexplained},
		"dropped by its set":     {edits{preserved, placedHere, sibling("other")}, Collect, api.ReasonUnexplained},

		"still placed":             {edits{placedHere}, Hold, api.ReasonStillPlaced},
		"placed, mixed generators": {edits{placedHere, func(w *world) { w.Set.OnlyDecisions = false }}, Hold, api.ReasonStillPlaced},
		"placed and still listed":  {edits{placedHere, sibling("other", "web")}, Hold, api.ReasonStillPlaced},
		"placed, list unknown":     {edits{placedHere, sibling()}, Hold, api.ReasonStillPlaced},
		"retained, though dropped": {edits{ramen(false), sibling("other"), approved, func(w *world) {
			w.decision.Add("east", retainedForFailover)
			w.decision.Add("east", "")
		}}, Hold, api.ReasonRetainedForFailover},
		"no decision":             {edits{func(w *world) { w.decision = nil }}, Hold, api.ReasonPlacementUnknown},
		"no status":               {edits{func(w *world) { w.decision.Clusters = nil }}, Hold, api.ReasonPlacementUnknown},
		"not scheduled":           {edits{func(w *world) { w.placement.Count = nil }}, Hold, api.ReasonPlacementUnknown},
		"Placement just deleted":  {edits{func(w *world) { w.placement, w.decision.Owned = nil, true }}, Hold, api.ReasonPlacementUnknown},
		"malformed set":           {edits{func(w *world) { w.Set = &Set{Malformed: true, Problem: "x"} }}, Hold, api.ReasonPlacementUnknown},
		"Ramen empty, no control": {edits{emptied, ramen(true), func(w *world) { w.recovery = nil }}, Hold, api.ReasonPlacementUnknown},
		"successor of another object": {edits{succeededOn("east"), func(w *world) { w.Successor.Payload.Application.Namespace = "x" }},
			Hold, api.ReasonSuccessorNotReady},
		"Application names no cluster": {edits{succeededOn("")}, Hold, api.ReasonSuccessorNotReady},
		"Application terminating":      {edits{succeededOn("east"), func(w *world) { w.Application.Terminating = now }}, Hold, api.ReasonSuccessorNotReady},

		"would cascade":        {edits{standalone}, Hold, api.ReasonWouldCascade},
		"cascade allowed":      {edits{standalone, func(w *world) { w.Settings.AllowCascade = true }}, Collect, api.ReasonUnexplained},
		"cascade approved":     {edits{standalone, approved}, Collect, api.ReasonApproved},
		"released":             {edits{standalone, func(w *world) { w.Payload.Orphaning = true }}, Collect, api.ReasonUnexplained},
		"live finalizer":       {edits{preserved, reported(day, &api.DeletionImpact{Cascades: true}, "True")}, Hold, api.ReasonWouldDestroy},
		"Update, no report":    {edits{preserved, update}, Hold, api.ReasonWouldDestroy},
		"Update, old report":   {edits{preserved, update, reported(api.SilentAfter, nil, "True")}, Hold, api.ReasonWouldDestroy},
		"Update, cut report":   {edits{preserved, update, reported(0, nil, "True"), func(w *world) { w.Report.Totals.Cascading = 1 }}, Hold, api.ReasonWouldDestroy},
		"Update, clear report": {edits{preserved, update, reported(0, nil, "True")}, Collect, api.ReasonMoved},
		"Update, superseded":   {edits{preserved, update, succeededOn("east")}, Collect, api.ReasonSuperseded},
		"shared, no guard":     {edits{reported(0, shared, "False")}, Hold, api.ReasonWouldDestroy},
		"shared, silent guard": {edits{reported(day, shared, "True")}, Hold, api.ReasonWouldDestroy},
		"shared, opted out": {edits{reported(0, &api.DeletionImpact{Cascades: true, SharedNamespaces: []string{"a"}, Unguarded: true}, "True")},
			Hold, api.ReasonWouldDestroy},
		"shared, guarded": {edits{reported(0, shared, "True")}, Collect, api.ReasonMoved},

		"activated after passive days": {edits{restore(Restore{Hub: true, SkipsClusters: true, Created: now.Add(-2 * day)}), restore(Restore{Hub: true, Created: now.Add(-day)})},
			Collect, api.ReasonMoved},
		"passive despite a later Velero restore": {edits{restore(Restore{Hub: true, SkipsClusters: true, Created: now.Add(-2 * day)}), restore(Restore{Created: now.Add(-day)})},
			Hold, api.ReasonHubPassive},
		"settling spares a move": {edits{restore(Restore{Ended: now})}, Collect, api.ReasonMoved},
		"settled":                {edits{standalone, preserved, restore(Restore{Ended: now.Add(-time.Hour)})}, Collect, api.ReasonUnexplained},
		"breaker spares a move":  {edits{func(w *world) { w.Tally.Unexplained = 99 }}, Collect, api.ReasonMoved},

		"a hold shows through Observe":       {edits{placedHere, func(w *world) { w.Settings.Observe, w.Addon = true, nil }}, Hold, api.ReasonStillPlaced},
		"a missing right shows before those": {edits{func(w *world) { w.Addon, w.Unread[HubRestores] = nil, Failure{Forbidden: true} }}, Hold, api.ReasonForbidden},
	} {
		t.Run(name, func(t *testing.T) {
			v := Judge(moved(c.edits...), now)
			require.Equal(t, c.action, v.Action, v.Message)
			require.Equal(t, c.reason, v.Reason, v.Message)
		})
	}
}

// holds has one way into each hold, from a work that would otherwise be collected.
var holds = map[api.Reason]edits{
	api.ReasonKeep:                {func(w *world) { w.Work.Keep = true }},
	api.ReasonForbidden:           {func(w *world) { w.Unread[Reports] = Failure{Forbidden: true} }},
	api.ReasonUnreadable:          {func(w *world) { w.Unread[Decisions] = Failure{} }},
	api.ReasonArgoCDMissing:       {func(w *world) { w.Hub.ArgoCDMissing = true }},
	api.ReasonNamespaceGone:       {func(w *world) { w.Hub.NamespaceGone = true }},
	api.ReasonRestoreRunning:      {restore(Restore{Running: true})},
	api.ReasonHubPassive:          {restore(Restore{Hub: true, Syncing: true})},
	api.ReasonPullModelDisabled:   {func(w *world) { w.Hub.PullModelDisabled = true }},
	api.ReasonRetainedForFailover: {ramen(false), func(w *world) { w.decision.Add("east", retainedForFailover) }},
	api.ReasonClusterUnavailable:  {func(w *world) { w.Cluster = nil }},
	api.ReasonAddonUnavailable:    {func(w *world) { w.Addon.Deleting = true }},
	api.ReasonObserve:             {func(w *world) { w.Settings.Observe = true }},
	api.ReasonUnrecognized:        {func(w *world) { w.Payload.Oddity = "x" }},
	api.ReasonStillPlaced:         {placedHere},
	api.ReasonPlacementUnknown:    {func(w *world) { w.placement.Count = new(2) }},
	api.ReasonDisasterRecovery:    {ramen(true), func(w *world) { w.recovery.Deleting = true }},
	api.ReasonSuccessorNotReady:   {succeededOn("west"), func(w *world) { w.Successor = nil }},
	api.ReasonWouldDestroy:        {func(w *world) { w.Twin = &propagation.Application{} }},
	api.ReasonBreakerOpen:         {standalone, func(w *world) { w.Tally.Unexplained = 51 }},
	api.ReasonRestoreSettling:     {standalone, restore(Restore{Ended: now.Add(-time.Minute)})},
	api.ReasonWouldCascade:        {standalone},
}

func TestApprovalAndWayOut(t *testing.T) {
	manual, err := os.ReadFile("../../docs/reasons.md")
	require.NoError(t, err)
	require.Len(t, holds, len(firm)+len(approvable))
	overridden := []api.Reason{
		api.ReasonUnrecognized, api.ReasonStillPlaced, api.ReasonPlacementUnknown, api.ReasonDisasterRecovery, api.ReasonSuccessorNotReady,
		api.ReasonWouldDestroy, api.ReasonBreakerOpen, api.ReasonRestoreSettling, api.ReasonWouldCascade,
	}
	for reason, way := range holds {
		v := Judge(moved(way...), now)
		require.Equal(t, reason, v.Reason)
		require.NotEmpty(t, wayOut(reason))
		require.Contains(t, v.Message, wayOut(reason))
		require.Contains(t, string(manual), "`"+reason+"`")

		v = Judge(moved(append(way, approved)...), now)
		require.Equal(t, slices.Contains(overridden, reason), v.Action == Collect, reason)
	}
}

func TestGrace(t *testing.T) {
	judge := func(grace Grace, at time.Time, more ...func(*world)) Verdict {
		e := moved(more...)
		e.Settings, e.Grace = SettingsOf(api.CollectionPolicySpec{}), grace
		return Judge(e, at)
	}
	first := judge(Grace{}, now)
	require.Equal(t, Wait, first.Action)
	require.Equal(t, now.Add(5*time.Second), first.Until)
	require.Equal(t, Wait, judge(first.Grace, first.Until.Add(-1)).Action)
	require.Equal(t, Collect, judge(first.Grace, first.Until).Action)
	require.Equal(t, Collect, judge(Grace{}, now, approved).Action)

	later := now.Add(time.Hour)
	require.Equal(t, later.Add(10*time.Minute), judge(first.Grace, later, emptied, preserved).Until, "another cause starts it again")
	require.Zero(t, judge(first.Grace, later, placedHere).Grace, "a hold forgets it")
}

func TestBreaker(t *testing.T) {
	settings := SettingsOf(api.CollectionPolicySpec{})
	for tally, open := range map[Tally]bool{
		{Unexplained: 5, Works: 6, Applications: 1}:                 false,
		{Unexplained: 6, Works: 59, Applications: 53}:               true,
		{Unexplained: 6, Works: 60, Applications: 54}:               false,
		{Unexplained: 1, Collected: 5, Works: 55, Applications: 54}: false,
		{Unexplained: 1, Collected: 5, Works: 2, Applications: 1}:   true,
		{Unexplained: 50, Works: 9000, Applications: 8950}:          false,
		{Unexplained: 51, Works: 9000, Applications: 8949}:          true,
		{Unexplained: 1, Works: 1}:                                  false,
		{Unexplained: 1, Collected: 1, Works: 1}:                    true,
	} {
		require.Equal(t, open, tally.Open(settings), tally)
	}
	require.True(t, Tallied(moved(standalone)))
	require.True(t, Tallied(moved(holds[api.ReasonUnreadable]...)))
	for _, spared := range []edits{nil, holds[api.ReasonRetainedForFailover], {placedHere}, {emptied, ramen(true)}, append(edits{standalone}, holds[api.ReasonKeep]...)} {
		require.False(t, Tallied(moved(spared...)))
	}
}
