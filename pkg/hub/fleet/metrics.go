package fleet

import (
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/version"
)

const metricPrefix = "gitopsgc_"

// emit takes one series of a gauge.
type emit func(value int64, labels ...string)

type gauge struct {
	desc *prometheus.Desc
	read func(*summary, emit)
}

func vector(name, help string, labels []string, read func(*summary, emit)) gauge {
	return gauge{prometheus.NewDesc(metricPrefix+name, help, labels, nil), read}
}

func scalar[T int32 | int64](name, help string, read func(*v1alpha1.CollectionPolicyStatus) T) gauge {
	return vector(name, help, nil, func(s *summary, out emit) { out(int64(read(&s.status))) })
}

// byReason has a series for each of a topic's reasons, at zero too.
func byReason[T ~string](name, help string, topic v1alpha1.Topic, reasons ...T) gauge {
	return vector(name, help, []string{"reason"}, func(s *summary, out emit) {
		for _, reason := range append(reasons[:len(reasons):len(reasons)], v1alpha1.ReasonOther) {
			var count int64
			if finding := s.findings[row{v1alpha1.SeverityProblem, topic, string(reason)}]; finding != nil {
				count = finding.Count
			}
			out(count, string(reason))
		}
	})
}

func flag(set bool) int64 {
	if set {
		return 1
	}
	return 0
}

type status = v1alpha1.CollectionPolicyStatus

// gauges are the leader's. No label names a cluster, a work or an Application: the status does that.
var gauges = []gauge{
	scalar("works", "ManifestWorks that deliver an Application.", func(s *status) int32 { return s.Works.Total }),
	scalar("works_read_only", "Works without an Application that are frozen on purpose.", func(s *status) int32 { return s.Works.ReadOnly }),
	vector("orphans", "Orphans by phase and reason. A pair without orphans has no series.", []string{"phase", "reason"}, func(s *summary, out emit) {
		for _, class := range s.status.Orphans.Classes {
			out(int64(class.Count), string(class.Phase), string(class.Reason))
		}
	}),
	scalar("deletions_stuck", "Orphans that have been Deleting for too long.", func(s *status) int32 { return s.Orphans.Stuck }),
	scalar("breakers_open", "Hub namespaces whose breaker is open.", func(s *status) int32 { return s.Breakers.Open }),
	vector("breaker_orphans", "Unexplained orphans that an open breaker counts, for the namespaces with the most.", []string{"hub_namespace"}, func(s *summary, out emit) {
		for _, b := range s.status.Breakers.Namespaces {
			out(int64(b.Unexplained+b.Collected), b.Namespace)
		}
	}),
	vector("observing", "1 while the policy's mode is Observe.", nil, func(s *summary, out emit) { out(flag(s.settings.Observe)) }),
	vector("unread", "1 for each resource that the manager cannot read.", []string{"resource", "reason"}, func(s *summary, out emit) {
		for _, u := range s.status.Unread {
			out(1, u.Resource, string(u.Reason))
		}
	}),
	scalar("clusters", "ManagedClusters.", func(s *status) int32 { return s.Clusters.Total }),
	scalar("clusters_enabled", "Clusters with the add-on.", func(s *status) int32 { return s.Clusters.Enabled }),
	scalar("clusters_available", "Clusters where orphans can be collected.", func(s *status) int32 { return s.Clusters.Available }),
	scalar("clusters_guarded", "Clusters with the Namespace guard in force.", func(s *status) int32 { return s.Clusters.Guarded }),
	scalar("agents_reporting", "Agents that write their report.", func(s *status) int32 { return s.Clusters.Reporting }),
	scalar("agents_silent", "Agents that have stopped reporting, or never began.", func(s *status) int32 { return s.Clusters.Silent }),
	vector("applications", "Applications on the clusters by freshness. Those of a silent agent are Unknown.", []string{"state"}, func(s *summary, out emit) {
		for _, state := range states {
			out(s.status.Applications.States[state], string(state))
		}
	}),
	byReason("shard_faults", "Shard faults on the clusters.", v1alpha1.TopicShards, shardReasons...),
	byReason("leftovers", "Leftovers that only the clusters see.", v1alpha1.TopicLeftovers, v1alpha1.LeftoverEvicting, v1alpha1.LeftoverOwnerless),
	scalar("teardowns_stuck", "Terminating Applications that the clusters report as stuck.", func(s *status) int64 { return s.Teardowns.Stuck }),
	scalar("hub_teardowns_waiting", "Terminating hub Applications that wait for their work to go.", func(s *status) int32 { return s.Teardowns.Waiting }),
	scalar("hub_teardowns_overdue", "Hub Applications that have waited for too long.", func(s *status) int32 { return s.Teardowns.Overdue }),
	vector("condition", "1 for the status that each condition of the CollectionPolicy has.", []string{"type", "status"}, func(s *summary, out emit) {
		for _, c := range s.status.Conditions {
			for _, value := range []metav1.ConditionStatus{metav1.ConditionTrue, metav1.ConditionFalse, metav1.ConditionUnknown} {
				out(flag(c.Status == value), c.Type, string(value))
			}
		}
	}),
}

var (
	buildInfo = prometheus.NewDesc(metricPrefix+"build_info", "Always 1, with the manager's version.", []string{"version"}, nil)
	leader    = prometheus.NewDesc(metricPrefix+"leader", "1 on the manager that leads and has summed up the fleet.", nil, nil)
)

// exporter serves the latest summary, so that one scrape is one moment. A manager that does not lead
// has none, and its zeros cannot be mistaken for a healthy fleet.
type exporter struct {
	latest        atomic.Pointer[summary]
	writeFailures *prometheus.CounterVec
}

func newExporter() *exporter {
	return &exporter{writeFailures: prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: metricPrefix + "status_write_failures_total", Help: "Failed writes of the policy's status, or of a silent agent's report.",
	}, []string{"kind"})}
}

// Describe implements prometheus.Collector.
func (e *exporter) Describe(descs chan<- *prometheus.Desc) {
	e.writeFailures.Describe(descs)
	descs <- buildInfo
	descs <- leader
	for _, g := range gauges {
		descs <- g.desc
	}
}

// Collect implements prometheus.Collector.
func (e *exporter) Collect(metrics chan<- prometheus.Metric) {
	series := func(desc *prometheus.Desc) emit {
		return func(value int64, labels ...string) {
			metrics <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
		}
	}
	e.writeFailures.Collect(metrics)
	s := e.latest.Load()
	series(buildInfo)(1, version.Version)
	series(leader)(flag(s != nil))
	if s == nil {
		return
	}
	for _, g := range gauges {
		g.read(s, series(g.desc))
	}
}
