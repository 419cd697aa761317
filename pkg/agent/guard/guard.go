package guard

import (
	"context"
	"errors"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/argoproj/argo-cd/v3/pkg/client/clientset/versioned"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"open-cluster-management.io/gitops-gc/pkg/admission"
	"open-cluster-management.io/gitops-gc/pkg/agent"
	"open-cluster-management.io/gitops-gc/pkg/agent/apps"
	"open-cluster-management.io/gitops-gc/pkg/agent/discovery"
	"open-cluster-management.io/gitops-gc/pkg/agent/mirror"
	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
)

// Owner is the agent's ClusterRole. The add-on delivers it, so the policy goes with the add-on.
const Owner = "gitops-gc-agent"

// ReasonNoArgoCD is why the guard is not in force, besides the reasons of package admission.
const ReasonNoArgoCD = "NoArgoCD"

// Guard implements agent.Guard.
type Guard struct {
	mode       Mode
	keeper     *admission.Keeper
	namespaces *mirror.Mirror[*metav1.PartialObjectMetadata]
	projects   *mirror.Mirror[Project]
	mover      *mover
	// inherited is what the installed policy remembered when this process started.
	inherited atomic.Pointer[Users]

	// The rest belongs to Observe.
	memory    memory
	versions  [3]uint64
	instances discovery.Instances
	sharing   *Sharing
	handOvers []HandOver
}

// New returns a Guard that acts once it is started and has observed the cluster.
func New(config *rest.Config, mode Mode, recorder events.EventRecorder) (*Guard, error) {
	kube, kubeErr := kubernetes.NewForConfig(config)
	meta, metaErr := metadata.NewForConfig(config)
	argo, argoErr := versioned.NewForConfig(config)
	if err := errors.Join(kubeErr, metaErr, argoErr); err != nil {
		return nil, err
	}
	namespaces := meta.Resource(corev1.SchemeGroupVersion.WithResource("namespaces"))
	return &Guard{
		mode:       mode,
		keeper:     admission.NewKeeper(kube, admission.Options{Name: PolicyName, Owner: Owner, FieldManager: v1alpha1.AgentFieldOwner}),
		namespaces: mirror.New("namespaces", namespaces, "", trimNamespace),
		projects:   mirror.New("appprojects.argoproj.io", argo.ArgoprojV1alpha1().AppProjects(metav1.NamespaceAll), "", projectOf),
		mover:      newMover(namespaces, recorder),
	}, nil
}

func trimNamespace(namespace *metav1.PartialObjectMetadata) *metav1.PartialObjectMetadata {
	namespace.ManagedFields = nil
	delete(namespace.Annotations, corev1.LastAppliedConfigAnnotation)
	return namespace
}

// Start runs until ctx ends.
func (g *Guard) Start(ctx context.Context) error {
	if g.mode == ModeOff {
		g.keeper.Want(nil)
	}
	var running sync.WaitGroup
	for _, run := range []func(context.Context){g.keeper.Run, g.namespaces.Run, g.projects.Run, g.mover.run, g.inherit} {
		running.Go(func() { run(ctx) })
	}
	running.Wait()
	return nil
}

// inherit reads what the last agent remembered, before the policy is written again without it.
func (g *Guard) inherit(ctx context.Context) {
	users := Users{}
	_ = wait.PollUntilContextCancel(ctx, 5*time.Second, true, func(ctx context.Context) (bool, error) {
		policy, err := g.keeper.Installed(ctx)
		if err != nil {
			// The keeper reports the failure.
			return apierrors.IsNotFound(err) || apierrors.IsForbidden(err), nil
		}
		if users, err = decodeUsers(policy.Annotations[usersAnnotation]); err != nil {
			log.FromContext(ctx).Error(err, "Forgetting the users of shared Namespaces")
		}
		return true, nil
	})
	g.inherited.Store(&users)
}

// Observe implements agent.Guard.
func (g *Guard) Observe(instances discovery.Instances, applications apps.Snapshot) agent.GuardState {
	namespaces, projects, inherited := g.namespaces.Snapshot(), g.projects.Snapshot(), g.inherited.Load()
	err := errors.Join(namespaces.Err, projects.Err)
	if err == nil && inherited == nil {
		err = errors.New("the installed policy has not been read yet")
	}
	if err != nil {
		// The installed policy stays as it is.
		return agent.GuardState{Ready: g.mode == ModeOff, Condition: metav1.Condition{
			Type: v1alpha1.ReportGuardInForce, Status: metav1.ConditionUnknown, Reason: string(v1alpha1.ReasonUnreadable), Message: err.Error(),
		}}
	}
	if g.memory == nil {
		g.memory = memoryOf(*inherited)
	}
	versions := [3]uint64{applications.Version, namespaces.Version, projects.Version}
	if g.sharing == nil || versions != g.versions || !reflect.DeepEqual(instances, g.instances) {
		g.versions, g.instances = versions, instances
		g.rebuild(applications, projects.Items, namespaces.Items)
	}

	status := g.status(len(instances) > 0 && !applications.NotServed)
	if status.InForce() {
		g.mover.offer(g.handOvers)
	}
	return agent.GuardState{
		Condition: status.Condition(v1alpha1.ReportGuardInForce, "The Namespace guard", "Argo CD cannot delete a Namespace that a live Application uses."),
		Shared:    g.sharing.Shared(status.InForce()),
		Impact:    g.sharing.Impact,
		Ready:     status.Reason != admission.ReasonInstalling && status.Reason != admission.ReasonForbidden && status.Reason != admission.ReasonFailed,
	}
}

func (g *Guard) rebuild(applications apps.Snapshot, projects []Project, namespaces []*metav1.PartialObjectMetadata) {
	instances, all := Inventory(g.instances, applications.Items, projects, namespaces)
	g.memory = g.memory.recall(all)
	g.sharing = NewSharing(all, namespaces)
	g.handOvers = g.sharing.HandOvers()
	switch {
	case g.mode == ModeOff, applications.NotServed:
		// A policy whose parameter kind is missing refuses every Namespace deletion.
		g.keeper.Want(nil)
	case len(instances) > 0:
		// Without an instance the policy stays: an operator may be replacing the controller's workload.
		g.keeper.Want(Policy(g.mode, instances, g.sharing.Users()))
	}
}

func (g *Guard) status(argoCD bool) admission.Status {
	status := g.keeper.Status()
	switch {
	case g.mode == ModeOff:
		return admission.Status{Reason: admission.ReasonOff, Cause: "the agent runs with --guard=off"}
	case status.Reason == admission.ReasonUnsupported:
		return status
	case !argoCD:
		return admission.Status{Reason: ReasonNoArgoCD, Cause: "no Argo CD instance was found"}
	case status.Reason == admission.ReasonOff:
		// Argo CD has only just appeared.
		return admission.Installing
	case status.InForce() && g.mode == ModeAudit:
		return admission.Status{Reason: admission.ReasonAuditing, Cause: "the agent runs with --guard=audit, which warns and does not refuse"}
	}
	return status
}
