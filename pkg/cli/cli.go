// Package cli is the kubectl plugin, with one file for each command.
package cli

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"open-cluster-management.io/gitops-gc/pkg/cli/screen"
	"open-cluster-management.io/gitops-gc/pkg/version"
)

// The exit codes. Only check has findings.
const (
	exitFindings    = 1
	exitFailed      = 2
	exitInterrupted = 130
)

// errFindings ends a command that has already said what it found.
var errFindings = errors.New("findings")

// plugin is what all commands share.
type plugin struct {
	in io.Reader
	// out takes data, and log takes messages.
	out, log   *screen.Screen
	connection *genericclioptions.ConfigFlags
}

// Run runs a command line, with the program's name first, and returns the exit code.
func Run(ctx context.Context, args []string, streams genericiooptions.IOStreams) int {
	p := &plugin{in: streams.In, out: screen.New(streams.Out), log: screen.New(streams.ErrOut)}
	root := p.root()
	root.SetOut(p.out)
	root.SetErr(p.log)
	// kubectl completes a plugin's arguments through a program of this name: a link to this one will do.
	if strings.HasPrefix(filepath.Base(args[0]), "kubectl_complete-") {
		root.SetArgs(append([]string{cobra.ShellCompRequestCmd}, args[1:]...))
	} else {
		root.SetArgs(args[1:])
	}

	err := root.ExecuteContext(ctx)
	if err == nil {
		err = p.out.Err()
	}
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errFindings):
		return exitFindings
	case ctx.Err() != nil:
		p.log.Line("Interrupted.")
		return exitInterrupted
	}
	p.log.Line("error: %.1000s", strings.Join(strings.Fields(err.Error()), " "))
	return exitFailed
}

func (p *plugin) root() *cobra.Command {
	root := &cobra.Command{
		Use:         "kubectl-gitops_gc",
		Annotations: map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl gitops-gc"},
		Short:       "Find and resolve the ManifestWorks that Argo CD Applications leave behind",
		Long: `Find and resolve the ManifestWorks that Argo CD Applications leave behind on an
Open Cluster Management or ACM hub.

The commands that only read are safe on any hub. status, orphans, explain and
check need nothing installed there, and with -f they read a dump instead.`,
		Example: `  # Audit a hub, with or without gitops-gc on it
  kubectl gitops-gc status

  # Find out why an application still runs on a cluster, and what to do
  kubectl gitops-gc explain shop-east`,
		Version:       version.Version,
		SilenceUsage:  true,
		SilenceErrors: true,
		// kubectl owns the shell's completion, and asks the plugin through __complete.
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	root.SetVersionTemplate("{{.Name}} {{.Version}}\n")
	p.addConnectionFlags(root)

	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Read:", []*cobra.Command{p.status(), p.orphans(), p.explain(), p.apps(), p.shards(), p.check()}},
		{"Change:", []*cobra.Command{p.approve(), p.release(), p.keep(), p.restore(), p.pause(), p.resume()}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, command := range group.commands {
			command.GroupID = group.title
			root.AddCommand(command)
		}
	}
	root.AddCommand(p.options(root), &cobra.Command{
		Use: "version", Short: "Print the plugin's version", Example: "  kubectl gitops-gc version", Args: cobra.NoArgs,
		Run: func(*cobra.Command, []string) { p.out.Line("%s %s", root.Name(), version.Version) },
	})

	root.SetUsageTemplate(usage)
	return root
}

// usage leaves out the connection flags, as kubectl does: they would bury each command's own.
const usage = `Usage:
  {{if .HasSubCommands}}{{.CommandPath}} COMMAND{{else}}{{.UseLine}}{{end}}

Examples:
{{.Example}}
{{range $group := .Groups}}
{{.Title}}
{{range $.Commands}}{{if eq .GroupID $group.ID}}  {{rpad .Name 9}} {{.Short}}
{{end}}{{end}}{{end}}
Flags:
{{.LocalNonPersistentFlags.FlagUsagesWrapped 80}}
Use "kubectl gitops-gc options" for the connection flags, such as --context.
`

func (p *plugin) options(root *cobra.Command) *cobra.Command {
	return &cobra.Command{
		Use: "options", Short: "List the connection flags, which every command takes", Example: "  kubectl gitops-gc options", Args: cobra.NoArgs,
		Run: func(command *cobra.Command, _ []string) { command.Print(root.PersistentFlags().FlagUsagesWrapped(80)) },
	}
}
