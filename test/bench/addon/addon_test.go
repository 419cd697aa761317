// Package addon measures the manager while the add-on is enabled on a whole fleet, on a real API server.
// OCM's add-on manager is a stand-in, and no agent runs.
package addon

import (
	"flag"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/test/lab"
	"open-cluster-management.io/gitops-gc/test/lab/standin"
)

var clusters = flag.Int("clusters", 500, "clusters that enable the add-on")

// BenchmarkEnable reports what enabling costs, and what a restart on the enabled fleet costs.
func BenchmarkEnable(b *testing.B) {
	ctx := b.Context()
	hub, err := lab.For(b).StartCluster(ctx, lab.ClusterOptions{Audit: true, CRDs: lab.HubCRDs, ChartRights: true})
	require.NoError(b, err)
	require.NoError(b, hub.InstallChart(ctx))
	_, err = standin.StartAddonManager(hub.Lab, hub.Identity)
	require.NoError(b, err)
	var group errgroup.Group
	group.SetLimit(8)
	for i := range *clusters {
		name := fmt.Sprint("cluster", i)
		group.Go(func() error { return hub.CreateNamespaces(ctx, name) })
		group.Go(func() error { return hub.Client.Create(ctx, &clusterv1.ManagedCluster{Name: name}) })
	}
	require.NoError(b, group.Wait())
	manager, err := hub.StartManager(ctx, lab.ServiceOptions{Args: []string{"--agent-image=" + lab.Image}})
	require.NoError(b, err)
	require.NoError(b, manager.WaitReady(ctx))
	writes := func(since time.Time) (count float64) {
		requests, err := hub.Requests(manager.Identity.Username, since)
		require.NoError(b, err)
		for _, request := range requests {
			// The fleet's summary is not the add-on's doing.
			if request.IsWrite() && request.Resource != "collectionpolicies" && request.Subresource+request.Resource != "statusclusterreports" {
				count++
			}
		}
		return count
	}

	start := time.Now()
	for i := range *clusters {
		group.Go(func() error {
			return hub.Client.Create(ctx, &addonv1alpha1.ManagedClusterAddOn{Namespace: fmt.Sprint("cluster", i), Name: v1alpha1.AddonName})
		})
	}
	require.NoError(b, group.Wait())
	for i := range *clusters {
		work := &metav1.PartialObjectMetadata{APIVersion: workv1.GroupVersion.String(), Kind: "ManifestWork"}
		key := client.ObjectKey{Namespace: fmt.Sprint("cluster", i), Name: "addon-gitops-gc-deploy-0"}
		for hub.Client.Get(ctx, key, work) != nil {
			require.NoError(b, manager.Alive())
			require.Less(b, time.Since(start), lab.Timeout+time.Duration(*clusters)*time.Second, "%s has no work", key.Namespace)
			time.Sleep(time.Second)
		}
	}
	b.ReportMetric(time.Since(start).Seconds(), "s/enable-all")
	lab.Eventually(b, "the writes to end", func() error {
		if count := writes(time.Now().Add(-5 * time.Second)); count > 0 {
			return fmt.Errorf("there were %v", count)
		}
		return nil
	})
	b.ReportMetric(writes(start)/float64(*clusters), "writes/cluster")
	b.ReportMetric(peakMiB(b, manager), "MiB-peak/enabling")

	start = time.Now()
	require.NoError(b, manager.Restart())
	require.NoError(b, manager.WaitReady(ctx))
	time.Sleep(10*time.Second + time.Duration(*clusters)*10*time.Millisecond)
	b.ReportMetric(writes(start), "writes/restart")
	b.ReportMetric(peakMiB(b, manager), "MiB-peak/restart")
	b.ReportMetric(0, "ns/op")
}

func peakMiB(b *testing.B, service *lab.Service) float64 {
	peak, err := service.PeakMiB()
	require.NoError(b, err)
	return peak
}
