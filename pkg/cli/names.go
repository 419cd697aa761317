package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"open-cluster-management.io/gitops-gc/pkg/cli/source"
	"open-cluster-management.io/gitops-gc/pkg/evidence"
)

// completionTimeout bounds how long a shell waits for names.
const completionTimeout = 5 * time.Second

func needsNames(command *cobra.Command, args []string) error {
	if len(args) == 0 {
		return fmt.Errorf("%s needs the name of a work or an Application; kubectl gitops-gc orphans lists some", command.Name())
	}
	return nil
}

func parseTargets(args []string) (targets []source.Target, err error) {
	targets = make([]source.Target, len(args))
	for i, arg := range args {
		if targets[i], err = source.ParseTarget(arg); err != nil {
			return nil, err
		}
	}
	return targets, nil
}

func splitOrphans(findings []*evidence.Finding) (orphans, others []*evidence.Finding) {
	for _, f := range findings {
		if f.IsOrphan() {
			orphans = append(orphans, f)
		} else {
			others = append(others, f)
		}
	}
	return orphans, others
}

// complete offers the names that begin with what was typed. A shell is no place for errors.
func (p *plugin) complete(in *input, names func(ctx context.Context, hub *source.Hub, typed string) []string) cobra.CompletionFunc {
	return func(command *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(command.Context(), completionTimeout)
		defer cancel()
		directive := cobra.ShellCompDirectiveNoFileComp
		if slices.Contains(in.files, "-") {
			return nil, directive
		}
		hub, err := p.open(ctx, in)
		if err != nil {
			return nil, directive
		}
		offered := slices.DeleteFunc(names(ctx, hub, typed), func(name string) bool {
			// What is offered lands on a command line, and a dump can hold any text as a name.
			_, invalid := source.ParseTarget(strings.TrimSuffix(name, "/"))
			return invalid != nil || !strings.HasPrefix(name, typed)
		})
		if slices.ContainsFunc(offered, func(name string) bool { return strings.HasSuffix(name, "/") }) {
			directive |= cobra.ShellCompDirectiveNoSpace
		}
		slices.Sort(offered)
		return slices.Compact(offered), directive
	}
}

func (p *plugin) completeFlag(in *input, names func(*source.Hub, context.Context) []string) cobra.CompletionFunc {
	return p.complete(in, func(ctx context.Context, hub *source.Hub, _ string) []string { return names(hub, ctx) })
}

// completeWorks offers a cluster first and then its works, since a fleet has too many to list.
func (p *plugin) completeWorks(in *input) cobra.CompletionFunc {
	return p.complete(in, func(ctx context.Context, hub *source.Hub, typed string) (names []string) {
		if cluster, _, ok := strings.Cut(typed, "/"); ok {
			return hub.WorkNames(ctx, cluster)
		}
		for _, cluster := range hub.ClusterNames(ctx) {
			names = append(names, cluster+"/")
		}
		return names
	})
}

func (p *plugin) completeContexts(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	config, _ := p.connection.ToRawKubeConfigLoader().RawConfig()
	return slices.Sorted(maps.Keys(config.Contexts)), cobra.ShellCompDirectiveNoFileComp
}
