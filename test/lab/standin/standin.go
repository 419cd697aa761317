// Package standin imitates the two controllers that are not published as Go modules: ACM's propagation
// controller and OCM's work agent. They are stand-ins, faults included, and run inside the lab's process.
// Package fleet can run the real binaries in their place.
package standin

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"open-cluster-management.io/gitops-gc/test/lab"
)

// Run runs the controllers that setup adds, with a log of their own, until stop is called or the lab
// closes. They watch one namespace, or all if it is empty.
func Run(l *lab.Lab, name string, cluster *rest.Config, namespace string, setup func(manager.Manager) error) (stop func(), err error) {
	log, err := l.CreateLog(name + "-stand-in")
	if err != nil {
		return nil, err
	}
	logger := logr.FromSlogHandler(slog.NewTextHandler(log, nil))
	options := manager.Options{
		Scheme: lab.Scheme, Logger: logger, Metrics: metricsserver.Options{BindAddress: "0"},
		Controller: config.Controller{SkipNameValidation: new(true), Logger: logger},
	}
	if namespace != "" {
		options.Cache.DefaultNamespaces = map[string]cache.Config{namespace: {}}
	}
	mgr, err := manager.New(cluster, options)
	if err == nil {
		err = setup(mgr)
	}
	if err != nil {
		log.Close()
		return nil, err
	}

	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		defer log.Close()
		if err := mgr.Start(ctx); err != nil {
			logger.Error(err, "stopped")
		}
	})
	stop = func() {
		cancel()
		running.Wait()
	}
	l.OnClose(stop)
	return stop, nil
}

// retryWithin retries a failed reconcile with a delay that doubles up to a limit.
func retryWithin(limit time.Duration) controller.Options {
	return controller.Options{RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](5*time.Millisecond, limit)}
}
