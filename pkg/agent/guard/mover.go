package guard

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/flowcontrol"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/clip"
)

// The Events of a hand-over, on the Namespace.
const (
	ReasonMarkHandedOver = "MarkHandedOver"
	ReasonHandOverFailed = "HandOverFailed"
)

// mover carries out hand-overs.
type mover struct {
	namespaces metadata.ResourceInterface
	recorder   events.EventRecorder
	due        chan []HandOver
	// backoff slows down the retries on one Namespace, and a fight with whoever puts its mark back.
	backoff *flowcontrol.Backoff
}

func newMover(namespaces metadata.ResourceInterface, recorder events.EventRecorder) *mover {
	return &mover{namespaces, recorder, make(chan []HandOver), flowcontrol.NewBackOff(time.Second, time.Minute)}
}

// offer does not wait for a busy mover: whatever is still due is offered again a second later.
func (m *mover) offer(handOvers []HandOver) {
	select {
	case m.due <- handOvers:
	default:
	}
}

func (m *mover) run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case handOvers := <-m.due:
			for _, handOver := range handOvers {
				if key := string(handOver.Before.GetUID()); !m.backoff.IsInBackOffSinceUpdate(key, time.Now()) {
					m.backoff.Next(key, time.Now())
					m.move(ctx, handOver)
				}
			}
			m.backoff.GC()
		}
	}
}

func (m *mover) move(ctx context.Context, handOver HandOver) {
	name := handOver.Before.GetName()
	// The lock keeps a mark that a sync has just moved.
	patch, err := client.MergeFromWithOptions(handOver.Before, client.MergeFromWithOptimisticLock{}).Data(handOver.After)
	if err == nil {
		_, err = m.namespaces.Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: v1alpha1.AgentFieldOwner})
	}
	switch {
	case err == nil:
		log.FromContext(ctx).Info(handOver.String(), "namespace", name)
		m.recorder.Eventf(handOver.Before, nil, corev1.EventTypeNormal, ReasonMarkHandedOver, "HandOver", "%s", clip.Note(handOver.String()))
	case !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) && ctx.Err() == nil:
		log.FromContext(ctx).Error(err, "Cannot hand the tracking mark over", "namespace", name)
		note := fmt.Sprintf("Application %s cannot finish until it loses the tracking mark of Namespace %s: %s", handOver.From.Key(), name, err)
		m.recorder.Eventf(handOver.Before, nil, corev1.EventTypeWarning, ReasonHandOverFailed, "HandOver", "%s", clip.Note(note))
	}
}
