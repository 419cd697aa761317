package teardown_test

import (
	"errors"
	"slices"
	"strings"
	"syscall"
	"testing"

	argov1 "github.com/argoproj/argo-cd/v3/pkg/apis/application/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/test/lab"
	"open-cluster-management.io/gitops-gc/test/lab/argocd"
	"open-cluster-management.io/gitops-gc/test/lab/drill"
)

const refusal = "is still used by Application"

func newShared(t *testing.T, argoCD *argocd.Instance, name string) *drill.Shared {
	s, err := drill.NewShared(t.Context(), argoCD, name)
	require.NoError(t, err)
	return s
}

func deployShared(t *testing.T, argoCD *argocd.Instance, name string, on bool) *drill.Shared {
	s := newShared(t, argoCD, name)
	require.NoError(t, s.Deploy(t.Context()))
	awaitShared(t, s, on)
	return s
}

// awaitShared waits until the hub knows of the Namespace, before anything has gone wrong.
func awaitShared(t *testing.T, s *drill.Shared, guarded bool) {
	t.Helper()
	awaitReport(t, s.Name+" to be reported as shared", func(status *v1alpha1.ClusterReportStatus) bool {
		return slices.ContainsFunc(status.SharedNamespaces, func(shared v1alpha1.SharedNamespace) bool {
			return shared.Name == s.Name && len(shared.Applications) == 2 && shared.Guarded == guarded
		})
	})
}

func requireMark(t *testing.T, s *drill.Shared, want string) {
	t.Helper()
	mark, err := s.Mark(t.Context())
	require.NoError(t, err)
	require.Equal(t, want, mark)
}

// outcome checks the Namespace once Holder has left it. With the guard it goes with its last user.
func outcome(t *testing.T, s *drill.Shared, on bool) {
	t.Helper()
	if on {
		require.NoError(t, s.Intact(t.Context()))
		requireMark(t, s, s.Other.InstanceName(s.ArgoCD.Namespace))
		require.NoError(t, s.Delete(t.Context(), s.Other))
	}
	require.NoError(t, s.WaitLost(t.Context()))
}

func forceSync(t *testing.T, name string, on bool) {
	s := deployShared(t, east.ArgoCD, name, on)
	state, err := s.ForceSync(t.Context())
	require.NoError(t, err)
	if !on {
		require.NoError(t, s.WaitLost(t.Context()))
		return
	}
	assert.Contains(t, state.Message, refusal)
	assert.Contains(t, state.Message, s.Other.QualifiedName())
	require.NoError(t, s.Intact(t.Context()))
}

func deleteHolder(t *testing.T, name string, on bool) {
	s := deployShared(t, east.ArgoCD, name, on)
	requireMark(t, s, s.Holder.Name)
	require.NoError(t, s.Delete(t.Context(), s.Holder))
	outcome(t, s, on)
}

// deleteHolderByLabel uses the second instance, with the survivor outside that instance's namespace.
func deleteHolderByLabel(t *testing.T, name string, on bool) {
	s := newShared(t, second, name)
	s.Other.Namespace = teamNamespace
	require.NoError(t, s.Deploy(t.Context()))
	awaitShared(t, s, on)
	requireMark(t, s, s.Holder.Name)
	require.NoError(t, s.Delete(t.Context(), s.Holder))
	outcome(t, s, on)
}

func prune(t *testing.T, name string, on bool) {
	ctx, s := t.Context(), deployShared(t, east.ArgoCD, name, on)
	require.NoError(t, f.Git.Commit(ctx, map[string]string{drill.NamespaceFile(s.Holder): "", drill.ContentFile(s.Holder): "", s.Holder.Spec.Source.Path + "/README": "empty"}))
	// The guard refuses the prune until the mark has moved.
	lab.Eventually(t, "the prune to succeed", func() error {
		state, err := s.Sync(ctx, s.Holder, argov1.SyncOperation{Prune: true})
		if err == nil && !state.Phase.Successful() {
			require.Contains(t, state.Message, refusal)
			return errors.New(state.Message)
		}
		return err
	})
	outcome(t, s, on)
}

// failingRepository has a survivor that only declares the Namespace, so its status loses every trace of it.
func failingRepository(t *testing.T, name string, on bool) {
	ctx, s := t.Context(), newShared(t, east.ArgoCD, name)
	s.Other.Spec.Destination.Namespace = "default"
	require.NoError(t, s.Deploy(ctx))
	awaitShared(t, s, on)
	// A sync of one resource replaces the record of the last full one.
	_, err := s.Sync(ctx, s.Other, argov1.SyncOperation{Resources: []argov1.SyncOperationResource{{Kind: "ConfigMap", Name: s.Other.Name}}})
	require.NoError(t, err)
	require.NoError(t, f.Git.Commit(ctx, map[string]string{drill.ContentFile(s.Other): "kind: ConfigMap\napiVersion: v1\nmetadata: ["}))
	require.NoError(t, s.WaitFor(ctx, s.Other, "lose the Namespace from its status", func() bool {
		require.NoError(t, east.ArgoCD.Refresh(ctx, s.Other.Name))
		return !slices.ContainsFunc(s.Other.Status.Resources, func(r argov1.ResourceStatus) bool { return r.Kind == "Namespace" })
	}))

	require.NoError(t, s.Delete(ctx, s.Holder))
	if on {
		requireMark(t, s, s.Other.Name)
	} else {
		require.NoError(t, s.WaitLost(ctx))
	}
}

func orphanInSharedNamespace(t *testing.T, name string, on bool) {
	ctx, s := t.Context(), newShared(t, east.ArgoCD, name)
	require.NoError(t, s.Deploy(ctx, s.Other))
	pulled := f.NewApplication(s.Holder.Name, east.Name)
	pulled.Spec.Source, pulled.Spec.Destination = s.Holder.Spec.Source, s.Holder.Spec.Destination
	require.NoError(t, f.Hub.Client.Create(ctx, pulled))
	work, err := f.WaitDeployed(ctx, pulled.Name)
	require.NoError(t, err)
	awaitShared(t, s, on)
	requireMark(t, s, pulled.Name)

	require.NoError(t, f.DeleteWithoutFinalizers(ctx, pulled))
	if !on {
		// Without the guard the collector holds, and it takes a person to cause the fault.
		lab.Eventually(t, "the hold", func() error { return f.OrphanIs(ctx, work, v1alpha1.PhaseHeld, v1alpha1.ReasonWouldDestroy) })
		lab.Consistently(t, "the Namespace to stay", settle, func() error { return errors.Join(f.Stays(ctx, work), s.Intact(ctx)) })
		require.NoError(t, f.Hub.Annotate(ctx, work, v1alpha1.ApprovedAnnotation, string(work.UID)))
	}
	lab.Eventually(t, "the collection", func() error { return f.OrphanIs(ctx, work, v1alpha1.PhaseCollected, v1alpha1.ReasonUnexplained) })
	outcome(t, s, on)
}

func agentStopped(t *testing.T, agent *lab.Service) {
	ctx := t.Context()
	// A killed agent would be started again.
	agent.Signal(syscall.SIGSTOP)
	defer agent.Signal(syscall.SIGCONT)
	s := newShared(t, east.ArgoCD, "no-agent")
	require.NoError(t, s.Deploy(ctx))
	require.NoError(t, east.Client.Delete(ctx, s.Holder))
	require.NoError(t, s.WaitFor(ctx, s.Holder, "be refused", func() bool {
		return slices.ContainsFunc(s.Holder.Status.Conditions, func(c argov1.ApplicationCondition) bool {
			return strings.Contains(c.Message, refusal+" "+s.Other.QualifiedName())
		})
	}))
	require.NoError(t, s.Intact(ctx))

	require.NoError(t, s.Delete(ctx, s.Other))
	require.NoError(t, east.ArgoCD.Refresh(ctx, s.Holder.Name))
	require.NoError(t, s.WaitLost(ctx))
}
