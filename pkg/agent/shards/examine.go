package shards

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/argoproj/argo-cd/v3/common"
	argov1 "github.com/argoproj/argo-cd/v3/pkg/apis/application/v1alpha1"
	"k8s.io/apimachinery/pkg/types"

	"open-cluster-management.io/gitops-gc/pkg/agent/apps"
	"open-cluster-management.io/gitops-gc/pkg/agent/discovery"
	"open-cluster-management.io/gitops-gc/pkg/freshness"
	"open-cluster-management.io/gitops-gc/pkg/shard"
)

// examine gathers the evidence about one instance, and judges it.
func (w *Watcher) examine(ctx context.Context, instance *discovery.Instance, applications []*apps.App, clusters *shard.Clusters) (verdict shard.Verdict, skewed bool) {
	for _, settings := range instance.Running() {
		if settings.Unresolved != "" {
			return shard.Verdict{Doubt: fmt.Sprintf("in %s, %s", instance.Namespace, settings.Unresolved)}, false
		}
	}
	c := controllerOf(instance)
	if c.Dynamic && instance.ShardMapping != "" && json.Unmarshal([]byte(instance.ShardMapping), &c.Slots) != nil {
		return shard.Verdict{Doubt: fmt.Sprintf("ConfigMap %s/%s is garbled", instance.Namespace, common.ArgoCDAppControllerShardConfigMapName)}, false
	}
	// The table was read before the scrapes, so its heartbeats are judged as of before them too.
	now := time.Now()
	c.Applications = mustBeClaimed(applications, clusters)
	if clusters != nil {
		c.Expected = clusters.Expected
	}
	c.Processes, skewed = w.ask(ctx, instance.Pods)
	if skewed && c.Dynamic {
		return shard.Verdict{Doubt: SkewDoubt(instance.Namespace)}, true
	}
	return shard.Judge(c, now), skewed
}

// SkewDoubt explains why an instance's timestamps cannot be judged.
func SkewDoubt(namespace string) string {
	return fmt.Sprintf("Clock skew: the clocks of the controller in %s and of the agent differ by over %s. Check the time on their nodes.", namespace, freshness.SkewTolerance)
}

func controllerOf(instance *discovery.Instance) *shard.Controller {
	return &shard.Controller{
		Namespace: instance.Namespace,
		Kind:      instance.Workload.Kind,
		Name:      instance.Workload.Name,
		Replicas:  instance.Replicas,
		Shards:    instance.Settings.Shards,
		Dynamic:   instance.Settings.Dynamic,
		DeadAfter: 3 * instance.Settings.Heartbeat,
	}
}

func mustBeClaimed(applications []*apps.App, clusters *shard.Clusters) []shard.Application {
	var claimable []shard.Application
	for _, app := range applications {
		destination := shard.Destination(app.Destination)
		if app.Paused || IsPlaceholder(app) || clusters != nil && (!clusters.Resolves(destination) || clusters.Paused(destination)) {
			continue
		}
		claimable = append(claimable, shard.Application{
			Name:        types.NamespacedName{Namespace: app.Namespace, Name: app.Name},
			Destination: destination,
			InvalidSpec: app.Error(argov1.ApplicationConditionInvalidSpecError) != nil,
		})
	}
	return claimable
}

// ask scrapes every Pod at once, so that a slow one does not delay the others.
func (w *Watcher) ask(ctx context.Context, pods []discovery.Pod) (processes []shard.Process, skewed bool) {
	processes = make([]shard.Process, len(pods))
	skews := make([]time.Duration, len(pods))
	var group sync.WaitGroup
	for i, pod := range pods {
		p := &processes[i]
		*p = shard.Process{Pod: pod.Name, Ready: pod.Ready, Shard: shardOf(pod), Shards: pod.Settings.Shards}
		if pod.IP == "" {
			p.Err = errors.New("it is not running")
			continue
		}
		group.Go(func() {
			r, err := scrape(ctx, net.JoinHostPort(pod.IP, strconv.Itoa(pod.Settings.MetricsPort)), w.Timeout)
			p.Claims, p.Err, p.Refused, skews[i] = r.claims, err, errors.Is(err, syscall.ECONNREFUSED), r.skew
		})
	}
	group.Wait()
	for _, skew := range skews {
		skewed = skewed || skew.Abs() > freshness.SkewTolerance
	}
	return processes, skewed
}

// shardOf follows sharding.GetClusterSharding, which can only be asked about its own process.
func shardOf(pod discovery.Pod) int {
	n := pod.Settings.Shard
	if n < 0 {
		n, _ = strconv.Atoi(pod.Name[strings.LastIndex(pod.Name, "-")+1:])
	}
	if pod.Settings.Shards == 1 || n > pod.Settings.Shards {
		return 0
	}
	return n
}
