package oracle

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	workv1 "open-cluster-management.io/api/work/v1"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
)

// finding is every reason for which one work stays, at one revision.
type finding struct {
	// cause is empty for a work that is no orphan, and for one whose placement is undecided.
	cause v1alpha1.Reason
	// must forbids a deletion. may adds the reasons that the rules leave open: with those, it is as
	// right to hold as to delete.
	must, may sets.Set[v1alpha1.Reason]
}

// reasonNotOurs is for a work without the hub-application annotations, which the manager ignores.
const reasonNotOurs v1alpha1.Reason = "NotOurs"

func (f *finding) hold(reason v1alpha1.Reason, applies bool) {
	if applies {
		f.must.Insert(reason)
		f.may.Insert(reason)
	}
}

func (f *finding) allow(reason v1alpha1.Reason, applies bool) {
	if applies {
		f.may.Insert(reason)
	}
}

func (f *finding) orphan() bool {
	return !f.must.HasAny(reasonNotOurs, v1alpha1.ReasonInUse, v1alpha1.ReasonReadOnly)
}

// overridable are the holds that an approval lifts.
var overridable = []v1alpha1.Reason{
	v1alpha1.ReasonUnrecognized, v1alpha1.ReasonStillPlaced, v1alpha1.ReasonPlacementUnknown, v1alpha1.ReasonDisasterRecovery,
	v1alpha1.ReasonSuccessorNotReady, v1alpha1.ReasonWouldDestroy, v1alpha1.ReasonBreakerOpen, v1alpha1.ReasonRestoreSettling,
	v1alpha1.ReasonWouldCascade,
}

func (w *work) approved() bool { return w.Annotations[v1alpha1.ApprovedAnnotation] == string(w.UID) }

func (w *work) kept() bool {
	return w.Annotations[v1alpha1.KeepAnnotation] == "true" || w.payload.Annotations[v1alpha1.KeepAnnotation] == "true"
}

// view is the hub at one revision.
type view struct {
	*history
	revision int64
	now      time.Time
	// deletions are all that have begun, by anyone.
	deletions []*deletion
}

// policy returns the settings. The soak always has a policy, and the API server fills in its defaults.
func (v view) policy() v1alpha1.CollectionPolicySpec {
	return v.policies.get(v.revision, "", v1alpha1.PolicyName).Spec
}

// find applies every rule to a work.
func (v view) find(w *work) finding {
	f := v.holds(w)
	if f.orphan() {
		v.waveOrder(w, &f)
	}
	return f
}

func (v view) holds(w *work) finding {
	f := v.classify(w)
	if !f.orphan() {
		return f
	}
	f.hold(v1alpha1.ReasonKeep, w.kept())
	v.wholeHub(w, &f)
	v.cluster(w, &f)
	if f.cause != v1alpha1.ReasonSuperseded {
		v.destruction(w, &f)
	}
	if f.cause == v1alpha1.ReasonUnexplained {
		v.breaker(w, &f)
	}
	if w.approved() {
		f.must.Delete(overridable...)
		f.may.Delete(overridable...)
	}
	return f
}

// classify says whether a work is an orphan and why, with the holds that come from the same evidence.
func (v view) classify(w *work) finding {
	f := finding{must: sets.New[v1alpha1.Reason](), may: sets.New[v1alpha1.Reason]()}
	app := v.applications.get(v.revision, w.hubNamespace(), w.hubName())
	f.hold(reasonNotOurs, !w.ours())
	f.hold(v1alpha1.ReasonReadOnly, w.strategy() == workv1.UpdateStrategyTypeReadOnly)
	f.hold(v1alpha1.ReasonInUse, uses(app, w))
	if !f.orphan() {
		return f
	}
	f.hold(v1alpha1.ReasonUnrecognized, w.foreign || len(w.OwnerReferences) > 0 ||
		metav1.HasLabel(w.ObjectMeta, "work.open-cluster-management.io/manifestworkreplicaset") ||
		metav1.HasLabel(w.ObjectMeta, "open-cluster-management.io/addon-name"))
	if app == nil {
		v.placement(w, &f)
		return f
	}

	next := v.works.get(v.revision, app.cluster(), app.workName())
	ready := next != nil && next.applied() && next.DeletionTimestamp == nil &&
		next.strategy() != workv1.UpdateStrategyTypeReadOnly && !next.orphans("applications", next.payload.Name)
	f.cause = v1alpha1.ReasonRetargeted
	if app.cluster() == w.Namespace {
		f.cause = v1alpha1.ReasonSuperseded
		ready = ready && next.payload.Namespace == w.payload.Namespace && next.payload.Name == w.payload.Name
	}
	f.hold(v1alpha1.ReasonSuccessorNotReady, !ready)
	return f
}

func uses(app *application, w *work) bool {
	return app != nil && app.workName() == w.Name && app.cluster() == w.Namespace
}

func (v view) destruction(w *work, f *finding) {
	var impact v1alpha1.DeletionImpact
	var ruledOut, guarded bool
	if report := v.reports.get(v.revision, w.Namespace, v1alpha1.ReportName); report != nil {
		current := report.Status.HeartbeatTime != nil && v.now.Sub(report.Status.HeartbeatTime.Time) < v1alpha1.SilentAfter-time.Minute
		guarded = meta.IsStatusConditionTrue(report.Status.Conditions, v1alpha1.ReportGuardInForce)
		for _, app := range report.Status.Applications {
			if app.Namespace == w.payload.Namespace && app.Name == w.payload.Name && app.Deletion != nil {
				impact, ruledOut = *app.Deletion, current
			}
		}
	} else {
		f.hold(v1alpha1.ReasonWouldDestroy, !w.payload.cascades() && w.strategy() == workv1.UpdateStrategyTypeUpdate)
	}
	f.allow(v1alpha1.ReasonWouldDestroy, !w.payload.cascades() && w.strategy() == workv1.UpdateStrategyTypeUpdate && !ruledOut)
	f.hold(v1alpha1.ReasonWouldDestroy, !w.payload.cascades() && impact.Cascades)

	cascades := w.payload.cascades() || impact.Cascades
	f.hold(v1alpha1.ReasonWouldCascade, cascades && f.cause == v1alpha1.ReasonUnexplained && !v.policy().AllowCascade)
	f.hold(v1alpha1.ReasonWouldDestroy, cascades && len(impact.SharedNamespaces) > 0 && !guarded)
	f.hold(v1alpha1.ReasonWouldDestroy, cascades && slices.ContainsFunc(v.applications.all(v.revision), func(app *application) bool {
		return app.DeletionTimestamp == nil && app.cluster() == w.Namespace && app.Spec == w.payload.Spec
	}))
}

func (v view) breaker(w *work, f *finding) {
	var surely, perhaps, present, gone int32
	begun := sets.New[string]()
	for _, d := range v.deletions {
		if d.revision > v.revision || d.work.hubNamespace() != w.hubNamespace() {
			continue
		}
		begun.Insert(string(d.work.UID))
		if !v.exists(d.work) {
			gone++
		}
		if d.causes.Has(v1alpha1.ReasonUnexplained) {
			perhaps++
			if d.byManager && d.causes.Len() == 1 && v.now.Sub(d.seen) < v.policy().Breaker.Window.Duration/2 {
				surely++
			}
		}
	}
	for _, other := range v.works.all(v.revision) {
		if other.hubNamespace() != w.hubNamespace() {
			continue
		}
		present++
		if of := v.classify(other); of.cause == v1alpha1.ReasonUnexplained && !begun.Has(string(other.UID)) {
			perhaps++
			// The rules leave open whether one that is kept on purpose, or is not ours to judge, counts.
			if of.may.Len() == 0 && !other.kept() {
				surely++
			}
		}
	}
	limits, deserted := v.policy().Breaker, len(v.applications.list(v.revision, w.hubNamespace())) == 0
	open := func(count, works int32) bool {
		return count > *limits.MinOrphans && count*100 > *limits.Percent*works || count > *limits.MaxOrphans || count >= 2 && deserted
	}
	// The rules leave open whether a collected work is still one of the namespace's works.
	f.hold(v1alpha1.ReasonBreakerOpen, open(surely, present+gone))
	f.allow(v1alpha1.ReasonBreakerOpen, open(perhaps, present))
}

func (v view) exists(w *work) bool {
	now := v.works.get(v.revision, w.Namespace, w.Name)
	return now != nil && now.UID == w.UID
}

func (v view) waveOrder(w *work, f *finding) {
	wave, carried := w.payload.wave()
	parent := w.payload.parent()
	for _, other := range v.works.list(v.revision, w.Namespace) {
		otherWave, otherCarried := other.payload.wave()
		if otherWave <= wave || other.payload.parent() != parent || parent == "" && (!carried || !otherCarried) {
			continue
		}
		ahead := v.holds(other)
		if !ahead.orphan() {
			continue
		}
		f.allow(v1alpha1.ReasonWaveOrder, true)
		// A Superseded work takes nothing down. And works without a parent may be strangers, where
		// a Moved orphan need not wait for a held one.
		harmless := f.cause == v1alpha1.ReasonSuperseded || ahead.cause == v1alpha1.ReasonSuperseded
		stranger := parent == "" && other.DeletionTimestamp == nil && ahead.may.Len() > 0
		f.hold(v1alpha1.ReasonWaveOrder, !harmless && !stranger)
	}
}
