// Command demo starts a hub and two clusters on loopback, and plays scenes on them. Each scene is one
// file that registers itself.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"open-cluster-management.io/gitops-gc/test/lab"
	"open-cluster-management.io/gitops-gc/test/lab/fleet"
)

// scene is one story. It must work alone and after any other, and fail if what it tells is not true.
type scene struct {
	name, title string
	// order places it among the others, lowest first.
	order int
	// configure, if set, asks for what it needs of the fleet, before that starts.
	configure func(*fleet.Options)
	play      func(context.Context, *stage) error
}

var scenes []scene

func register(s scene) {
	scenes = append(scenes, s)
	slices.SortFunc(scenes, func(a, b scene) int { return cmp.Or(cmp.Compare(a.order, b.order), cmp.Compare(a.name, b.name)) })
}

func main() {
	flags := flag.NewFlagSet("demo", flag.ExitOnError)
	names := flags.String("scenes", "", "the scenes to play, with commas between them (default all; none plays none)")
	keep := flags.Bool("keep", false, "leave the fleet up until Ctrl-C, and print its kubeconfigs")
	_ = flags.Parse(os.Args[1:]) // It exits on an error.

	if err := run(context.Background(), *names, *keep); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, names string, keep bool) (err error) {
	chosen, err := choose(names)
	if err != nil {
		return err
	}
	if err := fleet.BuildTools(); err != nil {
		return err
	}
	l, err := lab.New()
	if err != nil {
		return err
	}
	defer func() { l.Close(err != nil) }()

	started := time.Now()
	s, err := setStage(ctx, l, chosen)
	if err != nil {
		return err
	}
	for _, scene := range chosen {
		s.heading("%s: %s", scene.name, scene.title)
		if err := scene.play(ctx, s); err != nil {
			return fmt.Errorf("scene %s: %w", scene.name, err)
		}
	}
	s.heading("Done in %s", time.Since(started).Round(time.Second))
	if !keep {
		s.say("To look around afterwards, run: make demo KEEP=1")
		return nil
	}
	s.printAccess()
	// The lab ends the program on Ctrl-C.
	select {}
}

func choose(names string) ([]scene, error) {
	switch names {
	case "":
		return scenes, nil
	case "none":
		return nil, nil
	}
	wanted := strings.Split(names, ",")
	for _, name := range wanted {
		if !slices.ContainsFunc(scenes, func(s scene) bool { return s.name == name }) {
			var list strings.Builder
			for _, s := range scenes {
				fmt.Fprintf(&list, "\n  %-12s %s", s.name, s.title)
			}
			return nil, fmt.Errorf("there is no scene %q. The scenes are:%s", name, list.String())
		}
	}
	return slices.DeleteFunc(slices.Clone(scenes), func(s scene) bool { return !slices.Contains(wanted, s.name) }), nil
}
