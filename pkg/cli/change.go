package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"open-cluster-management.io/gitops-gc/pkg/cli/screen"
)

// parallelChanges bounds the works that are changed at once.
const parallelChanges = 16

// dryRun is kubectl's --dry-run.
type dryRun string

const (
	dryRunNone   dryRun = "none"
	dryRunClient dryRun = "client"
	dryRunServer dryRun = "server"
)

func (d *dryRun) add(command *cobra.Command) {
	*d = dryRunNone
	command.Flags().VarPF(d, "dry-run", "", "Change nothing: client only shows the effect, server also has the hub try it").NoOptDefVal = string(dryRunClient)
}

func (d *dryRun) String() string { return string(*d) }
func (d *dryRun) Type() string   { return "mode" }

func (d *dryRun) Set(value string) error {
	if *d = dryRun(value); !slices.Contains([]dryRun{dryRunNone, dryRunClient, dryRunServer}, *d) {
		return errors.New("must be none, client or server")
	}
	return nil
}

// option is the value for a request's DryRun.
func (d *dryRun) option() []string {
	if *d == dryRunServer {
		return []string{metav1.DryRunAll}
	}
	return nil
}

func (d *dryRun) suffix() string {
	return map[dryRun]string{dryRunClient: " (dry run)", dryRunServer: " (server dry run)"}[*d]
}

// step is one change to one work.
type step struct {
	work types.NamespacedName
	// now is where the work stands, and effect is what the change does, in sentences.
	now, effect string
	tone        screen.Tone
	apply       func(context.Context) error
}

// change is what the commands that write have in common: show the exact set, ask, then act.
type change struct {
	*plugin
	in       input
	all, yes bool
	dryRun   dryRun
}

func (c *change) addFlags(command *cobra.Command) {
	c.in.addWorkFilters(c.plugin, command)
	c.dryRun.add(command)
	command.Flags().BoolVar(&c.all, "all", false, "Take every orphan on the hub")
	command.Flags().BoolVarP(&c.yes, "yes", "y", false, "Do not ask")
}

// checkSelection keeps a forgotten name, or an empty shell variable, from meaning the whole fleet.
func (c *change) checkSelection(names []string, filtered bool) error {
	switch {
	case len(names) > 0 && c.all:
		return errors.New("give either names or --all")
	case len(names) == 0 && !filtered && !c.all:
		return errors.New("give the names of works, a filter such as --cluster or --set, or --all")
	}
	return nil
}

// carryOut shows the steps and the warnings, asks, and applies the steps. One that fails does not stop the others.
func (c *change) carryOut(ctx context.Context, verb, done string, steps []step, warnings ...string) error {
	if len(steps) == 0 {
		c.log.Say("Nothing to %s.", strings.ToLower(verb))
		return nil
	}
	rows := make([]screen.Row, len(steps))
	for i, s := range steps {
		rows[i] = screen.Row{Cells: []string{s.work.Namespace, s.work.Name, s.now}, Detail: s.effect, Tone: s.tone}
	}
	// The plan is a dry run's answer, and otherwise part of the question.
	plan := c.log
	if c.dryRun != dryRunNone {
		plan = c.out
	}
	plan.Rows(&screen.Table{Header: []string{"CLUSTER", "WORK", "NOW"}, Accent: 1}, rows)
	for _, warning := range warnings {
		c.log.Entry(screen.Notice, "Note:", warning)
	}
	if c.dryRun == dryRunNone && !c.yes {
		if err := c.confirm(ctx, fmt.Sprintf("%s %s? [y/N]", verb, count(len(steps), "work"))); err != nil {
			return err
		}
	}

	var mu sync.Mutex
	var failures []error
	var group errgroup.Group
	group.SetLimit(parallelChanges)
	for _, s := range steps {
		group.Go(func() error {
			err := ctx.Err()
			if err == nil && c.dryRun != dryRunClient {
				err = s.apply(ctx)
			}
			mu.Lock()
			defer mu.Unlock()
			if err == nil {
				c.out.Line("%s %s%s", s.work, done, c.dryRun.suffix())
			} else if failures = append(failures, fmt.Errorf("%s: %w", s.work, err)); len(steps) > 1 && ctx.Err() == nil {
				c.log.Line("%s failed: %s", s.work, err)
			}
			return nil
		})
	}
	_ = group.Wait() // The failures are collected.
	if len(steps) > 1 && len(failures) > 0 {
		return fmt.Errorf("%d of %d works were not %s", len(failures), len(steps), done)
	}
	return errors.Join(failures...)
}

func (c *change) confirm(ctx context.Context, question string) error {
	c.log.Prompt(question)
	return interruptible(ctx, func() error {
		answer, err := bufio.NewReader(c.plugin.in).ReadString('\n')
		switch {
		case containsFold([]string{"y", "yes"}, strings.TrimSpace(answer)):
			return nil
		case err != nil:
			c.log.Blank()
			return errors.New("nothing was changed, since no answer came; --yes skips the question")
		}
		return errors.New("nothing was changed")
	})
}
