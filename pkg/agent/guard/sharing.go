package guard

import (
	"cmp"
	"maps"
	"slices"

	synccommon "github.com/argoproj/argo-cd/gitops-engine/v3/pkg/sync/common"
	resourceutil "github.com/argoproj/argo-cd/gitops-engine/v3/pkg/sync/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
)

// Sharing says who uses which Namespace. It does not change once made.
type Sharing struct {
	namespaces map[string]*metav1.PartialObjectMetadata
	apps       map[string]*Application
	// users holds each Namespace's live users: those that declare it first, then by key.
	users  map[string][]*Application
	shared []string
}

// NewSharing relates Applications to the Namespaces that exist and are not terminating.
func NewSharing(apps []Application, namespaces []*metav1.PartialObjectMetadata) *Sharing {
	s := &Sharing{
		namespaces: make(map[string]*metav1.PartialObjectMetadata, len(namespaces)),
		apps:       make(map[string]*Application, len(apps)),
		users:      map[string][]*Application{},
	}
	for _, namespace := range namespaces {
		if namespace.DeletionTimestamp == nil {
			s.namespaces[namespace.Name] = namespace
		}
	}
	for i := range apps {
		app := &apps[i]
		s.apps[app.Key()] = app
		for _, name := range app.Uses {
			if !app.Terminating() && s.namespaces[name] != nil {
				s.users[name] = append(s.users[name], app)
			}
		}
	}
	for name, users := range s.users {
		rank := func(app *Application) int {
			if contains(app.Declares, name) {
				return 0
			}
			return 1
		}
		slices.SortFunc(users, func(a, b *Application) int {
			return cmp.Or(rank(a)-rank(b), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
		})
	}
	shared := map[string]bool{}
	for _, app := range s.apps {
		for _, name := range app.owned() {
			if s.usedByOther(name, app) {
				shared[name] = true
			}
		}
	}
	s.shared = slices.Sorted(maps.Keys(shared))
	return s
}

func (s *Sharing) usedByOther(namespace string, app *Application) bool {
	users := s.users[namespace]
	return len(users) > 1 || len(users) == 1 && users[0] != app
}

func (s *Sharing) optedOut(namespace string) bool {
	return s.namespaces[namespace].Labels[v1alpha1.UnguardedLabel] == "true"
}

// Shared lists, by name, the Namespaces that one Application could delete while another uses them.
func (s *Sharing) Shared(inForce bool) []v1alpha1.SharedNamespace {
	var shared []v1alpha1.SharedNamespace
	for _, name := range s.shared {
		shared = append(shared, v1alpha1.SharedNamespace{
			Name: name, Applications: keys(s.users[name]), Guarded: inForce && !s.optedOut(name),
		})
	}
	return shared
}

// Impact returns the shared Namespaces that an Application's cascade could take, and whether one of
// them has opted out of the guard. It ignores who holds the tracking mark, which any sync can move.
func (s *Sharing) Impact(namespace, name string) (shared []string, unguarded bool) {
	app := s.apps[namespace+"/"+name]
	if app == nil {
		return nil, false
	}
	for _, owned := range app.owned() {
		if s.usedByOther(owned, app) && !resourceutil.HasAnnotationOption(s.namespaces[owned], synccommon.AnnotationSyncOptions, "Delete=false") {
			add(&shared, owned)
			unguarded = unguarded || s.optedOut(owned)
		}
	}
	return shared, unguarded
}

// Users returns what fits into the policy. Declarers come first in each list: a Namespace that they
// do not track is all that a failing repository takes from their status.
func (s *Sharing) Users() Users {
	users, size := Users{}, 0
	for _, name := range s.shared {
		all := s.users[name]
		list := UserList{Applications: keys(all[:min(len(all), maxUsersPerNamespace)]), More: len(all) > maxUsersPerNamespace}
		size += len(list.String()) + (len(name)+4)*len(list.Applications) + 64
		if size > maxUsersBytes {
			break
		}
		users[name] = list
	}
	return users
}

func keys(apps []*Application) []string {
	names := make([]string, len(apps))
	for i, app := range apps {
		names[i] = app.Key()
	}
	return names
}
