// Package propagation knows what the controllers that wrap Applications in ManifestWorks write:
// names, annotations and payloads, from ACM 2.8 to argocd-pull-integration.
package propagation

import (
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/types"
)

const prefix = "apps.open-cluster-management.io/"

// Annotations on a work.
const (
	HubApplicationNameAnnotation      = prefix + "hub-application-name"
	HubApplicationNamespaceAnnotation = prefix + "hub-application-namespace"
	HostingSetAnnotation              = prefix + "hosting-applicationset"
)

// Marks on a hub Application.
const (
	PullLabel                = prefix + "pull-to-ocm-managed-cluster"
	ClusterAnnotation        = prefix + "ocm-managed-cluster"
	SpokeNamespaceAnnotation = prefix + "ocm-managed-cluster-app-namespace"
)

// Argo CD's marks on an Application.
const (
	ResourcesFinalizer = "resources-finalizer.argocd.argoproj.io"
	SyncWaveAnnotation = "argocd.argoproj.io/sync-wave"
)

const suffixLength = 5

// WorkName is the name of the work that delivers this incarnation of an Application.
func WorkName(application string, uid types.UID) string {
	return application + "-" + string(uid[:min(suffixLength, len(uid))])
}

// IsWorkName reports whether some incarnation of the Application would give its work this name.
func IsWorkName(work, application string) bool {
	suffix, ok := strings.CutPrefix(work, application+"-")
	return ok && len(suffix) == suffixLength
}

// EndsInUID reports whether a work's name could be that of any Application's work.
func EndsInUID(work string) bool {
	suffix := work[strings.LastIndexByte(work, '-')+1:]
	return len(suffix) == suffixLength && strings.Trim(suffix, "0123456789abcdef") == ""
}

// Cascades reports whether Argo CD deletes the resources of an Application with these finalizers.
func Cascades(finalizers []string) bool {
	return slices.ContainsFunc(finalizers, func(f string) bool {
		return f == ResourcesFinalizer || strings.HasPrefix(f, ResourcesFinalizer+"/")
	})
}

// SyncWave returns the wave that the annotations carry, or nil. Like Argo CD, it ignores a value
// that is not a number.
func SyncWave(annotations map[string]string) *int {
	wave, err := strconv.Atoi(annotations[SyncWaveAnnotation])
	if err != nil {
		return nil
	}
	return &wave
}
