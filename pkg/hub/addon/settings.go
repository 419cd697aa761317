package addon

import (
	rbacv1 "k8s.io/api/rbac/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
)

type settings struct {
	args  []string
	rules []rbacv1.PolicyRule
}

func parseSettings([]addonv1alpha1.CustomizedVariable) (settings, error) { return settings{}, nil }
