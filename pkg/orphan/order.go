package orphan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/utils/ptr"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/propagation"
)

// Case is one work with its verdict.
type Case struct {
	Work *propagation.Work
	// Payload is nil while the whole work is unread, which leaves its wave unknown. That can be so
	// under any verdict, since the last one stays while a work is read again.
	Payload *propagation.Payload
	Verdict Verdict
	// InFlight is since when the work has taken a slot of its cluster's budget, or zero.
	InFlight time.Time
}

// Ordered reports whether the work takes part in wave order.
func (c *Case) Ordered() bool {
	return c.Payload != nil && c.Payload.Ordered()
}

func (c *Case) wave() int {
	return ptr.Deref(c.Payload.Wave, 0)
}

// Order turns Collect into Wait for the works of one cluster that a higher wave or the budget
// keeps back. Works of one parent form a group, and so do those with a wave and no parent. Whatever
// is not gone blocks the lower waves of its group, held or stuck as it may be.
func Order(cases []*Case, s Settings, now time.Time) {
	slices.SortFunc(cases, func(a, b *Case) int { return cmp.Compare(a.Work.Name, b.Work.Name) })

	highest := map[string]*Case{}
	var unread *Case
	var nextFree time.Time
	free := s.PerCluster
	for _, c := range cases {
		if stuck := c.InFlight.Add(s.StuckAfter); !c.InFlight.IsZero() && now.Before(stuck) {
			free--
			nextFree = Earliest(nextFree, stuck)
		}
		switch {
		case c.Verdict.Action == Keep:
		case c.Payload == nil:
			unread = c
		case c.Ordered():
			if top := highest[c.Payload.Parent]; top == nil || c.wave() > top.wave() {
				highest[c.Payload.Parent] = c
			}
		}
	}

	for _, c := range cases {
		if c.Verdict.Action != Collect {
			continue
		}
		if unread != nil && (c.Payload == nil || c.Ordered()) {
			c.wait(v1alpha1.ReasonWaveOrder, time.Time{}, "It waits until the sync wave of work %s is known.", unread.Work.Name)
			continue
		}
		switch top := highest[c.Payload.Parent]; {
		case c.Ordered() && top.wave() > c.wave():
			c.wait(v1alpha1.ReasonWaveOrder, time.Time{}, "It is in wave %d, and waits until work %s of wave %d is gone.", c.wave(), top.Work.Name, top.wave())
		case !c.InFlight.IsZero():
		case free <= 0:
			c.wait(v1alpha1.ReasonBudget, nextFree, "It waits for one of the cluster's %d deletion slots.", s.PerCluster)
		default:
			free--
		}
	}
}

func (c *Case) wait(reason v1alpha1.Reason, until time.Time, format string, args ...any) {
	v := &c.Verdict
	v.Action, v.Reason, v.Until, v.Message = Wait, reason, until, fmt.Sprintf(format, args...)
}

// Earliest returns the earlier of two times, where zero means never.
func Earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
