package addon

import (
	"path"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	manifests "open-cluster-management.io/gitops-gc/manifests/agent"
	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
)

const (
	// hubKubeconfigSecret is written by the registration agent. Its kubeconfig names the certificate
	// files beside it, which client-go reloads when they are rotated.
	hubKubeconfigSecret = v1alpha1.AddonName + "-hub-kubeconfig"
	hubKubeconfigDir    = "/var/run/hub"
	// pullSecret is copied by the klusterlet into each namespace that has the add-on label.
	pullSecret          = "open-cluster-management-image-pull-credentials"
	addonNamespaceLabel = "addon.open-cluster-management.io/namespace"
)

// Manifests returns what runs the agent on cluster, in config.AgentInstallNamespace. The objects are
// typed, not templated, so no configured text can change their structure.
func Manifests(cluster *clusterv1.ManagedCluster, image string, config addonv1alpha1.AddOnDeploymentConfigSpec) ([]runtime.Object, error) {
	namespace := config.AgentInstallNamespace
	deployment := manifests.Deployment.DeepCopy()
	deployment.Namespace = namespace
	pod := &deployment.Spec.Template.Spec
	pod.ImagePullSecrets = []corev1.LocalObjectReference{{Name: pullSecret}}
	container := &pod.Containers[0]
	container.Args = append(container.Args, "--namespace="+namespace, "--cluster-name="+cluster.Name,
		"--hub-kubeconfig="+path.Join(hubKubeconfigDir, "kubeconfig"))
	mount(pod, "hub", hubKubeconfigDir, corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: hubKubeconfigSecret}})

	var err error
	if container.Image, err = mirrored(image, config.Registries, cluster); err != nil {
		return nil, err
	}
	settings, err := parseSettings(config.CustomizedVariables)
	if err != nil {
		return nil, err
	}
	container.Args = append(container.Args, settings.args...)
	schedule(deployment, config)

	var objects []runtime.Object
	if namespace != DefaultNamespace {
		objects = append(objects, sharedNamespace(namespace))
	}
	account := &corev1.ServiceAccount{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ServiceAccount"},
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: pod.ServiceAccountName},
	}
	objects = append(objects, account)
	objects = append(objects, roles(account, settings)...)
	objects = append(objects, proxy(deployment, config.ProxyConfig)...)
	return append(objects, deployment), nil
}

// sharedNamespace is created if need be, and never deleted: other add-ons or workloads may be in it.
func sharedNamespace(name string) *corev1.Namespace {
	return &corev1.Namespace{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Namespace"},
		ObjectMeta: metav1.ObjectMeta{
			Name:        name,
			Labels:      map[string]string{addonNamespaceLabel: "true"},
			Annotations: map[string]string{addonv1alpha1.DeletionOrphanAnnotationKey: ""},
		},
	}
}

// roles gives account its rights. The optional ones are cluster-wide unless settings name namespaces.
func roles(account *corev1.ServiceAccount, settings settings) []runtime.Object {
	clusterRole, own := manifests.ClusterRole.DeepCopy(), manifests.Role.DeepCopy()
	own.Namespace = account.Namespace
	namespaced := []*rbacv1.Role{own}
	if len(settings.argoCDNamespaces) == 0 {
		clusterRole.Rules = append(clusterRole.Rules, settings.rules...)
	} else if len(settings.rules) > 0 {
		for _, namespace := range settings.argoCDNamespaces {
			namespaced = append(namespaced, &rbacv1.Role{
				TypeMeta: own.TypeMeta, ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: own.Name + "-shards"}, Rules: settings.rules,
			})
		}
	}

	subjects := []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: account.Namespace, Name: account.Name}}
	objects := []runtime.Object{clusterRole, &rbacv1.ClusterRoleBinding{
		TypeMeta:   metav1.TypeMeta{APIVersion: clusterRole.APIVersion, Kind: "ClusterRoleBinding"},
		ObjectMeta: metav1.ObjectMeta{Name: clusterRole.Name},
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: clusterRole.Kind, Name: clusterRole.Name},
		Subjects:   subjects,
	}}
	for _, role := range namespaced {
		objects = append(objects, role, &rbacv1.RoleBinding{
			TypeMeta:   metav1.TypeMeta{APIVersion: role.APIVersion, Kind: "RoleBinding"},
			ObjectMeta: metav1.ObjectMeta{Namespace: role.Namespace, Name: role.Name},
			RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: role.Kind, Name: role.Name},
			Subjects:   subjects,
		})
	}
	return objects
}

func mount(pod *corev1.PodSpec, name, dir string, source corev1.VolumeSource) {
	pod.Volumes = append(pod.Volumes, corev1.Volume{Name: name, VolumeSource: source})
	pod.Containers[0].VolumeMounts = append(pod.Containers[0].VolumeMounts, corev1.VolumeMount{Name: name, MountPath: dir, ReadOnly: true})
}

// schedule applies node placement and resources. The last matching requirement wins.
func schedule(deployment *appsv1.Deployment, config addonv1alpha1.AddOnDeploymentConfigSpec) {
	pod := &deployment.Spec.Template.Spec
	if placement := config.NodePlacement; placement != nil {
		pod.NodeSelector, pod.Tolerations = placement.NodeSelector, placement.Tolerations
	}
	container := &pod.Containers[0]
	for _, requirement := range config.ResourceRequirements {
		// A pattern that does not parse names no container.
		if matches, _ := path.Match(requirement.ContainerID, "deployments:"+deployment.Name+":"+container.Name); matches {
			container.Resources = requirement.Resources
		}
	}
}
