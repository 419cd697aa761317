package report

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
)

const (
	// A storm of changes becomes one write per writeInterval, after the first writeBurst.
	writeInterval = 3 * time.Second
	writeBurst    = 5
	writeTimeout  = 20 * time.Second
	// A heartbeat comes within this fraction of its period, so that a fleet does not beat in step.
	heartbeatSpread = 0.2
	// A hub that comes back is not met by every agent at once: retries spread over up to twice this.
	maxRetryWait = 30 * time.Second
)

// Writer keeps the cluster's report on the hub equal to the last status that it was offered.
type Writer struct {
	hub       client.WithWatch
	key       client.ObjectKey
	heartbeat time.Duration
	count     func(err error)

	wanted atomic.Pointer[v1alpha1.ClusterReportStatus]
	// due holds a token while a write is needed.
	due chan struct{}
	// stored is the hub's copy as of the last write, or nil.
	stored   *v1alpha1.ClusterReport
	informed atomic.Bool
}

// NewWriter returns a Writer for a cluster's report. It tells count the outcome of every write.
func NewWriter(hub client.WithWatch, cluster string, heartbeat time.Duration, count func(err error)) *Writer {
	return &Writer{
		hub: hub, key: client.ObjectKey{Namespace: cluster, Name: v1alpha1.ReportName},
		heartbeat: heartbeat, count: count, due: make(chan struct{}, 1),
	}
}

// Offer asks for a write if the status differs from the last one offered. It never blocks.
func (w *Writer) Offer(status *v1alpha1.ClusterReportStatus) {
	if !reflect.DeepEqual(w.wanted.Swap(status), status) {
		w.request()
	}
}

func (w *Writer) request() {
	select {
	case w.due <- struct{}{}:
	default:
	}
}

// Run writes on change and on the heartbeat, until the context ends.
func (w *Writer) Run(ctx context.Context) {
	go wait.JitterUntilWithContext(ctx, w.watch, maxRetryWait, 1, true)
	limiter := rate.NewLimiter(rate.Every(writeInterval), writeBurst)
	backoff := workqueue.NewTypedItemExponentialFailureRateLimiter[client.ObjectKey](500*time.Millisecond, maxRetryWait)
	for due, timer := w.due, (<-chan time.Time)(nil); ; {
		select {
		case <-ctx.Done():
		case <-due:
		case <-timer:
		}
		if limiter.Wait(ctx) != nil {
			return
		}
		// The write below carries every change that came while waiting.
		select {
		case <-w.due:
		default:
		}
		status := w.wanted.Load()
		if status == nil {
			continue
		}
		err := w.write(ctx, status)
		w.count(err)
		if err != nil {
			log.FromContext(ctx).Error(err, "Cannot write the report to the hub", "report", w.key)
			due, timer = nil, time.After(wait.Jitter(backoff.When(w.key), 1))
			continue
		}
		backoff.Forget(w.key)
		shortest := float64(w.heartbeat) * (1 - heartbeatSpread/2)
		due, timer = w.due, time.After(wait.Jitter(time.Duration(shortest), heartbeatSpread))
	}
}

// write costs one request unless someone else has touched the report.
func (w *Writer) write(ctx context.Context, status *v1alpha1.ClusterReportStatus) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	if w.stored != nil {
		if err := w.update(ctx, w.stored, status); !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
			return err
		}
	}
	report := &v1alpha1.ClusterReport{Namespace: w.key.Namespace, Name: w.key.Name}
	err := w.hub.Get(ctx, w.key, report)
	if apierrors.IsNotFound(err) {
		// The API server keeps no managedFields for an object that was created without any field,
		// and the hub reads there when it last heard from the agent.
		report.Labels = map[string]string{"app.kubernetes.io/name": v1alpha1.AddonName}
		err = w.hub.Create(ctx, report, client.FieldOwner(v1alpha1.AgentFieldOwner))
	}
	if err != nil {
		return fmt.Errorf("finding or creating it: %w", err)
	}
	return w.update(ctx, report, status)
}

func (w *Writer) update(ctx context.Context, base *v1alpha1.ClusterReport, status *v1alpha1.ClusterReportStatus) error {
	report := &v1alpha1.ClusterReport{ObjectMeta: *base.ObjectMeta.DeepCopy(), Status: *status.DeepCopy()}
	report.Status.HeartbeatTime = new(metav1.Now())
	sighted := meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ReportAgentReporting)
	if !sighted {
		carryCascades(&report.Status, &base.Status)
	}
	// Starting from the stored conditions keeps their transition times, across restarts too.
	report.Status.Conditions = slices.DeleteFunc(slices.Clone(base.Status.Conditions), func(c metav1.Condition) bool {
		return meta.FindStatusCondition(status.Conditions, c.Type) == nil
	})
	for _, condition := range status.Conditions {
		meta.SetStatusCondition(&report.Status.Conditions, condition)
	}
	if err := w.hub.Status().Update(ctx, report, client.FieldOwner(v1alpha1.AgentFieldOwner)); err != nil {
		return err
	}
	w.stored = report
	w.informed.Store(sighted)
	return nil
}

// Informed is true when the hub's copy, as of the last write, rests on a read of every Application.
func (w *Writer) Informed() bool { return w.informed.Load() }

// watch asks for a write when the hub's copy is deleted, wiped by a restore or marked silent. It
// is a shortcut: without it the next heartbeat mends those.
func (w *Writer) watch(ctx context.Context) {
	events, err := w.hub.Watch(ctx, &v1alpha1.ClusterReportList{}, client.InNamespace(w.key.Namespace), client.MatchingFields{"metadata.name": w.key.Name})
	if err != nil {
		log.FromContext(ctx).V(1).Info("Cannot watch the report", "cause", err)
		return
	}
	defer events.Stop()
	for event := range events.ResultChan() {
		if report, ok := event.Object.(*v1alpha1.ClusterReport); ok {
			reporting := meta.FindStatusCondition(report.Status.Conditions, v1alpha1.ReportAgentReporting)
			if event.Type == watch.Deleted || reporting == nil || reporting.Reason == v1alpha1.ReasonAgentSilent {
				w.request()
			}
		}
	}
}
