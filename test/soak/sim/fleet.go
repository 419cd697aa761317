package sim

import (
	"fmt"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
)

const (
	argoAPI    = "argoproj.io/v1alpha1"
	clusterAPI = "cluster.open-cluster-management.io/v1beta1"
	workAPI    = "work.open-cluster-management.io/v1"

	backupNamespace = "backup"
)

var (
	// clusters are shared by all stories. One that breaks a cluster for good brings its own.
	clusters = []string{"c0", "c1", "c2", "c3", "c4", "c5", "c6", "c7"}

	policy          = ref{v1alpha1.GroupVersion.String(), "CollectionPolicy", "", v1alpha1.PolicyName}
	pullModelConfig = ref{"v1", "ConfigMap", "open-cluster-management", "multicluster-integrations-config"}
)

func namespace(name string) ref { return ref{"v1", "Namespace", "", name} }

func managedCluster(name string) ref {
	return ref{"cluster.open-cluster-management.io/v1", "ManagedCluster", "", name}
}

func addon(cluster string) ref {
	return ref{"addon.open-cluster-management.io/v1alpha1", "ManagedClusterAddOn", cluster, v1alpha1.AddonName}
}

func join(cluster string) action {
	return inOrder(create(namespace(cluster), `{}`), create(managedCluster(cluster), `{"spec":{"hubAcceptsClient":true}}`),
		setOnline(cluster, true), setAddon(cluster, true))
}

func setOnline(cluster string, online bool) action {
	return patchStatus(managedCluster(cluster), `{"conditions":[`+condition("ManagedClusterConditionAvailable", online)+`]}`)
}

func setAddon(cluster string, available bool) action {
	return inOrder(create(addon(cluster), `{"spec":{}}`), patchStatus(addon(cluster), `{"conditions":[`+condition("Available", available)+`]}`))
}

// report is an agent's word on what deleting one Application would do.
func report(a app, impact v1alpha1.DeletionImpact, guarded bool) action {
	r := ref{v1alpha1.GroupVersion.String(), "ClusterReport", a.cluster, v1alpha1.ReportName}
	totals := v1alpha1.ReportTotals{Applications: 1}
	if impact.Cascades {
		totals.Cascading = 1
	}
	listed := []v1alpha1.ApplicationReport{{Namespace: a.spokeNamespace, Name: a.name, State: v1alpha1.StateFresh, Deletion: &impact}}
	return inOrder(create(r, `{}`), patchStatus(r, fmt.Sprintf(`{"heartbeatTime":"$now","totals":%s,"applications":%s,"conditions":[%s,%s]}`,
		asJSON(totals), asJSON(listed), condition(v1alpha1.ReportAgentReporting, true), condition(v1alpha1.ReportGuardInForce, guarded))))
}

func (s *story) newCluster() string {
	name := "c-" + s.name
	s.play(change{"cluster " + name + " joins", join(name)})
	return name
}

// newNamespace makes a hub namespace with an Argo CD of its own.
func (s *story) newNamespace(prefix string) string {
	name := prefix + "-" + s.name
	s.play(change{"create namespace " + name, inOrder(create(namespace(name), `{}`), create(ref{"v1", "ConfigMap", name, "acm-placement"},
		`{"data":{"apiVersion":"`+clusterAPI+`","kind":"placementdecisions","statusListKey":"decisions","matchKey":"clusterName"}}`))})
	s.steps[len(s.steps)-1].first = true
	return name
}

// newTenant makes a hub namespace, and one Application in it that nothing ever happens to.
func (s *story) newTenant(prefix string) string {
	s.tenant = s.newNamespace(prefix)
	s.deploy(s.newApp("bystander-"+s.name, pick(s.planner, clusters...)))
	return s.tenant
}

// someClusters returns different shared clusters.
func (s *story) someClusters(count int) (names []string) {
	for _, i := range s.Perm(len(clusters))[:count] {
		names = append(names, clusters[i])
	}
	return names
}
