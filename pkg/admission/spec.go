// Package admission keeps a ValidatingAdmissionPolicy and its bindings on a cluster for as long as
// gitops-gc is installed there, and says whether they are in force.
package admission

import (
	"strconv"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
)

// Spec is a policy and its bindings. It must spell out what the API server would default, so that
// it compares equal to what is installed.
type Spec struct {
	// Annotations go on the policy.
	Annotations map[string]string
	Policy      admissionv1.ValidatingAdmissionPolicySpec
	// Bindings are keyed by name.
	Bindings map[string]admissionv1.ValidatingAdmissionPolicyBindingSpec
}

// Why a policy is, or is not, in force.
const (
	ReasonEnforcing    = "Enforcing"
	ReasonAuditing     = "Auditing"
	ReasonInstalling   = "Installing"
	ReasonOff          = "Off"
	ReasonUnsupported  = "Unsupported"
	ReasonUninstalling = "Uninstalling"
	ReasonForbidden    = string(v1alpha1.ReasonForbidden)
	ReasonFailed       = "InstallFailed"
)

// Status says whether a policy is in force.
type Status struct {
	Reason string
	// Cause completes the sentence "It is not in force: ".
	Cause string
}

// InForce reports whether the API server applies the policy.
func (s Status) InForce() bool { return s.Reason == ReasonEnforcing }

// Condition words the status for one feature. subject names the feature, and effect says what it
// does while in force.
func (s Status) Condition(conditionType, subject, effect string) metav1.Condition {
	if s.InForce() {
		return metav1.Condition{Type: conditionType, Status: metav1.ConditionTrue, Reason: s.Reason, Message: effect}
	}
	return metav1.Condition{
		Type: conditionType, Status: metav1.ConditionFalse, Reason: s.Reason,
		Message: subject + " is not in force: " + s.Cause + ".",
	}
}

// Match selects one operation on one resource, for the objects whose labels fit.
func Match(operation admissionv1.OperationType, resource metav1.GroupResource, labels metav1.LabelSelectorRequirement) *admissionv1.MatchResources {
	return &admissionv1.MatchResources{
		MatchPolicy:       new(admissionv1.Equivalent),
		NamespaceSelector: &metav1.LabelSelector{},
		ObjectSelector:    &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{labels}},
		ResourceRules: []admissionv1.NamedRuleWithOperations{{
			Operations:  []admissionv1.OperationType{operation},
			APIGroups:   []string{resource.Group},
			APIVersions: []string{"*"},
			Resources:   []string{resource.Resource},
			Scope:       new(admissionv1.AllScopes),
		}},
	}
}

// Refuse denies every request that the policy's match conditions let through.
func Refuse(messageExpression string) []admissionv1.Validation {
	return []admissionv1.Validation{{
		Expression:        "false",
		MessageExpression: messageExpression,
		// The default reason, Invalid, makes a force sync delete the object and create it again.
		Reason: new(metav1.StatusReasonForbidden),
	}}
}

// Quote returns text as a CEL string literal. CEL reads every escape that Go writes.
func Quote(text string) string {
	return strconv.QuoteToASCII(strings.ToValidUTF8(text, "\uFFFD"))
}

// QuoteList returns texts as a CEL list literal.
func QuoteList(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = Quote(text)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

// TrueValues are the texts that strconv.ParseBool reads as true, which is how the producers read the
// pull label.
var TrueValues = []string{"1", "t", "T", "TRUE", "true", "True"}
