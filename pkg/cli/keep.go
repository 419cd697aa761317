package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/cli/screen"
	"open-cluster-management.io/gitops-gc/pkg/evidence"
	"open-cluster-management.io/gitops-gc/pkg/orphan"
	"open-cluster-management.io/gitops-gc/pkg/propagation"
)

type keepCommand struct {
	decision
	undo bool
}

func (p *plugin) keep() *cobra.Command {
	c := &keepCommand{}
	c.plugin, c.destructive = p, func() bool { return c.undo }
	command := c.bind(&cobra.Command{
		Use:   "keep [[CLUSTER/]WORK | APPLICATION]...",
		Short: "Mark works so that they are never collected",
		Long: `Mark works so that the manager never collects them, whatever is approved. A
filter selects orphans only; a work in use must be named.`,
		Example: `  # Keep one work
  kubectl gitops-gc keep east/shop-east-84b71

  # Let all kept works on a cluster be collected again
  kubectl gitops-gc keep --undo --cluster east --reason Keep`,
	}, c.refuse, c.act)
	command.Flags().BoolVar(&c.undo, "undo", false, "Remove the mark")
	return command
}

func (c *keepCommand) refuse(f *evidence.Finding) error {
	switch {
	case f.Verdict.Action == orphan.Leaving:
		return errLeaving
	case !c.undo || f.Work.Keep:
		return nil
	case f.Payload != nil && f.Payload.Keep:
		return errors.New("the mark is on the Application in its payload; edit the work to remove it")
	}
	return errors.New("it is not kept")
}

func (c *keepCommand) act(ctx context.Context, findings []*evidence.Finding) error {
	verb, done, value := "Keep", "kept", new("true")
	if c.undo {
		verb, done, value = "Stop keeping", "no longer kept", nil
	}
	var steps []step
	for _, f := range findings {
		s := step{work: f.Work.NamespacedName, now: standing(f), apply: func(ctx context.Context) error {
			return c.annotate(ctx, f.Work, v1alpha1.KeepAnnotation, value)
		}}
		s.tone, s.effect = c.effect(f)
		steps = append(steps, s)
	}
	return c.carryOut(ctx, verb, done, steps)
}

func (c *keepCommand) effect(f *evidence.Finding) (screen.Tone, string) {
	switch {
	case !c.undo && f.Verdict.Reason == v1alpha1.ReasonInUse:
		return screen.Notice, fmt.Sprintf("The propagation controller rewrites a work in use, and will drop the mark. To make it last, annotate the Application, or its set's template, with %s=true.", v1alpha1.KeepAnnotation)
	case !c.undo:
		return screen.Good, "The work and its workload stay until keep --undo."
	}
	switch v := c.supposing(f, func(w *propagation.Work) { w.Keep = false }); v.Action {
	case orphan.Wait, orphan.Collect:
		fate := fateOf(f, c.hub.Now())
		return fate.tone, fmt.Sprintf("It will be collected as %s. That %s.", v.Reason, fate.text)
	default:
		return screen.Notice, fmt.Sprintf("It stays for now, as %s.", v.Reason)
	}
}
