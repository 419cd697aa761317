// Command controller is Argo CD's application controller with its metrics on loopback. Argo CD's own
// command has no setting for that address. This one reads the same environment variables.
package main

import (
	"context"
	"flag"
	"log"
	"math"
	"os"
	"time"

	commitclient "github.com/argoproj/argo-cd/v3/commitserver/apiclient"
	"github.com/argoproj/argo-cd/v3/common"
	"github.com/argoproj/argo-cd/v3/controller"
	"github.com/argoproj/argo-cd/v3/controller/sharding"
	appclient "github.com/argoproj/argo-cd/v3/pkg/client/clientset/versioned"
	"github.com/argoproj/argo-cd/v3/pkg/ratelimiter"
	repoclient "github.com/argoproj/argo-cd/v3/reposerver/apiclient"
	"github.com/argoproj/argo-cd/v3/util/argo"
	"github.com/argoproj/argo-cd/v3/util/argo/normalizers"
	"github.com/argoproj/argo-cd/v3/util/cache"
	"github.com/argoproj/argo-cd/v3/util/cache/appstate"
	"github.com/argoproj/argo-cd/v3/util/env"
	"github.com/argoproj/argo-cd/v3/util/kube"
	"github.com/argoproj/argo-cd/v3/util/settings"
	"github.com/argoproj/argo-cd/v3/util/tls"
	"github.com/redis/go-redis/v9"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
)

func main() {
	flags := flag.NewFlagSet("controller", flag.ExitOnError)
	namespace := flags.String("namespace", "argocd", "Argo CD's namespace")
	metrics := flags.String("metrics-address", "127.0.0.1:8082", "where to serve metrics")
	_ = flags.Parse(os.Args[1:]) // It exits on an error.
	if err := run(context.Background(), *namespace, *metrics); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, namespace, metricsAddress string) error {
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	if err != nil {
		return err
	}
	config.QPS = -1
	kubeClient := kubernetes.NewForConfigOrDie(config)

	var app *controller.ApplicationController
	settingsManager := settings.NewSettingsManager(ctx, kubeClient, namespace,
		settings.WithRepoOrClusterChangedHandler(func() {
			if app != nil {
				app.InvalidateProjectsCache()
			}
		}))
	algorithm := env.StringFromEnv(common.EnvControllerShardingAlgorithm, common.DefaultShardingAlgorithm)
	shards, err := sharding.GetClusterSharding(kubeClient, settingsManager, algorithm, false)
	if err != nil {
		return err
	}
	store := cache.NewRedisCache(redis.NewClient(&redis.Options{Addr: os.Getenv("REDIS_SERVER")}), time.Hour, cache.RedisCompressionNone)

	resync := duration("ARGOCD_RECONCILIATION_TIMEOUT", 2*time.Minute)
	if resync == 0 {
		resync = 100 * 365 * 24 * time.Hour
	}
	const (
		hardResync, selfHealTimeout, syncTimeout = 0, 0, 0
		metricsPort, metricsExpiry               = 0, 0
		kubectlParallelism                       = 20

		persistHealth, serverSideDiff, dynamicDistribution, hydrator = false, false, false, false
	)
	app, err = controller.NewApplicationController(
		namespace, settingsManager, kubeClient, appclient.NewForConfigOrDie(config),
		repoclient.NewRepoServerClientset(os.Getenv("ARGOCD_APPLICATION_CONTROLLER_REPO_SERVER"), 60, tls.Configuration{DisableTLS: true}),
		commitclient.NewCommitServerClientset(""), appstate.NewCache(cache.NewCache(store), time.Hour), kube.NewKubectl(),
		resync, hardResync, duration("ARGOCD_RECONCILIATION_JITTER", time.Minute), selfHealTimeout, nil, syncTimeout,
		duration("ARGOCD_REPO_ERROR_GRACE_PERIOD_SECONDS", 3*time.Minute),
		metricsPort, metricsExpiry, nil, nil, nil, kubectlParallelism, persistHealth, shards,
		env.StringsFromEnv("ARGOCD_APPLICATION_NAMESPACES", nil, ","), ratelimiter.GetDefaultAppRateLimiterConfig(),
		serverSideDiff, dynamicDistribution, normalizers.IgnoreNormalizerOpts{}, argo.DefaultEnableEventList(), hydrator,
	)
	if err != nil {
		return err
	}
	app.GetMetricsServer().Addr = metricsAddress
	app.Run(ctx, 20, 10, 1)
	return nil
}

func duration(variable string, fallback time.Duration) time.Duration {
	return env.ParseDurationFromEnv(variable, fallback, 0, math.MaxInt64)
}
