// Package guard measures what the Namespace guard adds to a request, on a real API server.
package guard

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	argov1 "github.com/argoproj/argo-cd/v3/pkg/apis/application/v1alpha1"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/pkg/admission"
	"open-cluster-management.io/gitops-gc/pkg/agent/guard"
	"open-cluster-management.io/gitops-gc/test/lab"
)

var (
	applications = flag.Int("applications", 1000, "Applications on the cluster")
	resources    = flag.Int("resources", 50, "resources of each Application")
	samples      = flag.Int("samples", 15, "requests of each kind")
)

// BenchmarkGuard reports, in milliseconds, how much the guard adds to the median of each kind of request.
func BenchmarkGuard(b *testing.B) {
	ctx := b.Context()
	require.NoError(b, argov1.AddToScheme(lab.Scheme))
	cluster, err := lab.For(b).StartCluster(ctx, lab.ClusterOptions{CRDs: []lab.CRDSet{lab.ArgoCDCRDs}})
	require.NoError(b, err)
	argoCD, err := cluster.Administrator(ctx, "argocd", "controller")
	require.NoError(b, err)
	require.NoError(b, cluster.CreateNamespaces(ctx, "shared", "shared-by-100"))

	var group errgroup.Group
	group.SetLimit(8)
	for i := range *applications {
		group.Go(func() error { return cluster.Client.Create(ctx, application(i)) })
	}
	require.NoError(b, group.Wait())

	timed := func(request func() error) (time.Duration, error) {
		start := time.Now()
		err := request()
		return time.Since(start), err
	}
	deleteUnused := func(as *lab.Identity) func() (time.Duration, error) {
		return func() (time.Duration, error) {
			namespace := &corev1.Namespace{GenerateName: "unused-"}
			require.NoError(b, cluster.Client.Create(ctx, namespace))
			return timed(func() error { return as.Client.Delete(ctx, namespace) })
		}
	}
	tryDelete := func(name string) error {
		return argoCD.Client.Delete(ctx, &corev1.Namespace{Name: name}, client.DryRunAll)
	}
	deleteUsed := func(name string) func() (time.Duration, error) {
		return func() (time.Duration, error) { return timed(func() error { return tryDelete(name) }) }
	}
	requests := map[string]func() (time.Duration, error){
		"allowed-delete": deleteUnused(argoCD),
		"person-delete":  deleteUnused(cluster.Identity),
		"refused-by-100": deleteUsed("shared-by-100"),
		"refused-by-all": deleteUsed("shared"),
		"other-request": func() (time.Duration, error) {
			return timed(func() error {
				return argoCD.Client.Create(ctx, &corev1.ConfigMap{Namespace: "shared", GenerateName: "other-"})
			})
		},
	}
	median := func(name string, refused bool) time.Duration {
		times := make([]time.Duration, *samples)
		for i := range times {
			times[i], err = requests[name]()
			require.True(b, refused && apierrors.IsForbidden(err) || !refused && err == nil, "%s: %v", name, err)
		}
		slices.Sort(times)
		return times[len(times)/2]
	}
	without := map[string]time.Duration{}
	for name := range requests {
		without[name] = median(name, false)
	}

	keeper := admission.NewKeeper(kubernetes.NewForConfigOrDie(cluster.Config), admission.Options{Name: guard.PolicyName, Owner: guard.Owner, FieldManager: "benchmark"})
	keeper.Want(guard.Policy(guard.ModeEnforce, []*guard.Instance{{Accounts: []string{"argocd:controller"}, Namespaces: []string{"argocd"}}}, nil))
	go keeper.Run(ctx)
	lab.Eventually(b, "the guard to refuse", func() error {
		if err := tryDelete("shared"); !apierrors.IsForbidden(err) {
			return fmt.Errorf("the answer is %w", err)
		}
		return nil
	})
	for name := range requests {
		b.ReportMetric((median(name, strings.HasPrefix(name, "refused"))-without[name]).Seconds()*1000, "ms-added/"+name)
	}
	b.ReportMetric(0, "ns/op")
}

// application declares the shared Namespace, and has its other resources in a Namespace of its own. The
// first hundred have one of them in another that they share.
func application(i int) *argov1.Application {
	name := fmt.Sprint("app-", i)
	app := &argov1.Application{Namespace: "argocd", Name: name, Spec: argov1.ApplicationSpec{
		Project: "default", Destination: argov1.ApplicationDestination{Server: argov1.KubernetesInternalAPIServerAddr, Namespace: name},
	}}
	app.Status.Sync.Status = argov1.SyncStatusCodeSynced
	for r := range *resources - 1 {
		app.Status.Resources = append(app.Status.Resources, argov1.ResourceStatus{
			Version: "v1", Kind: "ConfigMap", Namespace: name, Name: fmt.Sprint("settings-", r), Status: argov1.SyncStatusCodeSynced,
		})
	}
	app.Status.Resources = append(app.Status.Resources, argov1.ResourceStatus{Version: "v1", Kind: "Namespace", Name: "shared"})
	if i < 100 {
		app.Status.Resources[0].Namespace = "shared-by-100"
	}
	return app
}
