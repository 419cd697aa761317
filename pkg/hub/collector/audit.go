package collector

import (
	"time"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/evidence"
	"open-cluster-management.io/gitops-gc/pkg/orphan"
)

// SummaryOf counts the findings of an audit as a running Collector would.
func SummaryOf(findings []*evidence.Finding, now time.Time) *Summary {
	summary := &Summary{Breakers: map[string]orphan.Tally{}}
	for _, f := range findings {
		settings, leaving := f.Evidence.Settings, f.Verdict.Action == orphan.Leaving
		switch {
		case f.Verdict.Reason == v1alpha1.ReasonReadOnly:
			summary.ReadOnly++
		case f.IsOrphan():
			summary.add(&standing{work: f.Work, verdict: f.Verdict, stuck: leaving && now.Sub(f.Work.Deleting) >= settings.StuckAfter})
			if f.Evidence.Tally.Open(settings) {
				summary.Breakers[f.Work.Application.Namespace] = f.Evidence.Tally
			}
		}
	}
	return summary
}
