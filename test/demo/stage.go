package main

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/mitchellh/go-wordwrap"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/test/lab"
	"open-cluster-management.io/gitops-gc/test/lab/fleet"
)

// stage is the fleet that the scenes share. The manager runs from the start, and the add-on is enabled nowhere.
type stage struct {
	*fleet.Fleet
	east, west *fleet.Spoke
	addons     *fleet.Addons
}

func setStage(ctx context.Context, l *lab.Lab, scenes []scene) (s *stage, err error) {
	options := fleet.Options{Clusters: []string{"east", "west"}, Hub: lab.ClusterOptions{Controllers: fleet.AddonControllers}}
	for _, scene := range scenes {
		if scene.configure != nil {
			scene.configure(&options)
		}
	}

	s = &stage{}
	s.heading("Starting a hub and two clusters, east and west, on loopback")
	controllers := "ACM's propagation controller and OCM's controllers are stand-ins."
	if fleet.Real() {
		controllers = "So are ACM's propagation controller and OCM's work, registration and add-on controllers."
	}
	s.say("Kubernetes' control plane, Argo CD and gitops-gc are real. %s There are no nodes, so each workload is a ConfigMap.", controllers)
	if s.Fleet, err = fleet.Start(ctx, l, options); err != nil {
		return nil, err
	}
	s.east, s.west = s.Spoke("east"), s.Spoke("west")

	if s.addons, err = s.StartAddons(ctx); err != nil {
		return nil, err
	}
	s.say("Installing the chart on the hub.")
	const setting = "addon.config.customizedVariables[0]."
	if err := s.Hub.InstallChart(ctx, setting+"name=shardInterval", setting+"value=1s"); err != nil {
		return nil, err
	}
	var manager *lab.Service
	if err := lab.Wait(ctx, "the manager to start", func() (err error) {
		manager, err = s.addons.Kubelets[s.Hub.Name].Service(lab.ManagerNamespace, lab.ManagerBinary)
		return err
	}); err != nil {
		return nil, err
	}
	return s, manager.WaitReady(ctx)
}

// enableAddon enables the add-on on a cluster, unless an earlier scene has, and waits until its agent
// has made it available.
func (s *stage) enableAddon(ctx context.Context, spoke *fleet.Spoke) error {
	_, err := s.addons.Enable(ctx, fleet.Addon(spoke.Name))
	return client.IgnoreAlreadyExists(err)
}

func (*stage) heading(format string, args ...any) {
	fmt.Printf("\n== %s\n", fmt.Sprintf(format, args...))
}

// say prints a paragraph of the story.
func (*stage) say(format string, args ...any) {
	fmt.Printf("\n%s\n", wordwrap.WrapString(fmt.Sprintf(format, args...), 79))
}

// show prints what was read from the fleet, indented.
func (*stage) show(text string) {
	fmt.Println()
	for line := range strings.Lines(strings.TrimRight(text, "\n") + "\n") {
		fmt.Println(strings.TrimRight("    "+line, " \n"))
	}
}

// kubectl runs the plugin against the hub, and shows the command and what it prints.
func (s *stage) kubectl(ctx context.Context, args ...string) error {
	out, err := s.Hub.Plugin(ctx, args...)
	s.show("$ kubectl gitops-gc " + strings.Join(args, " ") + "\n" + out)
	return err
}

func (s *stage) printAccess() {
	s.say("The fleet stays up until Ctrl-C. In another terminal:")
	var text strings.Builder
	if plugin, err := lab.Binary(lab.PluginBinary); err == nil {
		fmt.Fprintf(&text, "export PATH=%s:$PATH\n", filepath.Dir(plugin))
	}
	fmt.Fprintf(&text, "export KUBECONFIG=%s\n\n", s.Hub.Kubeconfig)
	for _, spoke := range s.Spokes {
		fmt.Fprintf(&text, "%s: %s\n", spoke.Name, spoke.Kubeconfig)
	}
	fmt.Fprintf(&text, "Git:  %s\nlogs: %s\n", s.Git.URL, s.Lab.LogDir)
	s.show(text.String())
}
