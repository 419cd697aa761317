// Package shards asks each application controller replica what it claims, and keeps the faults
// that last.
package shards

import (
	"context"
	"sync"
	"time"

	"k8s.io/client-go/kubernetes"

	"open-cluster-management.io/gitops-gc/pkg/agent/apps"
	"open-cluster-management.io/gitops-gc/pkg/agent/discovery"
	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/shard"
)

// State is what is known of one instance's shards.
type State struct {
	Findings []v1alpha1.ShardFinding
	// Doubt, if set, is why there may be faults beyond Findings.
	Doubt string
	// Skewed is true when a replica's clock and the agent's disagree.
	Skewed bool
	// Clusters is nil unless the cluster Secrets were read.
	Clusters *shard.Clusters
}

// Watcher checks the shards of every instance.
type Watcher struct {
	// Timeout is the longest wait for one replica.
	Timeout time.Duration
	// Secrets, if set, is used to read cluster Secrets.
	Secrets kubernetes.Interface
	// Repairer, if set, tries to cure unowned destinations.
	Repairer *Repairer

	instances map[string]*instanceWatch
	mu        sync.Mutex
	states    map[string]State
}

// instanceWatch is what is remembered of one instance between rounds.
type instanceWatch struct {
	history history
	secrets *secretWatch
	repair  repairState
}

// States returns the outcome of the last round, by the instance's namespace.
func (w *Watcher) States() map[string]State {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.states
}

// Round checks every instance once. Rounds must not overlap.
func (w *Watcher) Round(ctx context.Context, instances discovery.Instances, applications []*apps.App) {
	served := map[*discovery.Instance][]*apps.App{}
	for _, app := range applications {
		if instance := instances.For(app.Namespace, app.ControllerNamespace); instance != nil {
			served[instance] = append(served[instance], app)
		}
	}
	watches, results := map[string]*instanceWatch{}, make([]State, len(instances))
	var group sync.WaitGroup
	for i, instance := range instances {
		watch := w.instances[instance.Namespace]
		if watch == nil {
			watch = &instanceWatch{secrets: watchSecrets(ctx, w.Secrets, instance.Namespace)}
		}
		watches[instance.Namespace] = watch
		group.Go(func() { results[i] = w.check(ctx, watch, instance, served[instance]) })
	}
	group.Wait()
	for namespace, watch := range w.instances {
		if watches[namespace] == nil && watch.secrets != nil {
			watch.secrets.stop()
		}
	}
	states := map[string]State{}
	for i, instance := range instances {
		states[instance.Namespace] = results[i]
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.instances, w.states = watches, states
}

func (w *Watcher) check(ctx context.Context, watch *instanceWatch, instance *discovery.Instance, applications []*apps.App) State {
	if instance.Err != nil {
		return State{Doubt: instance.Err.Error()}
	}
	clusters := watch.secrets.clusters(ctx, instance)
	verdict, skewed := w.examine(ctx, instance, applications, clusters)
	now := time.Now()
	state := watch.history.confirm(verdict, now)
	state.Skewed, state.Clusters = skewed, clusters
	if w.Repairer != nil {
		w.Repairer.step(ctx, &watch.repair, instance, applications, verdict, state.Findings, now)
	}
	return state
}
