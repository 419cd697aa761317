package agent

import (
	"errors"
	"flag"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/freshness"
)

// Options are the agent's settings. BindFlags describes each.
type Options struct {
	ClusterName        string
	Namespace          string
	Limits             freshness.Limits
	StuckAfter         time.Duration
	ShardInterval      time.Duration
	ScrapeTimeout      time.Duration
	Heartbeat          time.Duration
	ReadClusterSecrets bool
	RepairShards       bool
}

// BindFlags defines a flag for each option.
func (o *Options) BindFlags(flags *flag.FlagSet) {
	flags.StringVar(&o.ClusterName, "cluster-name", "", "This cluster's name on the hub: the namespace of its ClusterReport. Required.")
	flags.StringVar(&o.Namespace, "namespace", "open-cluster-management-agent-addon", "The agent's own namespace, which holds its leases.")
	flags.DurationVar(&o.Limits.Margin, "stale-margin", time.Minute, "An Application is Stale after twice Argo CD's refresh period, its jitter, and this margin.")
	flags.DurationVar(&o.Limits.Operation, "operation-stuck-after", 30*time.Minute, "How long a sync may run before it is OperationStuck.")
	flags.DurationVar(&o.StuckAfter, "teardown-stuck-after", 10*time.Minute, "How long an Application may be terminating before its teardown is stuck.")
	flags.DurationVar(&o.ShardInterval, "shard-interval", 10*time.Second, "The time between two checks of the shards. Three in a row confirm a fault.")
	flags.DurationVar(&o.ScrapeTimeout, "scrape-timeout", 10*time.Second, "The longest wait for the metrics of one controller replica.")
	flags.DurationVar(&o.Heartbeat, "heartbeat", v1alpha1.HeartbeatPeriod, "The mean time between two writes of an unchanged report. It can only be shortened.")
	flags.BoolVar(&o.ReadClusterSecrets, "read-cluster-secrets", false, "Read Argo CD's cluster Secrets, to name the shard that should own a destination.")
	flags.BoolVar(&o.RepairShards, "repair-shards", false, "Try to cure an unowned destination by creating and deleting a placeholder Application.")
}

// Validate names every flag with a bad value.
func (o *Options) Validate() error {
	var faults []error
	name := func(flag, value string) {
		if value == "" {
			faults = append(faults, fmt.Errorf("--%s is required", flag))
		} else if problems := validation.IsDNS1123Label(value); len(problems) > 0 {
			faults = append(faults, fmt.Errorf("--%s %q: %s", flag, value, strings.Join(problems, "; ")))
		}
	}
	positive := func(flag string, value time.Duration) {
		if value <= 0 {
			faults = append(faults, fmt.Errorf("--%s must be above 0, not %s", flag, value))
		}
	}
	name("cluster-name", o.ClusterName)
	name("namespace", o.Namespace)
	positive("stale-margin", o.Limits.Margin)
	positive("operation-stuck-after", o.Limits.Operation)
	positive("teardown-stuck-after", o.StuckAfter)
	positive("shard-interval", o.ShardInterval)
	positive("scrape-timeout", o.ScrapeTimeout)
	positive("heartbeat", o.Heartbeat)
	if o.Heartbeat > v1alpha1.HeartbeatPeriod {
		faults = append(faults, fmt.Errorf("--heartbeat must be at most %s, or the hub takes the agent for silent", v1alpha1.HeartbeatPeriod))
	}
	return errors.Join(faults...)
}
