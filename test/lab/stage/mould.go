package stage

import (
	"context"
	"errors"
	"strings"
	"time"

	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"open-cluster-management.io/gitops-gc/pkg/orphan"
)

// The names in a Mould's objects, which each copy replaces.
const (
	PlateCluster = "zzcluster"
	plateSet     = "zzset"
)

// Mould makes the clusters, Applications and works of a large hub. An Application is named set-cluster.
type Mould struct {
	*Press
	cluster, app, work Plate
	workName           string
}

// NewMould takes the plates for Applications in a namespace. It leaves Namespace PlateCluster behind.
func (p *Press) NewMould(ctx context.Context, namespace string) (*Mould, error) {
	hub, m := Hub{p.hub.Identity}, &Mould{Press: p}
	if err := hub.Cluster(ctx, PlateCluster); err != nil {
		return nil, err
	}
	app := App{Namespace: namespace, Name: plateSet + "-" + PlateCluster, Cluster: PlateCluster, Set: plateSet}
	work, err := hub.Deploy(ctx, app)
	if err != nil {
		return nil, err
	}
	// argocd-pull-integration sees only works with this label, which ACM does not put on a set's.
	work.Labels[apps+"pull-to-ocm-managed-cluster"] = "true"
	errs := [4]error{hub.Client.Update(ctx, work)}
	m.workName = work.Name
	m.app, errs[1] = p.Plate(ctx, string(orphan.Applications), app.Object())
	m.work, errs[2] = p.Plate(ctx, string(orphan.Works), work)
	m.cluster, errs[3] = p.Plate(ctx, string(orphan.Clusters), &clusterv1.ManagedCluster{Name: PlateCluster})
	return m, errors.Join(errs[:]...)
}

// Cluster queues an available ManagedCluster, without its namespace.
func (m *Mould) Cluster(name string) { m.Stamp(m.cluster, PlateCluster, name) }

// Deploy queues a set's Application on a cluster, and its work. A leaked work has no Application,
// and its name ends in abcde. It returns their etcd keys.
func (m *Mould) Deploy(set, cluster string, leaked bool) (appKey, workKey string) {
	names, suffix := []string{PlateCluster, cluster, plateSet, set}, "abcde"
	if !leaked {
		uid, key := m.Stamp(m.app, names...)
		appKey, suffix = key, string(uid[:5])
	}
	_, workKey = m.Stamp(m.work, append([]string{m.workName, strings.Join([]string{set, cluster, suffix}, "-")}, names...)...)
	return appKey, workKey
}

// CatchUp flushes, and waits until the API server's own caches have taken that in, which shows as
// its CPU falling idle.
func (p *Press) CatchUp(ctx context.Context) error {
	if err := p.Flush(ctx); err != nil {
		return err
	}
	var last float64
	for calm := 0; calm < 3; time.Sleep(time.Second) {
		used, err := p.hub.APIServer.CPUSeconds()
		if err = errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		if calm++; used-last > 0.1 {
			calm = 0
		}
		last = used
	}
	return nil
}
