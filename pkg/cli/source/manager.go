package source

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/orphan"
)

// ManagerState says whether a manager is at work.
type ManagerState string

// The states. Only the status of a Running manager is believed.
const (
	ManagerRunning      ManagerState = "Running"
	ManagerDown         ManagerState = "Down"
	ManagerNotInstalled ManagerState = "NotInstalled"
	ManagerUnknown      ManagerState = "Unknown"
)

// Manager is what the hub tells of the manager.
type Manager struct {
	State ManagerState `json:"state"`
	// Message says why it is not known to be running.
	Message string `json:"message,omitempty"`
	// Status is set while it is Running.
	Status *v1alpha1.CollectionPolicyStatus `json:"-"`
	Mode   v1alpha1.Mode                    `json:"-"`
	// Err is the failed read behind ManagerUnknown, if one is.
	Err error `json:"-"`
}

// Current reports whether the policy's status describes the hub as it is.
func (m *Manager) Current() bool {
	return m.State == ManagerRunning && len(m.Status.Unread) == 0
}

// tally returns the numbers of a namespace's open breaker, and the zero Tally for a closed one.
func (m *Manager) tally(namespace string) (tally orphan.Tally, known bool) {
	if !m.Current() {
		return tally, false
	}
	for _, b := range m.Status.Breakers.Namespaces {
		if b.Namespace == namespace {
			return TallyOf(b), true
		}
	}
	return tally, int(m.Status.Breakers.Open) == len(m.Status.Breakers.Namespaces)
}

// TallyOf returns the numbers of an open breaker.
func TallyOf(b v1alpha1.OpenBreaker) orphan.Tally {
	return orphan.Tally{Unexplained: int(b.Unexplained), Collected: int(b.Collected), Works: int(b.Works), Applications: int(b.Applications)}
}

// Policy returns the CollectionPolicy, or nil if there is none.
func (h *Hub) Policy(ctx context.Context) (policy *v1alpha1.CollectionPolicy, err error) {
	err = each(ctx, h, &v1alpha1.CollectionPolicyList{}, func(p *v1alpha1.CollectionPolicy) { policy = p }, named(v1alpha1.PolicyName))
	return policy, h.Failed(orphan.Policies, err)
}

// Manager reads the policy, and the Lease that its status names.
func (h *Hub) Manager(ctx context.Context) *Manager {
	if h.manager == nil || h.watch != nil {
		h.manager = h.readManager(ctx)
	}
	return h.manager
}

func (h *Hub) readManager(ctx context.Context) *Manager {
	if h.files != nil {
		return &Manager{State: ManagerUnknown, Message: "Files do not tell whether a manager runs."}
	}
	policy, err := h.Policy(ctx)
	switch {
	case Absent(err):
		return &Manager{State: ManagerNotInstalled, Message: "gitops-gc is not installed, so nothing is collected."}
	case err != nil:
		return &Manager{State: ManagerUnknown, Message: "The CollectionPolicy cannot be read.", Err: err}
	case policy == nil || len(policy.Status.Conditions) == 0:
		return &Manager{State: ManagerNotInstalled, Message: "No manager has reported on this hub."}
	case policy.Status.Manager.Lease == nil:
		return &Manager{State: ManagerUnknown, Message: "The manager last ran without leader election, so no Lease tells whether it still does."}
	}

	ref := policy.Status.Manager.Lease
	lease, err := h.leases.Leases(ref.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
	down := &Manager{State: ManagerDown, Message: fmt.Sprintf("No manager holds Lease %s/%s, so nothing is collected. Check its Pods.", ref.Namespace, ref.Name)}
	switch {
	case apierrors.IsNotFound(err):
		return down
	case err != nil:
		return &Manager{State: ManagerUnknown, Message: "Its Lease cannot be read.", Err: h.Failed("leases.coordination.k8s.io", err)}
	case ptr.Deref(lease.Spec.HolderIdentity, "") == "" || lease.Spec.RenewTime == nil,
		h.Now().Sub(lease.Spec.RenewTime.Time) > time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0))*time.Second:
		return down
	}
	if c := meta.FindStatusCondition(policy.Status.Conditions, v1alpha1.FleetNoOrphansHeld); c != nil && c.Reason == v1alpha1.ReasonNotJudged {
		return &Manager{State: ManagerUnknown, Message: "The manager runs, but has not finished reading the hub."}
	}
	return &Manager{State: ManagerRunning, Status: &policy.Status, Mode: policy.Spec.Mode}
}
