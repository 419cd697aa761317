// Package lab_test checks the parts of the lab that other tests draw conclusions from.
package lab_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"open-cluster-management.io/gitops-gc/test/lab"
)

func TestRightsAuditAndRestart(t *testing.T) {
	ctx := t.Context()
	cluster, err := lab.For(t).StartCluster(ctx, lab.ClusterOptions{Audit: true, CRDs: lab.OptionalCRDs})
	require.NoError(t, err)
	reader, err := cluster.ServiceAccount(ctx, "team", "reader")
	require.NoError(t, err)
	list := func() error { return reader.Client.List(ctx, &corev1.ConfigMapList{}) }

	require.True(t, apierrors.IsForbidden(list()), "a new account has no rights")
	lab.Eventually(t, "the refusal in the audit log", func() error {
		requests, err := cluster.Requests(reader.Username, time.Time{})
		require.NoError(t, err)
		if text := fmt.Sprint(requests); !strings.Contains(text, "list /api/v1/configmaps (403)") {
			return fmt.Errorf("got %s", text)
		}
		return nil
	})

	require.NoError(t, cluster.Grant(ctx, reader, "cluster-admin"))
	lab.Eventually(t, "the grant", list)

	cluster.APIServer.Kill()
	require.Error(t, list())
	require.NoError(t, cluster.RestartAPIServer(ctx))
	lab.Eventually(t, "the same token to work after a restart", list)
}

func TestCloseLeavesNothing(t *testing.T) {
	t.Setenv(lab.KeepLogsEnv, "")
	l := lab.For(t)
	process, err := l.Start(lab.Command{Path: "sleep", Args: []string{"600"}})
	require.NoError(t, err)
	require.NoError(t, process.Alive())

	l.Close(false)
	require.Error(t, process.Alive())
	require.NoDirExists(t, l.Dir)
	require.NoDirExists(t, l.LogDir)
}

func TestProcessesDoNotSeeTheUsersKubeconfig(t *testing.T) {
	t.Setenv("KUBECONFIG", "/production")
	t.Setenv("KUBERNETES_SERVICE_HOST", "production")
	l := lab.For(t)
	env, err := l.Run(t.Context(), lab.Command{Path: "env"})
	require.NoError(t, err)
	require.NotContains(t, env, "production")
	require.Contains(t, env, "HOME="+l.Dir)
}
