package cli

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/tools/clientcmd"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/cli/screen"
	"open-cluster-management.io/gitops-gc/pkg/version"
)

// sample is a dump of a real hub, with two orphans on cluster east.
const sample = "testdata/hub-with-two-leaks.yaml"

type result struct {
	out, log string
	code     int
}

// run runs a command line on 80 columns, with a kubeconfig that leads nowhere.
func run(t *testing.T, stdin, line string) result {
	t.Helper()
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, os.WriteFile(kubeconfig, []byte("current-context: none"), 0o600))
	t.Setenv("KUBECONFIG", kubeconfig)
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	t.Setenv("COLUMNS", "80")
	var out, log strings.Builder
	code := Run(t.Context(), append([]string{"kubectl-gitops_gc"}, strings.Fields(line)...), genericiooptions.IOStreams{In: strings.NewReader(stdin), Out: &out, ErrOut: &log})
	return result{out.String(), log.String(), code}
}

func flat(text string) string { return strings.Join(strings.Fields(text), " ") }

func sampleText(t *testing.T) string {
	text, err := os.ReadFile(sample)
	require.NoError(t, err)
	return string(text)
}

func fitsTheTerminal(t *testing.T, text string) {
	t.Helper()
	for line := range strings.Lines(text) {
		assert.LessOrEqual(t, utf8.RuneCountInString(strings.TrimSuffix(line, "\n")), 80, line)
	}
}

func TestTheSampleHasTwoOrphans(t *testing.T) {
	r := run(t, "", "orphans -f "+sample)
	assert.Equal(t, 0, r.code)
	assert.Equal(t, `CLUSTER  WORK                 CAUSE  PHASE  REASON
east     byserver-east-84b71  Moved  Held   ClusterUnavailable
east     preserve-east-26974  Moved  Held   ClusterUnavailable
`, r.out)
	assert.Regexp(t, `Not judged.* managedclusteraddons`, flat(r.log))
	fitsTheTerminal(t, r.log)

	var list v1alpha1.OrphanList
	require.NoError(t, json.Unmarshal([]byte(run(t, sampleText(t), "orphans -o json -f - -f "+sample).out), &list))
	assert.Equal(t, "List", list.Kind)
	require.Len(t, list.Items, 2)
	assert.Equal(t, "Orphan", list.Items[0].Kind)
	assert.EqualValues(t, "6f733918-b7de-4c49-abd8-890aa478d2d1", list.Items[0].Spec.Work.UID)

	assert.Regexp(t, `byserver-east-84b71 .* Deleted .*\n.*preserve-east-26974 .* Preserved `, run(t, "", "orphans -o wide -f "+sample).out)
	assert.Equal(t, exitFindings, run(t, "", "check -f "+sample).code)
	assert.Equal(t, 0, run(t, "", "check --cluster west -f "+sample).code)
}

func TestFilters(t *testing.T) {
	for filter, want := range map[string]string{
		"--cluster east,west": "byserver-east-84b71 preserve-east-26974", "--cluster west": "", "-n west": "",
		"-n argocd -A": "byserver-east-84b71 preserve-east-26974", "--set preserve": "preserve-east-26974", "--set argocd/byserver": "byserver-east-84b71",
		"--reason moved --set preserve": "preserve-east-26974", "--reason Keep": "", "--cluster-selector env=prod": "",
		"-l apps.open-cluster-management.io/application-set-hash=0496d88420a32862597b363bb5e4f8d85348049e": "byserver-east-84b71",
	} {
		r := run(t, "", "orphans -o jsonpath={.items[*].spec.work.name} -f "+sample+" "+filter)
		assert.Equal(t, result{out: want}, result{out: r.out, code: r.code}, filter)
	}
}

// available is a copy of a ManagedCluster that is newer than the sample's.
func available(name string) string {
	return fmt.Sprintf(`
---
{apiVersion: cluster.open-cluster-management.io/v1, kind: ManagedCluster, metadata: {name: %s, resourceVersion: "9000"},
 status: {conditions: [{type: ManagedClusterConditionAvailable, status: "True"}]}}`, name)
}

func TestWhatADumpLacksIsNoHold(t *testing.T) {
	newer := available("east")
	// The newer copy counts, before the older one or after it.
	for _, files := range []string{"-f - -f " + sample, "-f " + sample + " -f -"} {
		r := run(t, newer, "orphans "+files)
		assert.Regexp(t, `byserver-east-84b71 +Moved +Unjudged +-`, r.out)
		assert.NotContains(t, r.out+r.log, "Unreadable")
	}
	r := run(t, newer, "explain byserver-east -f - -f "+sample)
	assert.Equal(t, 1, strings.Count(r.out, "Unjudged"))
	assert.NotContains(t, r.out+r.log, "Unreadable")
	assert.Contains(t, r.out, "names west, and not east")
	assert.Contains(t, r.out, "Passes Membership")
	assert.Contains(t, flat(r.out), "deletes the Application and its workload")
	fitsTheTerminal(t, r.out)
	assert.NotContains(t, run(t, newer, "status -f - -f "+sample).out, "Unreadable")
}

func TestAPartialDumpDoesNotLookLikeADeletion(t *testing.T) {
	partial := available("east") + `
---
{apiVersion: v1, kind: Namespace, metadata: {name: other}}
---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: others.example.com}}`
	assert.Regexp(t, `Passes Argo CD.*\n.*Passes Namespace`, run(t, partial, "explain byserver-east -f - -f "+sample).out)

	elsewhere := strings.ReplaceAll(sampleText(t), "hub-application-namespace: argocd", "hub-application-namespace: team")
	assert.Contains(t, flat(run(t, elsewhere, "orphans -f -").log), "no Application at all in namespace team")
}

func TestNames(t *testing.T) {
	for _, name := range []string{
		"byserver-east-84b71", "east/byserver-east-84b71", "byserver-east", "argocd/byserver-east", "byserver-east -n east",
		"application/byserver-east", "manifestworks/east/byserver-east-84b71",
		strings.Fields(run(t, "", "orphans -o name -f "+sample).out)[0],
	} {
		assert.Equal(t, "byserver-east-84b71 Moved", flat(run(t, "", `explain -o jsonpath={.items[*]['work','cause']} -f `+sample+" "+name).out), name)
	}
	assert.Contains(t, run(t, "", "explain normal-west -f "+sample).out, "is not an orphan: InUse")
	assert.Equal(t, "east/\n:6\n", run(t, "", "__complete explain -f "+sample+" ea").out)
	assert.Equal(t, "east/preserve-east-26974\n:4\n", run(t, "", "__complete explain -f "+sample+" east/p").out)
	assert.Equal(t, "normal\n:4\n", run(t, "", "__complete orphans -f "+sample+" --set n").out)
}

func failsWith(t *testing.T, r result, want string) {
	t.Helper()
	assert.Equal(t, exitFailed, r.code)
	assert.Empty(t, r.out)
	assert.Regexp(t, `^error: .*`+regexp.QuoteMeta(want)+`.*\n$`, r.log)
}

func TestBadInputGetsOneLine(t *testing.T) {
	for line, want := range map[string]string{
		"orphans -f missing.yaml":                "missing.yaml: ",
		"orphans -f SAMPLE -o table":             `no output format "table"`,
		"orphans -f SAMPLE -o jsonpath={.a":      "unclosed action",
		"orphans -f SAMPLE -l a=(":               "label selector",
		"orphans -f SAMPLE -w":                   "--watch needs a hub",
		"orphans -f SAMPLE --reason Movd":        `no reason is named "Movd"`,
		"check -f SAMPLE --cluster eats":         `no cluster is named "eats"`,
		"check -f SAMPLE --set shop":             `no ApplicationSet is named "shop"`,
		"status -f SAMPLE -n nowhere":            `is named "nowhere"`,
		"explain -f SAMPLE":                      "needs the name",
		"explain -f SAMPLE nothing":              `no work or Application is named "nothing"`,
		"explain -f SAMPLE west/byserver-east":   "no work or Application",
		"explain -f SAMPLE ../x":                 "is not a name",
		"explain -f SAMPLE direct":               "no ManifestWork delivers it",
		"explain -f SAMPLE byserver":             "orphans --set byserver",
		"apps -f SAMPLE":                         "the files hold no clusterreports",
		"approve -f SAMPLE east/preserve-east":   "unknown shorthand flag",
		"approve east/a --dry-run=yes":           "none, client or server",
		"orphan-list":                            "unknown command",
		"status --kubeconfig missing-kubeconfig": "missing-kubeconfig",
	} {
		t.Run(line, func(t *testing.T) { failsWith(t, run(t, "", strings.ReplaceAll(line, "SAMPLE", sample)), want) })
	}
	for _, command := range []string{"orphans", "status", "check", "explain byserver-east"} {
		failsWith(t, run(t, strings.ReplaceAll(sampleText(t), "\n  kind: Application\n", "\n  kind: Other\n"), command+" -f -"), "the files hold no applications")
		failsWith(t, run(t, available("east"), command+" -f -"), "the files hold no manifestworks")
	}
}

func TestAHubThatDoesNotAnswer(t *testing.T) {
	gone := httptest.NewServer(nil)
	gone.Close()
	strict := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }))
	defer strict.Close()
	other := httptest.NewServer(http.NotFoundHandler())
	defer other.Close()
	empty := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, os.WriteFile(empty, nil, 0o600))

	for _, command := range []string{"status", "check", "orphans", "orphans -w", "explain a", "apps", "shards", "approve a", "release --all", "keep a", "restore a", "pause", "resume"} {
		t.Run(command, func(t *testing.T) {
			command += " --kubeconfig " + empty + " --server "
			failsWith(t, run(t, "", command+gone.URL), "cannot reach the hub at "+gone.Listener.Addr().String())
			failsWith(t, run(t, "", command+strict.URL), "log in again")
			failsWith(t, run(t, "", command+other.URL), "is not installed on this cluster")
		})
	}
	for _, command := range []string{"approve", "release --cluster= --yes", "keep --selector=", "restore"} {
		failsWith(t, run(t, "", command+" --kubeconfig "+empty+" --server "+gone.URL), "or --all")
	}

	defaults := clientcmd.ClusterDefaults
	defer func() { clientcmd.ClusterDefaults = defaults }()
	clientcmd.ClusterDefaults.Server = other.URL
	failsWith(t, run(t, "", "status --kubeconfig "+empty), "no hub is configured")
}

func report(cluster string, heard time.Time, status string) string {
	conditions := ""
	for _, kind := range []string{"AgentReporting", "ApplicationsFresh", "ShardsHealthy", "TeardownsProgressing", "NoLeftovers", "GuardInForce"} {
		conditions += fmt.Sprintf(`{type: %s, status: "True", reason: Healthy},`, kind)
	}
	return fmt.Sprintf(`
---
{apiVersion: %s, kind: ClusterReport, metadata: {namespace: %s, name: gitops-gc}, status: {heartbeatTime: %q, conditions: [%s], %s}}`,
		v1alpha1.GroupVersion, cluster, heard.Format(time.RFC3339), conditions, status)
}

const healthy = `totals: {applications: 1, states: {Fresh: 1}}, applications: [{namespace: argocd, name: normal-west, state: Fresh}]`

func TestReports(t *testing.T) {
	since := time.Now().Add(-50 * time.Hour).Format(time.RFC3339)
	files := report("west", time.Now(), healthy) + report("east", time.Now(), fmt.Sprintf(`
 totals: {applications: 5, states: {Stale: 4, Fresh: 1}, stuckTeardowns: 1, shardFindings: 1, leftovers: 1},
 applications: [{namespace: argocd, name: a, state: Stale, since: %[1]q, message: "Check the shards.\e[2J\u009b"},
  {namespace: argocd, name: b, state: Fresh, teardown: {since: %[1]q, stuck: true, message: Waits for a finalizer.}}],
 leftovers: [{reason: Evicting, name: c-12345, message: It goes in an hour.}],
 shards: [{instance: argocd, reason: Unowned, shard: 1, destination: in-cluster, since: %[1]q, message: Nobody claims it., remedy: Restart shard 1.}]`, since))

	assert.Equal(t, result{out: `CLUSTER  APPLICATION   STATE          SINCE
east     argocd/a      Stale          2d2h
  Check the shards.\u001b[2J\u009b
east     argocd/b      TeardownStuck  2d2h
  Waits for a finalizer.
east     c-12345       Evicting       -
  It goes in an hour.
east     (3-unlisted)  Stale          -
  The cluster's report is full, and only counts these.
`}, run(t, files, "apps -f -"))
	assert.Equal(t, "CLUSTER SHARD DESTINATION STATE SINCE east 1 in-cluster Unowned 2d2h Argo CD in argocd: Nobody claims it. Restart shard 1.", flat(run(t, files, "shards -f -").out))
	assert.Equal(t, "west argocd/normal-west Fresh -", flat(run(t, files, "apps --all --no-headers -n west -f -").out))
	for _, format := range []string{"wide", "json", "yaml", "jsonpath={.items[*].status.applications[*].message}"} {
		r := run(t, files, "apps -f - -o "+format)
		assert.Contains(t, r.out, "Check the shards.")
		assert.False(t, strings.ContainsAny(r.out, "\x1b\u009b"), format)
	}
	failsWith(t, run(t, files, "shards --cluster north -f -"), `no cluster named "north"`)
}

func TestASilentAgentIsNeverHealthy(t *testing.T) {
	for age, silent := range map[time.Duration]bool{time.Minute: false, time.Hour: true} {
		files := available("west") + report("west", time.Now().Add(-age), healthy)
		for _, command := range []string{"apps --all", "shards", "check"} {
			r := run(t, files, command+" --cluster west -f - -f "+sample)
			assert.Equal(t, silent, r.code != 0, command)
			assert.Equal(t, silent, strings.Contains(r.out, v1alpha1.ReasonAgentSilent), command)
		}
		for _, command := range []string{"apps --all", "apps --all -o jsonpath={..state}", "status", "explain normal-west"} {
			assert.Equal(t, !silent, strings.Contains(run(t, files, command+" -f - -f "+sample).out, "Fresh"), command)
		}
	}
}

func TestALargeFleetFitsOneScreen(t *testing.T) {
	var files strings.Builder
	for i := range 3500 {
		name := fmt.Sprintf("cluster-%04d", i)
		status := fmt.Sprintf("totals: {applications: 10, states: {Fresh: 9, %s: 1}}", []string{"Stale", "Erroring", "NeverReconciled"}[i%3])
		files.WriteString(report(name, time.Now().Add(-time.Duration(i%13)*time.Minute), status))
	}
	r := run(t, files.String(), "status -f - -f "+sample)
	fitsTheTerminal(t, r.out)
	assert.Less(t, strings.Count(r.out, "\n"), 20)
	assert.Regexp(t, `Problem +Agents +AgentSilent +269 +cluster-0012 \+268`, r.out)
}

func TestHelp(t *testing.T) {
	for _, command := range (&plugin{out: screen.New(nil)}).root().Commands() {
		r := run(t, "", command.Name()+" --help")
		assert.Regexp(t, `Examples:\n(  .*\n|\n)*  kubectl gitops-gc `+command.Name(), r.out)
		fitsTheTerminal(t, r.out)
	}
	for _, line := range []string{"version", "--version"} {
		assert.Equal(t, result{out: "kubectl-gitops_gc " + version.Version + "\n"}, run(t, "", line))
	}
}
