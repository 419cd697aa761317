// Command gitops-gc-agent runs on a cluster with Argo CD, and reports its freshness, shards and
// teardowns to the hub.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"runtime/debug"

	"github.com/sirupsen/logrus"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"

	"open-cluster-management.io/gitops-gc/pkg/agent"
	"open-cluster-management.io/gitops-gc/pkg/agent/guard"
	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/version"
)

// gcPercent trades a little CPU for memory, which every managed cluster pays for.
const gcPercent = 50

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "gitops-gc-agent:", err)
		os.Exit(1)
	}
}

func run() error {
	var (
		options   agent.Options
		hub       hubAccess
		logging   zap.Options
		guardMode = guard.ModeEnforce
		manager   = ctrl.Options{LeaderElectionID: v1alpha1.AgentFieldOwner, LeaderElectionReleaseOnCancel: true}
	)
	options.BindFlags(flag.CommandLine)
	logging.BindFlags(flag.CommandLine)
	flag.StringVar(&hub.kubeconfig, "hub-kubeconfig", "", "Path to a kubeconfig for the hub. Without it, this cluster is the hub.")
	flag.StringVar(&hub.proxyCA, "hub-proxy-ca", "", "Path to further CA certificates, for a proxy in front of the hub.")
	flag.Var(&guardMode, "guard", "What the guard of shared Namespaces does: enforce, audit or off.")
	flag.BoolVar(&manager.LeaderElection, "leader-elect", false, "Run only while holding a lease, so that replicas do not overlap.")
	flag.StringVar(&manager.Metrics.BindAddress, "metrics-bind-address", "0", "Address of /metrics, such as :8080; 0 is off.")
	flag.StringVar(&manager.HealthProbeBindAddress, "health-probe-bind-address", "0", "Address of /healthz and /readyz, such as :8081; 0 is off.")
	showVersion := flag.Bool("version", false, "Print the version and exit.")
	flag.Parse()
	if *showVersion {
		fmt.Println("gitops-gc-agent", version.Version)
		return nil
	}
	if flag.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q", flag.Arg(0))
	}
	if err := options.Validate(); err != nil {
		return err
	}

	ctrl.SetLogger(zap.New(zap.UseFlagOptions(&logging)))
	klog.SetLogger(ctrl.Log)
	// Argo CD's shard arithmetic logs as if it were the controller.
	logrus.SetOutput(io.Discard)
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}

	config, err := ctrl.GetConfig()
	if err != nil {
		return fmt.Errorf("reading --kubeconfig: %w", err)
	}
	manager.LeaderElectionNamespace = options.Namespace
	mgr, err := ctrl.NewManager(config, manager)
	if err != nil {
		return err
	}
	hubClient, err := hub.connect(mgr)
	if err != nil {
		return err
	}
	namespaceGuard, err := guard.New(config, guardMode, mgr.GetEventRecorder(v1alpha1.AgentFieldOwner))
	if err != nil {
		return err
	}
	if err := errors.Join(mgr.Add(namespaceGuard), agent.Add(mgr, hubClient, namespaceGuard, options)); err != nil {
		return err
	}
	ctrl.Log.Info("Starting", "version", version.Version, "cluster", options.ClusterName)
	return mgr.Start(ctrl.SetupSignalHandler())
}
