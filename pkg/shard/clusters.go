package shard

import (
	"strconv"
	"strings"
	"sync"

	"github.com/argoproj/argo-cd/v3/common"
	"github.com/argoproj/argo-cd/v3/controller/sharding"
	argov1 "github.com/argoproj/argo-cd/v3/pkg/apis/application/v1alpha1"
)

// Clusters are the destinations that an instance knows from its cluster Secrets.
type Clusters struct {
	byServer map[string]*argov1.Cluster
	byName   map[string]*argov1.Cluster
	// distribution is worked out at the first fault, since round-robin takes quadratic time.
	distribution func() map[string]int
}

// NewClusters indexes an instance's clusters, and adds the one that it runs on as Argo CD does.
func NewClusters(registered []argov1.Cluster, inCluster bool, shards int, algorithm string) *Clusters {
	var list argov1.ClusterList
	for _, cluster := range registered {
		if cluster.Server != argov1.KubernetesInternalAPIServerAddr {
			list.Items = append(list.Items, cluster)
		} else if inCluster {
			list.Items = append(list.Items, cluster)
			inCluster = false
		}
	}
	if inCluster {
		list.Items = append(list.Items, argov1.Cluster{Server: argov1.KubernetesInternalAPIServerAddr, Name: argov1.KubernetesInClusterName})
	}
	c := &Clusters{byServer: map[string]*argov1.Cluster{}, byName: map[string]*argov1.Cluster{}}
	for i := range list.Items {
		cluster := &list.Items[i]
		c.byServer[cluster.Server], c.byName[cluster.Name] = cluster, cluster
	}
	c.distribution = sync.OnceValue(func() map[string]int {
		// Consistent hashing depends on what each replica has seen, so only pins can be predicted.
		unpredictable := shards > 1 && algorithm == common.ConsistentHashingWithBoundedLoadsAlgorithm
		if unpredictable {
			algorithm = common.LegacyShardingAlgorithm
		}
		cache := sharding.NewClusterSharding(nil, 0, shards, algorithm)
		cache.Init(&list, &argov1.ApplicationList{})
		distribution := cache.GetDistribution()
		for server, cluster := range c.byServer {
			if unpredictable && cluster.Shard == nil {
				delete(distribution, server)
			}
		}
		return distribution
	})
	return c
}

// Destination names a destination as the Application does: by server, or else by name.
func Destination(d argov1.ApplicationDestination) string {
	if d.Server != "" {
		return strings.TrimRight(d.Server, "/")
	}
	return d.Name
}

func (c *Clusters) find(destination string) *argov1.Cluster {
	if cluster := c.byServer[destination]; cluster != nil || destination == "" {
		return cluster
	}
	return c.byName[destination]
}

// Resolves is true when the instance knows the destination.
func (c *Clusters) Resolves(destination string) bool { return c.find(destination) != nil }

// Paused is true when the destination's Secret has the skip-reconcile annotation.
func (c *Clusters) Paused(destination string) bool {
	cluster := c.find(destination)
	if cluster == nil {
		return false
	}
	paused, _ := strconv.ParseBool(cluster.Annotations[common.AnnotationKeyAppSkipReconcile])
	return paused
}

// Expected gives the shard that should own a destination.
func (c *Clusters) Expected(destination string) (shard int, known bool) {
	if cluster := c.find(destination); cluster != nil {
		shard, known = c.distribution()[cluster.Server]
	}
	return shard, known
}
