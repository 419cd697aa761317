package addon

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	manifests "open-cluster-management.io/gitops-gc/manifests/agent"
)

// settings are what an AddOnDeploymentConfig's customizedVariables ask for.
type settings struct {
	args             []string
	rules            []rbacv1.PolicyRule
	argoCDNamespaces []string
}

// agentFlags maps a variable to the agent's flag. Values are checked here, where a mistake shows on
// the add-on and leaves the running agent alone, rather than by an agent that then fails to start.
var agentFlags = map[string]struct {
	flag  string
	check func(string) error
}{
	"guard":               {"guard", oneOf("enforce", "audit", "off")},
	"readClusterSecrets":  {"read-cluster-secrets", oneOf("true", "false")},
	"repairShards":        {"repair-shards", oneOf("true", "false")},
	"staleMargin":         {"stale-margin", positiveDuration},
	"operationStuckAfter": {"operation-stuck-after", positiveDuration},
	"teardownStuckAfter":  {"teardown-stuck-after", positiveDuration},
	"shardInterval":       {"shard-interval", positiveDuration},
	"scrapeTimeout":       {"scrape-timeout", positiveDuration},
	"logLevel":            {"zap-log-level", oneOf("error", "info", "debug")},
}

// parseSettings skips names that it does not know, because add-ons may share a configuration.
func parseSettings(variables []addonv1alpha1.CustomizedVariable) (settings, error) {
	var s settings
	for _, variable := range variables {
		var err error
		if variable.Name == "argoCDNamespaces" {
			s.argoCDNamespaces, err = namespaceList(variable.Value)
		} else if known, ok := agentFlags[variable.Name]; ok {
			err = known.check(variable.Value)
			s.args = append(s.args, "--"+known.flag+"="+variable.Value)
		}
		if err != nil {
			return settings{}, fmt.Errorf("customized variable %s is %q: %w", variable.Name, variable.Value, err)
		}
		if variable.Value == "true" {
			s.rules = append(s.rules, manifests.OptionalRules[variable.Name]...)
		}
	}
	return s, nil
}

func oneOf(values ...string) func(string) error {
	return func(value string) error {
		if !slices.Contains(values, value) {
			return fmt.Errorf("it must be one of %s", strings.Join(values, ", "))
		}
		return nil
	}
}

func positiveDuration(value string) error {
	if duration, err := time.ParseDuration(value); err != nil || duration <= 0 {
		return errors.New("it must be a duration above zero, such as 90s or 1h30m")
	}
	return nil
}

// namespaceList refuses an empty list, which would widen the rights to the whole cluster.
func namespaceList(value string) ([]string, error) {
	names := strings.Split(strings.ReplaceAll(value, ", ", ","), ",")
	if slices.ContainsFunc(names, func(name string) bool { return len(validation.IsDNS1123Label(name)) > 0 }) {
		return nil, errors.New("it must be names of namespaces with commas between them")
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}
