package report

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
)

func TestACutListKeepsWhatMattersMost(t *testing.T) {
	view := &View{}
	for i := range 10_000 {
		view.Applications = append(view.Applications, Application{Name: fmt.Sprint("paused-", i), State: "Paused"})
	}
	view.Applications = append(view.Applications,
		Application{Name: "fresh", State: "Fresh"},
		Application{Name: "preserving", State: "Fresh", Deletion: &v1alpha1.DeletionImpact{SharedNamespaces: []string{"x"}}},
		Application{Name: "cascading", State: "Fresh", Deletion: &v1alpha1.DeletionImpact{Cascades: true}},
		Application{Name: "sharing", State: "Fresh", Deletion: &v1alpha1.DeletionImpact{Cascades: true, SharedNamespaces: []string{"x"}}},
		Application{Name: "unknown", State: "Unknown"},
		Application{Name: "leaving", State: "Fresh", Teardown: &v1alpha1.Teardown{}},
		Application{Name: "stale", State: "Stale"},
		Application{Name: "stuck", State: "Fresh", Teardown: &v1alpha1.Teardown{Stuck: true}},
	)
	status := Build(view)
	var names []string
	for _, app := range status.Applications[:9] {
		names = append(names, app.Name)
	}
	assert.Equal(t, []string{"stuck", "stale", "leaving", "unknown", "sharing", "cascading", "preserving", "fresh", "paused-0"}, names)
	assert.Less(t, len(status.Applications), len(view.Applications))
	assert.Equal(t, v1alpha1.ReportTotals{
		Applications: 10_008, Cascading: 2, StuckTeardowns: 1,
		States: map[v1alpha1.ApplicationState]int32{"Paused": 10_000, "Fresh": 6, "Stale": 1, "Unknown": 1},
	}, status.Totals)
}

func TestTheWorstReportStaysInBounds(t *testing.T) {
	// JSON makes six bytes of each of these characters.
	long := strings.Repeat("<", 300)
	many := slices.Repeat([]string{strings.Repeat("n", 63)}, 5000)
	view := &View{
		Instances: slices.Repeat([]v1alpha1.InstanceReport{{Controller: long}}, 500),
		Shards:    slices.Repeat([]v1alpha1.ShardFinding{{Reason: "Unowned", Destination: long}}, 5000),
		Shared:    slices.Repeat([]v1alpha1.SharedNamespace{{Applications: many}}, 5000),
		Leftovers: slices.Repeat([]v1alpha1.Leftover{{Reason: "Evicting", Name: long}}, 5000),
		Applications: slices.Repeat([]Application{{
			Name: long, State: "Stale", Message: long,
			Deletion: &v1alpha1.DeletionImpact{SharedNamespaces: many}, Teardown: &v1alpha1.Teardown{Stuck: true, Message: long},
		}}, 5000),
	}
	view.Shards[0].Destination = strings.Repeat(long, 5000)
	status := Build(view)
	assert.Less(t, size(status), 250<<10)
	for _, listed := range []int{len(status.Shards), len(status.SharedNamespaces), len(status.Leftovers), len(status.Applications)} {
		assert.Positive(t, listed)
	}
	assert.Equal(t, v1alpha1.ReportTotals{
		Applications: 5000, StuckTeardowns: 5000, ShardFindings: 5000, SharedNamespaces: 5000, Leftovers: 5000, Evictions: 5000,
		States: map[v1alpha1.ApplicationState]int32{"Stale": 5000},
	}, status.Totals)
	assert.Len(t, view.Applications[0].Deletion.SharedNamespaces, 5000, "the view is not changed")
}

func TestApplicationsFresh(t *testing.T) {
	stale, unknown := Application{Namespace: "a", Name: "b", State: "Stale"}, Application{Namespace: "a", Name: "c", State: "Unknown", Message: "skew"}
	for want, view := range map[string]*View{
		"True Healthy Every":             {Applications: []Application{{State: "Fresh"}, {State: "Paused"}, {State: "Unknown", Pending: true}}},
		"Unknown Inconclusive a/c: skew": {Applications: []Application{{State: "Fresh"}, unknown}},
		"False Stale a/b is Stale":       {Applications: []Application{unknown, stale}},
		"a/b is Stale; and 2 more":       {Applications: slices.Repeat([]Application{stale}, 7)},
		"Unknown Unreadable forbidden":   {Blind: Doubt{"Unreadable", "forbidden"}},
	} {
		c := meta.FindStatusCondition(Build(view).Conditions, v1alpha1.ReportApplicationsFresh)
		require.NotNil(t, c)
		assert.Contains(t, fmt.Sprint(c.Status, " ", c.Reason, " ", c.Message), want)
	}
}
