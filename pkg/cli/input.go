package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"open-cluster-management.io/gitops-gc/pkg/cli/source"
	"open-cluster-management.io/gitops-gc/pkg/orphan"
)

// input is the flags that say what a command reads.
type input struct {
	filter                    source.Filter
	selector, clusterSelector string
	files                     []string
	watch                     bool
	// watched is all that a watch needs, or nil for the whole hub.
	watched           []orphan.Resource
	freshApplications bool
}

// addClusterFilters adds the flags that select clusters.
func (in *input) addClusterFilters(p *plugin, command *cobra.Command) {
	flags := command.Flags()
	flags.StringSliceVar(&in.filter.Clusters, "cluster", nil, "Only these managed clusters")
	flags.StringVar(&in.clusterSelector, "cluster-selector", "", "Only clusters whose ManagedCluster has these labels")
	flags.StringVarP(&in.filter.Namespace, "namespace", "n", "", "Only this cluster, or the works of this hub namespace's Applications")
	flags.BoolP("all-namespaces", "A", false, "The default")
	// These fail only for a flag that does not exist.
	_ = flags.MarkHidden("all-namespaces")
	_ = command.RegisterFlagCompletionFunc("cluster", p.completeFlag(in, (*source.Hub).ClusterNames))
	_ = command.RegisterFlagCompletionFunc("namespace", p.completeFlag(in, (*source.Hub).ClusterNames))
}

// addWorkFilters adds the flags that select works, by their cluster or otherwise.
func (in *input) addWorkFilters(p *plugin, command *cobra.Command) {
	in.addClusterFilters(p, command)
	command.Flags().StringSliceVar(&in.filter.Sets, "set", nil, "Only the works of these ApplicationSets, as NAME or NAMESPACE/NAME")
	command.Flags().StringVarP(&in.selector, "selector", "l", "", "Only works with these labels")
	_ = command.RegisterFlagCompletionFunc("set", p.completeFlag(in, (*source.Hub).SetNames))
}

// addReportFilters adds the filters of a command that lists no works, where -l can only mean clusters.
func (in *input) addReportFilters(p *plugin, command *cobra.Command) {
	in.addClusterFilters(p, command)
	command.Flags().Lookup("namespace").Usage = "Only this cluster"
	command.Flags().StringVarP(&in.clusterSelector, "selector", "l", "", "The same as --cluster-selector")
	command.MarkFlagsMutuallyExclusive("selector", "cluster-selector")
}

func (in *input) addFiles(command *cobra.Command) {
	command.Flags().StringArrayVarP(&in.files, "filename", "f", nil, "Read this file or folder, or - for standard input, and not the hub")
	command.Flags().BoolP("recursive", "R", true, "The default")
	_ = command.Flags().MarkHidden("recursive")
}

func (in *input) addWatch(command *cobra.Command) {
	command.Flags().BoolVarP(&in.watch, "watch", "w", false, "Keep running, and print what changes")
}

func (in *input) parseFilter() (filter source.Filter, err error) {
	filter = in.filter
	for _, name := range append(slices.Clone(filter.Clusters), filter.Namespace) {
		if name != "" && len(validation.IsDNS1123Subdomain(name)) > 0 {
			return filter, fmt.Errorf("%.300q is not the name of a cluster or a namespace", name)
		}
	}
	if filter.Works, err = parseSelector(in.selector); err == nil {
		filter.ClusterLabels, err = parseSelector(in.clusterSelector)
	}
	return filter, err
}

func parseSelector(text string) (labels.Selector, error) {
	selector, err := labels.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("label selector %q: %w", text, err)
	}
	if selector.Empty() {
		return nil, nil
	}
	return selector, nil
}

// open reads the files, or prepares to read the hub.
func (p *plugin) open(ctx context.Context, in *input) (hub *source.Hub, err error) {
	hub = source.New()
	hub.FreshApplications = in.freshApplications
	if hub.Filter, err = in.parseFilter(); err != nil {
		return nil, err
	}
	switch {
	case in.watch && len(in.files) > 0:
		return nil, errors.New("--watch needs a hub; files do not change")
	case in.watch:
		return hub, p.connect(hub, 0)
	case len(in.files) == 0:
		return hub, p.connect(hub, requestTimeout)
	}
	defer p.log.Progress(hub.Progress)()
	return hub, interruptible(ctx, func() error { return hub.Open(in.files, p.in) })
}

// interruptible abandons a read that knows no context. The program then ends.
func interruptible(ctx context.Context, read func() error) error {
	done := make(chan error, 1)
	go func() { done <- read() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// view is one answer, ready to be printed.
type view struct {
	// print writes the data, and notes writes the messages that go with it, if any.
	print func() error
	notes func()
	// doubt is why the answer is incomplete, if it is.
	doubt error
}

// show reads one answer and prints it, or under --watch a new one after every change.
func (p *plugin) show(ctx context.Context, in *input, read func(*source.Hub) (view, error)) error {
	hub, err := p.open(ctx, in)
	if err != nil {
		return err
	}
	stop := p.log.Progress(hub.Progress)
	defer stop()
	first := func() (doubt, err error) {
		v, err := read(hub)
		if stop(); err != nil {
			return nil, err
		}
		if err = v.print(); err == nil && v.notes != nil {
			v.notes()
		}
		return v.doubt, err
	}
	if !in.watch {
		doubt, err := first()
		if err != nil {
			return err
		}
		return doubt
	}

	started, warned := false, ""
	return hub.Watch(ctx, in.watched, func() error {
		var doubt, err error
		if !started {
			started = true
			doubt, err = first()
		} else if v, failed := read(hub); failed != nil {
			// A watch outlasts an outage of the hub.
			doubt = failed
		} else {
			doubt, err = v.doubt, v.print()
		}
		doubt = cmp.Or(hub.Outage(), doubt)
		if text := fmt.Sprint(doubt); text != warned && ctx.Err() == nil {
			if warned = text; doubt != nil {
				p.log.Line("warning: %s", text)
			}
		}
		if err != nil {
			return err
		}
		return p.out.Err()
	})
}

// noteLacking says in one line what the files cannot tell.
func (p *plugin) noteLacking(gaps source.Gaps) {
	if len(gaps.Lacking) > 0 {
		p.log.Say("Not judged, since the files hold none: %s.", source.Names(gaps.Lacking))
	}
	if n := len(gaps.Bare); n > 0 {
		p.log.Say("The files hold no Application at all in namespace %s. If they were left out, its works only seem to be orphans.", some(gaps.Bare, n, 3))
	}
}
