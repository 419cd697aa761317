package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/cli/screen"
	"open-cluster-management.io/gitops-gc/pkg/cli/source"
	"open-cluster-management.io/gitops-gc/pkg/evidence"
	"open-cluster-management.io/gitops-gc/pkg/orphan"
)

// explanation is one work's verdict with all that it rests on.
type explanation struct {
	metav1.TypeMeta `json:",inline"`

	Cluster string          `json:"cluster"`
	Work    string          `json:"work"`
	Action  orphan.Action   `json:"action"`
	Reason  v1alpha1.Reason `json:"reason"`
	Cause   v1alpha1.Reason `json:"cause,omitempty"`
	Message string          `json:"message"`
	// Chain is the objects from the placement to the cluster.
	Chain  []link        `json:"chain"`
	Checks []checkResult `json:"checks,omitempty"`
	// Workload is what a deletion does to it, in a word, and Deletion says it in full.
	Workload string `json:"workload"`
	Deletion string `json:"deletion"`

	finding *evidence.Finding
	fate    fate
}

type checkResult struct {
	Name    string          `json:"name"`
	Outcome orphan.Outcome  `json:"outcome"`
	Reason  v1alpha1.Reason `json:"reason,omitempty"`
	Finding string          `json:"finding"`
}

func (c checkResult) describe() string {
	if c.Reason != "" {
		return fmt.Sprintf("%s: %s (%s)", c.Name, c.Finding, c.Reason)
	}
	return c.Name + ": " + c.Finding
}

func (p *plugin) explain() *cobra.Command {
	in, out := &input{freshApplications: true}, &output{}
	command := &cobra.Command{
		Use:   "explain [CLUSTER/]WORK | [NAMESPACE/]APPLICATION",
		Short: "Show the evidence for the verdict on a work or an Application",
		Long: `Show a work as a tree from its Placement to its cluster, each check with its
evidence, and what a deletion would destroy. An Application's name shows all
the works that were made for it, the orphans first.`,
		Example: `  # Why does this application still run on cluster east?
  kubectl gitops-gc explain shop-east

  # One work, from a dump
  kubectl gitops-gc explain east/shop-east-84b71 -f hub.yaml`,
		Args:              needsNames,
		ValidArgsFunction: p.completeWorks(in),
		RunE: func(command *cobra.Command, args []string) error {
			targets, err := parseTargets(args)
			if err != nil {
				return err
			}
			return p.show(command.Context(), in, func(hub *source.Hub) (view, error) { return p.readExplanations(command.Context(), hub, out, targets) })
		},
	}
	in.addWorkFilters(p, command)
	in.addFiles(command)
	out.add(command, false)
	return command
}

func (p *plugin) readExplanations(ctx context.Context, hub *source.Hub, out *output, targets []source.Target) (view, error) {
	var findings []*evidence.Finding
	for _, target := range targets {
		found, err := hub.Find(ctx, target)
		if err != nil {
			return view{}, err
		}
		orphans, others := splitOrphans(found)
		findings = slices.Concat(findings, orphans, others)
	}
	explanations := make([]explanation, len(findings))
	for i, f := range findings {
		explanations[i] = explanationOf(ctx, hub, f)
	}
	gaps := hub.Gaps(findings)
	return view{
		print: func() error {
			if out.printer != nil {
				return printList(p, out, explanations)
			}
			for i, e := range explanations {
				if i > 0 {
					p.out.Blank()
				}
				e.print(p.out, out.wide())
			}
			return nil
		},
		notes: func() { p.noteLacking(gaps) },
		doubt: gaps.Err,
	}, nil
}

func explanationOf(ctx context.Context, hub *source.Hub, f *evidence.Finding) explanation {
	v, fate := f.Verdict, fateOf(f, hub.Now())
	e := explanation{
		TypeMeta: typed("Explanation"), Cluster: f.Work.Namespace, Work: f.Work.Name,
		Action: v.Action, Reason: v.Reason, Cause: v.Cause, Message: v.Message,
		Chain: chainOf(ctx, hub, f), Workload: fate.word, Deletion: "Deleting the work " + fate.text + ".",
		finding: f, fate: fate,
	}
	if due := v.Until.Sub(hub.Now()); v.Action == orphan.Wait && v.Reason == v.Cause && f.Record != nil && due > 0 {
		e.Message += " That ends in " + age(hub.Now(), v.Until) + "."
	}
	for _, c := range v.Checks {
		e.Checks = append(e.Checks, checkResult{c.Name, c.Outcome, c.Reason, c.Finding})
	}
	return e
}

func (e *explanation) headline() (screen.Tone, string) {
	f, what := e.finding, "is an orphan"
	if e.Cause != "" {
		what += " (" + string(e.Cause) + ")"
	}
	switch {
	case e.Action == orphan.Unknown:
		return screen.Notice, "could not be judged: " + string(e.Reason)
	case e.Action == orphan.Keep:
		return screen.Good, "is not an orphan: " + string(e.Reason)
	case !f.IsOrphan():
		return screen.Notice, "is being deleted"
	case source.Unjudged(f):
		return screen.Bad, what
	}
	return phaseTones[f.Verdict.Phase()], what + ", " + string(f.Verdict.Phase()) + ": " + string(e.Reason)
}

var outcomeTones = map[orphan.Outcome]screen.Tone{
	orphan.Passes: screen.Good, orphan.Holds: screen.Bad, orphan.Overridden: screen.Notice, orphan.Unjudged: screen.Notice,
}

func (e *explanation) print(s *screen.Screen, wide bool) {
	tone, headline := e.headline()
	s.Entry(tone, e.Cluster+"/"+e.Work, headline)
	s.Say("%s", e.Message)
	s.Blank()
	s.Tree(treeOf(e.Chain))

	if len(e.Checks) > 0 {
		checks, unjudged := &screen.Node{Tone: screen.Strong, Label: "Checks"}, ""
		for _, c := range e.Checks {
			if c.Outcome == orphan.Unjudged && !wide {
				unjudged += ", " + c.Name
			} else {
				checks.Add(outcomeTones[c.Outcome], fmt.Sprintf("%-6s", c.Outcome), c.describe())
			}
		}
		if unjudged != "" {
			checks.Add(screen.Notice, string(orphan.Unjudged)+":", unjudged[len(", "):])
		}
		s.Blank()
		s.Tree(checks)
	}
	s.Blank()
	s.Entry(e.fate.tone, "Deleting the work", e.fate.text+".")
}
