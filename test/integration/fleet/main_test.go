// Package fleet tests the manager's summary, its metrics and the ACM policies on a real API server,
// under the chart's rights. No agent runs: the tests write what it would. There is one summary to a
// hub, so the tests take turns.
package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/util/retry"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/test/lab"
	"open-cluster-management.io/gitops-gc/test/lab/stage"
)

const (
	yes     = metav1.ConditionTrue
	no      = metav1.ConditionFalse
	unknown = metav1.ConditionUnknown
)

var (
	cluster *lab.Cluster
	hub     stage.Hub
	account *lab.Identity
)

func TestMain(m *testing.M) {
	lab.Main(m, func(ctx context.Context, l *lab.Lab) (err error) {
		if cluster, err = l.StartCluster(ctx, lab.ClusterOptions{Name: "hub", CRDs: lab.HubCRDs, Audit: true}); err != nil {
			return err
		}
		hub = stage.Hub{Identity: cluster.Identity}
		// Without the add-on's rights, which would hide any that the summary lacks.
		if account, err = cluster.ChartAccount(ctx, lab.ManagerBinary, "addon.enabled=false"); err != nil {
			return err
		}
		return hub.ArgoCD(ctx, "argocd")
	})
}

// scene is one test's fleet. It leaves the hub empty for the next.
type scene struct {
	*testing.T
	ctx     context.Context
	manager *lab.Service
}

func newScene(t *testing.T, clusters ...string) *scene {
	s := &scene{T: t, ctx: context.WithoutCancel(t.Context())}
	t.Cleanup(func() {
		s.stop()
		s.must(hub.Client.DeleteAllOf(s.ctx, &v1alpha1.CollectionPolicy{}))
		s.must(hub.Client.DeleteAllOf(s.ctx, &clusterv1.ManagedCluster{}))
		for _, name := range clusters {
			for _, kind := range []client.Object{&addonv1alpha1.ManagedClusterAddOn{}, &v1alpha1.ClusterReport{}, &workv1.ManifestWork{}, &v1alpha1.Orphan{}} {
				s.must(hub.Client.DeleteAllOf(s.ctx, kind, client.InNamespace(name)))
			}
		}
	})
	for _, name := range clusters {
		s.must(hub.Cluster(s.ctx, name))
		s.must(hub.Enable(s.ctx, name))
	}
	return s
}

func (s *scene) must(err error) {
	s.Helper()
	require.NoError(s, err)
}

// start replaces the manager.
func (s *scene) start(args ...string) {
	s.Helper()
	s.stop()
	var err error
	s.manager, err = cluster.StartManager(s.ctx, lab.ServiceOptions{Identity: account, Args: append([]string{"--create-policy"}, args...)})
	s.must(err)
}

func (s *scene) stop() {
	if s.manager != nil {
		s.manager.Kill()
	}
}

// revoke takes a verb on a resource from the manager until the returned function is called, or the test ends.
func (s *scene) revoke(verb, resource string) (restore func()) {
	role := &rbacv1.ClusterRole{}
	s.must(hub.Client.Get(s.ctx, client.ObjectKey{Name: lab.ManagerBinary}, role))
	original := role.DeepCopy().Rules
	for i, rule := range role.Rules {
		if slices.Contains(rule.Resources, resource) {
			role.Rules[i].Verbs = slices.DeleteFunc(rule.Verbs, func(v string) bool { return v == verb })
		}
	}
	s.must(hub.Client.Update(s.ctx, role))
	restore = func() {
		role.Rules, role.ResourceVersion = original, ""
		s.must(hub.Client.Update(s.ctx, role))
	}
	s.Cleanup(restore)
	return restore
}

// leftover creates the work of an Application that does not exist.
func (s *scene) leftover(app stage.App) *workv1.ManifestWork {
	work := app.Work(uuid.NewUUID())
	s.must(hub.Client.Create(s.ctx, work))
	return work
}

func reportOf(cluster string) *v1alpha1.ClusterReport {
	// Without any field, the API server would keep no managedFields. The agent sets this label too.
	return &v1alpha1.ClusterReport{Namespace: cluster, Name: v1alpha1.ReportName, Labels: map[string]string{"app.kubernetes.io/name": v1alpha1.AddonName}}
}

var reportConditions = []string{
	v1alpha1.ReportAgentReporting, v1alpha1.ReportApplicationsFresh, v1alpha1.ReportShardsHealthy,
	v1alpha1.ReportTeardownsProgressing, v1alpha1.ReportNoLeftovers, v1alpha1.ReportGuardInForce,
}

type edit func(*v1alpha1.ClusterReportStatus)

// write writes a cluster's report as its agent does: a healthy one with three Applications, and then the edits.
func write(ctx context.Context, cluster string, edits ...edit) error {
	status := v1alpha1.ClusterReportStatus{
		HeartbeatTime: new(metav1.Now()),
		Totals:        v1alpha1.ReportTotals{Applications: 3, States: map[v1alpha1.ApplicationState]int32{v1alpha1.StateFresh: 3}},
	}
	for _, conditionType := range reportConditions {
		says(conditionType, yes, v1alpha1.ReportReasonHealthy, "")(&status)
	}
	for _, edit := range edits {
		edit(&status)
	}
	owner := client.FieldOwner(v1alpha1.AgentFieldOwner)
	if err := client.IgnoreAlreadyExists(hub.Client.Create(ctx, reportOf(cluster), owner)); err != nil {
		return err
	}
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		report := reportOf(cluster)
		if err := hub.Client.Get(ctx, client.ObjectKeyFromObject(report), report); err != nil {
			return err
		}
		report.Status = status
		return hub.Client.Status().Update(ctx, report, owner)
	})
}

func (s *scene) report(cluster string, edits ...edit) {
	s.Helper()
	s.must(write(s.ctx, cluster, edits...))
}

// beat keeps a healthy agent writing until the test ends.
func (s *scene) beat(cluster string, edits ...edit) {
	done := make(chan struct{})
	s.Cleanup(func() { <-done })
	go func() {
		defer close(done)
		for ctx := s.Context(); ctx.Err() == nil; time.Sleep(300 * time.Millisecond) {
			if err := write(s.ctx, cluster, edits...); err != nil {
				s.Error(err)
			}
		}
	}()
}

func says(conditionType string, status metav1.ConditionStatus, reason, message string) edit {
	return func(r *v1alpha1.ClusterReportStatus) {
		meta.SetStatusCondition(&r.Conditions, metav1.Condition{Type: conditionType, Status: status, Reason: reason, Message: message})
	}
}

// stale lists one of n more Applications, which are Stale.
func stale(name string, n int32) edit {
	return func(r *v1alpha1.ClusterReportStatus) {
		r.Totals.Applications += n
		r.Totals.States[v1alpha1.StateStale] = n
		r.Applications = append(r.Applications, v1alpha1.ApplicationReport{Namespace: "argocd", Name: name, State: v1alpha1.StateStale, Message: "Too old."})
		says(v1alpha1.ReportApplicationsFresh, no, "Stale", "argocd/"+name+" is Stale")(r)
	}
}

func unowned(r *v1alpha1.ClusterReportStatus) {
	r.Totals.ShardFindings = 1
	r.Shards = []v1alpha1.ShardFinding{{
		Instance: "argocd", Reason: v1alpha1.ShardUnowned, Destination: "edge", Since: metav1.Now(), Message: "No replica claims it.", Remedy: "Restart it.",
	}}
	says(v1alpha1.ReportShardsHealthy, no, "Unowned", "argocd: edge is Unowned")(r)
}

type status = v1alpha1.CollectionPolicyStatus

// until waits for a status that passes every check.
func (s *scene) until(checks ...func(*status) error) *status {
	s.Helper()
	var policy *v1alpha1.CollectionPolicy
	lab.Eventually(s, "the policy's status", func() error {
		s.must(s.manager.Alive())
		policy = &v1alpha1.CollectionPolicy{}
		err := hub.Client.Get(s.ctx, client.ObjectKey{Name: v1alpha1.PolicyName}, policy)
		for _, check := range checks {
			err = errors.Join(err, check(&policy.Status))
		}
		return err
	})
	return &policy.Status
}

func is(conditionType string, want metav1.ConditionStatus, reason string) func(*status) error {
	return func(s *status) error {
		if c := meta.FindStatusCondition(s.Conditions, conditionType); c == nil || c.Status != want || c.Reason != reason {
			return fmt.Errorf("%s is not %s as %s: %v", conditionType, want, reason, c)
		}
		return nil
	}
}

func healthy(conditionType string) func(*status) error {
	return is(conditionType, yes, v1alpha1.ReportReasonHealthy)
}

func agents(reporting, silent int32) func(*status) error {
	return func(s *status) error {
		if s.Clusters.Reporting != reporting || s.Clusters.Silent != silent {
			return fmt.Errorf("want %d reporting and %d silent, got %+v", reporting, silent, s.Clusters)
		}
		return nil
	}
}

func message(s *status, conditionType string) string {
	return meta.FindStatusCondition(s.Conditions, conditionType).Message
}

// requests returns the manager's requests that pass a filter, without its watches.
func (s *scene) requests(since time.Time, keep func(lab.Request) bool) []lab.Request {
	requests, err := cluster.Requests(account.Username, since)
	s.must(err)
	return slices.DeleteFunc(requests, func(r lab.Request) bool { return r.Verb == "watch" || !keep(r) })
}
