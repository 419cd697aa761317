package addon

import (
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"open-cluster-management.io/addon-framework/pkg/utils"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
)

const (
	proxyCADir  = "/var/run/proxy"
	proxyCAFile = "ca-bundle.crt"
)

// mirrored applies the last of registries that matches image, or else the cluster's own list.
func mirrored(image string, registries []addonv1alpha1.ImageMirror, cluster *clusterv1.ManagedCluster) (string, error) {
	for _, registry := range slices.Backward(registries) {
		source, mirror := strings.TrimSuffix(registry.Source, "/"), strings.TrimSuffix(registry.Mirror, "/")
		if mirror == "" {
			continue
		}
		if source == "" {
			return mirror + "/" + path.Base(image), nil
		}
		if rest, ok := strings.CutPrefix(image, source); ok && (rest == "" || strings.ContainsAny(rest[:1], "/:@")) {
			return mirror + rest, nil
		}
	}
	image, err := utils.OverrideImageByAnnotation(cluster.Annotations, image)
	if err != nil {
		return "", fmt.Errorf("reading the cluster's annotation %s: %w", clusterv1.ClusterImageRegistriesAnnotationKey, err)
	}
	return image, nil
}

// proxy sends the agent's requests to the hub through a proxy, and returns the objects that this needs.
func proxy(deployment *appsv1.Deployment, config addonv1alpha1.ProxyConfig) []runtime.Object {
	if config.HTTPProxy == "" && config.HTTPSProxy == "" {
		return nil
	}
	template := &deployment.Spec.Template
	container := &template.Spec.Containers[0]
	container.Env = append(container.Env,
		corev1.EnvVar{Name: "HTTP_PROXY", Value: literal(config.HTTPProxy)},
		corev1.EnvVar{Name: "HTTPS_PROXY", Value: literal(config.HTTPSProxy)},
		// The cluster's own API server is never behind the proxy.
		corev1.EnvVar{Name: "NO_PROXY", Value: strings.TrimSuffix("$(KUBERNETES_SERVICE_HOST),"+literal(config.NoProxy), ",")},
	)
	if len(config.CABundle) == 0 {
		return nil
	}
	bundle := &corev1.ConfigMap{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metav1.ObjectMeta{Namespace: deployment.Namespace, Name: "gitops-gc-proxy-ca"},
		Data:       map[string]string{proxyCAFile: string(config.CABundle)},
	}
	mount(&template.Spec, "proxy-ca", proxyCADir, corev1.VolumeSource{
		ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: bundle.Name}},
	})
	container.Args = append(container.Args, "--hub-proxy-ca="+path.Join(proxyCADir, proxyCAFile))
	// The agent reads the bundle at start, so a new one must replace the Pod.
	metav1.SetMetaDataAnnotation(&template.ObjectMeta, v1alpha1.Group+"/proxy-ca", fmt.Sprintf("%x", sha256.Sum256(config.CABundle)))
	return []runtime.Object{bundle}
}

// literal keeps the kubelet from expanding $(NAME) in text, such as a proxy's password.
func literal(text string) string {
	return strings.ReplaceAll(text, "$", "$$")
}
