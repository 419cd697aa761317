// Package collector_test runs the manager binary, under the chart's rights, against a real API
// server. No other controller runs: each test stages what they would have left.
package collector_test

import (
	"context"
	"flag"
	"testing"

	"open-cluster-management.io/gitops-gc/test/lab"
	"open-cluster-management.io/gitops-gc/test/lab/stage"
)

const noGrace = "movedGracePeriod: 0s, gracePeriod: 0s"

var (
	cluster *lab.Cluster
	hub     stage.Hub
	manager *lab.Service
	// wire lies between the manager and the API server.
	wire *proxy
)

func TestMain(m *testing.M) {
	// The tests spend their time waiting, not computing.
	_ = flag.Set("test.parallel", "64")
	lab.Main(m, func(ctx context.Context, l *lab.Lab) (err error) {
		if cluster, err = l.StartCluster(ctx, lab.ClusterOptions{Name: "hub", CRDs: lab.HubCRDs}); err != nil {
			return err
		}
		hub = stage.Hub{Identity: cluster.Identity}
		if err := hub.Policy(ctx, "{"+noGrace+"}"); err != nil {
			return err
		}
		account, err := cluster.ChartAccount(ctx, lab.ManagerBinary)
		if err != nil {
			return err
		}
		if wire, err = startProxy(l, account); err != nil {
			return err
		}
		if manager, err = cluster.StartManager(ctx, lab.ServiceOptions{Identity: wire.identity}); err != nil {
			return err
		}
		if err := manager.WaitReady(ctx); err != nil {
			return err
		}
		// These arrive after the manager has started without them.
		return cluster.InstallCRDs(ctx, lab.OptionalCRDs...)
	})
}
