package collector_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/orphan"
	"open-cluster-management.io/gitops-gc/test/lab"
)

// The reads of the works that an accident left behind hang here, as a queue of thousands would.
func TestAMoveDoesNotQueueBehindAnAccident(t *testing.T) {
	s := newScene(t)
	s.place(s.east)
	s.enable()
	var timedOut atomic.Bool
	answer := make(chan struct{})
	wire.intercept(t, func(r *http.Request) *apierrors.StatusError {
		if asks(r, string(orphan.Works)) && strings.Contains(r.URL.Path, "/vanished") {
			select {
			case <-answer:
			case <-r.Context().Done():
				timedOut.Store(true)
			}
		}
		return nil
	})
	first := s.leftover(s.named("vanished"))
	for i := range 20 {
		s.leftover(s.named(fmt.Sprint("vanished", i)))
	}
	last := s.leftover(s.named("wanted"))

	s.settles()
	s.approve(last)
	lab.Eventually(t, "the approved work to jump the queue", func() error { return hub.Gone(s.ctx, last) })
	require.False(t, timedOut.Load(), "they waited for a read to time out")
	close(answer)
	s.held(first, v1alpha1.ReasonStillPlaced)
}
