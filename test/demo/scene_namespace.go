package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	argov1 "github.com/argoproj/argo-cd/v3/pkg/apis/application/v1alpha1"
	"github.com/mitchellh/go-wordwrap"
	"golang.org/x/sync/errgroup"

	"open-cluster-management.io/gitops-gc/test/lab/drill"
	"open-cluster-management.io/gitops-gc/test/lab/fleet"
)

func init() {
	register(scene{name: "namespace", title: "one Application deletes a Namespace that another uses", order: 40, play: playNamespace})
}

func playNamespace(ctx context.Context, s *stage) error {
	s.say("On each cluster two Applications, a and b, declare one Namespace. The add-on is enabled on east, and not on west. " +
		"Someone gives the Namespace of a an invalid label, and syncs with --force. It has Prune=false.")
	if err := s.enableAddon(ctx, s.east); err != nil {
		return err
	}
	var east *drill.Shared
	var refused *argov1.OperationState
	var group errgroup.Group
	group.Go(func() (err error) {
		east, refused, err = forceSync(ctx, s.east)
		return err
	})
	group.Go(func() error {
		west, _, err := forceSync(ctx, s.west)
		if err != nil {
			return err
		}
		return west.WaitLost(ctx)
	})
	if err := group.Wait(); err != nil {
		return err
	}
	s.say("On west the Namespace is gone, with all that b had in it.")

	_, refusal, found := strings.Cut(refused.Message, "denied request: ")
	if !found {
		return fmt.Errorf("the sync on east ended with: %s", refused.Message)
	}
	if err := east.Intact(ctx); err != nil {
		return err
	}
	s.say("On east it is intact. The sync failed with:")
	s.show(wordwrap.WrapString(refusal, 75))

	if err := east.Delete(ctx, east.Holder); err != nil {
		return err
	}
	mark, err := east.Mark(ctx)
	if err := errors.Join(err, east.Intact(ctx)); err != nil {
		return err
	}
	s.say("Now a is deleted on east. It synced the Namespace last, so its cascade would take that too. "+
		"The agent moves the tracking mark to %s, a finishes, and the Namespace stays.", mark)

	if err := errors.Join(east.Delete(ctx, east.Other), east.WaitLost(ctx)); err != nil {
		return err
	}
	s.say("When b, its last user, is deleted, the Namespace goes with it.")
	return nil
}

func forceSync(ctx context.Context, spoke *fleet.Spoke) (*drill.Shared, *argov1.OperationState, error) {
	shared, err := drill.NewShared(ctx, spoke.ArgoCD, "team-"+spoke.Name)
	if err == nil {
		err = shared.Deploy(ctx)
	}
	if err != nil {
		return nil, nil, err
	}
	state, err := shared.ForceSync(ctx)
	return shared, state, err
}
