package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/cli/screen"
	"open-cluster-management.io/gitops-gc/pkg/cli/source"
	"open-cluster-management.io/gitops-gc/pkg/orphan"
)

// reportsCommand lists one part of every cluster's report.
type reportsCommand struct {
	*plugin
	in   input
	list *listing[*v1alpha1.ClusterReport]
	// condition is the one that says whether the part can be believed, and clean is said if no row is.
	condition, clean string
	// lines returns a report's rows, and the report with only what they show.
	lines func(*source.Report) ([]line, v1alpha1.ClusterReportStatus)
}

// line is one row of apps or shards.
type line struct {
	// subject is the cells that say what the row is about.
	subject []string
	// id tells apart the rows of one subject.
	id      string
	state   string
	since   time.Time
	message string
	tone    screen.Tone
}

func (c *reportsCommand) bind(command *cobra.Command, subject ...string) *cobra.Command {
	c.in.addReportFilters(c.plugin, command)
	c.in.addFiles(command)
	c.in.addWatch(command)
	c.in.watched = []orphan.Resource{orphan.Reports, orphan.Addons}
	c.list = newListing[*v1alpha1.ClusterReport](command)
	command.Args = cobra.NoArgs
	command.RunE = func(command *cobra.Command, _ []string) error {
		c.list.start(c.in.watch, len(subject)+1, append(append([]string{"CLUSTER"}, subject...), "STATE", "SINCE"), []string{"MESSAGE"})
		return c.show(command.Context(), &c.in, func(hub *source.Hub) (view, error) { return c.read(command.Context(), hub, len(subject)) })
	}
	return command
}

func (c *reportsCommand) read(ctx context.Context, hub *source.Hub, subjectWidth int) (view, error) {
	reports, err := hub.Reports(ctx)
	if err != nil {
		return view{}, err
	}
	var entries []entry[*v1alpha1.ClusterReport]
	var doubtful []string
	current := map[string]*v1alpha1.ClusterReport{}
	for _, report := range reports {
		lines, part := c.lines(report)
		part.Conditions, part.HeartbeatTime, part.Totals = report.Status.Conditions, report.Status.HeartbeatTime, report.Status.Totals
		if doubt, found := c.doubt(report); found {
			doubt.subject = make([]string, subjectWidth)
			lines, doubtful = append([]line{doubt}, lines...), append(doubtful, report.Namespace)
		}
		e := entry[*v1alpha1.ClusterReport]{object: &v1alpha1.ClusterReport{TypeMeta: report.TypeMeta, ObjectMeta: report.ObjectMeta, Status: part}}
		for _, l := range lines {
			e.rows = append(e.rows, c.row(report.Namespace, l, hub.Now()))
		}
		if current[report.Namespace] = e.object; len(lines) > 0 {
			entries = append(entries, e)
		}
	}
	c.list.ended = func(last *v1alpha1.ClusterReport) (*v1alpha1.ClusterReport, bool) {
		report, ok := current[last.Namespace]
		delete(current, last.Namespace)
		return report, ok
	}

	v := view{print: func() error { return c.list.print(c.plugin, entries) }}
	if len(doubtful) > 0 {
		v.doubt = fmt.Errorf("cannot tell for %s of %d: %s", count(len(doubtful), "cluster"), len(reports), some(doubtful, len(doubtful), 3))
	} else if len(entries) == 0 && c.list.printer == nil {
		v.notes = func() { c.log.Say("%s on %s with the add-on.", c.clean, count(len(reports), "cluster")) }
	}
	return v, nil
}

// doubt is the row of a cluster whose agent is silent, or cannot see.
func (c *reportsCommand) doubt(report *source.Report) (line, bool) {
	condition := meta.FindStatusCondition(report.Status.Conditions, c.condition)
	switch {
	case condition == nil:
		return line{state: string(v1alpha1.StateUnknown), message: "The report has no condition " + c.condition + ".", tone: screen.Notice}, true
	case condition.Status != metav1.ConditionUnknown || condition.Reason == v1alpha1.ReportReasonNoArgoCD:
		return line{}, false
	}
	return line{state: condition.Reason, since: condition.LastTransitionTime.Time, message: condition.Message, tone: screen.Notice}, true
}

func (c *reportsCommand) row(cluster string, l line, now time.Time) row {
	cells := func(state, since string) []string {
		return append(append([]string{cluster}, l.subject...), state, since)
	}
	r := row{key: fmt.Sprint(cluster, l.subject, l.id), state: l.state, gone: cells("Resolved", "")}
	r.Cells, r.Tone, r.Detail = cells(l.state, age(l.since, now)), l.tone, l.message
	if c.list.wide() {
		r.Cells = append(r.Cells, l.message)
	}
	return r
}

// unlisted is the row for what a report counts, but had no room to list.
func unlisted(n int, subjectWidth int, state string) line {
	subject := make([]string, subjectWidth)
	subject[0] = fmt.Sprintf("(%d-unlisted)", n)
	return line{subject: subject, id: state, state: state, tone: screen.Bad, message: "The cluster's report is full, and only counts these."}
}
