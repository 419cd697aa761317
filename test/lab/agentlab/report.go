// Package agentlab helps to test the agent: it reads reports, and stands in for an application
// controller where a test must decide what that one says.
package agentlab

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/test/lab"
)

// Report is one cluster's ClusterReport on a hub.
type Report struct {
	Hub     *lab.Cluster
	Cluster string
}

// Check returns nil if a report is as wanted.
type Check func(*v1alpha1.ClusterReportStatus) error

// Get reads the report.
func (r Report) Get(ctx context.Context) (*v1alpha1.ClusterReport, error) {
	report := &v1alpha1.ClusterReport{}
	return report, r.Hub.Client.Get(ctx, client.ObjectKey{Namespace: r.Cluster, Name: v1alpha1.ReportName}, report)
}

// Is reads the report, and returns it with the first check that fails.
func (r Report) Is(ctx context.Context, checks ...Check) (*v1alpha1.ClusterReportStatus, error) {
	report, err := r.Get(ctx)
	for i := 0; err == nil && i < len(checks); i++ {
		err = checks[i](&report.Status)
	}
	return &report.Status, err
}

// Await returns the report once it passes every check.
func (r Report) Await(ctx context.Context, checks ...Check) (status *v1alpha1.ClusterReportStatus, err error) {
	err = lab.Wait(ctx, "the report of "+r.Cluster, func() error {
		status, err = r.Is(ctx, checks...)
		return err
	})
	return status, err
}

// Condition checks a condition's status, and that "reason: message" contains a text.
func Condition(conditionType string, want metav1.ConditionStatus, text string) Check {
	return func(status *v1alpha1.ClusterReportStatus) error {
		c := meta.FindStatusCondition(status.Conditions, conditionType)
		if c == nil || c.Status != want || !strings.Contains(c.Reason+": "+c.Message, text) {
			return fmt.Errorf("%s is not %s with %q: %v", conditionType, want, text, c)
		}
		return nil
	}
}

// Healthy checks that the Applications are fresh and the shards healthy.
func Healthy(status *v1alpha1.ClusterReportStatus) error {
	if err := Condition(v1alpha1.ReportApplicationsFresh, metav1.ConditionTrue, "")(status); err != nil {
		return err
	}
	return Condition(v1alpha1.ReportShardsHealthy, metav1.ConditionTrue, "")(status)
}

// Application returns an Application's entry, which is empty if it is not listed.
func Application(status *v1alpha1.ClusterReportStatus, namespace, name string) v1alpha1.ApplicationReport {
	for _, app := range status.Applications {
		if app.Namespace == namespace && app.Name == name {
			return app
		}
	}
	return v1alpha1.ApplicationReport{}
}

// State checks an Application's freshness.
func State(namespace, name string, want v1alpha1.ApplicationState) Check {
	return func(status *v1alpha1.ClusterReportStatus) error {
		if app := Application(status, namespace, name); app.State != want {
			return fmt.Errorf("%s/%s is not %s: %+v", namespace, name, want, app)
		}
		return nil
	}
}

// Teardown checks that a terminating Application's message contains a text.
func Teardown(namespace, name, text string) Check {
	return func(status *v1alpha1.ClusterReportStatus) error {
		if teardown := Application(status, namespace, name).Teardown; teardown == nil || !strings.Contains(teardown.Message, text) {
			return fmt.Errorf("the teardown of %s/%s does not say %q: %+v", namespace, name, text, teardown)
		}
		return nil
	}
}

// Findings returns the shard findings of one instance.
func Findings(status *v1alpha1.ClusterReportStatus, instance string) []v1alpha1.ShardFinding {
	return slices.DeleteFunc(slices.Clone(status.Shards), func(f v1alpha1.ShardFinding) bool { return f.Instance != instance })
}

// Faults checks the reasons of all of an instance's shard findings.
func Faults(instance string, want ...v1alpha1.ShardReason) Check {
	return func(status *v1alpha1.ClusterReportStatus) error {
		findings := Findings(status, instance)
		if !slices.EqualFunc(findings, want, func(f v1alpha1.ShardFinding, reason v1alpha1.ShardReason) bool { return f.Reason == reason }) {
			return fmt.Errorf("the faults of %s are not %v: %+v", instance, want, findings)
		}
		return nil
	}
}
