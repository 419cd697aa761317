package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/pkg/cli/source"
	"open-cluster-management.io/gitops-gc/pkg/evidence"
	"open-cluster-management.io/gitops-gc/pkg/orphan"
	"open-cluster-management.io/gitops-gc/pkg/propagation"
)

var errReplaced = errors.New("the work was deleted or replaced after it was shown")

// decision is a change to works that exist: approve, release or keep.
type decision struct {
	change
	reasons reasons
	hub     *source.Hub
	// destructive reports whether the change can lead to a workload's deletion.
	destructive func() bool
}

// bind makes the command call act with the works to change. For a work that it must leave alone,
// refuse says why: that is an error for a named work, and a note for one that a filter selected.
func (d *decision) bind(command *cobra.Command, refuse func(*evidence.Finding) error, act func(context.Context, []*evidence.Finding) error) *cobra.Command {
	d.addFlags(command)
	d.reasons.add(command)
	command.ValidArgsFunction = d.completeWorks(&d.in)
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx := command.Context()
		targets, err := parseTargets(args)
		if err = errors.Join(err, d.reasons.check()); err != nil {
			return err
		}
		if d.hub, err = d.open(ctx, &d.in); err != nil {
			return err
		}
		if err := d.checkSelection(args, !d.hub.Filter.Empty() || len(d.reasons) > 0); err != nil {
			return err
		}
		stop := d.log.Progress(d.hub.Progress)
		findings, err := d.find(ctx, targets)
		if stop(); err != nil {
			return err
		}
		// A failed read changes reasons and hides holds, so a filter could take what nobody meant.
		gap := d.hub.Gaps(findings).Err
		if gap != nil && len(targets) == 0 && (d.destructive() || len(d.reasons) > 0) {
			return gap
		}
		var chosen []*evidence.Finding
		for _, f := range findings {
			switch err := refuse(f); {
			case err == nil:
				chosen = append(chosen, f)
			case len(targets) > 0:
				return fmt.Errorf("cannot %s %s: %w", command.Name(), f.Work, err)
			default:
				d.log.Say("Leaving out %s: %s.", f.Work, err)
			}
		}
		if gap != nil {
			d.log.Line("warning: %s", gap)
		}
		return act(ctx, chosen)
	}
	return command
}

func (d *decision) find(ctx context.Context, targets []source.Target) (findings []*evidence.Finding, err error) {
	if len(targets) == 0 {
		findings, err = d.hub.Audit(ctx)
		findings, _ = splitOrphans(findings)
	}
	for _, target := range targets {
		found, err := d.hub.Find(ctx, target)
		if err != nil {
			return nil, err
		}
		// An Application's name means the work that it left behind, not the one that it uses.
		if orphans, _ := splitOrphans(found); len(orphans) > 0 {
			found = orphans
		}
		if len(found) > 1 {
			var names []string
			for _, f := range found {
				names = append(names, f.Work.String())
			}
			return nil, ambiguous(target, names)
		}
		if !slices.ContainsFunc(findings, func(f *evidence.Finding) bool { return f.Work.UID == found[0].Work.UID }) {
			findings = append(findings, found[0])
		}
	}
	return slices.DeleteFunc(findings, func(f *evidence.Finding) bool { return !d.reasons.has(f.Verdict.Reason, f.Verdict.Cause) }), err
}

func ambiguous(target source.Target, names []string) error {
	return fmt.Errorf("%s could be %s; name each as CLUSTER/WORK", target, some(names, len(names), 5))
}

// refuseUnlessOrphan lets through only an orphan that still stands.
func refuseUnlessOrphan(f *evidence.Finding) error {
	switch v := f.Verdict; {
	case v.Action == orphan.Leaving:
		return errLeaving
	case !f.IsOrphan():
		return fmt.Errorf("%s (%s)", strings.TrimSuffix(v.Message, "."), v.Reason)
	case f.Payload == nil:
		return errors.New("the work cannot be read")
	}
	return nil
}

var errLeaving = errors.New("it is already being deleted, which cannot be undone")

// standing is a verdict in two words.
func standing(f *evidence.Finding) string {
	if !f.IsOrphan() {
		return string(f.Verdict.Reason)
	}
	return fmt.Sprintf("%s: %s", f.Verdict.Phase(), f.Verdict.Reason)
}

// supposing is the verdict if the work were as edit makes it.
func (d *decision) supposing(f *evidence.Finding, edit func(*propagation.Work)) orphan.Verdict {
	e, work := *f.Evidence, *f.Work
	edit(&work)
	e.Work = &work
	return orphan.Judge(&e, d.hub.Now())
}

// annotate sets an annotation on exactly this incarnation of a work, or removes it for nil.
func (d *decision) annotate(ctx context.Context, work *propagation.Work, key string, value *string) error {
	var patch struct {
		Metadata struct {
			UID         types.UID          `json:"uid"`
			Annotations map[string]*string `json:"annotations"`
		} `json:"metadata"`
	}
	patch.Metadata.UID, patch.Metadata.Annotations = work.UID, map[string]*string{key: value}
	raw, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	patched := &workv1.ManifestWork{ObjectMeta: metav1.ObjectMeta{Namespace: work.Namespace, Name: work.Name}}
	err = d.hub.Client.Patch(ctx, patched, client.RawPatch(types.MergePatchType, raw), &client.PatchOptions{DryRun: d.dryRun.option()})
	switch {
	case apierrors.IsNotFound(err), apierrors.IsConflict(err), apierrors.IsInvalid(err) && strings.Contains(err.Error(), "metadata.uid"):
		return errReplaced
	case err == nil && patched.DeletionTimestamp != nil:
		return errLeaving
	}
	return err
}
