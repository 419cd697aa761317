// Command gitops-gc-manager runs on the hub. It collects orphaned ManifestWorks, keeps teardown in
// order, sums up the fleet and delivers the agent.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os"
	"runtime/debug"
	"time"

	"go.uber.org/zap/zapcore"
	"k8s.io/client-go/kubernetes"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/evidence"
	"open-cluster-management.io/gitops-gc/pkg/hub/addon"
	"open-cluster-management.io/gitops-gc/pkg/hub/collector"
	"open-cluster-management.io/gitops-gc/pkg/hub/fleet"
	"open-cluster-management.io/gitops-gc/pkg/hub/teardown"
	"open-cluster-management.io/gitops-gc/pkg/version"
)

const gcPercent = 60

type options struct {
	manager         ctrl.Options
	agentImage      string
	createPolicy    bool
	orderedTeardown bool
	silentAfter     time.Duration
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "gitops-gc-manager:", err)
		os.Exit(1)
	}
}

func run() error {
	o := options{manager: ctrl.Options{Scheme: evidence.Scheme, LeaderElectionID: v1alpha1.ManagerFieldOwner, LeaderElectionReleaseOnCancel: true}}
	logging := zap.Options{StacktraceLevel: zapcore.PanicLevel}
	logging.BindFlags(flag.CommandLine)
	flag.StringVar(&o.manager.LeaderElectionNamespace, "namespace", v1alpha1.AddonName, "The manager's own namespace, which holds its leader Lease.")
	flag.BoolVar(&o.manager.LeaderElection, "leader-elect", true, "Act only while holding a lease, so that replicas do not overlap.")
	flag.StringVar(&o.manager.Metrics.BindAddress, "metrics-bind-address", "0", "Address of /metrics, such as :8080; 0 is off.")
	flag.StringVar(&o.manager.HealthProbeBindAddress, "health-probe-bind-address", "0", "Address of /healthz and /readyz, such as :8081; 0 is off.")
	flag.StringVar(&o.manager.PprofBindAddress, "pprof-bind-address", "0", "Address of /debug/pprof, such as 127.0.0.1:6060; 0 is off.")
	flag.StringVar(&o.agentImage, "agent-image", "", "Image of the agent. Without it, the manager delivers no agents.")
	flag.BoolVar(&o.createPolicy, "create-policy", false, "Create CollectionPolicy default when it is missing, so that the fleet's status has a home.")
	flag.BoolVar(&o.orderedTeardown, "ordered-teardown", true, "Keep a terminating hub Application with a sync wave until its work is gone.")
	flag.DurationVar(&o.silentAfter, "agent-silent-after", v1alpha1.SilentAfter, "Turn a report's conditions to Unknown once its agent has not written for this long.")
	showVersion := flag.Bool("version", false, "Print the version and exit.")
	flag.Parse()
	if *showVersion {
		fmt.Println("gitops-gc-manager", version.Version)
		return nil
	}
	if flag.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q", flag.Arg(0))
	}
	if o.silentAfter < time.Second {
		return fmt.Errorf("--agent-silent-after must be 1s or more, not %s", o.silentAfter)
	}
	ctrl.SetLogger(zap.New(zap.UseFlagOptions(&logging)))
	klog.SetLogger(ctrl.Log)
	// Most of the heap is small facts that stay, so collecting earlier costs little CPU.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}

	config, err := ctrl.GetConfig()
	if err != nil {
		return fmt.Errorf("reading --kubeconfig: %w", err)
	}
	mgr, err := ctrl.NewManager(config, o.manager)
	if err != nil {
		return err
	}
	if err := wire(mgr, o); err != nil {
		return err
	}
	ctrl.Log.Info("Starting", "version", version.Version)
	return mgr.Start(ctrl.SetupSignalHandler())
}

// wire adds the parts. All of them, the watches included, run only on the leader.
func wire(mgr manager.Manager, o options) error {
	hub, err := evidence.NewClient(mgr.GetConfig())
	if err != nil {
		return err
	}
	kube, err := kubernetes.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	store, recorder := evidence.NewStore(), mgr.GetEventRecorder(v1alpha1.ManagerFieldOwner)
	orphans := collector.New(store, hub, recorder)
	teardowns := teardown.New(teardown.Options{Store: store, Hub: hub, Kube: kube, Recorder: recorder, Off: !o.orderedTeardown})
	summing := fleet.Options{Store: store, Hub: hub, Collector: orphans, Teardown: teardowns, CreatePolicy: o.createPolicy, SilentAfter: o.silentAfter}
	if o.manager.LeaderElection {
		summing.Lease = &v1alpha1.LeaseReference{Namespace: o.manager.LeaderElectionNamespace, Name: o.manager.LeaderElectionID}
	}
	summary, err := fleet.New(summing, metrics.Registry)
	if err != nil {
		return err
	}

	return errors.Join(
		mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
			store.Watch(ctx, hub)
			return nil
		})),
		mgr.Add(orphans),
		mgr.Add(teardowns),
		mgr.Add(summary),
		addon.Setup(mgr, o.agentImage, orphans.Yield),
		mgr.AddHealthzCheck("running", healthz.Ping),
		mgr.AddReadyzCheck("synced", func(*http.Request) error {
			select {
			case <-mgr.Elected():
				if !orphans.Started() {
					return errors.New("still reading the hub")
				}
			default: // A standby is ready, or a rollout could never replace the leader.
			}
			return nil
		}),
	)
}
