// Package teardown keeps an ordered hub Application until its work is gone, so that app-of-apps waves
// and reverse deletion hold across the hub.
//
// An admission policy refuses to take Argo CD's resources finalizer off such an Application until it
// carries the released annotation, and the controller sets that once the work is gone. A finalizer
// of our own would be stripped by the ApplicationSet, copied to the cluster, and left on uninstalling.
package teardown

import (
	"fmt"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"open-cluster-management.io/gitops-gc/pkg/admission"
	"open-cluster-management.io/gitops-gc/pkg/apis/foreign"
	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/propagation"
)

// PolicyName names the hub's ValidatingAdmissionPolicy and its binding.
const PolicyName = "gitops-gc-ordered-teardown"

// Policy returns the hub's policy. Whatever it holds, held must be true for, or nothing would release it.
func Policy() *admission.Spec {
	annotation := func(key string) string {
		return fmt.Sprintf("oldObject.metadata.?annotations[?%s].orValue('')", admission.Quote(key))
	}
	label := func(key string) string {
		return fmt.Sprintf("oldObject.metadata.?labels[?%s].orValue('')", admission.Quote(key))
	}
	finalized := func(object string) string {
		return fmt.Sprintf("(%s in %s.metadata.?finalizers.orValue([]))", admission.Quote(propagation.ResourcesFinalizer), object)
	}
	released := func(object string) string {
		return fmt.Sprintf("(%s in %s.metadata.?annotations.orValue({}))", admission.Quote(v1alpha1.ReleasedAnnotation), object)
	}
	holds := strings.Join([]string{
		"has(oldObject.metadata.deletionTimestamp)",
		finalized("oldObject"),
		"!" + released("object"),
		// Either the finalizer leaves before the release, or the release is taken back. A set that wants
		// the Application again wipes its annotations, and would win that race against the producer.
		released("oldObject") + " == " + finalized("object"),
		annotation(propagation.ClusterAnnotation) + " != ''",
		fmt.Sprintf("(%s.matches('^[+-]?[0-9]{1,18}$') || %s == 'true')", annotation(propagation.SyncWaveAnnotation), label(v1alpha1.WaitForTeardownLabel)),
	}, "\n&& ")

	return &admission.Spec{
		Policy: admissionv1.ValidatingAdmissionPolicySpec{
			// A failure here costs the order of one deletion. Refusing would freeze every pulled Application.
			FailurePolicy: new(admissionv1.Ignore),
			MatchConstraints: admission.Match(admissionv1.Update, metav1.GroupResource{Group: foreign.ApplicationKind.Group, Resource: "applications"},
				metav1.LabelSelectorRequirement{Key: propagation.PullLabel, Operator: metav1.LabelSelectorOpIn, Values: admission.TrueValues}),
			MatchConditions: []admissionv1.MatchCondition{{Name: "breaks-the-order-of-teardown", Expression: holds}},
			Validations: admission.Refuse(fmt.Sprintf("%s ? %s : 'this Application stays until its ManifestWork for cluster ' + %s + %s",
				released("oldObject"), admission.Quote("this Application is released and about to go, so it keeps annotation "+v1alpha1.ReleasedAnnotation),
				annotation(propagation.ClusterAnnotation),
				admission.Quote(" is gone. Its Events say what that waits for. To let it go now, annotate it "+v1alpha1.ReleasedAnnotation+"=true"))),
		},
		Bindings: map[string]admissionv1.ValidatingAdmissionPolicyBindingSpec{
			PolicyName: {PolicyName: PolicyName, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny}},
		},
	}
}

// held reports whether the Application waits for a release.
func held(app *propagation.Application) bool {
	return app != nil && !app.Terminating.IsZero() && app.Pull && app.Cluster != "" &&
		(app.Wave != nil || app.WaitsForTeardown) && app.Finalized && !app.Released
}
