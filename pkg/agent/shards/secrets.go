package shards

import (
	"context"
	"errors"
	"time"

	"github.com/argoproj/argo-cd/v3/common"
	argov1 "github.com/argoproj/argo-cd/v3/pkg/apis/application/v1alpha1"
	"github.com/argoproj/argo-cd/v3/util/db"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"open-cluster-management.io/gitops-gc/pkg/agent/discovery"
	"open-cluster-management.io/gitops-gc/pkg/agent/mirror"
	"open-cluster-management.io/gitops-gc/pkg/shard"
)

const firstReadWait = 5 * time.Second

// secretWatch follows the cluster Secrets of one instance. A nil one reads nothing.
type secretWatch struct {
	mirror *mirror.Mirror[*argov1.Cluster]
	stop   context.CancelFunc

	basis  clustersBasis
	cached *shard.Clusters
}

// clustersBasis is everything that a shard.Clusters is worked out from.
type clustersBasis struct {
	version   uint64
	inCluster bool
	shards    int
	algorithm string
}

func watchSecrets(ctx context.Context, client kubernetes.Interface, namespace string) *secretWatch {
	if client == nil {
		return nil
	}
	selector := common.LabelKeySecretType + "=" + common.LabelValueSecretTypeCluster
	w := &secretWatch{mirror: mirror.New("cluster Secrets in "+namespace, client.CoreV1().Secrets(namespace), selector, trimSecret)}
	ctx, w.stop = context.WithCancel(ctx)
	go w.mirror.Run(ctx)
	return w
}

// trimSecret keeps no credentials. It returns nil for a Secret that Argo CD ignores.
func trimSecret(secret *corev1.Secret) *argov1.Cluster {
	cluster, err := db.SecretToCluster(secret)
	if err != nil {
		return nil
	}
	const pause = common.AnnotationKeyAppSkipReconcile
	return &argov1.Cluster{
		ID: cluster.ID, Server: cluster.Server, Name: cluster.Name, Shard: cluster.Shard,
		Annotations: map[string]string{pause: cluster.Annotations[pause]},
	}
}

// clusters returns nil where the Secrets cannot be read: claims alone still find every fault.
func (w *secretWatch) clusters(ctx context.Context, instance *discovery.Instance) *shard.Clusters {
	if w == nil {
		return nil
	}
	// Without the first read, a paused cluster would look unowned and stale for a round.
	var snapshot mirror.Snapshot[*argov1.Cluster]
	_ = wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, firstReadWait, true, func(context.Context) (bool, error) {
		snapshot = w.mirror.Snapshot()
		return !errors.Is(snapshot.Err, mirror.ErrSyncing), nil
	})
	if snapshot.Err != nil {
		log.FromContext(ctx).V(1).Info("Judging shards by claims alone", "cause", snapshot.Err)
		return nil
	}
	basis := clustersBasis{snapshot.Version, !instance.InClusterDisabled, instance.Settings.Shards, instance.Settings.Algorithm}
	if instance.Settings.Dynamic {
		basis.shards = instance.Replicas
	}
	if w.cached == nil || basis != w.basis {
		var registered []argov1.Cluster
		for _, cluster := range snapshot.Items {
			if cluster != nil {
				registered = append(registered, *cluster)
			}
		}
		w.basis, w.cached = basis, shard.NewClusters(registered, basis.inCluster, basis.shards, basis.algorithm)
	}
	return w.cached
}
