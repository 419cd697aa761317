package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/orphan"
)

// reasons is the --reason flag.
type reasons []string

func knownReasons() (words []string) {
	for _, reason := range append(orphan.HoldReasons(),
		v1alpha1.ReasonMoved, v1alpha1.ReasonSuperseded, v1alpha1.ReasonRetargeted, v1alpha1.ReasonUnexplained,
		v1alpha1.ReasonApproved, v1alpha1.ReasonWaveOrder, v1alpha1.ReasonBudget, v1alpha1.ReasonDeletedByOther,
	) {
		words = append(words, string(reason))
	}
	slices.Sort(words)
	return words
}

func (r *reasons) add(command *cobra.Command) {
	command.Flags().StringSliceVar((*[]string)(r), "reason", nil, "Only orphans with one of these reasons or causes")
	_ = command.RegisterFlagCompletionFunc("reason", cobra.FixedCompletions(knownReasons(), cobra.ShellCompDirectiveNoFileComp))
}

func (r *reasons) check() error {
	for _, word := range *r {
		if !containsFold(knownReasons(), word) {
			return fmt.Errorf("no reason is named %q; there are %s", word, strings.Join(knownReasons(), ", "))
		}
	}
	return nil
}

func (r *reasons) has(reason, cause v1alpha1.Reason) bool {
	return len(*r) == 0 || containsFold(*r, string(reason)) || containsFold(*r, string(cause))
}

func containsFold(words []string, word string) bool {
	return slices.ContainsFunc(words, func(w string) bool { return strings.EqualFold(w, word) })
}
