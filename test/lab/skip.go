package lab

import (
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/meta"
)

// NeedAdmissionPolicies skips the test on a cluster without ValidatingAdmissionPolicy, as before Kubernetes 1.30.
func (c *Cluster) NeedAdmissionPolicies(tb testing.TB) {
	tb.Helper()
	if err := c.Client.List(tb.Context(), &admissionv1.ValidatingAdmissionPolicyList{}); meta.IsNoMatchError(err) {
		tb.Skip("needs Kubernetes 1.30 or later")
	} else if err != nil {
		tb.Fatal(err)
	}
}
