package cli

import (
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/cli/screen"
	"open-cluster-management.io/gitops-gc/pkg/cli/source"
)

const stateTerminating = "Terminating"

func (p *plugin) apps() *cobra.Command {
	c := &reportsCommand{plugin: p, condition: v1alpha1.ReportApplicationsFresh, clean: "No Application is stale or stuck"}
	c.lines = func(report *source.Report) ([]line, v1alpha1.ClusterReportStatus) {
		return applicationLines(report, c.in.freshApplications)
	}
	command := c.bind(&cobra.Command{
		Use:     "apps",
		Aliases: []string{"app", "applications"},
		Short:   "List the Applications that are stale or stuck on their clusters",
		Long: `List the Applications that Argo CD on their cluster has stopped reconciling,
that are stuck in a teardown, or that no work owns any more, each with its
remedy. It needs the add-on. -o json is a List of ClusterReports, cut down to
what is listed.`,
		Example: `  # What is stale or stuck, anywhere
  kubectl gitops-gc apps

  # Every Application on one cluster
  kubectl gitops-gc apps --cluster east --all`,
	}, "APPLICATION")
	command.Flags().BoolVar(&c.in.freshApplications, "all", false, "Also list those that are Fresh or Paused")
	return command
}

// standingOf is the one state to show of an Application: a teardown matters more than freshness.
func standingOf(app v1alpha1.ApplicationReport) (state string, since time.Time, message string) {
	switch t := app.Teardown; {
	case t == nil:
		return string(app.State), timeOf(app.Since), app.Message
	case t.Stuck:
		return v1alpha1.ReportReasonTeardownStuck, t.Since.Time, t.Message
	default:
		return stateTerminating, t.Since.Time, t.Message
	}
}

var stateTones = map[string]screen.Tone{
	string(v1alpha1.StateFresh): screen.Good, string(v1alpha1.StatePaused): screen.Faint,
	string(v1alpha1.StateUnknown): screen.Notice, stateTerminating: screen.Notice,
}

func applicationLines(report *source.Report, all bool) (lines []line, part v1alpha1.ClusterReportStatus) {
	// A silent agent has one row, and not one for each Application that it can no longer vouch for.
	shown := func(state string) bool {
		return all || state != string(v1alpha1.StateFresh) && state != string(v1alpha1.StatePaused) &&
			(state != string(v1alpha1.StateUnknown) || report.Doubt == nil)
	}
	totals := report.Status.Totals
	missing := map[string]int{v1alpha1.ReportReasonTeardownStuck: int(totals.StuckTeardowns), "Leftover": int(totals.Leftovers) - len(report.Status.Leftovers)}
	for state, n := range totals.States {
		missing[string(state)] = int(n)
	}
	for _, app := range report.Status.Applications {
		l := line{subject: []string{app.Namespace + "/" + app.Name}, tone: screen.Bad}
		l.state, l.since, l.message = standingOf(app)
		if missing[string(app.State)]--; app.Teardown != nil {
			missing[l.state]--
		}
		if tone, mild := stateTones[l.state]; mild {
			l.tone = tone
		}
		if shown(l.state) {
			lines, part.Applications = append(lines, l), append(part.Applications, app)
		}
	}
	part.Leftovers = report.Status.Leftovers
	for _, leftover := range part.Leftovers {
		lines = append(lines, line{
			subject: []string{leftover.Name}, id: "leftover", state: string(leftover.Reason), since: timeOf(leftover.Since), message: leftover.Message, tone: screen.Bad,
		})
	}
	for _, state := range slices.Sorted(maps.Keys(missing)) {
		if missing[state] > 0 && shown(state) {
			lines = append(lines, unlisted(missing[state], 1, state))
		}
	}
	return lines, part
}
