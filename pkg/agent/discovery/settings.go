package discovery

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/argoproj/argo-cd/v3/common"
	argotime "github.com/argoproj/pkg/v2/time"
	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/kubernetes/third_party/forked/golang/expansion"
)

// configMaps holds the data of one namespace's ConfigMaps, by name.
type configMaps map[string]map[string]string

// environment is a container's variables, resolved as the kubelet does.
type environment struct {
	values map[string]string
	// hidden are the variables that come from a Secret, which the agent does not read.
	hidden map[string]bool
	// missed are the hidden variables that were asked for.
	missed []string
}

func resolveEnvironment(container *corev1.Container, maps configMaps) *environment {
	env := &environment{values: map[string]string{}, hidden: map[string]bool{}}
	for _, source := range container.EnvFrom {
		if source.ConfigMapRef != nil {
			for key, value := range maps[source.ConfigMapRef.Name] {
				env.values[source.Prefix+key] = value
			}
		}
	}
	for _, variable := range container.Env {
		switch from := variable.ValueFrom; {
		case from == nil:
			env.values[variable.Name] = env.expand(variable.Value)
		case from.ConfigMapKeyRef != nil:
			if value, found := maps[from.ConfigMapKeyRef.Name][from.ConfigMapKeyRef.Key]; found {
				env.values[variable.Name] = value
			}
		case from.SecretKeyRef != nil:
			env.hidden[variable.Name] = true
		}
	}
	return env
}

func (e *environment) expand(text string) string {
	return expansion.Expand(text, expansion.MappingFuncFor(e.values))
}

func (e *environment) get(name string) string {
	if e.hidden[name] {
		e.missed = append(e.missed, name)
	}
	return e.values[name]
}

// number and seconds fall back to the default on a bad value, because Argo CD does.
func (e *environment) number(name string, fallback, least, most int) int {
	n, err := strconv.Atoi(e.get(name))
	if err != nil || n < least || n > most {
		return fallback
	}
	return n
}

func (e *environment) seconds(name string, fallback int64) int64 {
	text := e.get(name)
	if d, err := time.ParseDuration(text); err == nil && d >= 0 {
		return int64(d.Seconds())
	}
	if d, err := argotime.ParseDuration(text); err == nil && *d >= 0 {
		return int64(d.Seconds())
	}
	return fallback
}

// readSettings resolves a controller's settings: a flag wins over its variable.
func readSettings(container *corev1.Container, maps configMaps) Settings {
	env := resolveEnvironment(container, maps)
	defaultRefresh, defaultJitter := refreshDefaults(majorVersion(container.Image))
	s := Settings{
		Shards:    max(1, env.number(common.EnvControllerReplicas, 1, 0, math.MaxInt32)),
		Shard:     max(-1, env.number(common.EnvControllerShard, -1, -math.MaxInt32, math.MaxInt32)),
		Heartbeat: time.Duration(env.number(common.EnvControllerHeartbeatTime, 10, 10, 60)) * time.Second,
	}

	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	refresh := flags.Int64("app-resync", env.seconds("ARGOCD_RECONCILIATION_TIMEOUT", defaultRefresh), "")
	hardRefresh := flags.Int64("app-hard-resync", env.seconds("ARGOCD_HARD_RECONCILIATION_TIMEOUT", 0), "")
	jitter := flags.Int64("app-resync-jitter", env.seconds("ARGOCD_RECONCILIATION_JITTER", defaultJitter), "")
	namespaces := flags.StringSlice("application-namespaces", strings.Split(env.get("ARGOCD_APPLICATION_NAMESPACES"), ","), "")
	flags.IntVar(&s.MetricsPort, "metrics-port", common.DefaultPortArgoCDMetrics, "")
	flags.StringVar(&s.Algorithm, "sharding-method", cmp.Or(env.get(common.EnvControllerShardingAlgorithm), common.DefaultShardingAlgorithm), "")
	flags.BoolVar(&s.Dynamic, "dynamic-cluster-distribution-enabled", strings.EqualFold(env.get(common.EnvEnableDynamicClusterDistribution), "true"), "")
	if err := flags.Parse(commandLine(container, env)); err != nil {
		s.Unresolved = fmt.Sprintf("the controller's command line is not understood: %v", err)
	} else if len(env.missed) > 0 {
		s.Unresolved = fmt.Sprintf("the controller takes %s from a Secret", strings.Join(env.missed, ", "))
	}

	if *hardRefresh > 0 && (*refresh <= 0 || *hardRefresh < *refresh) {
		refresh = hardRefresh
	}
	s.Refresh, s.Jitter = duration(*refresh), duration(*jitter)
	for _, pattern := range *namespaces {
		if pattern = strings.TrimSpace(pattern); pattern != "" {
			s.ApplicationNamespaces = append(s.ApplicationNamespaces, pattern)
		}
	}
	return s
}

// duration caps a number of seconds, so that sums of a few cannot overflow.
func duration(seconds int64) time.Duration {
	return time.Duration(min(max(seconds, 0), math.MaxInt32)) * time.Second
}

// commandLine returns the container's words, including those of a script given to sh -c.
func commandLine(container *corev1.Container, env *environment) []string {
	var words []string
	for _, argument := range slices.Concat(container.Command, container.Args) {
		argument = env.expand(argument)
		if strings.Contains(argument, common.CommandApplicationController+" ") {
			words = append(words, strings.Fields(strings.NewReplacer(`"`, "", "'", "").Replace(argument))...)
		} else {
			words = append(words, argument)
		}
	}
	return words
}

// refreshDefaults are in seconds. Where the version is unknown they are the longer of each, which
// can delay an alarm by a little but cannot raise a false one.
func refreshDefaults(major uint) (refresh, jitter int64) {
	switch {
	case major == 0:
		return 180, 60
	case major < 3:
		return 180, 0
	default:
		return 120, 60
	}
}

// majorVersion is that of an image's tag, or 0. A tag of 1.x is OpenShift GitOps' own numbering.
func majorVersion(image string) uint {
	name, _, _ := strings.Cut(image[strings.LastIndex(image, "/")+1:], "@")
	_, tag, _ := strings.Cut(name, ":")
	parsed, err := version.ParseGeneric(tag)
	if err != nil || parsed.Major() < 2 {
		return 0
	}
	return parsed.Major()
}
