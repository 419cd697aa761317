package collector

import (
	"context"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/lru"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/evidence"
	"open-cluster-management.io/gitops-gc/pkg/propagation"
)

// The bounds of copies.
const (
	maxCopies   = 1024
	maxCopySize = 16 << 10
)

// workCopy is one version of a whole work. Its work is nil if that is gone or names no Application.
type workCopy struct {
	work       *propagation.Work
	payload    *propagation.Payload
	restorable []byte
}

// copies reads whole works, and keeps the latest few: a move follows its inspection within seconds,
// and a whole work is the dearest read of a deletion. An outdated copy fails the DELETE's preconditions.
type copies struct {
	hub    *evidence.Client
	recent *lru.Cache
}

func newCopies(hub *evidence.Client) *copies {
	return &copies{hub: hub, recent: lru.New(maxCopies)}
}

func (c *copies) read(ctx context.Context, key types.NamespacedName) (read workCopy, err error) {
	raw, err := c.hub.RawWork(ctx, key)
	if raw == nil {
		return read, err
	}
	if read.work, read.payload, err = evidence.ParseWork(raw); err == nil {
		read.restorable, err = restorable(raw)
	}
	return read, err
}

// inspect reads a work, and keeps the copy for take.
func (c *copies) inspect(ctx context.Context, key types.NamespacedName) (workCopy, error) {
	read, err := c.read(ctx, key)
	if err == nil && read.work != nil && len(read.restorable) <= maxCopySize {
		c.recent.Add(read.work.UID, read)
	}
	return read, err
}

// take returns the kept copy, once, if it is the version that the watch shows. Otherwise it reads anew.
func (c *copies) take(ctx context.Context, cached *propagation.Work) (workCopy, error) {
	kept, _ := c.recent.Get(cached.UID)
	c.recent.Remove(cached.UID)
	if read, ok := kept.(workCopy); ok && read.work.ResourceVersion == cached.ResourceVersion {
		return read, nil
	}
	return c.read(ctx, cached.NamespacedName)
}

// restorable cuts a work down to what creates it again. The spec is not decoded, so it stays whole.
func restorable(raw []byte) ([]byte, error) {
	var work struct {
		metav1.TypeMeta `json:",inline"`
		Metadata        struct {
			Name        string            `json:"name"`
			Namespace   string            `json:"namespace"`
			Labels      map[string]string `json:"labels,omitempty"`
			Annotations map[string]string `json:"annotations,omitempty"`
		} `json:"metadata"`
		Spec json.RawMessage `json:"spec"`
	}
	if err := json.Unmarshal(raw, &work); err != nil {
		return nil, err
	}
	delete(work.Metadata.Annotations, v1alpha1.ApprovedAnnotation)
	return json.Marshal(work)
}
