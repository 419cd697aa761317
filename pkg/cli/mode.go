package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
)

func (p *plugin) pause() *cobra.Command {
	return p.switchTo(v1alpha1.ModeObserve, "Nothing more is collected. Deletions that are under way go on.", &cobra.Command{
		Use:   "pause",
		Short: "Stop collecting, and keep reporting",
		Long: `Set the CollectionPolicy's mode to Observe, for the whole hub. The manager
keeps reporting and deletes nothing, approved or not.`,
		Example: `  # Before maintenance on the hub
  kubectl gitops-gc pause`,
	})
}

func (p *plugin) resume() *cobra.Command {
	return p.switchTo(v1alpha1.ModeCollect, "Orphans that only Observe held are collected after their grace period.", &cobra.Command{
		Use:   "resume",
		Short: "Collect again after a pause",
		Long:  "Set the CollectionPolicy's mode to Collect, for the whole hub.",
		Example: `  # See what would be collected, and then resume
  kubectl gitops-gc orphans --reason Observe -o wide
  kubectl gitops-gc resume`,
	})
}

func (p *plugin) switchTo(mode v1alpha1.Mode, effect string, command *cobra.Command) *cobra.Command {
	var dry dryRun
	dry.add(command)
	command.Flags().BoolP("yes", "y", false, "There is no question to skip")
	_ = command.Flags().MarkHidden("yes") // It was just added.
	command.Args = cobra.NoArgs
	command.RunE = func(command *cobra.Command, _ []string) error {
		changed, err := p.setMode(command.Context(), mode, dry)
		switch {
		case err != nil:
			return err
		case !changed:
			p.out.Line("collectionpolicy/%s is already in mode %s", v1alpha1.PolicyName, mode)
		default:
			if p.out.Line("collectionpolicy/%s set to mode %s%s", v1alpha1.PolicyName, mode, dry.suffix()); dry == dryRunNone {
				p.log.Say("%s", effect)
			}
		}
		return nil
	}
	return command
}

func (p *plugin) setMode(ctx context.Context, mode v1alpha1.Mode, dry dryRun) (changed bool, err error) {
	hub, err := p.open(ctx, &input{})
	if err != nil {
		return false, err
	}
	policy, err := hub.Policy(ctx)
	switch {
	case err != nil:
		return false, err
	case policy == nil && mode == v1alpha1.ModeCollect, policy != nil && cmp.Or(policy.Spec.Mode, v1alpha1.ModeCollect) == mode:
		return false, nil
	case dry == dryRunClient:
		return true, nil
	case policy == nil:
		policy = &v1alpha1.CollectionPolicy{ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.PolicyName}, Spec: v1alpha1.CollectionPolicySpec{Mode: mode}}
		// A manager that creates the default policy just now must not undo a pause.
		if err := hub.Client.Create(ctx, policy, &client.CreateOptions{DryRun: dry.option()}); client.IgnoreAlreadyExists(err) != nil || err == nil {
			return true, err
		}
	}
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"mode":%q}}`, mode))
	return true, hub.Client.Patch(ctx, policy, patch, &client.PatchOptions{DryRun: dry.option()})
}
