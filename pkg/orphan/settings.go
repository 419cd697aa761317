package orphan

import (
	"cmp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
)

// Settings is a CollectionPolicy's spec with every default filled in.
type Settings struct {
	Observe            bool
	AllowCascade       bool
	MovedGrace         time.Duration
	Grace              time.Duration
	RestoreSettle      time.Duration
	Retention          time.Duration
	BreakerMin         int
	BreakerPercent     int
	BreakerMax         int
	BreakerWindow      time.Duration
	PerCluster         int
	StuckAfter         time.Duration
	PullModelNamespace string
}

// SettingsOf fills in the defaults, which are the CRD's. An absent policy is the zero spec.
func SettingsOf(spec v1alpha1.CollectionPolicySpec) Settings {
	duration := func(d *metav1.Duration, fallback time.Duration) time.Duration {
		return ptr.Deref(d, metav1.Duration{Duration: fallback}).Duration
	}
	return Settings{
		Observe:            cmp.Or(spec.Mode, v1alpha1.ModeCollect) != v1alpha1.ModeCollect,
		AllowCascade:       spec.AllowCascade,
		MovedGrace:         duration(spec.MovedGracePeriod, 5*time.Second),
		Grace:              duration(spec.GracePeriod, 10*time.Minute),
		RestoreSettle:      duration(spec.RestoreSettlePeriod, time.Hour),
		Retention:          duration(spec.Retention, 7*24*time.Hour),
		BreakerMin:         int(ptr.Deref(spec.Breaker.MinOrphans, 5)),
		BreakerPercent:     int(ptr.Deref(spec.Breaker.Percent, 10)),
		BreakerMax:         int(ptr.Deref(spec.Breaker.MaxOrphans, 50)),
		BreakerWindow:      duration(spec.Breaker.Window, time.Hour),
		PerCluster:         int(ptr.Deref(spec.Budget.PerCluster, 10)),
		StuckAfter:         duration(spec.Budget.StuckAfter, 10*time.Minute),
		PullModelNamespace: cmp.Or(spec.PullModelNamespace, "open-cluster-management"),
	}
}

func (s Settings) grace(cause v1alpha1.Reason) time.Duration {
	if cause == v1alpha1.ReasonUnexplained {
		return s.Grace
	}
	return s.MovedGrace
}
