package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/sets"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/cli/screen"
	"open-cluster-management.io/gitops-gc/pkg/cli/source"
	"open-cluster-management.io/gitops-gc/pkg/evidence"
	"open-cluster-management.io/gitops-gc/pkg/orphan"
)

// phaseUnjudged stands in the table for a hold that only the gaps of a dump cause.
const phaseUnjudged = "Unjudged"

type orphansCommand struct {
	*plugin
	in        input
	list      *listing[*v1alpha1.Orphan]
	reasons   reasons
	collected bool
}

func (p *plugin) orphans() *cobra.Command {
	c := &orphansCommand{plugin: p}
	command := &cobra.Command{
		Use:     "orphans",
		Aliases: []string{"orphan"},
		Short:   "List every orphaned work with its verdict",
		Long: `List every ManifestWork that its Application left behind, with the verdict that
the manager gives it, or would give it. -o json is a List of Orphan objects.`,
		Example: `  # Every orphan on the hub
  kubectl gitops-gc orphans

  # Those of one ApplicationSet, with what a deletion would do
  kubectl gitops-gc orphans --set shop -o wide

  # From a dump, or a must-gather folder
  kubectl gitops-gc orphans -f hub.yaml`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := c.reasons.check(); err != nil {
				return err
			}
			c.list.start(c.in.watch, 3, []string{"CLUSTER", "WORK", "CAUSE", "PHASE", "REASON"}, []string{"SINCE", "WORKLOAD", "APPLICATION", "SET", "MESSAGE"})
			return p.show(command.Context(), &c.in, func(hub *source.Hub) (view, error) { return c.read(command.Context(), hub) })
		},
	}
	c.in.addWorkFilters(p, command)
	c.in.addFiles(command)
	c.in.addWatch(command)
	c.reasons.add(command)
	command.Flags().BoolVar(&c.collected, "collected", false, "Also list the orphans that are gone, and can be restored")
	c.list = newListing[*v1alpha1.Orphan](command)
	return command
}

func (c *orphansCommand) read(ctx context.Context, hub *source.Hub) (view, error) {
	findings, err := hub.Audit(ctx)
	if err != nil {
		return view{}, err
	}
	now := hub.Now()
	findings = slices.DeleteFunc(findings, func(f *evidence.Finding) bool { return !f.IsOrphan() && f.Verdict.Action != orphan.Unknown })
	gaps := hub.Gaps(findings, orphan.Records)
	gaps.Lacking = slices.DeleteFunc(gaps.Lacking, func(r orphan.Resource) bool { return r == orphan.Records })

	var entries []entry[*v1alpha1.Orphan]
	for _, f := range findings {
		if f.IsOrphan() && c.reasons.has(f.Verdict.Reason, f.Verdict.Cause) {
			entries = append(entries, c.entry(objectOf(f, now), f, now))
		}
	}
	if c.collected {
		records, err := hub.Collected(ctx)
		if err != nil {
			return view{}, err
		}
		for _, record := range records {
			if c.reasons.has(record.Status.Reason, record.Status.Cause) {
				record.Spec.Saved = nil
				entries = append(entries, c.entry(record, nil, now))
			}
		}
	}
	c.list.ended = func(last *v1alpha1.Orphan) (*v1alpha1.Orphan, bool) {
		// Of a work that is in use again, there is no Orphan to print.
		gone := orphan.Verdict{Reason: last.Status.Reason, Cause: last.Status.Cause, Message: "The work is gone."}
		last.Status = gone.Status(v1alpha1.PhaseCollected, last.Status, now)
		return last, hub.Store.WorkOf(evidence.RecordOf(last)) == nil
	}
	return view{
		print: func() error { return c.list.print(c.plugin, entries) },
		notes: func() { c.notes(hub, entries, gaps) },
		doubt: gaps.Err,
	}, nil
}

// objectOf is the Orphan that the manager keeps of a finding, or would keep, without its saved copy.
func objectOf(f *evidence.Finding, now time.Time) *v1alpha1.Orphan {
	object := orphan.NewRecord(f.Work)
	if f.Record != nil {
		object.UID, object.Status = f.Record.UID, f.Record.Status
	}
	object.Status = f.Verdict.Status(f.Verdict.Phase(), object.Status, now)
	return object
}

// entry takes no finding for a work that is gone.
func (c *orphansCommand) entry(object *v1alpha1.Orphan, f *evidence.Finding, now time.Time) entry[*v1alpha1.Orphan] {
	status := object.Status
	phase, reason, since, workload := string(status.Phase), string(status.Reason), age(timeOf(status.Since), now), ""
	if f != nil {
		if workload = fateOf(f, now).word; f.Record == nil {
			since = ""
		}
		if source.Unjudged(f) {
			phase, reason = phaseUnjudged, ""
		}
	}
	r := row{key: string(object.Spec.Work.UID) + object.Namespace + "/" + object.Name, state: fmt.Sprint(status.Cause, phase, reason)}
	r.Cells, r.Tone = []string{object.Namespace, object.Spec.Work.Name, string(status.Cause), phase, reason}, phaseTones[status.Phase]
	r.gone = []string{object.Namespace, object.Spec.Work.Name, string(status.Cause), "Resolved", ""}
	if c.list.wide() {
		r.Cells = append(r.Cells, since, workload, object.Spec.Application, object.Spec.ApplicationSet, status.Message)
	}
	return entry[*v1alpha1.Orphan]{object, []row{r}}
}

var phaseTones = map[v1alpha1.Phase]screen.Tone{
	v1alpha1.PhaseHeld: screen.Bad, v1alpha1.PhaseWaiting: screen.Notice, v1alpha1.PhaseDeleting: screen.Notice, v1alpha1.PhaseCollected: screen.Good,
}

// notes gives the cause and the way out once for each reason, from its first work.
func (c *orphansCommand) notes(hub *source.Hub, entries []entry[*v1alpha1.Orphan], gaps source.Gaps) {
	if c.list.printer == nil && len(entries) == 0 && gaps.Err == nil {
		if hub.Filter.Empty() && len(c.reasons) == 0 {
			c.log.Say("No orphans among %s.", count(hub.Store.Works.Len(), "work"))
		} else {
			c.log.Say("No orphans match the filters.")
		}
	}
	if c.list.printer == nil && len(entries) > 0 && !c.list.wide() && !c.list.noHeaders && !c.in.watch {
		told := sets.New[string]()
		c.log.Blank()
		for _, e := range entries {
			r := e.rows[0]
			if word := cmp.Or(r.Cells[4], r.Cells[3]); !told.Has(word) {
				told.Insert(word)
				c.log.Entry(r.Tone, word, fmt.Sprintf("(as for %s/%s): %s", e.object.Namespace, e.object.Spec.Work.Name, e.object.Status.Message))
			}
		}
		c.log.Say("For the evidence: kubectl gitops-gc explain CLUSTER/WORK")
	}
	c.noteLacking(gaps)
}
