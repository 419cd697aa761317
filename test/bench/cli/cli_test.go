// Package cli measures the plugin's binary on a large hub, on a real API server. The hub's objects
// and the agents' reports are staged; the manager is the real one.
package cli

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"open-cluster-management.io/gitops-gc/pkg/apis/foreign"
	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/test/lab"
	"open-cluster-management.io/gitops-gc/test/lab/stage"
)

var (
	clusters = flag.Int("clusters", 3500, "clusters on the hub, 20 or more")
	sets     = flag.Int("sets", 10, "ApplicationSets, each with one work on every cluster")
	samples  = flag.Int("samples", 3, "runs of each command, of which the median counts")
)

const argoCD = "argocd"

func clusterName(i int) string { return fmt.Sprintf("cluster-%04d", i) }

// left makes 5% of the works orphans: each set has moved away from every twentieth cluster.
func left(set, cluster int) bool { return (set+cluster)%20 == 0 }

type rig struct {
	*lab.Cluster
	hub     stage.Hub
	plugin  string
	orphans int
}

// BenchmarkPlugin builds one hub for all its parts, since that takes most of the time.
func BenchmarkPlugin(b *testing.B) {
	ctx := b.Context()
	cluster, err := lab.For(b).StartCluster(ctx, lab.ClusterOptions{Name: "hub", CRDs: []lab.CRDSet{lab.OCMHubCRDs, lab.ArgoCDCRDs, lab.ApplicationSetCRD}})
	require.NoError(b, err)
	r := &rig{Cluster: cluster, hub: stage.Hub{Identity: cluster.Identity}}
	r.plugin, err = lab.Binary(lab.PluginBinary)
	require.NoError(b, err)
	require.NoError(b, r.populate(ctx))

	b.Run("audit", r.audit)
	b.Run("dump", r.dump)
	b.Run("installed", r.installed)
}

func eachCluster(ctx context.Context, do func(ctx context.Context, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(16)
	for i := range *clusters {
		group.Go(func() error { return do(ctx, i) })
	}
	return group.Wait()
}

func (r *rig) populate(ctx context.Context) error {
	if err := r.hub.ArgoCD(ctx, argoCD); err != nil {
		return err
	}
	for set := range *sets {
		var placed []string
		for i := range *clusters {
			if !left(set, i) {
				placed = append(placed, clusterName(i))
			}
		}
		r.orphans += *clusters - len(placed)
		name := fmt.Sprint("app", set)
		if err := errors.Join(r.Client.Create(ctx, stage.Set(argoCD, name, stage.DecisionGenerator(name))), r.hub.Place(ctx, argoCD, name, placed...)); err != nil {
			return err
		}
	}
	if err := eachCluster(ctx, func(ctx context.Context, i int) error { return r.CreateNamespaces(ctx, clusterName(i)) }); err != nil {
		return err
	}
	press, err := stage.NewPress(r.Cluster)
	if err != nil {
		return err
	}
	mould, err := press.NewMould(ctx, argoCD)
	if err != nil {
		return err
	}
	for i := range *clusters {
		mould.Cluster(clusterName(i))
		for set := range *sets {
			mould.Deploy(fmt.Sprint("app", set), clusterName(i), left(set, i))
		}
	}
	return press.CatchUp(ctx)
}

// measure returns the median of a command's seconds, and the highest of its peak memory in MiB.
// Its output goes to check, or nowhere.
func (r *rig) measure(b *testing.B, check func(out string), path string, args ...string) (seconds, peak float64) {
	var times []float64
	for range *samples {
		cmd, err := r.Lab.Cmd(b.Context(), lab.Command{Path: path, Args: args, Kubeconfig: r.Kubeconfig})
		require.NoError(b, err)
		var out, log strings.Builder
		if cmd.Stderr = &log; check != nil {
			cmd.Stdout = &out
		}
		start := time.Now()
		require.NoError(b, cmd.Start())
		ended := make(chan error)
		go func() { ended <- cmd.Wait() }()
		// The peak that the kernel reports at the exit would include this process's own, from before the exec.
		for running := true; running; {
			select {
			case err := <-ended:
				require.NoError(b, err, log.String())
				running = false
			case <-time.After(20 * time.Millisecond):
				now, _ := lab.PeakMiB(cmd.Process.Pid) // It is 0 for a process that has just ended.
				peak = max(peak, now)
			}
		}
		if times = append(times, time.Since(start).Seconds()); check != nil {
			check(out.String())
		}
	}
	slices.Sort(times)
	return times[len(times)/2], peak
}

func (r *rig) listsEveryOrphan(b *testing.B) func(string) {
	return func(out string) { require.Equal(b, r.orphans, strings.Count(out, " Moved ")) }
}

// audit runs with nothing installed. The target is a speedup of 2 over kubectl, if that is on the PATH.
func (r *rig) audit(b *testing.B) {
	seconds, peak := r.measure(b, r.listsEveryOrphan(b), r.plugin, "orphans")
	b.ReportMetric(seconds, "audit-s")
	b.ReportMetric(peak, "audit-MiB")
	kubectl, err := exec.LookPath("kubectl")
	if err != nil {
		b.Log("no kubectl on the PATH to compare with")
		return
	}
	baseline, peak := r.measure(b, nil, kubectl, "get", "manifestworks,applications", "-A", "-o", "json")
	b.ReportMetric(baseline, "kubectl-s")
	b.ReportMetric(peak, "kubectl-MiB")
	b.ReportMetric(baseline/seconds, "speedup")
}

// dump reads the hub as one YAML List. The target is less memory than the file's size.
func (r *rig) dump(b *testing.B) {
	file, err := os.Create(filepath.Join(b.TempDir(), "hub.yaml"))
	require.NoError(b, err)
	defer file.Close()
	out := bufio.NewWriter(file)
	fmt.Fprint(out, "apiVersion: v1\nitems:\n")
	for _, kind := range []schema.GroupVersionKind{
		foreign.ApplicationKind, foreign.ApplicationSetKind, foreign.PlacementKind, foreign.PlacementKind.GroupVersion().WithKind("PlacementDecision"),
		schema.GroupVersion(workv1.GroupVersion).WithKind("ManifestWork"), schema.GroupVersion(clusterv1.GroupVersion).WithKind("ManagedCluster"),
	} {
		require.NoError(b, r.writeItems(b.Context(), out, kind))
	}
	fmt.Fprint(out, "kind: List\n")
	require.NoError(b, out.Flush())
	info, err := file.Stat()
	require.NoError(b, err)

	seconds, peak := r.measure(b, r.listsEveryOrphan(b), r.plugin, "orphans", "-f", file.Name())
	b.ReportMetric(seconds, "read-s")
	b.ReportMetric(peak, "peak-MiB")
	b.ReportMetric(float64(info.Size())/(1<<20), "file-MiB")
}

// writeItems writes what kubectl get -o yaml does, which would need gigabytes for it.
func (r *rig) writeItems(ctx context.Context, out io.Writer, kind schema.GroupVersionKind) error {
	for token := ""; ; {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(kind)
		if err := r.Client.List(ctx, list, client.Limit(500), client.Continue(token)); err != nil {
			return err
		}
		for i := range list.Items {
			list.Items[i].SetManagedFields(nil)
		}
		text, err := yaml.Marshal(list.Items)
		if err == nil {
			_, err = out.Write(text)
		}
		if token = list.GetContinue(); token == "" || err != nil {
			return err
		}
	}
}

// installed runs with the manager in Observe mode, so that the orphans stay, and a report from every
// cluster. The targets are 1 s for status and 0.5 s for explain.
func (r *rig) installed(b *testing.B) {
	ctx := b.Context()
	require.NoError(b, r.InstallCRDs(ctx, lab.GitOpsGCCRDs))
	require.NoError(b, r.hub.Policy(ctx, "{mode: Observe}"))
	require.NoError(b, eachCluster(ctx, r.report))
	manager, err := r.StartManager(ctx, lab.ServiceOptions{Args: []string{"--leader-elect=true"}})
	require.NoError(b, err)
	defer manager.Kill()
	require.NoError(b, manager.WaitReady(ctx))
	lab.Eventually(b, "the summary and the first orphan's record", func() error {
		policy, records := &v1alpha1.CollectionPolicy{}, &v1alpha1.OrphanList{}
		err := errors.Join(r.Client.Get(ctx, client.ObjectKey{Name: v1alpha1.PolicyName}, policy), r.Client.List(ctx, records, client.InNamespace(clusterName(0))))
		if held := int(policy.Status.Orphans.Held); err == nil && (held != r.orphans || len(records.Items) == 0) {
			err = fmt.Errorf("%d of %d are held, with %d records there", held, r.orphans, len(records.Items))
		}
		return err
	})

	app := "app0-" + clusterName(0)
	for _, c := range []struct{ metric, command, want string }{
		{"status-s", "status", "Running"},
		{"explain-work-s", "explain " + clusterName(0) + "/" + app + "-abcde", "Held: Observe"},
		{"explain-application-s", "explain " + app, "Held: Observe"},
		{"apps-s", "apps", "Stale"},
	} {
		seconds, _ := r.measure(b, func(out string) { require.Contains(b, out, c.want) }, r.plugin, strings.Fields(c.command)...)
		b.ReportMetric(seconds, c.metric)
	}
}

// report enables the add-on on a cluster, and writes its agent's report. One in a hundred has a stale Application.
func (r *rig) report(ctx context.Context, i int) error {
	report := &v1alpha1.ClusterReport{ObjectMeta: metav1.ObjectMeta{Namespace: clusterName(i), Name: v1alpha1.ReportName}}
	if err := errors.Join(r.hub.Enable(ctx, clusterName(i)), r.Client.Create(ctx, report)); err != nil {
		return err
	}
	status := &report.Status
	status.Totals = v1alpha1.ReportTotals{Applications: int32(*sets), Cascading: int32(*sets), States: map[v1alpha1.ApplicationState]int32{}}
	for set := range *sets {
		app := v1alpha1.ApplicationReport{
			Namespace: argoCD, Name: fmt.Sprintf("app%d-%s", set, clusterName(i)), State: v1alpha1.StateFresh,
			Deletion: &v1alpha1.DeletionImpact{Cascades: true, Resources: 12},
		}
		if set == 0 && i%100 == 0 {
			app.State = v1alpha1.StateStale
		}
		status.Applications = append(status.Applications, app)
		status.Totals.States[app.State]++
	}
	for _, kind := range []string{
		v1alpha1.ReportAgentReporting, v1alpha1.ReportApplicationsFresh, v1alpha1.ReportShardsHealthy,
		v1alpha1.ReportTeardownsProgressing, v1alpha1.ReportNoLeftovers, v1alpha1.ReportGuardInForce,
	} {
		meta.SetStatusCondition(&status.Conditions, metav1.Condition{Type: kind, Status: metav1.ConditionTrue, Reason: v1alpha1.ReportReasonHealthy})
	}
	return r.Client.Status().Update(ctx, report)
}
