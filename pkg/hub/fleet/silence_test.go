package fleet

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/evidence"
)

func TestMarkNeverReplacesAFreshWrite(t *testing.T) {
	for name, c := range map[string]struct {
		beforeRead, afterRead bool
		readError             error
		fails, marked         bool
	}{
		"still silent":             {marked: true},
		"back before the read":     {beforeRead: true},
		"back just after the read": {afterRead: true, fails: true},
		"the read fails":           {readError: errors.New("timeout"), fails: true},
	} {
		t.Run(name, func(t *testing.T) {
			report := healthyReport("east", time.Now().Add(-time.Hour))
			cached := agent{name: "east", report: evidence.ReportOf(report.DeepCopy())}
			hub := fake.NewClientBuilder().WithScheme(evidence.Scheme).WithObjects(report).WithStatusSubresource(report).Build()
			beat := func(due bool) {
				if due {
					report.Status.HeartbeatTime = new(metav1.Now())
					require.NoError(t, hub.Status().Update(t.Context(), report))
				}
			}
			m := marker{silentAfter: v1alpha1.SilentAfter, hub: interceptor.NewClient(hub, interceptor.Funcs{
				Get: func(ctx context.Context, hub client.WithWatch, key client.ObjectKey, object client.Object, _ ...client.GetOption) error {
					beat(c.beforeRead)
					defer beat(c.afterRead)
					return errors.Join(hub.Get(ctx, key, object), c.readError)
				},
			})}
			require.Equal(t, c.fails, m.mark(t.Context(), cached) != nil)
			require.NoError(t, hub.Get(t.Context(), client.ObjectKeyFromObject(report), report))
			require.Equal(t, c.marked, agent{report: evidence.ReportOf(report)}.markedAs(v1alpha1.ReportApplicationsFresh))
		})
	}
}
