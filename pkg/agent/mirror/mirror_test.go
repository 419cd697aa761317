package mirror

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/watch"
)

// oldServer cannot stream a list, and has two pages of one ConfigMap each.
type oldServer struct {
	err     atomic.Pointer[apierrors.StatusError]
	watcher atomic.Pointer[watch.RaceFreeFakeWatcher]
}

func (s *oldServer) List(_ context.Context, opts metav1.ListOptions) (*corev1.ConfigMapList, error) {
	switch err := s.err.Load(); {
	case err != nil:
		return nil, err
	case opts.Limit == 0 || opts.ResourceVersion != "":
		return nil, fmt.Errorf("an unpaged list: %v", opts)
	case opts.Continue == "":
		return &corev1.ConfigMapList{Continue: "more", Items: []corev1.ConfigMap{{Name: "b"}}}, nil
	}
	return &corev1.ConfigMapList{ResourceVersion: "1", Items: []corev1.ConfigMap{{Name: "a"}}}, nil
}

func (s *oldServer) Watch(_ context.Context, opts metav1.ListOptions) (watch.Interface, error) {
	if err := s.err.Load(); err != nil {
		return nil, err
	}
	if opts.SendInitialEvents != nil {
		return nil, apierrors.NewInvalid(schema.GroupKind{}, "", nil)
	}
	s.watcher.Store(watch.NewRaceFreeFake())
	return s.watcher.Load(), nil
}

func TestMirrorSaysWhenItCanBeTrusted(t *testing.T) {
	// The default handlers pace themselves by the real clock.
	utilruntime.ErrorHandlers = nil
	synctest.Test(t, func(t *testing.T) {
		server := &oldServer{}
		m := New("configmaps", server, "", func(c *corev1.ConfigMap) string { return c.Name })
		require.ErrorIs(t, m.Snapshot().Err, ErrSyncing)
		settled := func() Snapshot[string] {
			time.Sleep(2 * time.Minute)
			return m.Snapshot()
		}

		server.err.Store(apierrors.NewNotFound(schema.GroupResource{}, ""))
		go m.Run(t.Context())
		absent := settled()
		require.NoError(t, absent.Err)
		assert.True(t, absent.NotServed)

		server.err.Store(nil)
		listed := settled()
		assert.Equal(t, Snapshot[string]{Items: []string{"a", "b"}, Version: listed.Version}, listed)
		assert.Equal(t, listed, settled())

		server.watcher.Load().Add(&corev1.ConfigMap{Name: "c", ResourceVersion: "2"})
		server.watcher.Load().Delete(&corev1.ConfigMap{Name: "a", ResourceVersion: "3"})
		assert.Equal(t, []string{"b", "c"}, settled().Items)
		assert.Equal(t, []string{"a", "b"}, listed.Items, "an earlier snapshot does not change")

		server.err.Store(apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no right")))
		server.watcher.Load().Stop()
		require.ErrorContains(t, settled().Err, "no right")

		server.err.Store(nil)
		assert.NoError(t, settled().Err)
	})
}
