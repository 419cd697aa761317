package fleet

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/test/lab"
	"open-cluster-management.io/gitops-gc/test/lab/stage"
)

type families map[string]*dto.MetricFamily

// scrape waits until the manager exports all of these metrics.
func (s *scene) scrape(names ...string) (scraped families) {
	s.Helper()
	lab.Eventually(s, "the metrics", func() error {
		s.must(s.manager.Alive())
		text, err := lab.HTTPGet(s.ctx, s.manager.MetricsURL)
		if err != nil {
			return err
		}
		parser := expfmt.NewTextParser(model.LegacyValidation)
		scraped, err = parser.TextToMetricFamilies(strings.NewReader(text))
		s.must(err)
		for _, name := range names {
			if scraped[name] == nil {
				return fmt.Errorf("%s is missing", name)
			}
		}
		return nil
	})
	return scraped
}

// values returns a gauge by the value of one of its labels.
func (f families) values(name, label string) map[string]float64 {
	values := map[string]float64{}
	for _, series := range f[name].GetMetric() {
		for _, pair := range series.GetLabel() {
			if pair.GetName() == label {
				values[pair.GetValue()] += series.GetGauge().GetValue()
			}
		}
	}
	return values
}

// everyMetric leads a manager through the events that make each of its metrics appear.
func (s *scene) everyMetric() families {
	s.report("east", stale("shop", 2), unowned)
	s.must(hub.Policy(s.ctx, `{"movedGracePeriod":"0s"}`))
	s.must(hub.Place(s.ctx, "argocd", "web", "west"))
	s.must(hub.Client.Create(s.ctx, stage.Set("argocd", "web", stage.DecisionGenerator("web"))))
	s.must(hub.CreateNamespaces(s.ctx, "emptied"))
	for _, name := range []string{"a", "b"} {
		s.leftover(stage.App{Namespace: "emptied", Name: name, Cluster: "east", Preserve: true})
	}
	s.leftover(stage.App{Namespace: "argocd", Name: "web-east", Cluster: "east", Set: "web"})

	allowDeletes := s.revoke("delete", "manifestworks")
	s.start()
	exported := s.scrape("gitopsgc_deletions_refused_total", "gitopsgc_breaker_orphans", "gitopsgc_orphans")
	got := s.until(is(v1alpha1.FleetBreakersClosed, no, "BreakerOpen"))
	require.Equal(s, []v1alpha1.OpenBreaker{{Namespace: "emptied", Unexplained: 2, Works: 2}}, got.Breakers.Namespaces)

	allowDeletes()
	s.start()
	maps.Copy(exported, s.scrape("gitopsgc_deletions_total"))

	s.revoke("watch", "configmaps")
	s.start()
	exported["gitopsgc_unread"] = s.scrape("gitopsgc_unread")["gitopsgc_unread"]
	return exported
}

var (
	selector     = regexp.MustCompile(`\b([a-z]+_[a-z_]+)(?:\{([^}]*)\}|[)\[ ]|$)`)
	matcher      = regexp.MustCompile(`(\w+)(=~|!~|!=|=)"([^"]*)"`)
	grouping     = regexp.MustCompile(`\b(?:by|without) \(([^)]*)\)`)
	interpolated = regexp.MustCompile(`\{\{ ?(?:\$labels\.)?(\w+) ?\}\}`)
)

// check makes sure that a query, and the text shown with it, use only metrics, labels and label values that exist.
func (f families) check(t *testing.T, query, text string) {
	used := map[string]bool{"instance": true, "pod": true}
	selectors := selector.FindAllStringSubmatch(grouping.ReplaceAllString(query, ""), -1)
	require.NotEmpty(t, selectors, query)
	for _, s := range selectors {
		require.Contains(t, slices.Collect(maps.Keys(f)), s[1], query)
		for _, pair := range f[s[1]].GetMetric()[0].GetLabel() {
			used[pair.GetName()] = true
		}
		for _, m := range matcher.FindAllStringSubmatch(s[2], -1) {
			values := f.values(s[1], m[1])
			require.NotEmpty(t, values, "%s: label %s", query, m[1])
			// The one reason that this fleet has no orphan for.
			values[string(v1alpha1.ReasonKeep)] = 0
			for value := range strings.SplitSeq(m[3], "|") {
				assert.Contains(t, values, value, query)
			}
		}
	}
	for _, m := range slices.Concat(grouping.FindAllStringSubmatch(query, -1), interpolated.FindAllStringSubmatch(text, -1)) {
		for label := range strings.SplitSeq(m[1], ", ") {
			assert.Contains(t, used, label, query)
		}
	}
}

func find(t *testing.T, objects []*unstructured.Unstructured, kind, name string, into any) {
	t.Helper()
	i := slices.IndexFunc(objects, func(o *unstructured.Unstructured) bool { return o.GetKind() == kind && o.GetName() == name })
	require.GreaterOrEqual(t, i, 0, "no %s %s", kind, name)
	data, err := objects[i].MarshalJSON()
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, into))
}

func read(t *testing.T, path string) string {
	root, err := lab.Root()
	require.NoError(t, err)
	data, err := os.ReadFile(filepath.Join(root, path))
	require.NoError(t, err)
	return string(data)
}

func TestAlertsAndDashboardUseExportedMetrics(t *testing.T) {
	s := newScene(t, "east")
	exported := s.everyMetric()
	manual := read(t, "docs/monitoring.md")
	chart, err := cluster.RenderChart(s.ctx, "monitoring.serviceMonitor.enabled=true", "monitoring.dashboard.enabled=true",
		"monitoring.prometheusRule.enabled=true", "monitoring.prometheusRule.runbookURL=https://example.com/runbook")
	s.must(err)

	t.Run("values", func(t *testing.T) {
		require.EqualValues(t, 2, exported.values("gitopsgc_applications", "state")["Stale"])
		require.EqualValues(t, 1, exported.values("gitopsgc_shard_faults", "reason")["Unowned"])
		require.EqualValues(t, 2, exported.values("gitopsgc_breaker_orphans", "hub_namespace")["emptied"])
		for name := range exported {
			if strings.HasPrefix(name, "gitopsgc_") {
				assert.True(t, strings.Contains(manual, "`"+name+"`"), "%s is not documented", name)
			}
		}
	})
	t.Run("alerts", func(t *testing.T) {
		var rule struct {
			Spec struct {
				Groups []struct {
					Rules []struct {
						Alert, Expr string
						Annotations map[string]string
					}
				}
			}
		}
		find(t, chart, "PrometheusRule", "gitops-gc", &rule)
		require.NotEmpty(t, rule.Spec.Groups[0].Rules)
		cases := read(t, "test/alerts/alerts_test.yaml")
		for _, r := range rule.Spec.Groups[0].Rules {
			exported.check(t, r.Expr, r.Annotations["description"])
			assert.Equal(t, "https://example.com/runbook#"+strings.ToLower(r.Alert), r.Annotations["runbook_url"])
			assert.True(t, strings.Contains(manual, "### "+r.Alert+"\n"), "%s has no runbook", r.Alert)
			assert.True(t, strings.Contains(cases, "- alertname: "+r.Alert+"\n"), "%s never fires under promtool", r.Alert)
		}
	})
	t.Run("dashboard", func(t *testing.T) {
		var holder corev1.ConfigMap
		find(t, chart, "ConfigMap", "gitops-gc-dashboard", &holder)
		var dashboard struct {
			Panels []struct {
				Targets []struct{ Expr, LegendFormat string }
			}
		}
		require.NoError(t, json.Unmarshal([]byte(holder.Data["gitops-gc.json"]), &dashboard))
		require.NotEmpty(t, dashboard.Panels)
		for _, panel := range dashboard.Panels {
			require.NotEmpty(t, panel.Targets)
			for _, target := range panel.Targets {
				exported.check(t, target.Expr, target.LegendFormat)
			}
		}
	})
	t.Run("service monitor", func(t *testing.T) {
		var service corev1.Service
		var monitor struct {
			Spec struct {
				Selector  metav1.LabelSelector
				Endpoints []struct{ Port string }
			}
		}
		find(t, chart, "Service", "gitops-gc-metrics", &service)
		find(t, chart, "ServiceMonitor", "gitops-gc", &monitor)
		require.NotEmpty(t, monitor.Spec.Selector.MatchLabels)
		require.True(t, labels.SelectorFromSet(monitor.Spec.Selector.MatchLabels).Matches(labels.Set(service.Labels)))
		require.Equal(t, service.Spec.Ports[0].Name, monitor.Spec.Endpoints[0].Port)
	})
}
