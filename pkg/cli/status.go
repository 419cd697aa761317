package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/cli/screen"
	"open-cluster-management.io/gitops-gc/pkg/cli/source"
	"open-cluster-management.io/gitops-gc/pkg/orphan"
)

// maxStatusRows keeps the status on a screen of 24 lines.
const maxStatusRows = 12

// fleetStatus is what status and check print as data.
type fleetStatus struct {
	metav1.TypeMeta `json:",inline"`
	*source.Summary `json:",inline"`
}

type statusCommand struct {
	*plugin
	in    input
	shape output
	audit bool
	// last is what a watch printed last.
	last *source.Summary
}

func (p *plugin) newStatusCommand(command *cobra.Command) *statusCommand {
	c := &statusCommand{plugin: p}
	c.in.addWorkFilters(p, command)
	c.in.addFiles(command)
	c.shape.add(command, false)
	command.Flags().BoolVar(&c.audit, "audit", false, "Read the whole hub, even where a running manager has summed it up")
	command.Args = cobra.NoArgs
	return c
}

func (p *plugin) status() *cobra.Command {
	command := &cobra.Command{
		Use:   "status",
		Short: "Show the fleet on one screen, problems first",
		Long: `Show the fleet on one screen, with problems first and equal rows folded.

It shows the summary of a running manager. Without one, or with a filter, it
reads the whole hub itself.`,
		Example: `  # The whole fleet
  kubectl gitops-gc status

  # Production clusters only, with examples of each problem
  kubectl gitops-gc status --cluster-selector env=prod -o wide`,
	}
	c := p.newStatusCommand(command)
	c.in.addWatch(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		return p.show(command.Context(), &c.in, func(hub *source.Hub) (view, error) { return c.read(command.Context(), hub) })
	}
	return command
}

func (c *statusCommand) read(ctx context.Context, hub *source.Hub) (view, error) {
	s, err := hub.Summary(ctx, c.audit)
	if err != nil {
		return view{}, err
	}
	rows := issuesOf(s)
	return view{
		print: func() error {
			last := c.last
			switch c.last = s; {
			case last != nil && reflect.DeepEqual(last, s):
				return nil
			case c.shape.printer != nil:
				return printObject(c.plugin, &c.shape, fleetStatus{typed("FleetStatus"), s})
			case c.in.watch:
				c.out.Entry(screen.Faint, "--- "+hub.Now().Format(time.TimeOnly), "")
			}
			if c.printIssues(rows); len(rows) > 0 {
				c.out.Blank()
			}
			c.printTotals(s)
			return nil
		},
		notes: func() {
			if next := nextSteps(rows); next != "" && c.shape.printer == nil && !c.shape.wide() {
				c.log.Blank()
				c.log.Say("For the details: kubectl gitops-gc %s", next)
			}
			c.noteLacking(s.Gaps)
		},
		doubt: doubtOf(s),
	}, nil
}

// doubtOf is the failed read that keeps a summary from being complete, if one does.
func doubtOf(s *source.Summary) error {
	if unread := s.Status.Unread; !s.Audited && len(unread) > 0 {
		return fmt.Errorf("the manager cannot read %s, so its counts may be old: %s", unread[0].Resource, unread[0].Message)
	}
	if s.Status.Clusters.Enabled > 0 && slices.Contains(s.Gaps.Lacking, orphan.Reports) {
		return errors.New("cannot tell how the clusters are: the files hold add-ons, but no clusterreports")
	}
	return cmp.Or(s.Gaps.Err, s.Manager.Err)
}

var severityTones = map[v1alpha1.Severity]screen.Tone{v1alpha1.SeverityProblem: screen.Bad, v1alpha1.SeverityDoubt: screen.Notice}

func (c *statusCommand) printIssues(issues []issue) {
	var rows []screen.Row
	for _, i := range issues {
		r := screen.Row{Cells: []string{string(i.severity), i.what, i.reason, fmt.Sprint(i.count), i.where}, Tone: severityTones[i.severity]}
		if c.shape.wide() {
			r.Detail = i.detail
		}
		rows = append(rows, r)
	}
	hidden := 0
	if !c.shape.wide() && len(rows) > maxStatusRows {
		rows, hidden = rows[:maxStatusRows], len(rows)-maxStatusRows
	}
	c.out.Rows(&screen.Table{Header: []string{"SEVERITY", "WHAT", "REASON", "COUNT", "WHERE"}}, rows)
	if hidden > 0 {
		c.out.Line("... and %s, which -o wide shows", count(hidden, "more row"))
	}
}

func (c *statusCommand) printTotals(s *source.Summary) {
	line := func(label, text string, parts ...string) {
		if parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" }); len(parts) > 0 {
			text += " (" + strings.Join(parts, ", ") + ")"
		}
		c.out.Entry(screen.Strong, fmt.Sprintf("%-13s", label+":"), text)
	}
	if m := s.Manager; m.State == source.ManagerRunning {
		line("Manager", "Running", m.Status.Manager.Version, "mode "+string(s.Mode))
	} else {
		line("Manager", m.Message)
	}

	status := s.Status
	o := status.Orphans
	line("Works", fmt.Sprint(status.Works.Total), count(o.Held+o.Waiting+o.Deleting, "orphan"), ifAny(status.Works.ReadOnly, "read-only"))
	if clusters := status.Clusters; slices.Contains(s.Gaps.Lacking, orphan.Addons) {
		line("Clusters", fmt.Sprint(clusters.Total, " in the files"))
	} else {
		line("Clusters", fmt.Sprint(clusters.Total), fmt.Sprint(clusters.Enabled, " with add-on"),
			ifAny(clusters.Reporting, "reporting"), ifAny(clusters.Silent, "silent"), ifAny(clusters.Guarded, "guarded"))
	}
	if apps := status.Applications; apps.Total > 0 {
		var parts []string
		for _, state := range slices.Sorted(maps.Keys(apps.States)) {
			parts = append(parts, ifAny(apps.States[state], string(state)))
		}
		line("Applications", fmt.Sprint(apps.Total), parts...)
	}
}

func ifAny[N int32 | int64](n N, what string) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprint(n, " ", what)
}
