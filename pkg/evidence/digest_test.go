package evidence

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"open-cluster-management.io/gitops-gc/pkg/apis/foreign"
	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
)

func decode[T any](t *testing.T, text string) *T {
	object := new(T)
	require.NoError(t, yaml.Unmarshal([]byte(text), object))
	return object
}

func TestSetGenerators(t *testing.T) {
	const decision = "{clusterDecisionResource: {configMapRef: cm, name: d}}"
	for generators, want := range map[string]struct {
		found           int
		only, malformed bool
	}{
		decision:                  {1, true, false},
		decision + ", {list: {}}": {1, false, false},
		"{matrix: {generators: [{git: {}}, {merge: {generators: [" + decision + "]}}]}}":                   {1, true, false},
		"{clusterDecisionResource: {configMapRef: cm}}":                                                    {0, false, true},
		"{clusterDecisionResource: {configMapRef: cm, name: d, labelSelector: {matchLabels: {a: b}}}}":     {0, false, true},
		"{clusterDecisionResource: {configMapRef: cm, labelSelector: {matchLabels: {a: '{{template}}'}}}}": {0, false, true},
		"{matrix: 7}, " + decision: {1, false, true},
	} {
		set := setOf(decode[foreign.ApplicationSet](t, "spec: {generators: ["+generators+"]}"))
		require.Len(t, set.Generators, want.found, generators)
		require.Equal(t, want.only, set.OnlyDecisions, generators)
		require.Equal(t, want.malformed, set.Malformed && set.Problem != "", generators)
	}
}

func TestOnlyTheFirstChildOfAMergeDecides(t *testing.T) {
	const decision = "{clusterDecisionResource: {configMapRef: cm, name: d}}"
	const first, second = "{merge: {generators: [" + decision + ", {clusters: {}}]}}", "{merge: {generators: [{clusters: {}}, " + decision + "]}}"
	for generators, want := range map[string]bool{
		decision: false, first: false, second: true, decision + ", " + second: true,
		"{matrix: {generators: [{git: {}}, " + first + "]}}":         false,
		"{matrix: {generators: [{git: {}}, " + second + "]}}":        true,
		"{matrix: {generators: [" + second + ", " + decision + "]}}": false,
	} {
		require.Equal(t, want, setOf(decode[foreign.ApplicationSet](t, "spec: {generators: ["+generators+"]}")).MergedIn, generators)
	}
}

func FuzzGenerator(f *testing.F) {
	f.Add([]byte(`{"merge":{"generators":[{"clusterDecisionResource":{"configMapRef":"a","labelSelector":{"matchLabels":{"a":"b"}}}}]}}`))
	f.Add([]byte(`{"matrix":{"generators":[null,{"clusterDecisionResource":{"name":"a"}}]}}`))
	f.Fuzz(func(t *testing.T, raw []byte) {
		set := setOf(&foreign.ApplicationSet{Spec: foreign.ApplicationSetSpec{Generators: []json.RawMessage{raw}}})
		require.Equal(t, len(set.Generators) > 0, set.OnlyDecisions)
		for _, g := range set.Generators {
			require.NotEqual(t, g.Name == "", g.Selector.Empty(), "a generator must not select every decision")
		}
	})
}

func TestPlacementCount(t *testing.T) {
	require.Nil(t, placementOf(decode[foreign.Placement](t, "{}")).Count)
	require.Equal(t, new(0), placementOf(decode[foreign.Placement](t, "status: {conditions: [{type: PlacementSatisfied}]}")).Count)
	require.Equal(t, new(3), placementOf(decode[foreign.Placement](t, "status: {numberOfSelectedClusters: 3}")).Count)
}

func TestVeleroCovers(t *testing.T) {
	for spec, covers := range map[string]bool{
		"{}":                           true,
		"{includedNamespaces: ['*']}":  true,
		"{includedNamespaces: [arg*]}": true,
		"{includedNamespaces: ['{argocd,other}']}":                     true,
		"{includedNamespaces: [old], namespaceMapping: {old: argocd}}": true,
		"{includedNamespaces: [other]}":                                false,
		"{excludedNamespaces: [argocd]}":                               false,
	} {
		require.Equal(t, covers, veleroRestoreOf(decode[foreign.VeleroRestore](t, "spec: "+spec)).covers("argocd"), spec)
	}
}

func TestUnknownRestorePhaseIsRunning(t *testing.T) {
	for phase, running := range map[string]bool{"": true, "Unknown": true, "OfNextYear": true, "Error": false, "Finished": false, "Enabled": false} {
		require.Equal(t, running, hubRestoreOf(&foreign.HubRestore{Status: foreign.RestoreStatus{Phase: phase}}).Running, phase)
	}
}

func TestConfigMaps(t *testing.T) {
	require.Nil(t, configMapOf(decode[corev1.ConfigMap](t, "{metadata: {name: kube-root-ca.crt}, data: {ca.crt: x}}")))
	require.False(t, configMapOf(decode[corev1.ConfigMap](t, "data: {apiVersion: example.com/v1, kind: ducks}")).ReadsDecisions)
	require.Error(t, configMapOf(decode[corev1.ConfigMap](t, "{metadata: {name: "+pullModelConfigMap+"}, data: {config.yaml: 'pullModel: ['}}")).Fault)
}

func TestHeardIsTheHubsClock(t *testing.T) {
	at := func(hour int) *metav1.Time { return new(metav1.Date(2025, 1, 2, hour, 0, 0, 0, time.UTC)) }
	report := &v1alpha1.ClusterReport{Status: v1alpha1.ClusterReportStatus{HeartbeatTime: at(23)}}
	require.Equal(t, at(23).Time, heard(report))
	report.Status.HeartbeatTime = new(metav1.NewTime(time.Now().Add(time.Hour)))
	require.False(t, heard(report).After(time.Now()))
	report.ManagedFields = []metav1.ManagedFieldsEntry{
		{Manager: v1alpha1.AgentFieldOwner, Subresource: "status", Time: at(1)},
		{Manager: v1alpha1.ManagerFieldOwner, Subresource: "status", Time: at(2)},
		{Manager: "kubectl-label", Time: at(3)},
	}
	require.Equal(t, at(1).Time, heard(report))
}
