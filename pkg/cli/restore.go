package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/cli/screen"
	"open-cluster-management.io/gitops-gc/pkg/cli/source"
	"open-cluster-management.io/gitops-gc/pkg/evidence"
)

type restoreCommand struct {
	change
	hub *source.Hub
}

func (p *plugin) restore() *cobra.Command {
	c := &restoreCommand{change: change{plugin: p}}
	command := &cobra.Command{
		Use:   "restore [[CLUSTER/]WORK | APPLICATION]...",
		Short: "Create collected works again from their saved copies",
		Long: `Create collected works again from the copies that the manager saved, marked
keep. The cluster deploys them afresh: volumes that were deleted, and the data
on them, do not come back.`,
		Example: `  # See what can be restored, and restore one work
  kubectl gitops-gc orphans --collected
  kubectl gitops-gc restore east/shop-east-84b71

  # All that was collected of one ApplicationSet
  kubectl gitops-gc restore --set shop`,
		RunE: func(command *cobra.Command, args []string) error { return c.run(command.Context(), args) },
	}
	c.addFlags(command)
	command.Flags().Lookup("all").Usage = "Take every collected work that has a saved copy"
	_ = command.Flags().MarkHidden("selector") // It was just added, and is refused with the reason.
	command.ValidArgsFunction = p.complete(&c.in, func(ctx context.Context, hub *source.Hub, _ string) (names []string) {
		records, _ := hub.Records(ctx)
		for _, record := range records {
			if record.Spec.Saved != nil {
				names = append(names, source.WorkOf(record).String())
			}
		}
		return names
	})
	return command
}

func (c *restoreCommand) run(ctx context.Context, args []string) error {
	targets, err := parseTargets(args)
	if err != nil {
		return err
	}
	if c.hub, err = c.open(ctx, &c.in); err != nil {
		return err
	}
	if err := c.checkSelection(args, !c.hub.Filter.Empty()); err != nil {
		return err
	}
	stop := c.log.Progress(c.hub.Progress)
	records, err := c.hub.Collected(ctx)
	if stop(); err != nil {
		return err
	}
	if records, err = choose(records, targets); err != nil {
		return err
	}
	var steps []step
	for _, record := range records {
		switch s, err := c.step(record); {
		case err == nil:
			steps = append(steps, s)
		case len(targets) > 0:
			return fmt.Errorf("cannot restore %s: %w", s.work, err)
		default:
			c.log.Say("Leaving out %s: %s.", s.work, err)
		}
	}
	return c.carryOut(ctx, "Restore", "restored", steps, "Volumes that were deleted, and the data on them, do not come back.")
}

// choose takes the newest record of each work that the targets name, or of every work without any.
func choose(records []*v1alpha1.Orphan, targets []source.Target) (chosen []*v1alpha1.Orphan, err error) {
	sameWork := func(a, b *v1alpha1.Orphan) bool {
		return a.Namespace == b.Namespace && a.Spec.Work.Name == b.Spec.Work.Name
	}
	if len(targets) == 0 {
		if len(records) == 0 {
			return nil, errors.New("no collected work matches; kubectl gitops-gc orphans --collected lists them")
		}
		return slices.CompactFunc(records, sameWork), nil
	}
	for _, target := range targets {
		found := slices.DeleteFunc(slices.Clone(records), func(r *v1alpha1.Orphan) bool { return !target.Matches(source.WorkOf(r)) })
		var names []string
		for _, record := range slices.CompactFunc(found, sameWork) {
			names = append(names, source.WorkOf(record).String())
		}
		switch {
		case len(names) == 0:
			return nil, fmt.Errorf("no collected work is named %q; kubectl gitops-gc orphans --collected lists them", target)
		case len(names) > 1:
			return nil, ambiguous(target, names)
		case !slices.ContainsFunc(chosen, func(r *v1alpha1.Orphan) bool { return sameWork(r, found[0]) }):
			chosen = append(chosen, found[0])
		}
	}
	return chosen, nil
}

func (c *restoreCommand) step(record *v1alpha1.Orphan) (step, error) {
	s := step{work: source.WorkOf(record).NamespacedName, tone: screen.Good}
	saved := record.Spec.Saved
	switch {
	case saved == nil:
		return s, errors.New("somebody else deleted it, so there is no saved copy")
	case c.hub.Store.Works.Peek(s.work) != nil:
		return s, errors.New("a work of that name exists")
	}
	// The copy is created with the user's rights, and whoever can edit an Orphan can edit its copy.
	// So it goes only where the record says, and what it delivers is shown first.
	work := &unstructured.Unstructured{}
	known, payload, err := evidence.ParseWork(saved.Work.Raw)
	if err = errors.Join(err, json.Unmarshal(saved.Work.Raw, &work.Object)); err != nil || known == nil || known.Name != s.work.Name {
		return s, errors.New("its saved copy is not this work")
	}
	labels, annotations := work.GetLabels(), work.GetAnnotations()
	annotations[v1alpha1.KeepAnnotation] = "true"
	delete(annotations, v1alpha1.ApprovedAnnotation)
	delete(work.Object, "metadata")
	work.SetGroupVersionKind(schema.GroupVersion(workv1.GroupVersion).WithKind("ManifestWork"))
	work.SetNamespace(s.work.Namespace)
	work.SetName(s.work.Name)
	work.SetLabels(labels)
	work.SetAnnotations(annotations)

	s.now = "Collected " + age(saved.Time.Time, c.hub.Now()) + " ago"
	s.effect = fmt.Sprintf("The work is created again, marked keep, and delivers Application %s.", payload.Application)
	switch {
	case payload.Oddity != "":
		s.tone, s.effect = screen.Bad, s.effect+" Look at the Orphan's saved copy first: "+payload.Oddity+"."
	case saved.Cause == v1alpha1.ReasonSuperseded:
		s.tone, s.effect = screen.Notice, s.effect+" A newer work took that over, and the two would overwrite each other."
	case saved.Cause == v1alpha1.ReasonMoved || saved.Cause == v1alpha1.ReasonRetargeted:
		s.tone, s.effect = screen.Notice, s.effect+" That had moved to another cluster, so it would run on both."
	}
	s.apply = func(ctx context.Context) error {
		return c.hub.Client.Create(ctx, work, &client.CreateOptions{DryRun: c.dryRun.option()})
	}
	return s, nil
}
