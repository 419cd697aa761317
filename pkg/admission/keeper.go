package admission

import (
	"context"
	"errors"
	"sync"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	admissioninformers "k8s.io/client-go/informers/admissionregistration/v1"
	rbacinformers "k8s.io/client-go/informers/rbac/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
)

// policyLabel, on a binding, names the policy that it was made for.
const policyLabel = v1alpha1.Group + "/policy"

// loadDelay is how long a new policy takes to act: the API server reloads them once a second.
const loadDelay = 2 * time.Second

var errUnsupported = errors.New("this cluster does not serve ValidatingAdmissionPolicy, which needs Kubernetes 1.30 or later")

// Options configures a Keeper.
type Options struct {
	// Name is the policy's name.
	Name string
	// Owner names a ClusterRole that is deleted on uninstalling. It owns the policy and the bindings,
	// so that they go even if this process is not running then.
	Owner        string
	FieldManager string
	// Changed, if set, is called after the status has changed.
	Changed func()
}

// Keeper installs one policy, and restores it when it is edited or removed.
type Keeper struct {
	Options
	client kubernetes.Interface
	queue  workqueue.TypedRateLimitingInterface[string]

	policies, bindings, owners cache.SharedIndexInformer
	watching, ownerSeen        bool
	loadedAt                   time.Time

	mu      sync.Mutex
	decided bool
	want    *Spec
	status  Status
}

// NewKeeper returns a Keeper that writes nothing until Want is called.
func NewKeeper(client kubernetes.Interface, options Options) *Keeper {
	return &Keeper{
		Options: options,
		client:  client,
		queue:   workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[string](100*time.Millisecond, time.Minute)),
		status:  Installing,
	}
}

// Installing is the status until a wanted policy acts.
var Installing = Status{ReasonInstalling, "its policy is being installed"}

// Want sets what to keep installed. Nil removes the policy.
func (k *Keeper) Want(spec *Spec) {
	k.mu.Lock()
	k.decided, k.want = true, spec
	k.mu.Unlock()
	k.queue.Add(k.Name)
}

// Status says whether the policy is in force.
func (k *Keeper) Status() Status {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.status
}

// Installed reads the policy from the API server.
func (k *Keeper) Installed(ctx context.Context) (*admissionv1.ValidatingAdmissionPolicy, error) {
	return k.client.AdmissionregistrationV1().ValidatingAdmissionPolicies().Get(ctx, k.Name, metav1.GetOptions{})
}

// Run works until ctx ends. The policy stays, and goes on acting, when it returns.
func (k *Keeper) Run(ctx context.Context) {
	context.AfterFunc(ctx, k.queue.ShutDown)
	for {
		key, shutdown := k.queue.Get()
		if shutdown {
			return
		}
		status, err := k.sync(ctx)
		switch {
		case ctx.Err() != nil:
			return
		case errors.Is(err, errUnsupported):
			k.setStatus(ctx, Status{ReasonUnsupported, err.Error()})
			return
		case apierrors.IsConflict(err):
			// The cache has yet to show the last write.
			k.queue.AddRateLimited(key)
		case apierrors.IsForbidden(err):
			k.setStatus(ctx, Status{ReasonForbidden, err.Error()})
			k.queue.AddRateLimited(key)
		case err != nil:
			k.setStatus(ctx, Status{ReasonFailed, err.Error()})
			k.queue.AddRateLimited(key)
		default:
			k.setStatus(ctx, status)
			k.queue.Forget(key)
		}
		k.queue.Done(key)
	}
}

func (k *Keeper) setStatus(ctx context.Context, status Status) {
	k.mu.Lock()
	changed := k.status != status
	k.status = status
	k.mu.Unlock()
	if !changed {
		return
	}
	log.FromContext(ctx).Info("Admission policy changed state", "policy", k.Name, "reason", status.Reason, "cause", status.Cause)
	if k.Changed != nil {
		k.Changed()
	}
}

// watch starts the informers. It lists each kind first, because an informer retries a missing API or
// right forever without telling its owner.
func (k *Keeper) watch(ctx context.Context) error {
	if k.watching {
		return nil
	}
	policy := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("metadata.name", k.Name).String()}
	owner := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("metadata.name", k.Owner).String()}
	binding := metav1.ListOptions{LabelSelector: policyLabel + "=" + k.Name}

	api := k.client.AdmissionregistrationV1()
	if _, err := api.ValidatingAdmissionPolicies().List(ctx, policy); apierrors.IsNotFound(err) {
		return errUnsupported
	} else if err != nil {
		return err
	}
	if _, err := api.ValidatingAdmissionPolicyBindings().List(ctx, binding); err != nil {
		return err
	}
	if _, err := k.client.RbacV1().ClusterRoles().List(ctx, owner); err != nil {
		return err
	}

	k.policies = admissioninformers.NewFilteredValidatingAdmissionPolicyInformer(k.client, 0, nil, only(policy))
	k.bindings = admissioninformers.NewFilteredValidatingAdmissionPolicyBindingInformer(k.client, 0, nil, only(binding))
	k.owners = rbacinformers.NewFilteredClusterRoleInformer(k.client, 0, nil, only(owner))
	changed := func(any) { k.queue.Add(k.Name) }
	for _, informer := range []cache.SharedIndexInformer{k.policies, k.bindings, k.owners} {
		if _, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
			AddFunc: changed, DeleteFunc: changed, UpdateFunc: func(_, object any) { changed(object) },
		}); err != nil {
			return err
		}
		go informer.RunWithContext(ctx)
	}
	k.watching = cache.WaitForCacheSync(ctx.Done(), k.policies.HasSynced, k.bindings.HasSynced, k.owners.HasSynced)
	return ctx.Err()
}

func only(selectors metav1.ListOptions) func(*metav1.ListOptions) {
	return func(options *metav1.ListOptions) {
		options.FieldSelector, options.LabelSelector = selectors.FieldSelector, selectors.LabelSelector
	}
}
