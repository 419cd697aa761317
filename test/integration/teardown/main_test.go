// Package teardown tests both admission policies and their controllers on real API servers, under the
// rights that the add-on and the chart grant. No Argo CD runs: the tests write what it would.
package teardown

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	argov1 "github.com/argoproj/argo-cd/v3/pkg/apis/application/v1alpha1"
	"golang.org/x/sync/errgroup"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"open-cluster-management.io/gitops-gc/test/lab"
)

// cluster is the hub of the order tests and the managed cluster of the guard tests. old does not
// serve ValidatingAdmissionPolicy.
var cluster, old *lab.Cluster

func TestMain(m *testing.M) {
	utilruntime.Must(argov1.AddToScheme(lab.Scheme))
	lab.Main(m, func(ctx context.Context, l *lab.Lab) error {
		crds := []lab.CRDSet{lab.OCMHubCRDs, lab.ArgoCDCRDs, lab.GitOpsGCCRDs}
		var group errgroup.Group
		group.Go(func() (err error) {
			cluster, err = l.StartCluster(ctx, lab.ClusterOptions{CRDs: crds, Controllers: []string{"garbagecollector"}, Audit: true})
			return err
		})
		group.Go(func() (err error) {
			old, err = l.StartCluster(ctx, lab.ClusterOptions{Name: "old", CRDs: crds, APIServerFlags: []string{
				"--runtime-config=admissionregistration.k8s.io/v1/validatingadmissionpolicies=false,admissionregistration.k8s.io/v1/validatingadmissionpolicybindings=false",
				"--disable-admission-plugins=ValidatingAdmissionPolicy",
			}})
			return err
		})
		return group.Wait()
	})
}

// background runs functions until the test ends, or until the returned function is called.
func background(t *testing.T, runs ...func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	for _, run := range runs {
		running.Go(func() { run(ctx) })
	}
	stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(stop)
	return stop
}

// refusal turns the outcome of a request into nil if a policy refused it as Forbidden.
func refusal(err error) error {
	switch {
	case err == nil:
		return errors.New("it was allowed")
	case !apierrors.IsForbidden(err) || !apierrors.HasStatusCause(err, ""):
		return fmt.Errorf("it failed otherwise: %w", err)
	}
	return nil
}

// policyGone returns nil once neither a policy nor a binding of it exists.
func policyGone(ctx context.Context, name string) error {
	bindings := &admissionv1.ValidatingAdmissionPolicyBindingList{}
	if err := cluster.Client.List(ctx, bindings); err != nil {
		return err
	}
	for _, binding := range bindings.Items {
		if binding.Spec.PolicyName == name {
			return fmt.Errorf("binding %s exists", binding.Name)
		}
	}
	return cluster.Gone(ctx, &admissionv1.ValidatingAdmissionPolicy{Name: name})
}

// awaitSilence waits for two seconds in which an identity only watches.
func awaitSilence(t *testing.T, identity *lab.Identity) {
	t.Helper()
	lab.Quiet(t, 2*time.Second, nil, func(since time.Time) error {
		requests, err := cluster.Requests(identity.Username, since)
		if requests = slices.DeleteFunc(requests, func(r lab.Request) bool { return r.Verb == "watch" }); len(requests) > 0 {
			return fmt.Errorf("it sent %v", requests)
		}
		return err
	})
}
