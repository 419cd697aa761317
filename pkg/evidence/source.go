// Package evidence does the reads for a verdict. The same Gatherer reads from a watched Store, from
// the API server itself, or from a Store filled from files.
package evidence

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"open-cluster-management.io/gitops-gc/pkg/orphan"
	"open-cluster-management.io/gitops-gc/pkg/propagation"
)

var (
	// ErrNotServed means that the API server has no such resource. For an optional kind, tables
	// answer with no objects instead.
	ErrNotServed = errors.New("the API server does not serve this resource")
	// ErrNotLoaded is the answer of a Store about a kind that it has not been given.
	ErrNotLoaded = errors.New("no such objects were loaded")
)

// Query narrows a list. The zero Query selects everything.
type Query struct {
	Namespace string
	// Group is a value of the kind's one index; see Store.
	Group string
}

// Table reads the facts of one kind. Callers must not change what it returns.
type Table[T any] interface {
	// Get returns nil when the object does not exist.
	Get(ctx context.Context, key types.NamespacedName) (*T, error)
	List(ctx context.Context, query Query) ([]*T, error)
	Resource() orphan.Resource
}

// Fetch reads one whole work. It returns nils when the work does not exist or names no Application.
type Fetch func(ctx context.Context, key types.NamespacedName) (*propagation.Work, *propagation.Payload, error)

// Source is where a Gatherer reads.
type Source struct {
	Fetch          Fetch
	Applications   Table[propagation.Application]
	Sets           Table[orphan.Set]
	Placements     Table[orphan.Placement]
	Decisions      Table[orphan.Decision]
	Recoveries     Table[orphan.Recovery]
	Clusters       Table[orphan.Cluster]
	Addons         Table[orphan.Addon]
	Reports        Table[orphan.Report]
	HubRestores    Table[orphan.Restore]
	VeleroRestores Table[VeleroRestore]
	ConfigMaps     Table[ConfigMap]
	Namespaces     Table[Presence]
	CRDs           Table[Presence]
	Policies       Table[orphan.Settings]
}

// FailureOf describes a failed request in words that fit an Orphan's message.
func FailureOf(err error) orphan.Failure {
	return orphan.Failure{Forbidden: apierrors.IsForbidden(err), Message: fmt.Sprintf("%.400s", err)}
}
