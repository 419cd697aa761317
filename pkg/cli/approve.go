package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/cli/screen"
	"open-cluster-management.io/gitops-gc/pkg/cli/source"
	"open-cluster-management.io/gitops-gc/pkg/evidence"
	"open-cluster-management.io/gitops-gc/pkg/orphan"
	"open-cluster-management.io/gitops-gc/pkg/propagation"
)

type approveCommand struct {
	decision
	undo bool
}

func (p *plugin) approve() *cobra.Command {
	c := &approveCommand{}
	c.plugin, c.destructive = p, func() bool { return !c.undo }
	command := c.bind(&cobra.Command{
		Use:   "approve [[CLUSTER/]WORK | APPLICATION]...",
		Short: "Have the manager collect held orphans",
		Long: `Have the manager collect orphans without a grace period, and despite the holds
that a person may override. That can delete their workloads and volumes: it
shows the effect on each, and asks. It says which holds an approval does not
override.`,
		Example: `  # One work
  kubectl gitops-gc approve east/shop-east-84b71

  # See what approving all that the breaker holds of one set would do
  kubectl gitops-gc approve --set shop --reason BreakerOpen --dry-run`,
	}, c.refuse, c.act)
	command.Flags().BoolVar(&c.undo, "undo", false, "Withdraw an approval that has not taken effect")
	return command
}

func (c *approveCommand) refuse(f *evidence.Finding) error {
	switch {
	case c.undo && f.Verdict.Action == orphan.Leaving:
		return errLeaving
	case c.undo && !f.Work.Approved:
		return errors.New("it is not approved")
	case c.undo:
		return nil
	case f.IsOrphan() && f.Verdict.Reason == v1alpha1.ReasonKeep:
		return errors.New("an approval does not override Keep; remove that first with keep --undo")
	}
	return refuseUnlessOrphan(f)
}

func (c *approveCommand) act(ctx context.Context, findings []*evidence.Finding) error {
	var steps []step
	if c.undo {
		for _, f := range findings {
			steps = append(steps, step{work: f.Work.NamespacedName, now: standing(f), effect: "Its holds and its grace period apply again.", apply: func(ctx context.Context) error {
				return c.annotate(ctx, f.Work, v1alpha1.ApprovedAnnotation, nil)
			}})
		}
		return c.carryOut(ctx, "Withdraw the approval of", "unapproved", steps)
	}

	var notes []string
	held := 0
	for _, f := range findings {
		s, stays := c.step(f)
		if steps = append(steps, s); stays {
			held++
		}
	}
	if held > 0 {
		notes = append(notes, fmt.Sprintf("%d of these will stay held for now. An approval stands until approve --undo withdraws it.", held))
	}
	if m := c.hub.Manager(ctx); m.State == source.ManagerDown || m.State == source.ManagerNotInstalled {
		notes = append(notes, "Only the manager acts on an approval. "+m.Message)
	}
	return c.carryOut(ctx, "Approve", "approved", steps, notes...)
}

func (c *approveCommand) step(f *evidence.Finding) (s step, staysHeld bool) {
	v := c.supposing(f, func(w *propagation.Work) { w.Approved = true })
	var effects []string
	for _, check := range v.Checks {
		switch check.Outcome {
		case orphan.Overridden:
			effects = append(effects, fmt.Sprintf("Overrides %s: %s.", check.Reason, check.Finding))
		case orphan.Holds:
			effects = append(effects, fmt.Sprintf("An approval does not override %s: %s. The work stays until that ends.", check.Reason, check.Finding))
		case orphan.Unjudged:
			effects = append(effects, fmt.Sprintf("May override a hold of check %s, which could not be judged.", check.Name))
		}
	}
	fate := fateOf(f, c.hub.Now())
	s = step{
		work: f.Work.NamespacedName, now: standing(f), tone: screen.Notice,
		effect: strings.Join(append(effects, "Collecting it "+fate.text+"."), " "),
		apply: func(ctx context.Context) error {
			return c.annotate(ctx, f.Work, v1alpha1.ApprovedAnnotation, new(string(f.Work.UID)))
		},
	}
	if staysHeld = v.Action == orphan.Hold; !staysHeld {
		s.tone = fate.tone
	}
	return s, staysHeld
}
