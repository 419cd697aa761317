package guard

import (
	"slices"

	argov1 "github.com/argoproj/argo-cd/v3/pkg/apis/application/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"open-cluster-management.io/gitops-gc/pkg/agent/apps"
	"open-cluster-management.io/gitops-gc/pkg/agent/discovery"
)

// Instance is one Argo CD, with what the guard must cover for it.
type Instance struct {
	*discovery.Instance
	// Accounts are the ServiceAccounts that its controller deletes as: namespace:name, or a bare name
	// for that name in any namespace, as an AppProject writes one to impersonate.
	Accounts []string
	// Namespaces are those in which it has, or is set up to have, Applications.
	Namespaces []string
}

// Application is one that an instance reconciles. Instance is nil on a cluster where none was found.
type Application struct {
	*apps.App
	Instance *Instance
	Usage
}

// Project is the accounts that one AppProject has Argo CD impersonate.
type Project struct {
	Namespace string
	Accounts  []string
}

func projectOf(in *argov1.AppProject) Project {
	project := Project{Namespace: in.Namespace}
	for _, destination := range in.Spec.DestinationServiceAccounts {
		add(&project.Accounts, destination.DefaultServiceAccount)
	}
	return project
}

// Inventory joins the instances with their accounts and Applications.
func Inventory(found discovery.Instances, all []*apps.App, projects []Project, namespaces []*metav1.PartialObjectMetadata) ([]*Instance, []Application) {
	instances := make([]*Instance, len(found))
	for i, in := range found {
		instance := &Instance{Instance: in, Accounts: []string{in.Namespace + ":" + in.ServiceAccount}, Namespaces: []string{in.Namespace}}
		// Accounts count while impersonation is off too: it can be turned on while the agent is stopped.
		for _, project := range projects {
			if project.Namespace == in.Namespace {
				instance.Accounts = union(instance.Accounts, project.Accounts)
			}
		}
		// A pattern can match thousands of namespaces, so those are bound once they hold an Application.
		for _, namespace := range namespaces {
			if slices.Contains(in.ApplicationNamespaces, namespace.Name) {
				add(&instance.Namespaces, namespace.Name)
			}
		}
		instances[i] = instance
	}
	applications := make([]Application, 0, len(all))
	for _, app := range all {
		if i := slices.Index(found, found.For(app.Namespace, app.ControllerNamespace)); i >= 0 {
			add(&instances[i].Namespaces, app.Namespace)
			applications = append(applications, Application{App: app, Instance: instances[i], Usage: UsageOf(app)})
		} else if len(found) == 0 {
			// An Argo CD that was not found can still delete a Namespace, so the hub must hear of shared ones.
			applications = append(applications, Application{App: app, Usage: UsageOf(app)})
		}
	}
	return instances, applications
}

// owned returns the Namespace objects that the Application could delete.
func (a *Application) owned() []string { return slices.Concat(a.Declares, a.Prunes) }

// memory is each Application's usage when it was last not blind, by key.
type memory map[string]Usage

func memoryOf(users Users) memory {
	remembered := memory{}
	for namespace, list := range users {
		for _, key := range list.Applications {
			usage := remembered[key]
			add(&usage.Uses, namespace)
			remembered[key] = usage
		}
	}
	return remembered
}

// recall gives each blind Application back what it used before, and returns the memory for next time.
func (m memory) recall(all []Application) memory {
	next := make(memory, len(all))
	for i := range all {
		app := &all[i]
		key := app.Key()
		if !app.Blind {
			next[key] = app.Usage
			continue
		}
		next[key] = m[key]
		app.Uses, app.Declares = union(app.Uses, m[key].Uses), union(app.Declares, m[key].Declares)
	}
	return next
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}
