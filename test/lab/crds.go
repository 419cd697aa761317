package lab

import (
	"context"
	"fmt"
	"path/filepath"

	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// CRDSet is a group of CRD files, in a Go module or in this checkout.
type CRDSet struct {
	module string
	globs  []string
}

// The CRD sets.
var (
	// OCMHubCRDs are works, clusters, placements and the v1alpha1 add-on API.
	OCMHubCRDs = CRDSet{ocmAPIModule, []string{
		"work/v1/*_manifestworks.crd.yaml", "work/v1alpha1/*.crd.yaml", "addon/v1alpha1/*.crd.yaml",
		"cluster/v1/*.crd.yaml", "cluster/v1beta1/*.crd.yaml", "cluster/v1beta2/*.crd.yaml",
	}}
	// AddonV1beta1CRDs add the add-on API that current OCM speaks. They need its conversion webhook.
	AddonV1beta1CRDs = CRDSet{ocmAPIModule, []string{"addon/v1beta1/*.crd.yaml"}}
	// OCMSpokeCRDs are AppliedManifestWork and ClusterClaim.
	OCMSpokeCRDs = CRDSet{ocmAPIModule, []string{"work/v1/*_appliedmanifestworks.crd.yaml", "cluster/v1alpha1/*_clusterclaims.crd.yaml"}}
	// ArgoCDCRDs are Application and AppProject.
	ArgoCDCRDs = CRDSet{ArgoCDModule, []string{"manifests/crds/application-crd.yaml", "manifests/crds/appproject-crd.yaml"}}
	// ApplicationSetCRD is apart because it is large, and only a hub needs it.
	ApplicationSetCRD = CRDSet{ArgoCDModule, []string{"manifests/crds/applicationset-crd.yaml"}}
	// GitOpsGCCRDs are our own.
	GitOpsGCCRDs = CRDSet{"", []string{"manifests/crds/*.yaml"}}

	// RamenCRD, ACMRestoreCRD and VeleroRestoreCRD are stand-ins: the real names, and no schema.
	RamenCRD         = CRDSet{"", []string{"test/lab/crds/ramen.yaml"}}
	ACMRestoreCRD    = CRDSet{"", []string{"test/lab/crds/acm-restore.yaml"}}
	VeleroRestoreCRD = CRDSet{"", []string{"test/lab/crds/velero-restore.yaml"}}
	// ApplicationSetReportCRD is a stand-in too. ACM's real propagation controller does not start without it.
	ApplicationSetReportCRD = CRDSet{"", []string{"test/lab/crds/applicationset-report.yaml"}}

	// HubCRDs are what a hub with gitops-gc always has.
	HubCRDs = []CRDSet{OCMHubCRDs, ArgoCDCRDs, ApplicationSetCRD, GitOpsGCCRDs}
	// SpokeCRDs are what a managed cluster with Argo CD has.
	SpokeCRDs = []CRDSet{OCMSpokeCRDs, ArgoCDCRDs}
	// OptionalCRDs are what a hub may have for disaster recovery and backup.
	OptionalCRDs = []CRDSet{RamenCRD, ACMRestoreCRD, VeleroRestoreCRD}
)

// Files returns the set's files.
func (s CRDSet) Files() ([]string, error) {
	dir, err := Root()
	if s.module != "" {
		var module Module
		module, err = FindModule(s.module)
		dir = module.Dir
	}
	if err != nil {
		return nil, err
	}
	var files []string
	for _, glob := range s.globs {
		matches, err := filepath.Glob(filepath.Join(dir, glob))
		if err != nil || len(matches) == 0 {
			return nil, fmt.Errorf("no CRD matches %s in %s", glob, dir)
		}
		files = append(files, matches...)
	}
	return files, nil
}

// InstallCRDs creates or updates CRDs, and waits until they are served.
func (c *Cluster) InstallCRDs(_ context.Context, sets ...CRDSet) error {
	options := envtest.CRDInstallOptions{MaxTime: Timeout}
	for _, set := range sets {
		files, err := set.Files()
		if err != nil {
			return err
		}
		options.Paths = append(options.Paths, files...)
	}
	_, err := envtest.InstallCRDs(c.Config, options)
	return err
}
