package fleet

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/time/rate"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/evidence"
)

// marksPerSecond spreads the writes when a whole fleet falls silent, as it does after the hub's own
// outage. The summary and the metrics do not wait for them.
const marksPerSecond = 20

// marker turns the conditions of silent agents' reports to Unknown.
type marker struct {
	hub         client.Client
	store       *evidence.Store
	silentAfter time.Duration
	queue       workqueue.TypedRateLimitingInterface[string]
	failed      func()
}

// offer leaves alone a cluster whose last attempt failed, so that its back-off holds.
func (m *marker) offer(clusters []string) {
	for _, cluster := range clusters {
		if m.queue.NumRequeues(cluster) == 0 {
			m.queue.Add(cluster)
		}
	}
}

func (m *marker) run(ctx context.Context) {
	defer context.AfterFunc(ctx, m.queue.ShutDown)()
	limiter := rate.NewLimiter(marksPerSecond, 1)
	for {
		cluster, shutdown := m.queue.Get()
		if shutdown || ctx.Err() != nil {
			return
		}
		var err error
		if a := m.cached(cluster); (a.addon != nil || a.report != nil) && a.needsMark(time.Now(), m.silentAfter) {
			if limiter.Wait(ctx) != nil {
				return
			}
			err = m.mark(ctx, a)
		}
		if err == nil {
			m.queue.Forget(cluster)
		} else {
			// A conflict is most likely the agent, back just now. The next attempt will see that.
			if !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err) && ctx.Err() == nil {
				m.failed()
				log.FromContext(ctx).Error(err, "Cannot mark a silent agent's report", "cluster", cluster)
			}
			m.queue.AddRateLimited(cluster)
		}
		m.queue.Done(cluster)
	}
}

func (m *marker) cached(cluster string) agent {
	return agent{
		name:    cluster,
		cluster: m.store.Clusters.Peek(client.ObjectKey{Name: cluster}),
		addon:   m.store.Addons.Peek(client.ObjectKey{Namespace: cluster, Name: v1alpha1.AddonName}),
		report:  m.store.Reports.Peek(client.ObjectKey{Namespace: cluster, Name: v1alpha1.ReportName}),
	}
}

// mark judges the live report, and writes only over that very version.
func (m *marker) mark(ctx context.Context, a agent) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	report := &v1alpha1.ClusterReport{Namespace: a.name, Name: v1alpha1.ReportName}
	switch err := m.hub.Get(ctx, client.ObjectKeyFromObject(report), report); {
	case apierrors.IsNotFound(err) && a.addon != nil:
		// The report must go with the add-on, or disabling that would leave a silent agent for good.
		report.OwnerReferences = []metav1.OwnerReference{{
			APIVersion: addonv1alpha1.GroupVersion.String(), Kind: "ManagedClusterAddOn", Name: v1alpha1.AddonName, UID: a.addon.UID,
		}}
		if err := m.hub.Create(ctx, report, fieldOwner); err != nil {
			return fmt.Errorf("creating it: %w", err)
		}
	case err != nil:
		return client.IgnoreNotFound(err)
	}
	now := time.Now()
	if a.report = evidence.ReportOf(report); !a.needsMark(now, m.silentAfter) {
		return nil
	}
	marked := report.DeepCopy()
	marked.Status.Conditions = a.silentConditions(now)
	if err := m.hub.Status().Patch(ctx, marked, client.MergeFromWithOptions(report, client.MergeFromWithOptimisticLock{}), fieldOwner); err != nil {
		return err
	}
	log.FromContext(ctx).Info("An agent is silent", "cluster", a.name, "since", a.heard())
	return nil
}
