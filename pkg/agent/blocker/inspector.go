package blocker

import (
	"context"
	"reflect"
	"sync"
	"time"

	"github.com/argoproj/argo-cd/gitops-engine/v3/pkg/sync/syncwaves"
	argov1 "github.com/argoproj/argo-cd/v3/pkg/apis/application/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/pkg/agent/apps"
)

const (
	// Most teardowns end within settleTime, and cost no request.
	settleTime = 2 * time.Second
	// A look that finds nothing new doubles the wait for the next, up to maxWait.
	maxWait = 5 * time.Minute
	// One look at one Application costs at most this much.
	maxReads = 500
	maxLook  = time.Minute
)

// Inspector looks at the resources of terminating Applications. It reads only their metadata.
type Inspector struct {
	Reader client.Reader

	mu    sync.Mutex
	looks map[types.UID]look
}

type look struct {
	object    *Object
	resources []argov1.ResourceStatus
	wait      time.Duration
	next      time.Time
}

// Blocker returns the object that an Application was last seen to wait for, or nil. Looked is false
// until its resources have been read.
func (i *Inspector) Blocker(uid types.UID) (object *Object, looked bool) {
	i.mu.Lock()
	defer i.mu.Unlock()
	l, looked := i.looks[uid]
	return l.object, looked
}

// Round looks at each Application that is due. Rounds must not overlap.
func (i *Inspector) Round(ctx context.Context, applications []*apps.App) {
	current := map[types.UID]look{}
	for _, app := range applications {
		if !app.Terminating() || !app.Cascades || app.Paused {
			continue
		}
		last, known := i.looks[app.UID]
		switch now := time.Now(); {
		case !known && now.Sub(app.Deleted).Abs() < settleTime:
			continue
		case known && now.Before(last.next) && reflect.DeepEqual(last.resources, app.Remaining):
			current[app.UID] = last
		default:
			l := look{object: i.find(ctx, app), resources: app.Remaining, wait: settleTime}
			if known && reflect.DeepEqual(l.object, last.object) {
				l.wait = min(2*last.wait, maxWait)
			}
			l.next = time.Now().Add(l.wait)
			current[app.UID] = l
		}
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	i.looks = current
}

// find returns the first terminating object from the highest wave down: Argo CD deletes nothing
// more while there is one. Failing that, it returns the first that it could not read.
func (i *Inspector) find(ctx context.Context, app *apps.App) *Object {
	ctx, cancel := context.WithTimeout(ctx, maxLook)
	defer cancel()
	var unread *Object
	for n, resource := range candidates(app) {
		live := &metav1.PartialObjectMetadata{}
		live.SetGroupVersionKind(resource.GroupVersionKind())
		var cause string
		switch {
		case !app.InCluster():
			cause = "it is on another cluster"
		case n >= maxReads:
			cause = "the Application has too many resources to read"
		default:
			cause = causeOf(i.Reader.Get(ctx, client.ObjectKey{Namespace: resource.Namespace, Name: resource.Name}, live))
		}
		if live.DeletionTimestamp != nil {
			// Argo CD orders a deletion by the live object's wave, not by the one in Git.
			annotated := &unstructured.Unstructured{}
			annotated.SetAnnotations(live.Annotations)
			return &Object{Resource: resource, Wave: int32(syncwaves.Wave(annotated)), Finalizers: live.Finalizers}
		}
		// A resource that is already gone shows as OutOfSync, so one that is Synced is the better guess.
		if cause != "" && (unread == nil || !synced(unread.Resource) && synced(resource)) {
			unread = &Object{Resource: resource, Wave: int32(resource.SyncWave), Unread: cause}
		}
	}
	return unread
}

func synced(r argov1.ResourceStatus) bool { return r.Status == argov1.SyncStatusCodeSynced }

// causeOf is empty when the read told whether the object exists.
func causeOf(err error) string {
	switch {
	case client.IgnoreNotFound(err) == nil || meta.IsNoMatchError(err):
		return ""
	case apierrors.IsForbidden(err):
		return "the agent has no right to get that kind"
	default:
		return "reading it failed"
	}
}
