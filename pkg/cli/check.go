package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/cli/source"
)

func (p *plugin) check() *cobra.Command {
	command := &cobra.Command{
		Use:   "check",
		Short: "Exit 0 if the fleet is clean, 1 for findings, 2 if it cannot tell",
		Long: `Judge the fleet as status does, and answer with the exit code:

  0  clean
  1  findings: an orphan that is not kept on purpose, or a Problem in status
  2  no finding, but something could not be read or is in doubt`,
		Example: `  # Before a failover drill
  kubectl gitops-gc check --cluster east,west && echo clean`,
	}
	c := p.newStatusCommand(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		return p.show(command.Context(), &c.in, func(hub *source.Hub) (view, error) {
			s, err := hub.Summary(command.Context(), c.audit)
			if err != nil {
				return view{}, err
			}
			return c.verdict(s), nil
		})
	}
	return command
}

func (c *statusCommand) verdict(s *source.Summary) view {
	issues := slices.DeleteFunc(issuesOf(s), func(i issue) bool { return i.severity == v1alpha1.SeverityNotice && !i.orphans })
	unread := doubtOf(s)
	v := view{doubt: unread}
	switch {
	case slices.ContainsFunc(issues, func(i issue) bool { return i.severity != v1alpha1.SeverityDoubt }):
		v.doubt = errFindings
	case len(issues) > 0 && unread == nil:
		v.doubt = fmt.Errorf("cannot tell: %s (%s): %s", issues[0].what, issues[0].reason, issues[0].detail)
	}
	v.print = func() error {
		if c.shape.printer != nil {
			return printObject(c.plugin, &c.shape, fleetStatus{typed("FleetStatus"), s})
		}
		c.printIssues(issues)
		return nil
	}
	v.notes = func() {
		if v.doubt == nil {
			c.log.Say("Clean: %s, and reports from %s.", count(s.Status.Works.Total, "work"), count(s.Status.Clusters.Reporting, "cluster"))
		} else if unread != nil && errors.Is(v.doubt, errFindings) {
			c.log.Line("warning: %s", unread)
		}
		c.noteLacking(s.Gaps)
	}
	return v
}
