package lab

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	clusterv1beta2 "open-cluster-management.io/api/cluster/v1beta2"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
)

// Scheme holds Kubernetes', OCM's and our own kinds. Argo CD's are slow to link, so only package fleet
// adds them; any other package can add more before it starts a cluster.
var Scheme = runtime.NewScheme()

func init() {
	builder := runtime.NewSchemeBuilder(
		clientgoscheme.AddToScheme, apiextensionsv1.AddToScheme, v1alpha1.AddToScheme,
		addonv1alpha1.Install, clusterv1.Install, clusterv1beta1.Install, clusterv1beta2.Install, workv1.Install,
	)
	utilruntime.Must(builder.AddToScheme(Scheme))
}

// CreateNamespaces creates those that are missing.
func (i *Identity) CreateNamespaces(ctx context.Context, names ...string) error {
	for _, name := range names {
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
		if err := client.IgnoreAlreadyExists(i.Client.Create(ctx, namespace)); err != nil {
			return err
		}
	}
	return nil
}

// Apply applies every object of a multi-document YAML text on the server, in order.
func (i *Identity) Apply(ctx context.Context, manifests string) error {
	objects, err := Decode(manifests)
	if err != nil {
		return err
	}
	for _, object := range objects {
		if err := i.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), client.FieldOwner("lab"), client.ForceOwnership); err != nil {
			return fmt.Errorf("applying %s %s: %w", object.GetKind(), object.GetName(), err)
		}
	}
	return nil
}

// Annotate sets one annotation, whatever else has changed since the object was read.
func (i *Identity) Annotate(ctx context.Context, object client.Object, key, value string) error {
	patch, err := json.Marshal(metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{key: value}}})
	if err != nil {
		return err
	}
	return i.Client.Patch(ctx, object, client.RawPatch(types.MergePatchType, patch))
}

// Gone returns nil if the object with this one's kind, namespace and name does not exist.
func (i *Identity) Gone(ctx context.Context, object client.Object) error {
	key := client.ObjectKeyFromObject(object)
	if err := i.Client.Get(ctx, key, object.DeepCopyObject().(client.Object)); err != nil {
		return client.IgnoreNotFound(err)
	}
	return fmt.Errorf("%T %s still exists", object, key)
}

// Decode parses a multi-document YAML text.
func Decode(manifests string) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	for decoder := yaml.NewYAMLOrJSONDecoder(strings.NewReader(manifests), 4096); ; {
		var object *unstructured.Unstructured
		if err := decoder.Decode(&object); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, err
		}
		if object != nil {
			objects = append(objects, object)
		}
	}
}
