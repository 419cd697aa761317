package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/test/lab"
	"open-cluster-management.io/gitops-gc/test/lab/fleet"
)

func init() {
	register(scene{name: "collect", title: "a placement moves, and its ManifestWork stays behind", order: 10, play: playCollect})
}

// leaks is the collect scene: its three applications' works on east.
type leaks struct {
	*stage
	shop, ledger, billing *workv1.ManifestWork
}

func playCollect(ctx context.Context, s *stage) error {
	l := &leaks{stage: s}
	for _, act := range []func(context.Context) error{l.deploy, l.move, l.report, l.collect} {
		if err := act(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (l *leaks) deploy(ctx context.Context) error {
	l.say("Three applications are deployed to east. ApplicationSet shop has the destination {{server}}, " +
		"ApplicationSet ledger has preserveResourcesOnDeletion, and Application billing stands alone.")
	var group errgroup.Group
	group.Go(func() (err error) {
		l.shop, err = l.Deploy(ctx, l.NewServerSet("shop"), "east")
		return err
	})
	group.Go(func() (err error) {
		l.ledger, err = l.Deploy(ctx, l.NewPreservingSet("ledger"), "east")
		return err
	})
	group.Go(func() (err error) {
		if err = l.Hub.Client.Create(ctx, l.NewApplication("billing", "east")); err == nil {
			l.billing, err = l.WaitDeployed(ctx, "billing")
		}
		return err
	})
	if err := group.Wait(); err != nil {
		return err
	}
	return l.showClusters(ctx)
}

func (l *leaks) move(ctx context.Context) error {
	l.say("Both placements move to west, and east's cluster Secret goes with them. " +
		"Someone also deletes billing with --cascade=false, to leave it running.")
	if err := errors.Join(
		l.Place(ctx, "ledger", "west"),
		l.MoveAndRemoveSecret(ctx, "shop", "east", "west"),
		l.DeleteWithoutFinalizers(ctx, l.NewApplication("billing", "east")),
	); err != nil {
		return err
	}
	for _, app := range []string{"shop-west", "ledger-west"} {
		if _, err := l.WaitDeployed(ctx, app); err != nil {
			return err
		}
	}
	if err := errors.Join(l.east.Runs(ctx, "shop"), l.east.Runs(ctx, "ledger"), l.showClusters(ctx)); err != nil {
		return err
	}
	l.say("The hub has no Application for east any more, yet shop and ledger run on both clusters.")
	return nil
}

func (l *leaks) report(ctx context.Context) error {
	if err := lab.Wait(ctx, "the manager's records", func() error {
		return errors.Join(
			l.OrphanIs(ctx, l.shop, v1alpha1.PhaseHeld, v1alpha1.ReasonAddonUnavailable),
			l.OrphanIs(ctx, l.ledger, v1alpha1.PhaseHeld, v1alpha1.ReasonAddonUnavailable),
			l.OrphanIs(ctx, l.billing, v1alpha1.PhaseHeld, v1alpha1.ReasonWouldCascade),
		)
	}); err != nil {
		return err
	}
	l.say("The manager reports all three works. It deletes nothing, because the add-on is not enabled on east.")
	return errors.Join(l.Stays(ctx, l.shop), l.Stays(ctx, l.ledger), l.kubectl(ctx, "orphans"))
}

func (l *leaks) collect(ctx context.Context) error {
	l.say("Enabling the add-on on east, with one ManagedClusterAddOn. The manager delivers the agent, and the agent makes the add-on available.")
	if err := l.enableAddon(ctx, l.east); err != nil {
		return err
	}
	if err := lab.Wait(ctx, "the collection", func() error {
		return errors.Join(
			l.OrphanIs(ctx, l.shop, v1alpha1.PhaseCollected, v1alpha1.ReasonMoved),
			l.OrphanIs(ctx, l.ledger, v1alpha1.PhaseCollected, v1alpha1.ReasonMoved),
		)
	}); err != nil {
		return err
	}
	if err := errors.Join(
		l.east.Gone(ctx, fleet.Workload("shop")), l.east.Runs(ctx, "ledger"), l.east.Runs(ctx, "billing"), l.Stays(ctx, l.billing),
		l.showClusters(ctx),
	); err != nil {
		return err
	}
	l.say("Both leaked works are collected, and a copy of each is saved. The workload of shop went with its work, " +
		"since that Application cascades. The workload of ledger stays, as its set asks.")
	l.say("The work of billing looks the same, but it is kept:")
	return l.kubectl(ctx, "explain", "east/"+l.billing.Name)
}

// showClusters shows what each cluster has of each application, as read from the API servers.
func (l *leaks) showClusters(ctx context.Context) error {
	const row = "%-10s%-22s%s\n"
	var table strings.Builder
	fmt.Fprintf(&table, row, "", "EAST", "WEST")
	for _, name := range []string{"shop", "ledger", "billing"} {
		onEast, eastErr := l.presence(ctx, l.east, name)
		onWest, westErr := l.presence(ctx, l.west, name)
		if err := errors.Join(eastErr, westErr); err != nil {
			return err
		}
		fmt.Fprintf(&table, row, name, onEast, onWest)
	}
	l.show(table.String())
	return nil
}

func (l *leaks) presence(ctx context.Context, spoke *fleet.Spoke, name string) (string, error) {
	alone, aloneErr := l.Works(ctx, spoke.Name, name)
	fromSet, setErr := l.Works(ctx, spoke.Name, name+"-"+spoke.Name)
	missing := spoke.Runs(ctx, name)
	err := errors.Join(aloneErr, setErr, client.IgnoreNotFound(missing))
	switch hasWork := len(alone)+len(fromSet) > 0; {
	case hasWork && missing == nil:
		return "work, workload", err
	case hasWork:
		return "work only", err
	case missing == nil:
		return "workload only", err
	default:
		return "-", err
	}
}
