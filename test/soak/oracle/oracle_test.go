package oracle

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
)

type write struct{ key, value string }

const workBody = `"metadata":{"namespace":"east","name":"shop-12345","uid":"w","annotations":{
	"apps.open-cluster-management.io/hub-application-namespace":"argocd","apps.open-cluster-management.io/hub-application-name":"shop"}},
	"spec":{"manifestConfigs":[{"resourceIdentifier":{"resource":"applications"},"updateStrategy":{"type":"ServerSideApply"}}],
	"workload":{"manifests":[{"kind":"Application","metadata":{"name":%q}}]}}`

func cluster(available string) write {
	return write{"cluster.open-cluster-management.io/managedclusters/east",
		`{"status":{"conditions":[{"type":"ManagedClusterConditionAvailable","status":"` + available + `"}]}}`}
}

func saved(payload string) write {
	return write{v1alpha1.Group + "/orphans/east/shop", `{"metadata":{"namespace":"east","name":"shop"},"spec":{"work":{"uid":"w"},"saved":{"work":{` + fmt.Sprintf(workBody, payload) + `}}}}`}
}

func TestJudgesADeletionByItsWindow(t *testing.T) {
	hub := []write{
		{v1alpha1.Group + "/collectionpolicies/default", `{"spec":{"movedGracePeriod":"5s","gracePeriod":"10m","restoreSettlePeriod":"1h",
			"breaker":{"minOrphans":5,"percent":10,"maxOrphans":50,"window":"1h"}}}`},
		{"apiextensions.k8s.io/customresourcedefinitions/applications.argoproj.io", `{"spec":{"versions":[{"served":true}]}}`},
		{"namespaces/argocd", `{}`},
		{"addon.open-cluster-management.io/managedclusteraddons/east/gitops-gc", `{"status":{"conditions":[{"type":"Available","status":"True"}]}}`},
		cluster("True"),
		{"argoproj.io/applications/argocd/shop", `{"metadata":{"name":"shop","uid":"12345-6","annotations":{"apps.open-cluster-management.io/ocm-managed-cluster":"east"}}}`},
		{worksFolder + "/east/shop-12345", "{" + fmt.Sprintf(workBody, "shop") + "}"},
	}
	leak, save, offline, online := write{key: "argoproj.io/applications/argocd/shop"}, saved("shop"), cluster("False"), cluster("True")

	for name, test := range map[string]struct {
		writes []write
		after  time.Duration
		breaks v1alpha1.Reason
	}{
		"a true orphan":                   {[]write{leak, save}, time.Hour, ""},
		"a hold that comes in the window": {[]write{leak, save, offline}, time.Hour, ""},
		"a hold that ends in the window":  {[]write{leak, offline, save, online}, time.Hour, ""},
		"a hold just before the window":   {[]write{leak, offline, save}, time.Hour, v1alpha1.ReasonClusterUnavailable},
		"a work in use":                   {[]write{save}, time.Hour, v1alpha1.ReasonInUse},
		"no copy":                         {[]write{leak}, time.Hour, RuleSavedCopy},
		"a copy of another payload":       {[]write{leak, saved("other")}, time.Hour, RuleSavedCopy},
		"the grace of another cause":      {[]write{leak, save}, time.Minute, RuleGrace},
	} {
		t.Run(name, func(t *testing.T) {
			o, start := New(nil), time.Now()
			o.ticks = []tick{{0, start}}
			for _, w := range slices.Concat(hub, test.writes) {
				var value []byte
				if w.value != "" {
					value = []byte(w.value)
				}
				if err := o.observe(o.revision+1, "/registry/"+w.key, value, start); err != nil {
					t.Fatal(err)
				}
			}
			err := o.observe(o.revision+1, "/registry/"+worksFolder+"/east/shop-12345", nil, start.Add(test.after))
			violation, found := errors.AsType[*Violation](err)
			if test.breaks == "" && err != nil || test.breaks != "" && (!found || !slices.Equal(violation.Rules, []v1alpha1.Reason{test.breaks})) {
				t.Errorf("want violation %q, got %v", test.breaks, err)
			}
		})
	}
}
