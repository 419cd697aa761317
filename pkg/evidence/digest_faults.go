package evidence

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/orphan"
)

// maxQuote bounds, in bytes, what is kept of one text from a cluster.
const maxQuote = 400

// Clip makes a cluster's text fit to repeat: short, and on one line without control characters.
func Clip(text string) string {
	var out strings.Builder
	for _, r := range text {
		if out.Len() >= maxQuote {
			return out.String() + "..."
		}
		if !unicode.IsPrint(r) {
			r = ' '
		}
		out.WriteRune(r)
	}
	return out.String()
}

func written(r *v1alpha1.ClusterReport) bool {
	return r.Status.HeartbeatTime != nil ||
		slices.ContainsFunc(r.Status.Conditions, func(c metav1.Condition) bool { return c.Reason != v1alpha1.ReasonAgentSilent })
}

// faultsOf counts the listed faults of each kind, and keeps the first. The CRD bounds the kinds.
func faultsOf(r *v1alpha1.ClusterReport) map[orphan.Fault]v1alpha1.Offender {
	var faults map[orphan.Fault]v1alpha1.Offender
	add := func(topic v1alpha1.Topic, reason, name, message string, since *metav1.Time) {
		if faults == nil {
			faults = map[orphan.Fault]v1alpha1.Offender{}
		}
		key := orphan.Fault{Topic: topic, Reason: reason}
		first, seen := faults[key]
		if !seen {
			first = v1alpha1.Offender{Cluster: r.Namespace, Name: Clip(name), Message: Clip(message)}
			// A time that does not survive being written again would fail the write of the whole summary.
			if !since.IsZero() && since.Unix() > 0 && since.UTC().Year() <= 9999 {
				first.Since = since.DeepCopy()
			}
		}
		first.Count++
		faults[key] = first
	}
	for _, app := range r.Status.Applications {
		if app.State != v1alpha1.StateFresh && app.State != v1alpha1.StatePaused {
			add(v1alpha1.TopicApplications, string(app.State), app.Namespace+"/"+app.Name, app.Message, app.Since)
		}
		if t := app.Teardown; t != nil && t.Stuck {
			add(v1alpha1.TopicTeardowns, v1alpha1.ReportReasonTeardownStuck, app.Namespace+"/"+app.Name, t.Message, &t.Since)
		}
	}
	for _, f := range r.Status.Shards {
		add(v1alpha1.TopicShards, string(f.Reason), cmp.Or(f.Destination, f.Instance), strings.TrimSpace(f.Message+" "+f.Remedy), &f.Since)
	}
	for _, l := range r.Status.Leftovers {
		add(v1alpha1.TopicLeftovers, string(l.Reason), l.Name, l.Message, l.Since)
	}
	return faults
}
