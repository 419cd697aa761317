package cli_test

import (
	"bufio"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/test/lab"
	"open-cluster-management.io/gitops-gc/test/lab/stage"
	"open-cluster-management.io/gitops-gc/test/lab/standin"
)

// disowned waits for the first half of a release, and returns the work as it then is.
func (s *scene) disowned(work *workv1.ManifestWork) (now *workv1.ManifestWork) {
	lab.Eventually(s, "a new spec", func() error {
		if now = s.current(work); now.Generation == work.Generation {
			return errors.New("it is unchanged")
		}
		return nil
	})
	return now
}

func (s *scene) stays(work *workv1.ManifestWork) {
	lab.Consistently(s, name(work), 1500*time.Millisecond, func() error {
		return hub.Client.Get(s.Context(), client.ObjectKeyFromObject(work), &workv1.ManifestWork{})
	})
}

func testRelease(s *scene) {
	works := []*workv1.ManifestWork{s.moved(), s.orphan(stage.App{Name: "old", Producer: stage.ACM28}, func(w *workv1.ManifestWork) { w.Spec.ManifestConfigs = nil })}
	process, _ := s.start("release --cluster %s --yes", s.east)
	for _, work := range works {
		now := s.disowned(work)
		assert.Equal(s, "true", now.Annotations[v1alpha1.KeepAnnotation])
		assert.Equal(s, workv1.DeletePropagationPolicyTypeOrphan, now.Spec.DeleteOption.PropagationPolicy)
		require.Len(s, now.Spec.ManifestConfigs, 1)
		assert.Equal(s, workv1.UpdateStrategyTypeCreateOnly, now.Spec.ManifestConfigs[0].UpdateStrategy.Type)
		// It is Applied, but at the generation before.
		s.stays(work)
		s.must(hub.MarkApplied(s.Context(), now))
		s.goes(work)
	}
	s.must(process.Wait())
}

func testReleaseWithoutProof(s *scene) {
	work := s.moved()
	r := s.run("release %s --yes --timeout 1s", name(work))
	assert.Equal(s, 2, r.code)
	assert.Contains(s, r.log, "did not confirm")
	s.must(hub.MarkApplied(s.Context(), s.current(work)))
	assert.Equal(s, name(work)+" released\n", s.ok("release %s --yes", name(work)).out)
	s.goes(work)
}

func testReleaseInterrupted(s *scene) {
	ctx := s.Context()
	rewritten := s.moved()
	app := stage.App{Namespace: s.argo, Name: "back", Cluster: s.east}
	wanted := s.deploy(app)
	s.must(hub.Annotate(ctx, app.Object(), standin.ClusterAnnotation, s.west))
	process, _ := s.start("release --cluster %s --yes", s.east)

	now := s.disowned(rewritten)
	now.Spec = rewritten.Spec
	s.must(hub.Client.Update(ctx, now), hub.MarkApplied(ctx, now))
	now = s.disowned(wanted)
	s.must(hub.Annotate(ctx, app.Object(), standin.ClusterAnnotation, s.east), hub.MarkApplied(ctx, now))

	require.Error(s, process.Wait())
	assert.Contains(s, process.Log(), "somebody changed the work")
	assert.Contains(s, process.Log(), "uses it again")
	s.current(rewritten)
	s.current(wanted)
}

func testRefusals(s *scene) {
	frozen, used := s.orphan(stage.App{Name: "frozen"}, readOnly), s.deploy(stage.App{Name: "used", Cluster: s.east})
	leaving := s.orphan(stage.App{Name: "leaving"}, func(w *workv1.ManifestWork) { w.Finalizers = []string{stage.WorkFinalizer} })
	s.must(hub.Client.Delete(s.Context(), leaving))
	fine := s.moved()
	for _, command := range []string{"release", "approve"} {
		s.fails("ReadOnly", "%s %s %s --yes", command, name(fine), name(frozen))
		s.fails("InUse", "%s %s --yes", command, name(used))
		s.fails("already being deleted", "%s %s --yes", command, name(leaving))
		assert.Equal(s, 1, strings.Count(s.ok("%s --cluster %s --dry-run", command, s.east).out, "(dry run)"))
	}
	assert.False(s, slices.ContainsFunc(s.requests(), lab.Request.IsWrite))
}

func testAsking(s *scene) {
	work := s.moved()
	for _, command := range []string{"approve", "keep", "release"} {
		for _, answer := range []string{"", "n\n"} {
			r := s.answer(answer, "%s %s", command, name(work))
			assert.Equal(s, 2, r.code)
			assert.Regexp(s, `(?s)`+work.Name+`.*1 work\? \[y/N\].*nothing was changed`, r.log)
		}
		assert.Contains(s, s.ok("%s %s --dry-run=server", command, name(work)).out, "(server dry run)")
	}
	s.untouched(work)

	// The answer is about the work that was shown, and not about one that took its name.
	cmd, err := cluster.Lab.Cmd(s.Context(), s.command("keep %s", name(work)))
	s.must(err)
	answer, err := cmd.StdinPipe()
	s.must(err)
	log, err := cmd.StderrPipe()
	s.must(err, cmd.Start())
	messages := bufio.NewReader(log)
	_, err = messages.ReadString('?')
	s.must(err, hub.Client.Delete(s.Context(), work))
	work = s.moved()
	_, err = io.WriteString(answer, "y\n")
	s.must(err)
	rest, _ := io.ReadAll(messages)
	require.Error(s, cmd.Wait())
	assert.Contains(s, string(rest), "replaced after it was shown")
	s.untouched(work)

	assert.Zero(s, s.answer("Y\r\n", "keep %s", name(work)).code)
	assert.Equal(s, "true", s.current(work).Annotations[v1alpha1.KeepAnnotation])
}

func testApproveAndRestore(s *scene) {
	s.must(hub.Enable(s.Context(), s.east))
	work, other := s.orphan(stage.App{Name: "alone"}), s.orphan(stage.App{Name: "other"})
	s.fails("no collected work", "restore %s --yes", name(work))
	assert.Regexp(s, `Overrides WouldCascade.*deletes the Application and its workload`, s.ok("approve %s --yes", name(work)).log)
	s.goes(work)
	s.untouched(other)

	s.shows(`alone-abcde +Unexplained +Collected +Approved`, "orphans --collected --cluster %s", s.east)
	s.fails("is gone", "explain %s", name(work))
	s.ok("restore %s --dry-run=server", name(work))
	s.must(hub.Gone(s.Context(), work))
	assert.Contains(s, s.ok("restore %s --yes", name(work)).log, "do not come back")
	restored := s.current(work)
	assert.Equal(s, work.Spec, restored.Spec)
	assert.Equal(s, work.Labels, restored.Labels)
	assert.NotContains(s, restored.Annotations, v1alpha1.ApprovedAnnotation)
	assert.Contains(s, s.ok("explain %s", name(work)).out, "Held: Keep")
	s.fails("a work of that name exists", "restore %s --yes", name(work))
}

func testFirmHold(s *scene) {
	work, withdrawn := s.orphan(stage.App{Name: "alone"}), s.orphan(stage.App{Name: "other"})
	assert.Regexp(s, `(?s)does not override AddonUnavailable.*2 of these will stay held`, s.ok("approve --cluster %s --yes", s.east).log)
	s.ok("approve --undo %s --yes", name(withdrawn))
	s.stays(work)
	s.must(hub.Enable(s.Context(), s.east))
	s.goes(work)
	s.stays(withdrawn)
}

func testKeep(s *scene) {
	work := s.moved()
	s.ok("keep --set %s/shop --yes", s.argo)
	s.fails("does not override Keep", "approve %s --yes", name(work))
	s.must(hub.Enable(s.Context(), s.east))
	s.stays(work)
	assert.Contains(s, s.ok("keep --undo %s --yes", name(work)).log, "will be collected as Moved")
	s.goes(work)
}

func testFirstPause(s *scene) {
	policy := &v1alpha1.CollectionPolicy{}
	policy.Name = v1alpha1.PolicyName
	assert.Contains(s, s.ok("resume").out, "already")
	s.ok("pause --dry-run=server")
	s.must(hub.Gone(s.Context(), policy))
	s.ok("pause")
	s.must(hub.Client.Get(s.Context(), client.ObjectKeyFromObject(policy), policy))
	assert.Equal(s, v1alpha1.ModeObserve, policy.Spec.Mode)
	s.ok("resume")
}

func testPause(s *scene) {
	s.ok("pause")
	s.must(hub.Enable(s.Context(), s.east))
	work := s.moved()
	s.shows(`Held orphans +Observe(.|\n)*mode Observe`, "status -o wide")
	s.ok("resume --dry-run")
	s.untouched(work)
	s.ok("resume")
	s.goes(work)
}
