package teardown

import (
	"cmp"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/orphan"
	"open-cluster-management.io/gitops-gc/pkg/propagation"
)

func TestReleaseOrWait(t *testing.T) {
	now := time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)
	onSpoke := types.NamespacedName{Namespace: "gitops", Name: "tenants"}
	failure := errors.New("forbidden")
	for name, test := range map[string]struct {
		change        func(*facts)
		release, wait v1alpha1.Reason
		says          string
	}{
		"blocked": {func(*facts) {}, "", ReasonWorkDeleting,
			`Application argocd/tenants (wave 1) waits since 2027-01-02T12:00:00Z for its work on cluster east: "ConfigMap shop/db" in wave 2 is held by finalizer "example.com/backup"`},
		"the work is gone":        {func(f *facts) { f.work = nil }, ReasonWorkGone, "", ""},
		"no add-on":               {func(f *facts) { f.addon = nil }, ReasonAddonAbsent, "", ""},
		"the add-on is leaving":   {func(f *facts) { f.addon.Deleting = true }, ReasonAddonAbsent, "", ""},
		"no cluster":              {func(f *facts) { f.cluster = nil }, ReasonClusterRemoved, "", ""},
		"the cluster is leaving":  {func(f *facts) { f.cluster.Deleting = true }, ReasonClusterRemoved, "", ""},
		"frozen":                  {func(f *facts) { f.payload.ReadOnly, f.work.Deleting = true, time.Time{} }, v1alpha1.ReasonReadOnly, "", ""},
		"frozen, and yet deleted": {func(f *facts) { f.payload.ReadOnly = true }, "", ReasonWorkDeleting, ""},
		"the producer is idle":    {func(f *facts) { f.work.Deleting = time.Time{} }, "", ReasonWorkNotDeleted, "propagation controller"},
		"offline":                 {func(f *facts) { f.cluster.Problem = "is not available" }, "", v1alpha1.ReasonClusterUnavailable, "the cluster is not available"},
		"no report":               {func(f *facts) { f.report = nil }, "", ReasonWorkDeleting, "not reporting"},
		"an old report":           {func(f *facts) { f.report.Heard = now.Add(-time.Hour) }, "", ReasonWorkDeleting, "not reporting"},
		"the work is unreadable":  {func(f *facts) { f.work, f.workErr = nil, failure }, "", v1alpha1.ReasonUnreadable, "forbidden"},
		"clusters are unreadable": {func(f *facts) { f.cluster, f.clusterErr = nil, failure }, "", v1alpha1.ReasonUnreadable, "forbidden"},
		"gone, though clusters are unreadable": {
			func(f *facts) { f.work, f.cluster, f.clusterErr = nil, nil, failure }, ReasonWorkGone, "", ""},
		"a cause with an escape": {
			func(f *facts) { f.report.Teardowns[onSpoke] = &v1alpha1.Teardown{Message: "no\x1b[2J\nproject"} }, "", ReasonWorkDeleting, `"no\x1b[2J\nproject"`},
	} {
		t.Run(name, func(t *testing.T) {
			f := &facts{
				app:     &propagation.Application{Namespace: "argocd", Name: "tenants", Cluster: "east", Wave: new(1), Terminating: now},
				work:    &propagation.Work{Deleting: now},
				payload: &propagation.Payload{Application: onSpoke},
				cluster: &orphan.Cluster{},
				addon:   &orphan.Addon{},
				report: &orphan.Report{
					Heard:      now,
					Conditions: []metav1.Condition{{Type: v1alpha1.ReportAgentReporting, Status: metav1.ConditionTrue}},
					Teardowns: map[types.NamespacedName]*v1alpha1.Teardown{
						onSpoke: {Wave: new(int32(2)), Object: "ConfigMap shop/db", Finalizers: []string{"example.com/backup"}},
					},
				},
			}
			test.change(f)
			assert.Equal(t, test.release, f.release())
			if test.wait != "" {
				wait := f.wait(now)
				assert.Equal(t, test.wait, wait.Reason)
				assert.Contains(t, wait.Message, cmp.Or(test.says, v1alpha1.ReleasedAnnotation))
			}
		})
	}
}
