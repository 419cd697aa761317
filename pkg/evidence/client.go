package evidence

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/rest"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	workclient "open-cluster-management.io/api/client/work/clientset/versioned/typed/work/v1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/pkg/apis/foreign"
	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/propagation"
)

// pageSize bounds the memory of a list.
const pageSize = 500

// Scheme has the kinds that a verdict reads.
var Scheme = func() *runtime.Scheme {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(corev1.AddToScheme, workv1.Install, clusterv1.Install, addonv1alpha1.Install, foreign.AddToScheme, v1alpha1.AddToScheme)
	utilruntime.Must(builder.AddToScheme(scheme))
	scheme.AddKnownTypes(decisions.gvk.GroupVersion(), &clusterv1beta1.PlacementDecision{}, &clusterv1beta1.PlacementDecisionList{})
	return scheme
}()

// Client talks to the hub about the kinds that a verdict reads. It has no cache and needs no discovery.
type Client struct {
	client.WithWatch
	works rest.Interface
}

// NewClient makes a Client. Its callers bound their own concurrency, so it has no rate limit.
func NewClient(config *rest.Config) (*Client, error) {
	config = rest.CopyConfig(config)
	config.QPS = -1
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	mapper := meta.NewDefaultRESTMapper(nil)
	for _, table := range NewStore().tables() {
		a, scope := table.describe(), meta.RESTScopeNamespace
		if a.clusterScoped {
			scope = meta.RESTScopeRoot
		}
		resource := a.gvk.GroupVersion().WithResource(a.plural())
		mapper.AddSpecific(a.gvk, resource, resource, scope)
	}
	typed, err := client.NewWithWatch(config, client.Options{Scheme: Scheme, Mapper: mapper, HTTPClient: httpClient})
	if err != nil {
		return nil, err
	}
	work, err := workclient.NewForConfigAndClient(config, httpClient)
	if err != nil {
		return nil, err
	}
	return &Client{WithWatch: typed, works: work.RESTClient()}, nil
}

// RawWork returns a work's JSON as the API server sent it, or nil if it does not exist. A saved
// copy starts from this, so that it keeps fields that are newer than our types.
func (c *Client) RawWork(ctx context.Context, key types.NamespacedName) ([]byte, error) {
	result := c.works.Get().Namespace(key.Namespace).Resource(works.plural()).Name(key.Name).Do(ctx)
	if err := result.Error(); err != nil {
		return nil, absence(err, key.Name)
	}
	return result.Raw()
}

// WorkMetadata returns a work's metadata, whether or not it names an Application, or nil if it does not exist.
func (c *Client) WorkMetadata(ctx context.Context, key types.NamespacedName) (metav1.Object, error) {
	work := works.empty()
	if err := c.Get(ctx, key, work); err != nil {
		return nil, absence(err, key.Name)
	}
	return work, nil
}

// Fetch reads one whole work.
func (c *Client) Fetch(ctx context.Context, key types.NamespacedName) (*propagation.Work, *propagation.Payload, error) {
	raw, err := c.RawWork(ctx, key)
	if raw == nil {
		return nil, nil, err
	}
	return ParseWork(raw)
}

// ParseWork reads a whole work from JSON. It returns nils for one that names no Application.
func ParseWork(raw []byte) (*propagation.Work, *propagation.Payload, error) {
	var whole workv1.ManifestWork
	if err := json.Unmarshal(raw, &whole); err != nil {
		return nil, nil, fmt.Errorf("decoding a ManifestWork: %w", err)
	}
	work := propagation.WorkOf(&whole.ObjectMeta)
	if work == nil {
		return nil, nil, nil
	}
	return work, propagation.PayloadOf(&whole), nil
}

// absence returns nil only when the API server says that this very object does not exist. Any other
// 404 is about the resource, and proves nothing about an object.
func absence(err error, name string) error {
	var status apierrors.APIStatus
	if !apierrors.IsNotFound(err) || !errors.As(err, &status) {
		return err
	}
	if details := status.Status().Details; name != "" && details != nil && details.Name == name && !apierrors.IsUnexpectedServerError(err) {
		return nil
	}
	return ErrNotServed
}

// selection is the list options for a query.
func (a *api) selection(query Query) []client.ListOption {
	options := []client.ListOption{client.InNamespace(query.Namespace)}
	if a.only != "" {
		options = append(options, byName(a.only))
	}
	if query.Group != "" && a.narrow != nil {
		options = append(options, a.narrow(query.Group))
	}
	return options
}

// pages lists the current state of a kind, and returns its resource version.
func (a *api) pages(ctx context.Context, c *Client, query Query, visit func(client.Object)) (string, error) {
	return Each(ctx, c, a.emptyList(), visit, a.selection(query)...)
}

// Each lists the current state page by page, and returns its resource version. An item that visit
// keeps does not keep its page alive.
func Each[T client.Object](ctx context.Context, c *Client, empty client.ObjectList, visit func(T), options ...client.ListOption) (string, error) {
	for token := ""; ; {
		list := empty.DeepCopyObject().(client.ObjectList)
		if err := c.List(ctx, list, append(options, client.Limit(pageSize), client.Continue(token))...); err != nil {
			return "", absence(err, "")
		}
		if err := meta.EachListItemWithAlloc(list, func(item runtime.Object) error {
			visit(item.(T))
			return nil
		}); err != nil {
			return "", err
		}
		if token = list.GetContinue(); token == "" {
			return list.GetResourceVersion(), nil
		}
	}
}

// DeleteWork deletes exactly this version of a work.
func (c *Client) DeleteWork(ctx context.Context, work *propagation.Work) error {
	options := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &work.UID, ResourceVersion: &work.ResourceVersion}}
	// client-go would repeat the request after a 429, by which time the evidence is old.
	return c.works.Delete().Namespace(work.Namespace).Resource(works.plural()).Name(work.Name).Body(&options).MaxRetries(0).Do(ctx).Error()
}
