package shards

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/argoproj/argo-cd/v3/pkg/client/clientset/versioned/fake"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/client-go/tools/events"

	"open-cluster-management.io/gitops-gc/pkg/agent/apps"
	"open-cluster-management.io/gitops-gc/pkg/agent/discovery"
	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/shard"
)

type repairRig struct {
	*testing.T
	client   *fake.Clientset
	instance discovery.Instance
	state    repairState
	now      time.Time
	events   []string
}

func newRepairRig(t *testing.T) *repairRig {
	return &repairRig{T: t, client: fake.NewSimpleClientset(), instance: discovery.Instance{Namespace: "argocd", Replicas: 2}, now: time.Now()}
}

func (r *repairRig) applications() (all []*apps.App) {
	list, err := r.client.ArgoprojV1alpha1().Applications("").List(r.Context(), metav1.ListOptions{})
	require.NoError(r, err)
	for i := range list.Items {
		all = append(all, apps.Trim(&list.Items[i]))
	}
	return all
}

// run plays rounds with one verdict for a time, and returns the last round's findings.
func (r *repairRig) run(verdict shard.Verdict, period time.Duration) (findings []v1alpha1.ShardFinding) {
	repairer := Repairer{Client: r.client, Recorder: &events.FakeRecorder{}, Count: func(reason string) { r.events = append(r.events, reason) }}
	for end := r.now.Add(period); r.now.Before(end); r.now = r.now.Add(10 * time.Second) {
		findings = slices.Clone(verdict.Findings)
		repairer.step(r.Context(), &r.state, &r.instance, r.applications(), verdict, findings, r.now)
	}
	return findings
}

func TestRepairIsCheckedAndCleanedUp(t *testing.T) {
	r := newRepairRig(t)
	r.run(unowned("west"), time.Second)
	require.Len(t, r.applications(), 1)
	assert.Empty(t, r.applications()[0].Finalizers)
	r.run(shard.Verdict{}, time.Minute)
	assert.Empty(t, r.applications())
	assert.Equal(t, []string{ReasonRepairStarted, ReasonRepaired}, r.events)

	r.run(unowned("east"), 8*time.Minute)
	assert.Len(t, r.events, 2, "a new fault waits out the rate limit")
}

func TestAFailingRepairBacksOff(t *testing.T) {
	r := newRepairRig(t)
	findings := r.run(unowned("west"), time.Hour)
	// At 0, 10 and 30 minutes.
	assert.Equal(t, slices.Repeat([]string{ReasonRepairStarted, ReasonRepairFailed}, 3), r.events)
	assert.Contains(t, findings[0].Remedy, "A repair did not help")
	assert.Empty(t, r.applications())
}

func TestDoubtIsNoCure(t *testing.T) {
	r := newRepairRig(t)
	r.run(unowned("west"), time.Second)
	r.run(shard.Verdict{Doubt: "slow"}, time.Minute)
	assert.Equal(t, []string{ReasonRepairStarted, ReasonRepairFailed}, r.events)
}

func TestARefusedRepairSaysWhy(t *testing.T) {
	r := newRepairRig(t)
	r.client.PrependReactor("create", "*", func(clienttesting.Action) (bool, runtime.Object, error) { return true, nil, errors.New("forbidden") })
	assert.Contains(t, r.run(unowned("west"), time.Minute)[0].Remedy, "could not start: forbidden")
	assert.Equal(t, []string{ReasonRepairFailed}, r.events)
}

func TestNoRepairWhereOnlyARestartHelps(t *testing.T) {
	hashing := newRepairRig(t)
	hashing.instance.Settings.Algorithm = "consistent-hashing"
	hashing.run(unowned("west"), time.Minute)
	assert.Empty(t, hashing.events)

	miscounted, verdict := newRepairRig(t), unowned("west")
	verdict.Findings = append(verdict.Findings, v1alpha1.ShardFinding{Reason: v1alpha1.ShardReplicaMismatch})
	miscounted.run(verdict, time.Minute)
	assert.Empty(t, miscounted.events)
}
