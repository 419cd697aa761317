// Package cli_test runs the plugin's binary against a real API server: first with nothing of
// gitops-gc on it, then with the manager, and then with that dead. The tests play the other
// controllers and the agents.
package cli_test

import (
	"context"
	"flag"
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/test/lab"
	"open-cluster-management.io/gitops-gc/test/lab/stage"
)

var (
	cluster *lab.Cluster
	hub     stage.Hub
	scenes  atomic.Int32
)

func TestMain(m *testing.M) {
	// The tests spend their time waiting, not computing.
	_ = flag.Set("test.parallel", "16")
	lab.Main(m, func(ctx context.Context, l *lab.Lab) (err error) {
		cluster, err = l.StartCluster(ctx, lab.ClusterOptions{Name: "hub", Audit: true, CRDs: []lab.CRDSet{lab.OCMHubCRDs, lab.ArgoCDCRDs, lab.ApplicationSetCRD}})
		if err == nil {
			hub = stage.Hub{Identity: cluster.Identity}
		}
		return err
	})
}

func together(t *testing.T, name string, tests map[string]func(*scene)) {
	t.Run(name, func(t *testing.T) {
		for name, test := range tests {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				test(newScene(t))
			})
		}
	})
}

func TestPlugin(t *testing.T) {
	ctx := t.Context()
	together(t, "nothing installed", map[string]func(*scene){
		"audit": testAudit, "missing rights": testMissingRights, "missing CRDs": testMissingCRDs, "names": testNames,
		"release": testRelease, "release without proof": testReleaseWithoutProof, "release interrupted": testReleaseInterrupted,
		"refusals": testRefusals, "asking": testAsking, "watch": testWatch,
	})

	require.NoError(t, cluster.InstallCRDs(ctx, lab.GitOpsGCCRDs))
	t.Run("pause without a policy", func(t *testing.T) { testFirstPause(newScene(t)) })
	require.NoError(t, hub.Policy(ctx, "{movedGracePeriod: 0s, gracePeriod: 0s}"))
	manager, err := cluster.StartManager(ctx, lab.ServiceOptions{Args: []string{"--leader-elect=true"}})
	require.NoError(t, err)
	lab.Eventually(t, "the manager's summary", func() error {
		if out, err := cluster.Plugin(ctx, "status", "-o", "jsonpath={.manager.state}"); out != "Running" {
			return fmt.Errorf("it is %s: %w", out, err)
		}
		return nil
	})
	together(t, "installed", map[string]func(*scene){
		"approve and restore": testApproveAndRestore, "firm hold": testFirmHold, "keep": testKeep,
		"few requests": testFewRequests, "breaker": testBreaker, "reports": testReports,
	})
	t.Run("pause", func(t *testing.T) { testPause(newScene(t)) })
	t.Run("dead manager", func(t *testing.T) { testDeadManager(newScene(t), manager) })
}

// scene is one test's own Argo CD namespace, two clusters, and a set "shop" that is placed on west.
type scene struct {
	*testing.T
	argo, east, west string
	// user is who runs the plugin. Its requests are recorded.
	user *lab.Identity
}

func newScene(t *testing.T) *scene {
	n, ctx := scenes.Add(1), t.Context()
	s := &scene{T: t, argo: fmt.Sprint("argo", n), east: fmt.Sprint("east", n), west: fmt.Sprint("west", n)}
	var err error
	s.user, err = cluster.User(fmt.Sprint("operator", n), "system:masters")
	s.must(err, hub.ArgoCD(ctx, s.argo), hub.Cluster(ctx, s.east), hub.Cluster(ctx, s.west),
		hub.Client.Create(ctx, stage.Set(s.argo, "shop", stage.DecisionGenerator("shop"))), hub.Place(ctx, s.argo, "shop", s.west))
	s.deploy(stage.App{Name: "shop-" + s.west, Set: "shop", Cluster: s.west})
	return s
}

func (s *scene) must(errs ...error) {
	s.Helper()
	for _, err := range errs {
		require.NoError(s, err)
	}
}

func (s *scene) deploy(app stage.App) *workv1.ManifestWork {
	app.Namespace = s.argo
	work, err := hub.Deploy(s.Context(), app)
	s.must(err)
	return work
}

// orphan leaves a work on east whose Application is gone. With set shop it has Moved; without a set
// it is Unexplained, and held because it would cascade.
func (s *scene) orphan(app stage.App, edits ...func(*workv1.ManifestWork)) *workv1.ManifestWork {
	app.Namespace, app.Cluster = s.argo, s.east
	work := app.Work("abcde")
	for _, edit := range edits {
		edit(work)
	}
	s.must(hub.Client.Create(s.Context(), work))
	// The manager may have collected it already.
	s.must(client.IgnoreNotFound(hub.MarkApplied(s.Context(), work)))
	return work
}

func (s *scene) moved() *workv1.ManifestWork {
	return s.orphan(stage.App{Name: "shop-" + s.east, Set: "shop"})
}

func name(work *workv1.ManifestWork) string { return client.ObjectKeyFromObject(work).String() }

func (s *scene) current(work *workv1.ManifestWork) *workv1.ManifestWork {
	s.Helper()
	now := &workv1.ManifestWork{}
	s.must(hub.Client.Get(s.Context(), client.ObjectKeyFromObject(work), now))
	return now
}

func (s *scene) untouched(work *workv1.ManifestWork) {
	s.Helper()
	assert.Equal(s, work.ResourceVersion, s.current(work).ResourceVersion)
}

func (s *scene) goes(work *workv1.ManifestWork) {
	s.Helper()
	lab.Eventually(s, name(work)+" to go", func() error { return hub.Gone(s.Context(), work) })
}

// restrict makes the user one who may read only these resources.
func (s *scene) restrict(resources ...string) {
	role := &rbacv1.ClusterRole{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "reader-"},
		Rules:      []rbacv1.PolicyRule{{APIGroups: []string{"*"}, Resources: resources, Verbs: []string{"get", "list", "watch"}}},
	}
	s.must(hub.Client.Create(s.Context(), role))
	var err error
	s.user, err = cluster.User(role.Name)
	s.must(err, cluster.Grant(s.Context(), s.user, role.Name))
	lab.Eventually(s, "the role to count", func() error { return s.user.Client.List(s.Context(), &workv1.ManifestWorkList{}, client.Limit(1)) })
}

type result struct {
	out, log string
	code     int
}

func (s *scene) command(format string, args ...any) lab.Command {
	path, err := lab.Binary(lab.PluginBinary)
	s.must(err)
	return lab.Command{Path: path, Args: strings.Fields(fmt.Sprintf(format, args...)), Kubeconfig: s.user.Kubeconfig}
}

// answer runs the plugin with this on its standard input.
func (s *scene) answer(stdin, format string, args ...any) result {
	cmd, err := cluster.Lab.Cmd(s.Context(), s.command(format, args...))
	s.must(err)
	var out, log strings.Builder
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &out, &log
	_ = cmd.Run() // The exit code tells.
	s.Logf("$ %s\n%s%s", strings.Join(cmd.Args[1:], " "), &out, &log)
	return result{out.String(), log.String(), cmd.ProcessState.ExitCode()}
}

func (s *scene) run(format string, args ...any) result { return s.answer("", format, args...) }

func (s *scene) ok(format string, args ...any) result {
	s.Helper()
	r := s.run(format, args...)
	require.Zero(s, r.code)
	return r
}

// fails expects one line on standard error, and nothing else.
func (s *scene) fails(want, format string, args ...any) {
	s.Helper()
	r := s.run(format, args...)
	assert.Equal(s, 2, r.code)
	assert.Empty(s, r.out)
	assert.Regexp(s, `^error: .*`+want+`.*\n$`, r.log)
}

func matching(pattern string, text func() string) func() error {
	return func() error {
		if got := text(); !regexp.MustCompile(pattern).MatchString(got) {
			return fmt.Errorf("it is:\n%s", got)
		}
		return nil
	}
}

// shows runs a command until its output matches.
func (s *scene) shows(pattern, format string, args ...any) {
	s.Helper()
	lab.Eventually(s, pattern, matching(pattern, func() string { return s.run(format, args...).out }))
}

// start runs the plugin in the background, and returns how to wait for its output.
func (s *scene) start(format string, args ...any) (process *lab.Process, prints func(pattern string)) {
	process, err := cluster.Lab.Start(s.command(format, args...))
	s.must(err)
	s.Cleanup(process.Kill)
	return process, func(pattern string) {
		s.Helper()
		lab.Eventually(s, pattern, matching(pattern, process.Log))
	}
}

func (s *scene) requests() []lab.Request {
	requests, err := cluster.Requests(s.user.Username, time.Time{})
	s.must(err)
	return requests
}
