package agent

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/version"
)

const metricPrefix = "gitopsgc_agent_"

func gauges(name, help string, labels ...string) *prometheus.GaugeVec {
	return promauto.With(metrics.Registry).NewGaugeVec(prometheus.GaugeOpts{Name: metricPrefix + name, Help: help}, labels)
}

func counters(name, help string, labels ...string) *prometheus.CounterVec {
	return promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{Name: metricPrefix + name, Help: help}, labels)
}

var (
	buildInfo      = gauges("build_info", "Always 1, with the agent's version.", "version")
	applicationsBy = gauges("applications", "Applications by freshness.", "state")
	conditionsBy   = gauges("condition", "1 for the status that each condition of the report has.", "type", "status")
	shardFindings  = gauges("shard_findings", "Confirmed shard faults.")
	stuckTeardowns = gauges("stuck_teardowns", "Applications that have been terminating for too long.")
	leftoversBy    = gauges("leftovers", "Leftovers that only this cluster sees.", "reason")
	reportWrites   = counters("report_writes_total", "Attempts to write the report to the hub.", "result")
	shardRepairs   = counters("shard_repairs_total", "Events of shard repairs.", "reason")
)

var states = []v1alpha1.ApplicationState{
	v1alpha1.StateFresh, v1alpha1.StateStale, v1alpha1.StateNeverReconciled, v1alpha1.StateErroring,
	v1alpha1.StateOperationStuck, v1alpha1.StatePaused, v1alpha1.StateUnknown,
}

// export publishes a status, so that the cluster can be watched while its hub is away.
func export(status *v1alpha1.ClusterReportStatus) {
	buildInfo.WithLabelValues(version.Version).Set(1)
	totals := status.Totals
	for _, state := range states {
		applicationsBy.WithLabelValues(string(state)).Set(float64(totals.States[state]))
	}
	for _, condition := range status.Conditions {
		for _, value := range []metav1.ConditionStatus{metav1.ConditionTrue, metav1.ConditionFalse, metav1.ConditionUnknown} {
			gauge := conditionsBy.WithLabelValues(condition.Type, string(value))
			if value == condition.Status {
				gauge.Set(1)
			} else {
				gauge.Set(0)
			}
		}
	}
	shardFindings.WithLabelValues().Set(float64(totals.ShardFindings))
	stuckTeardowns.WithLabelValues().Set(float64(totals.StuckTeardowns))
	leftoversBy.WithLabelValues(string(v1alpha1.LeftoverEvicting)).Set(float64(totals.Evictions))
	leftoversBy.WithLabelValues(string(v1alpha1.LeftoverOwnerless)).Set(float64(totals.Leftovers - totals.Evictions))
}

func countWrite(err error) {
	if err != nil {
		reportWrites.WithLabelValues("error").Inc()
	} else {
		reportWrites.WithLabelValues("success").Inc()
	}
}

func countRepair(reason string) { shardRepairs.WithLabelValues(reason).Inc() }
