package evidence

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"open-cluster-management.io/gitops-gc/pkg/propagation"
)

// Hints spare a live Source the reads whose answers cannot matter.
type Hints struct {
	// Store nominates the Applications of a cluster, for which the API server has no selector.
	Store *Store
	// Orphaned reports whether the API server has already confirmed that a work serves no Application.
	Orphaned func(*propagation.Work) bool
	// Bulk prefers cheap reads to quick ones.
	Bulk bool
}

type liveApplications struct {
	*live[propagation.Application]
	hints *Hints
}

func (l *liveApplications) Get(ctx context.Context, key types.NamespacedName) (*propagation.Application, error) {
	return l.client.Application(ctx, key)
}

// List nominates the Applications of the cluster in query.Group: the hinted ones, and those of the
// cluster's current works that the hints have missed.
func (l *liveApplications) List(ctx context.Context, query Query) ([]*propagation.Application, error) {
	hinted, missed, err := l.nominate(ctx, query)
	if err != nil {
		return nil, err
	}
	found := make([]*propagation.Application, len(missed))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelReads)
	for i, work := range missed {
		group.Go(func() (err error) {
			found[i], err = l.Get(ctx, work.Application)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	found = slices.DeleteFunc(found, func(app *propagation.Application) bool { return app == nil || app.Cluster != query.Group })
	return append(found, hinted...), nil
}

func (l *liveApplications) nominate(ctx context.Context, query Query) (hinted []*propagation.Application, missed []*propagation.Work, err error) {
	if l.hints == nil {
		missed, err = works.list(ctx, l.client, Query{Namespace: query.Group})
		return nil, missed, err
	}
	names, err := l.client.workNames(ctx, query.Group)
	if err != nil {
		return nil, nil, err
	}
	store := l.hints.Store
	for _, name := range names {
		key := types.NamespacedName{Namespace: query.Group, Name: name}
		work := store.Works.Peek(key)
		if work == nil && propagation.EndsInUID(name) {
			if work, err = works.get(ctx, l.client, key); err != nil {
				return nil, nil, err
			}
		}
		if work != nil && work.Deleting.IsZero() && !work.Serves(store.Applications.Peek(work.Application)) && !l.hints.Orphaned(work) {
			missed = append(missed, work)
		}
	}
	// This comes last, so that it has every Application that the loop took as known.
	hinted, err = store.Applications.List(ctx, query)
	return hinted, missed, err
}

// workNames lists the works of a cluster as a table without objects, which for a thousand works
// costs the API server a fraction of what their metadata does.
func (c *Client) workNames(ctx context.Context, cluster string) ([]string, error) {
	result := c.works.Get().Namespace(cluster).Resource(works.plural()).Param("includeObject", string(metav1.IncludeNone)).
		SetHeader("Accept", "application/json;as=Table;v=v1;g=meta.k8s.io").Do(ctx)
	if err := result.Error(); err != nil {
		return nil, absence(err, "")
	}
	raw, _ := result.Raw() // Its error is the one above.
	var table metav1.Table
	if err := json.Unmarshal(raw, &table); err != nil {
		return nil, err
	}
	column := slices.IndexFunc(table.ColumnDefinitions, func(c metav1.TableColumnDefinition) bool { return c.Format == "name" })
	if column < 0 {
		return nil, fmt.Errorf("the list of cluster %s's works has no names", cluster)
	}
	names := make([]string, len(table.Rows))
	for i, row := range table.Rows {
		names[i] = fmt.Sprint(row.Cells[column])
	}
	return names, nil
}
