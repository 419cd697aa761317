package addon

import (
	"cmp"

	"github.com/go-logr/logr"
	certificatesv1 "k8s.io/api/certificates/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"open-cluster-management.io/addon-framework/pkg/agent"
	"open-cluster-management.io/addon-framework/pkg/utils"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
)

// DefaultNamespace is where the agent runs unless its configuration says otherwise. It belongs to
// the klusterlet.
const DefaultNamespace = "open-cluster-management-agent-addon"

// agentAddon describes the add-on to the framework.
type agentAddon struct {
	image   string
	configs utils.AddOnDeploymentConfigGetter
	grant   agent.PermissionConfigFunc
	log     logr.Logger
}

func (a *agentAddon) Manifests(cluster *clusterv1.ManagedCluster, addon *addonv1alpha1.ManagedClusterAddOn) ([]runtime.Object, error) {
	config, err := a.config(addon)
	if err != nil {
		return nil, err
	}
	return Manifests(cluster, a.image, config)
}

// config returns the configuration that applies to addon, with its namespace filled in.
func (a *agentAddon) config(addon *addonv1alpha1.ManagedClusterAddOn) (addonv1alpha1.AddOnDeploymentConfigSpec, error) {
	var spec addonv1alpha1.AddOnDeploymentConfigSpec
	config, err := utils.GetDesiredAddOnDeploymentConfig(addon, a.configs)
	if err != nil {
		return spec, err
	}
	if config != nil {
		spec = config.Spec
	}
	spec.AgentInstallNamespace = cmp.Or(spec.AgentInstallNamespace, DefaultNamespace)
	return spec, nil
}

func (a *agentAddon) GetAgentAddonOptions() agent.AgentAddonOptions {
	return agent.AgentAddonOptions{
		AddonName:           v1alpha1.AddonName,
		SupportedConfigGVRs: []schema.GroupVersionResource{utils.AddOnDeploymentConfigGVR},
		// Otherwise the agent would start on defaults until the add-on manager names its configuration.
		ConfigCheckEnabled: true,
		HealthProber:       &agent.HealthProber{Type: agent.HealthProberTypeLease},
		AgentDeployTriggerClusterFilter: func(before, after *clusterv1.ManagedCluster) bool {
			const key = clusterv1.ClusterImageRegistriesAnnotationKey
			return before.Annotations[key] != after.Annotations[key]
		},
		Registration: &agent.RegistrationOption{
			CSRConfigurations: func(cluster *clusterv1.ManagedCluster, _ *addonv1alpha1.ManagedClusterAddOn) ([]addonv1alpha1.RegistrationConfig, error) {
				return []addonv1alpha1.RegistrationConfig{{SignerName: certificatesv1.KubeAPIServerClientSignerName, Subject: Subject(cluster.Name)}}, nil
			},
			AgentInstallNamespace: func(addon *addonv1alpha1.ManagedClusterAddOn) (string, error) {
				config, err := a.config(addon)
				return config.AgentInstallNamespace, err
			},
			CSRApproveCheck: func(cluster *clusterv1.ManagedCluster, addon *addonv1alpha1.ManagedClusterAddOn, csr *certificatesv1.CertificateSigningRequest) bool {
				err := checkRequest(cluster, addon, csr)
				if err != nil {
					a.log.Info("Not approving a certificate request", "csr", csr.Name, "cluster", cluster.Name, "cause", err.Error())
				}
				return err == nil
			},
			PermissionConfig: a.grant,
		},
	}
}
