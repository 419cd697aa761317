package main

import (
	"context"
	"errors"

	"github.com/mitchellh/go-wordwrap"
	"golang.org/x/sync/errgroup"

	"open-cluster-management.io/gitops-gc/test/lab"
	"open-cluster-management.io/gitops-gc/test/lab/argocd"
	"open-cluster-management.io/gitops-gc/test/lab/drill"
	"open-cluster-management.io/gitops-gc/test/lab/fleet"
)

func init() {
	register(scene{
		name: "order", title: "an operator is removed before its tenant has finished", order: 30, play: playOrder,
		configure: func(options *fleet.Options) { options.HubController = &argocd.ControllerOptions{} },
	})
}

func playOrder(ctx context.Context, s *stage) error {
	s.say("Each cluster gets an app-of-apps with an operator in wave 0 and its tenant in wave 1. The tenant's workload " +
		"has a finalizer that needs the operator. The add-on is enabled on east, and not on west. Both parents are then deleted.")
	var east, west *drill.Waves
	var group errgroup.Group
	group.Go(func() (err error) {
		if err = s.enableAddon(ctx, s.east); err == nil {
			east, err = deployAndDelete(ctx, s, s.east)
		}
		return err
	})
	group.Go(func() (err error) {
		west, err = deployAndDelete(ctx, s, s.west)
		return err
	})
	if err := group.Wait(); err != nil {
		return err
	}

	if err := lab.Wait(ctx, "the operator on west to go", func() error { return west.OrderLost(ctx) }); err != nil {
		return err
	}
	s.say("On west the operator is gone while its tenant is still finalizing. That tenant would hang forever.")

	message, err := east.WaitExplained(ctx)
	if err := errors.Join(err, east.OrderKept(ctx)); err != nil {
		return err
	}
	s.say("On east the operator still runs. The tenant's Application stays on the hub, and its Event says why:")
	s.show(wordwrap.WrapString(message, 75))

	if err := errors.Join(east.FinishTenant(ctx), west.FinishTenant(ctx), east.WaitGone(ctx)); err != nil {
		return err
	}
	s.say("The finalizer is removed, as the operator would. The tenant goes, and only then the operator.")
	return nil
}

func deployAndDelete(ctx context.Context, s *stage, spoke *fleet.Spoke) (*drill.Waves, error) {
	waves, err := drill.NewWaves(ctx, s.Fleet, spoke, "db-"+spoke.Name)
	if err != nil {
		return nil, err
	}
	parent, err := waves.DeployAppOfApps(ctx)
	if err != nil {
		return nil, err
	}
	return waves, s.Hub.Client.Delete(ctx, parent)
}
