package guard

import (
	"fmt"
	"strings"
	"testing"

	"github.com/argoproj/argo-cd/v3/common"
	argov1 "github.com/argoproj/argo-cd/v3/pkg/apis/application/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"open-cluster-management.io/gitops-gc/pkg/agent/apps"
	"open-cluster-management.io/gitops-gc/pkg/agent/discovery"
	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/propagation"
)

type trait func(*argov1.Application)

func lists(resource argov1.ResourceStatus) trait {
	return func(app *argov1.Application) { app.Status.Resources = append(app.Status.Resources, resource) }
}

var (
	declares = lists(argov1.ResourceStatus{Kind: "Namespace", Name: "shared"})
	prunes   = lists(argov1.ResourceStatus{Kind: "Namespace", Name: "shared", RequiresPruning: true})
	occupies = lists(argov1.ResourceStatus{Kind: "ConfigMap", Namespace: "shared", Name: "x"})
	extra    = lists(argov1.ResourceStatus{Kind: "ConfigMap", Namespace: "shared", Name: "y", RequiresPruning: true})
	hook     = lists(argov1.ResourceStatus{Kind: "Pod", Namespace: "shared", Name: "z", RequiresPruning: true, Hook: true})
)

func blind(app *argov1.Application)   { app.Status.Sync.Status = argov1.SyncStatusCodeUnknown }
func deleted(app *argov1.Application) { app.DeletionTimestamp = new(metav1.Now()) }
func keeps(app *argov1.Application)   { app.Finalizers = nil }

func application(name string, traits ...trait) *apps.App {
	app := &argov1.Application{Namespace: "argocd", Name: name, Finalizers: []string{argov1.ResourcesFinalizerName}}
	app.Spec.Destination = argov1.ApplicationDestination{Server: argov1.KubernetesInternalAPIServerAddr, Namespace: "home"}
	app.Status.Sync.Status = argov1.SyncStatusCodeSynced
	for _, apply := range traits {
		apply(app)
	}
	return apps.Trim(app)
}

func argoCD(namespace string, method argov1.TrackingMethod) *discovery.Instance {
	return &discovery.Instance{Namespace: namespace, ServiceAccount: "controller", TrackingMethod: method, LabelKey: "example.com/app"}
}

func shared(labels, annotations map[string]string) []*metav1.PartialObjectMetadata {
	return []*metav1.PartialObjectMetadata{{Name: "shared", Labels: labels, Annotations: annotations}}
}

func sharing(instances discovery.Instances, namespaces []*metav1.PartialObjectMetadata, all ...*apps.App) *Sharing {
	_, applications := Inventory(instances, all, nil, namespaces)
	return NewSharing(applications, namespaces)
}

var byAnnotation = discovery.Instances{argoCD("argocd", argov1.TrackingMethodAnnotation)}

func TestWhoUsesANamespace(t *testing.T) {
	to := func(destination argov1.ApplicationDestination) trait {
		return func(app *argov1.Application) { app.Spec.Destination = destination }
	}
	synced := func(app *argov1.Application) {
		app.Status.OperationState = &argov1.OperationState{SyncResult: &argov1.SyncOperationResult{
			Resources: argov1.ResourceResults{{Kind: "Namespace", Name: "shared", Namespace: "home", Status: "Synced"}},
		}}
	}
	pulled := func(app *argov1.Application) { app.Labels = map[string]string{propagation.PullLabel: "true"} }
	for name, test := range map[string]struct {
		traits []trait
		uses   bool
	}{
		"declares it":                       {[]trait{declares}, true},
		"has a resource in it":              {[]trait{occupies}, true},
		"keeps a resource that left Git":    {[]trait{extra}, true},
		"prunes it with its resources":      {[]trait{prunes, extra}, false},
		"prunes it but keeps a resource":    {[]trait{prunes, occupies}, true},
		"left only a hook":                  {[]trait{hook}, false},
		"is terminating":                    {[]trait{declares, deleted}, false},
		"seems to prune it while blind":     {[]trait{prunes, extra, blind}, true},
		"synced it before going blind":      {[]trait{synced, blind}, true},
		"synced it, and has dropped it":     {[]trait{synced}, false},
		"is blind and aims at it":           {[]trait{blind, to(argov1.ApplicationDestination{Name: "in-cluster", Namespace: "shared"})}, true},
		"only aims at it":                   {[]trait{to(argov1.ApplicationDestination{Name: "in-cluster", Namespace: "shared"})}, false},
		"is blind and has no tie":           {[]trait{blind}, false},
		"deploys to another server":         {[]trait{declares, to(argov1.ApplicationDestination{Server: "https://east.example.com"})}, false},
		"deploys to a name that may be us":  {[]trait{declares, to(argov1.ApplicationDestination{Name: "local"})}, true},
		"is a hub Application to be pulled": {[]trait{declares, pulled}, false},
	} {
		t.Run(name, func(t *testing.T) {
			s := sharing(byAnnotation, shared(nil, nil), application("owner", declares), application("other", test.traits...))
			impact, _ := s.Impact("argocd", "owner")
			assert.Equal(t, test.uses, len(impact) == 1)
		})
	}
}

func TestSharedNamespacesAreReported(t *testing.T) {
	both := []*apps.App{application("a", occupies), application("b", declares)}
	assert.Equal(t, []v1alpha1.SharedNamespace{{Name: "shared", Applications: []string{"argocd/b", "argocd/a"}, Guarded: true}},
		sharing(byAnnotation, shared(nil, nil), both...).Shared(true))
	assert.False(t, sharing(byAnnotation, shared(nil, nil), both...).Shared(false)[0].Guarded)

	optedOut := sharing(byAnnotation, shared(map[string]string{v1alpha1.UnguardedLabel: "true"}, nil), both...)
	assert.False(t, optedOut.Shared(true)[0].Guarded)
	_, unguarded := optedOut.Impact("argocd", "b")
	assert.True(t, unguarded)

	impact, _ := sharing(byAnnotation, shared(nil, map[string]string{"argocd.argoproj.io/sync-options": "Prune=false,Delete=false"}), both...).Impact("argocd", "b")
	assert.Empty(t, impact, "a cascade leaves it")
	assert.Len(t, sharing(nil, shared(nil, nil), both...).Shared(false), 1, "no instance was found")
	assert.Empty(t, sharing(byAnnotation, nil, both...).Shared(true), "it does not exist")
	assert.Empty(t, sharing(byAnnotation, shared(nil, nil), application("a", occupies), application("b", occupies)).Shared(true), "nobody could delete it")
	assert.Empty(t, sharing(byAnnotation, shared(nil, nil), application("a", declares, occupies)).Shared(true), "it has one user")
}

func TestABlindApplicationIsRememberedAcrossRestarts(t *testing.T) {
	users := func(m memory, all ...*apps.App) (memory, Users) {
		_, applications := Inventory(byAnnotation, all, nil, nil)
		next := m.recall(applications)
		return next, NewSharing(applications, shared(nil, nil)).Users()
	}
	want := Users{"shared": {Applications: []string{"argocd/a", "argocd/b"}}}
	m, _ := users(memory{}, application("a", declares), application("b", declares))
	for range 2 {
		var got Users
		m, got = users(m, application("a", declares), application("b", blind))
		require.Equal(t, want, got)
	}

	inherited, err := decodeUsers(want.encode())
	require.NoError(t, err)
	m, got := users(memoryOf(inherited), application("a", declares), application("b", blind))
	assert.Equal(t, want, got)

	_, got = users(m, application("a", declares), application("b"))
	assert.Empty(t, got, "its repository is back, without the Namespace")
}

func TestThePolicyStaysWithinTheLimitsOfCEL(t *testing.T) {
	var all []*apps.App
	var namespaces []*metav1.PartialObjectMetadata
	for i := range 5000 {
		name := fmt.Sprintf("%063d", i%250)
		namespaces = append(namespaces, &metav1.PartialObjectMetadata{Name: name})
		all = append(all, application(fmt.Sprintf("%0253d", i), lists(argov1.ResourceStatus{Kind: "Namespace", Name: name})))
	}
	instances, applications := Inventory(byAnnotation, all, nil, namespaces)
	users := NewSharing(applications, namespaces).Users()
	require.NotEmpty(t, users)
	for _, list := range users {
		assert.True(t, strings.HasSuffix(list.String(), " and others"))
		assert.Less(t, len(list.String()), 4500)
	}
	policy := Policy(ModeEnforce, instances, users).Policy
	assert.Less(t, len(policy.MatchConditions[0].Expression), 100_000)
	assert.Less(t, len(policy.Validations[0].MessageExpression), 100_000)
}

func TestHandOver(t *testing.T) {
	markOf := func(app string) map[string]string {
		return map[string]string{common.AnnotationKeyAppInstance: app + ":/Namespace:home/shared", "other": "stays"}
	}
	unmarked := map[string]string{"other": "stays"}
	for name, test := range map[string]struct {
		a, b []trait
		want map[string]string
	}{
		"deleted, with a declarer left":   {[]trait{declares, deleted}, []trait{declares}, markOf("b")},
		"deleted, with a tenant left":     {[]trait{declares, deleted}, []trait{occupies}, unmarked},
		"deleted while blind":             {[]trait{prunes, blind, deleted}, []trait{declares}, markOf("b")},
		"pruned, with a declarer left":    {[]trait{prunes}, []trait{declares}, markOf("b")},
		"pruned from under its own":       {[]trait{prunes, occupies}, nil, unmarked},
		"deleted as the last user":        {[]trait{declares, deleted}, nil, nil},
		"deleted together":                {[]trait{declares, deleted}, []trait{declares, deleted}, nil},
		"deleted without a cascade":       {[]trait{declares, deleted, keeps}, []trait{declares}, nil},
		"only seems to prune while blind": {[]trait{prunes, blind}, []trait{declares}, nil},
		"the other one is deleted":        {[]trait{declares}, []trait{declares, deleted}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			due := sharing(byAnnotation, shared(nil, markOf("a")), application("a", test.a...), application("b", test.b...)).HandOvers()
			if test.want == nil {
				assert.Empty(t, due)
				return
			}
			require.Len(t, due, 1)
			assert.Equal(t, test.want, due[0].After.GetAnnotations())
		})
	}

	leaver, label := application("a", declares, deleted), map[string]string{"example.com/app": "a"}
	in := func(namespace string) trait { return func(app *argov1.Application) { app.Namespace = namespace } }
	byLabel := argoCD("argocd", argov1.TrackingMethodLabel)
	byLabel.ApplicationNamespaces = []string{"team-*"}

	t.Run("opted out", func(t *testing.T) {
		assert.Empty(t, sharing(byAnnotation, shared(map[string]string{v1alpha1.UnguardedLabel: "true"}, markOf("a")), leaver, application("b", declares)).HandOvers())
	})
	t.Run("by label, to another namespace", func(t *testing.T) {
		due := sharing(discovery.Instances{byLabel}, shared(label, nil), leaver, application("b", declares, in("team-b"))).HandOvers()
		assert.Equal(t, map[string]string{"example.com/app": "team-b_b"}, due[0].After.GetLabels())
	})
	t.Run("by label, to a name too long for one", func(t *testing.T) {
		due := sharing(discovery.Instances{byLabel}, shared(label, nil), leaver, application(strings.Repeat("b", 64), declares)).HandOvers()
		assert.Empty(t, due[0].After.GetLabels())
	})
	t.Run("to an instance that tracks otherwise", func(t *testing.T) {
		other := argoCD("other", argov1.TrackingMethodAnnotation)
		other.InstallationID = "two"
		due := sharing(discovery.Instances{byLabel, other}, shared(label, unmarked), leaver, application("b", declares, in("other"))).HandOvers()
		want := markOf("b")
		want[common.AnnotationInstallationID] = "two"
		assert.Equal(t, want, due[0].After.GetAnnotations())
		assert.Empty(t, due[0].After.GetLabels())
	})
	t.Run("to a namesake in an instance that marks alike", func(t *testing.T) {
		instances := discovery.Instances{byAnnotation[0], argoCD("other", argov1.TrackingMethodAnnotation)}
		due := sharing(instances, shared(nil, markOf("a")), leaver, application("a", declares, in("other"))).HandOvers()
		assert.Equal(t, unmarked, due[0].After.GetAnnotations())
	})
}

func FuzzDecodeUsers(f *testing.F) {
	f.Add(`{"shared":{"applications":["argocd/a"],"more":true}}`)
	f.Add(`null`)
	f.Add(`{"":{"applications":[""]}}`)
	f.Fuzz(func(t *testing.T, text string) {
		users, err := decodeUsers(text)
		if err != nil {
			require.Empty(t, users)
		}
		require.NotNil(t, memoryOf(users))
	})
}
