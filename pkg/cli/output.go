package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/printers"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/cli/screen"
)

// output is the flags that say how a command prints.
type output struct {
	flags     *genericclioptions.PrintFlags
	noHeaders bool
	// printer is nil for output meant for people.
	printer printers.ResourcePrinter
}

// add adds -o. Only what exists on a hub has a name to print.
func (o *output) add(command *cobra.Command, named bool) {
	o.flags = genericclioptions.NewPrintFlags("")
	formats := []string{"wide", "json", "yaml", "name", "jsonpath=", "go-template="}
	if !named {
		o.flags.NamePrintFlags = nil
		formats = slices.DeleteFunc(formats, func(format string) bool { return format == "name" })
	}
	o.flags.AddFlags(command)
	flags := command.Flags()
	flags.Lookup("output").Usage = "One of " + strings.ReplaceAll(strings.Join(formats, ", "), "=", "=...")
	// These fail only for a flag that does not exist.
	for _, rare := range []string{"allow-missing-template-keys", "show-managed-fields", "template"} {
		_ = flags.MarkHidden(rare)
	}
	_ = command.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp))
	command.PreRunE = func(*cobra.Command, []string) (err error) {
		if o.wide() || *o.flags.OutputFormat == "" && !flags.Changed("template") {
			return nil
		}
		if *o.flags.OutputFormat == "yaml" {
			o.printer = &yamlPrinter{}
			return nil
		}
		if o.printer, err = o.flags.ToPrinter(); genericclioptions.IsNoCompatiblePrinterError(err) {
			return fmt.Errorf("no output format %q. %s", *o.flags.OutputFormat, flags.Lookup("output").Usage)
		}
		return err
	}
}

// yamlPrinter stands in for kubectl's, which fails on some control characters. One cluster's report
// could then take the output on all the others with it.
type yamlPrinter struct{ separator string }

func (y *yamlPrinter) PrintObj(object runtime.Object, out io.Writer) error {
	text, err := yaml.Marshal(object.(runtime.Unstructured).UnstructuredContent())
	if err == nil {
		_, err = fmt.Fprintf(out, "%s%s", y.separator, text)
	}
	y.separator = "---\n"
	return err
}

func (o *output) wide() bool { return *o.flags.OutputFormat == "wide" }

// typed gives a result of the plugin's own the apiVersion and kind that the printers ask for.
func typed(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: "cli." + v1alpha1.GroupVersion.String(), Kind: kind}
}

func toUnstructured[T any](object T) (out unstructured.Unstructured, err error) {
	raw, err := json.Marshal(object)
	if err == nil {
		err = out.UnmarshalJSON(raw)
	}
	return out, err
}

func printObject[T any](p *plugin, o *output, object T) error {
	converted, err := toUnstructured(object)
	if err != nil {
		return err
	}
	return o.printer.PrintObj(&converted, p.out)
}

func printList[T any](p *plugin, o *output, items []T) (err error) {
	list := &unstructured.UnstructuredList{Items: make([]unstructured.Unstructured, len(items))}
	list.SetAPIVersion("v1")
	list.SetKind("List")
	for i, item := range items {
		if list.Items[i], err = toUnstructured(item); err != nil {
			return err
		}
	}
	return o.printer.PrintObj(list, p.out)
}

// entry is one object of a listing, with its rows.
type entry[T any] struct {
	object T
	rows   []row
}

// row is one line of a listing.
type row struct {
	screen.Row
	// key identifies it, and state is what a watch takes for a change: an age is none.
	key, state string
	// gone is what a watch prints when the row no longer exists.
	gone []string
}

// listing prints entries as a table or a List. Under --watch it prints only those that changed.
type listing[T any] struct {
	*output
	table *screen.Table
	watch bool
	shown map[string]shown[T]
	// ended turns the last object of a row that is gone into what a watch prints for it, if anything.
	ended func(T) (T, bool)
}

type shown[T any] struct {
	row
	object T
}

func newListing[T any](command *cobra.Command) *listing[T] {
	l := &listing[T]{output: &output{}}
	l.add(command, true)
	command.Flags().BoolVar(&l.noHeaders, "no-headers", false, "Print only the table's rows")
	return l
}

// start sets the columns, of which the wide ones come last.
func (l *listing[T]) start(watch bool, accent int, columns, wide []string) {
	l.watch, l.table = watch, &screen.Table{Accent: accent}
	if l.wide() {
		columns = append(columns, wide...)
	}
	if !l.noHeaders {
		l.table.Header = columns
	}
}

func (l *listing[T]) print(p *plugin, entries []entry[T]) error {
	var rows []screen.Row
	var objects []T
	previous := l.shown
	l.shown = map[string]shown[T]{}
	for _, e := range entries {
		changed := false
		for _, r := range e.rows {
			if old, seen := previous[r.key]; !seen || old.state != r.state {
				rows, changed = append(rows, r.Row), true
			}
			l.shown[r.key] = shown[T]{r, e.object}
		}
		if changed || !l.watch {
			objects = append(objects, e.object)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(previous)) {
		if _, stays := l.shown[key]; !stays {
			rows = append(rows, screen.Row{Cells: previous[key].gone, Tone: screen.Good})
			if object, ok := l.ended(previous[key].object); ok {
				objects = append(objects, object)
			}
		}
	}

	switch {
	case l.printer == nil:
		if l.wide() || l.noHeaders {
			for i := range rows {
				rows[i].Detail = ""
			}
		}
		p.out.Rows(l.table, rows)
	case !l.watch:
		return printList(p, l.output, objects)
	default:
		for _, object := range objects {
			if err := printObject(p, l.output, object); err != nil {
				return err
			}
		}
	}
	return nil
}

// age is how long ago something was, as kubectl prints it, or empty for a zero time.
func age(since, now time.Time) string {
	if since.IsZero() {
		return ""
	}
	return duration.HumanDuration(max(now.Sub(since), 0))
}

func timeOf(t *metav1.Time) time.Time {
	if t == nil {
		return time.Time{}
	}
	return t.Time
}

// count is a number with its noun.
func count[N int | int32 | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
