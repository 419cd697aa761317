package orphan

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/validation"

	"open-cluster-management.io/gitops-gc/pkg/propagation"
)

func inWave(name, parent string, wave int, action Action) *Case {
	return &Case{
		Work:    &propagation.Work{NamespacedName: ref("east", name)},
		Payload: &propagation.Payload{Parent: parent, Wave: &wave},
		Verdict: Verdict{Action: action},
	}
}

func TestOrder(t *testing.T) {
	with := func(c *Case, edit func(*Case)) *Case { edit(c); return c }
	noWave := func(c *Case) { c.Payload.Wave = nil }
	unread := func(c *Case) { c.Payload = nil }
	since := func(ago time.Duration) func(*Case) { return func(c *Case) { c.InFlight = now.Add(-ago) } }
	for name, c := range map[string]struct {
		cases []*Case
		// want is the reason that work "a" waits, or empty if it goes.
		want string
	}{
		"highest goes":                 {[]*Case{inWave("a", "p", 1, Collect), inWave("b", "p", 0, Hold)}, ""},
		"equal waves go together":      {[]*Case{inWave("a", "p", 1, Collect), inWave("b", "p", 1, Leaving)}, ""},
		"lower waits for a held one":   {[]*Case{inWave("a", "p", 0, Collect), inWave("b", "p", 1, Hold)}, "WaveOrder"},
		"lower waits for a stuck one":  {[]*Case{inWave("a", "p", 0, Collect), with(inWave("b", "p", 1, Leaving), since(time.Hour))}, "WaveOrder"},
		"another parent does not hold": {[]*Case{inWave("a", "p", 0, Collect), inWave("b", "q", 1, Hold), inWave("c", "", 1, Hold)}, ""},
		"parentless waves are a group": {[]*Case{inWave("a", "", 0, Collect), inWave("b", "", 1, Wait)}, "WaveOrder"},
		"no wave under a parent is 0":  {[]*Case{with(inWave("a", "p", 0, Collect), noWave), inWave("b", "p", 1, Wait)}, "WaveOrder"},
		"no wave and no parent":        {[]*Case{with(inWave("a", "", 0, Collect), noWave), inWave("b", "", 1, Wait), with(inWave("c", "", 0, ""), unread)}, ""},
		"an unread wave may be higher": {[]*Case{inWave("a", "p", 9, Collect), with(inWave("b", "", 0, ""), unread)}, "WaveOrder"},
		"due, and to be read again":    {[]*Case{with(inWave("a", "", 0, Collect), unread)}, "WaveOrder"},
		"a frozen work is no orphan":   {[]*Case{inWave("a", "p", 0, Collect), inWave("b", "p", 1, Keep)}, ""},
		"claimed, then overtaken":      {[]*Case{with(inWave("a", "p", 0, Collect), since(0)), inWave("b", "p", 1, Wait)}, "WaveOrder"},
		"no free slot":                 {[]*Case{inWave("a", "p", 0, Collect), with(inWave("b", "q", 0, Leaving), since(time.Minute))}, "Budget"},
		"stuck frees its slot":         {[]*Case{inWave("a", "p", 0, Collect), with(inWave("b", "q", 0, Leaving), since(10*time.Minute))}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			Order(c.cases, Settings{PerCluster: 1, StuckAfter: 10 * time.Minute}, now)
			require.Equal(t, c.want, string(c.cases[0].Verdict.Reason))
			require.Equal(t, c.want == "", c.cases[0].Verdict.Action == Collect)
		})
	}
}

func TestRecordNameIsValidForAnyWork(t *testing.T) {
	for _, name := range []string{"a", strings.Repeat("a", 253), strings.Repeat("a", 243) + ".bcdefghij"} {
		record := RecordName(&propagation.Work{NamespacedName: ref("east", name), UID: "0123abcd-ef"})
		require.Empty(t, validation.IsDNS1123Subdomain(record.Name))
		require.True(t, strings.HasSuffix(record.Name, "a-0123abcd"))
	}
}
