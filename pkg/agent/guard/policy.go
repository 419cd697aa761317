package guard

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	argov1 "github.com/argoproj/argo-cd/v3/pkg/apis/application/v1alpha1"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"open-cluster-management.io/gitops-gc/pkg/admission"
	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/propagation"
)

// PolicyName names the guard's ValidatingAdmissionPolicy, and prefixes the name of each binding.
const PolicyName = "gitops-gc-namespace-guard"

// The policy is evaluated once for each Application, which is params. r is one of its resources.
const (
	celIsNamespace = `(has(r.kind) && r.kind == 'Namespace' && r.?group.orValue('') == '')`
	celTouches     = `(` + celIsNamespace + ` ? has(r.name) && r.name == request.name : has(r.namespace) && r.namespace == request.name)`
	celPruned      = `r.?requiresPruning.orValue(false)`
	celResources   = `params.?status.?resources.orValue([])`
	celLastSync    = `params.?status.?operationState.?syncResult.?resources.orValue([])`
	celBlind       = `!(params.?status.?sync.?status.orValue('') in ['Synced', 'OutOfSync'])`
	celKey         = `params.metadata.namespace + '/' + params.metadata.name`
)

// celUses mirrors UsageOf, in one pass over the resources. %s is the remembered users.
const celUses = `([` + celResources + `.filter(r, ` + celTouches + `)].exists(touching,
  touching.exists(r, !` + celPruned + `)
  || (touching.exists(r, ` + celIsNamespace + `) ? ` + celBlind + ` : touching.exists(r, !r.?hook.orValue(false))))
|| ` + celBlind + ` && (
  params.?spec.?destination.?namespace.orValue('') == request.name
  || request.name + ' ' + ` + celKey + ` in %s
  || ` + celLastSync + `.exists(r, ` + celTouches + ` && r.?status.orValue('') == 'Synced')))`

// Policy returns the guard for these instances, with one binding for each Application namespace.
func Policy(mode Mode, instances []*Instance, users Users) *admission.Spec {
	// A failure must refuse: the API server cannot evaluate the policy in its first seconds, and a
	// departing Application retries its deletion all the time.
	failure, actions := admissionv1.Fail, []admissionv1.ValidationAction{admissionv1.Deny}
	if mode == ModeAudit {
		failure, actions = admissionv1.Ignore, []admissionv1.ValidationAction{admissionv1.Warn, admissionv1.Audit}
	}
	spec := &admission.Spec{
		Annotations: map[string]string{usersAnnotation: users.encode()},
		Policy: admissionv1.ValidatingAdmissionPolicySpec{
			FailurePolicy: &failure,
			ParamKind:     &admissionv1.ParamKind{APIVersion: argov1.SchemeGroupVersion.String(), Kind: "Application"},
			MatchConstraints: admission.Match(admissionv1.Delete, metav1.GroupResource{Resource: "namespaces"},
				metav1.LabelSelectorRequirement{Key: v1alpha1.UnguardedLabel, Operator: metav1.LabelSelectorOpNotIn, Values: []string{"true"}}),
			// One condition, because the API server evaluates all of them even after a false one.
			MatchConditions: []admissionv1.MatchCondition{{
				Name:       "argo-cd-deletes-a-used-namespace",
				Expression: strings.Join([]string{celArgoCD(instances), celLive(), fmt.Sprintf(celUses, celRemembered(users))}, "\n&& "),
			}},
			Validations: admission.Refuse(celMessage(users)),
		},
		Bindings: map[string]admissionv1.ValidatingAdmissionPolicyBindingSpec{},
	}
	for _, instance := range instances {
		for _, namespace := range instance.Namespaces {
			spec.Bindings[PolicyName+"."+namespace] = admissionv1.ValidatingAdmissionPolicyBindingSpec{
				PolicyName:        PolicyName,
				ValidationActions: actions,
				ParamRef: &admissionv1.ParamRef{
					Namespace: namespace, Selector: &metav1.LabelSelector{}, ParameterNotFoundAction: new(admissionv1.AllowAction),
				},
			}
		}
	}
	return spec
}

const accountPrefix = "system:serviceaccount:"

// celArgoCD matches the controllers' accounts and those that they impersonate.
func celArgoCD(instances []*Instance) string {
	var exact, anywhere []string
	for _, instance := range instances {
		for _, account := range instance.Accounts {
			if strings.Contains(account, ":") {
				add(&exact, accountPrefix+account)
			} else {
				add(&anywhere, ":"+account)
			}
		}
	}
	expression := "request.userInfo.username in " + admission.QuoteList(exact)
	if len(anywhere) > 0 {
		expression += fmt.Sprintf(" || request.userInfo.username.startsWith(%s) && %s.exists(name, request.userInfo.username.endsWith(name))",
			admission.Quote(accountPrefix), admission.QuoteList(anywhere))
	}
	return "(" + expression + ")"
}

// celLive mirrors mayDeployHere, for an Application that is not terminating.
func celLive() string {
	return fmt.Sprintf(`!has(params.metadata.deletionTimestamp)
&& !(params.metadata.?labels[?%s].orValue('') in %s)
&& [params.?spec.?destination.?server.orValue('')].all(server, server == '' || server.startsWith(%s))`,
		admission.Quote(propagation.PullLabel), admission.QuoteList(admission.TrueValues), admission.Quote(argov1.KubernetesInternalAPIServerAddr))
}

func celRemembered(users Users) string {
	var pairs []string
	for _, namespace := range slices.Sorted(maps.Keys(users)) {
		for _, app := range users[namespace].Applications {
			pairs = append(pairs, namespace+" "+app)
		}
	}
	return admission.QuoteList(pairs)
}

// celMessage adds the users that the agent knows, because the API server returns only the first refusal.
func celMessage(users Users) string {
	var entries []string
	for _, namespace := range slices.Sorted(maps.Keys(users)) {
		entries = append(entries, admission.Quote(namespace)+": "+admission.Quote(" (its users when the agent last looked: "+users[namespace].String()+")"))
	}
	return fmt.Sprintf(`'Namespace ' + request.name + ' is still used by Application ' + %s + {%s}[?request.name].orValue('') + %s`,
		celKey, strings.Join(entries, ", "), admission.Quote(". To let Argo CD delete it anyway, label it "+v1alpha1.UnguardedLabel+"=true"))
}
