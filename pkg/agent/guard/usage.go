// Package guard keeps Argo CD from deleting a Namespace that a live Application still uses.
//
// The refusal is a ValidatingAdmissionPolicy whose parameters are the Applications themselves, so it
// stays right while the agent is stopped. The rule therefore exists twice: in CEL, in policy.go, and
// in Go, here, for the report and the hand-over. An integration test holds the two together.
package guard

import (
	"slices"
	"strings"

	argov1 "github.com/argoproj/argo-cd/v3/pkg/apis/application/v1alpha1"

	"open-cluster-management.io/gitops-gc/pkg/agent/apps"
)

// Usage is what one Application's status says about this cluster's Namespaces. The lists are sorted.
type Usage struct {
	// Uses are the Namespaces that it declares or has resources in.
	Uses []string
	// Declares are the Namespace objects in its manifests.
	Declares []string
	// Prunes are the Namespace objects that it tracks and that are not in its manifests.
	Prunes []string
	// Blind is true when Argo CD could not compare it with its manifests, as while its repository
	// fails. Its status then lacks what it does not track, and marks the rest for pruning.
	Blind bool
}

// UsageOf reads an Application's usage. It is empty for one that deploys to another cluster.
func UsageOf(app *apps.App) Usage {
	if !mayDeployHere(app) {
		return Usage{}
	}
	usage := Usage{Blind: !app.Compared}
	for _, use := range app.Namespaces {
		if use.Declared {
			add(&usage.Declares, use.Name)
		}
		if use.Pruning {
			add(&usage.Prunes, use.Name)
		}
		// A resource that left Git may be kept on purpose. It counts unless the Namespace left with it.
		kept := use.Extra && !use.Pruning
		if use.Declared || use.Occupied || kept || usage.Blind && (use.Pruning || use.Synced) {
			add(&usage.Uses, use.Name)
		}
	}
	if usage.Blind {
		add(&usage.Uses, app.Destination.Namespace)
	}
	return usage
}

// mayDeployHere counts every destination given by name: only a cluster Secret could tell where that is.
func mayDeployHere(app *apps.App) bool {
	server := app.Destination.Server
	return !app.Pulled && (server == "" || strings.HasPrefix(server, argov1.KubernetesInternalAPIServerAddr))
}

func add(sorted *[]string, name string) {
	if i, found := slices.BinarySearch(*sorted, name); !found && name != "" {
		*sorted = slices.Insert(*sorted, i, name)
	}
}

func contains(sorted []string, name string) bool {
	_, found := slices.BinarySearch(sorted, name)
	return found
}
