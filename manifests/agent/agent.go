// Package agent holds the manifests that the add-on delivers to a managed cluster. The chart reads
// the same roles for the hub's own agent.
package agent

import (
	"embed"

	appsv1 "k8s.io/api/apps/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/yaml"
)

//go:embed *.yaml
var files embed.FS

// The manifests have no namespace and no image. They are shared, so copy one before changing it.
var (
	Deployment  = mustDecode[appsv1.Deployment]("deployment.yaml")
	ClusterRole = mustDecode[rbacv1.ClusterRole]("clusterrole.yaml")
	Role        = mustDecode[rbacv1.Role]("role.yaml")
	// OptionalRules are the rights that a setting adds, by its name.
	OptionalRules = *mustDecode[map[string][]rbacv1.PolicyRule]("optional-rules.yaml")
)

func mustDecode[T any](name string) *T {
	data, err := files.ReadFile(name)
	utilruntime.Must(err)
	object := new(T)
	utilruntime.Must(yaml.UnmarshalStrict(data, object))
	return object
}
