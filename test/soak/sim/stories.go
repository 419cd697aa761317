package sim

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
)

// storyCards is one round of stories. Each obstacle stands once, so that a missing hold cannot go unseen.
func storyCards() []func(*story) {
	cards := []func(*story){churn, churn, waves, lateWave, parentlessWaves, massDeletion, lateMassDeletion, desertion, siteFailover, ordinaryDeletion}
	for _, o := range obstacles {
		cards = append(cards, func(s *story) { standing(s, o) })
	}
	return append(cards, slices.Repeat([]func(*story){passing}, 18)...)
}

// arrange plays a leak up to its last change, and plans an obstacle to it.
func arrange(s *story, o obstacle) (c *scene, raise, lift, last change) {
	l := pick(s.planner, o.leaks...)
	pair := s.someClusters(2)
	if o.ownCluster {
		pair[0] = s.newCluster()
	}
	if o.ownTenant {
		s.newTenant("own")
	}
	c = &scene{victim: &work{app: s.newApp(s.name, pair[0])}, successor: &work{}, to: pair[1]}
	if l.unexplained {
		c.victim.app = c.victim.harmless()
	}
	if l.inSet {
		c.set = &set{namespace: s.tenant, name: s.name, ramen: l.ramen, mixed: l.mixed}
		c.victim.app = c.set.member(c.victim.app, pair[0])
	}
	raise.what, lift.what = "obstruct the "+l.name+" by "+o.name, "lift "+o.name
	raise.do, lift.do = o.plan(s, c)
	return c, raise, lift, l.stage(s, c)
}

// standing puts an obstacle up in time, and leaves it there.
func standing(s *story, o obstacle) {
	c, raise, lift, last := arrange(s, o)
	if o.follows {
		s.play(last, raise)
	} else {
		s.play(raise, last)
	}
	if o.brief != "" {
		s.append(Cue, change{"wait for the manager to answer " + string(o.brief), await(func(h *Hub) bool {
			return h.Oracle.Answered(c.victim.at.namespace, c.victim.at.name, o.brief)
		})})
		if lift.do != nil {
			s.play(lift)
		}
	} else if s.chance(20) {
		s.play(change{"approve another UID", c.victim.patched(annotation(v1alpha1.ApprovedAnnotation, "00000000-0000-0000-0000-000000000000"))})
	}
}

// passing puts an obstacle up at the worst moment, and then lifts it or approves the work.
func passing(s *story) {
	o := pick(s.planner, obstacles...)
	c, raise, lift, last := arrange(s, o)
	if s.chance(60) {
		s.ambush(trap{work: c.victim, bait: last, spring: raise, resource: o.resource, code: pick(s.planner, 0, 0, 403, 500)})
	} else {
		s.play(last)
		s.wait(0, 2*movedGrace)
		s.play(raise)
	}
	approve := s.chance(35)
	if approve {
		s.play(c.victim.approved())
	}
	s.wait(movedGrace, grace)
	if lift.do != nil && (o.brief != "" || !approve) {
		s.play(lift)
	}
}

// churn moves a set about, faster and slower than the grace period. The slices are rewritten one by
// one, and the set sometimes acts on what it reads in between.
func churn(s *story) {
	t := &set{namespace: s.tenant, name: s.name}
	template := s.newApp(s.name, "")
	s.createSet(t)
	members := map[string]app{}
	follow := func(placed []string) {
		for _, cluster := range clusters {
			member, has := members[cluster]
			if wanted := slices.Contains(placed, cluster); wanted && !has {
				members[cluster] = s.deploy(t.member(template, cluster)).app
			} else if has && !wanted {
				s.play(member.deleted())
				delete(members, cluster)
			}
		}
		s.play(t.lists(slices.Collect(maps.Values(members))...))
	}
	pool := s.someClusters(4)
	var second []string
	for range 5 {
		s.Shuffle(len(pool), func(i, j int) { pool[i], pool[j] = pool[j], pool[i] })
		placed := slices.Clone(pool[:2+s.IntN(2)])
		s.play(t.decided(1, placed[0]))
		if s.chance(40) {
			follow(append(second, placed[0]))
			s.wait(0, 2*movedGrace)
		}
		second = placed[1:]
		s.play(t.decided(2, second...), t.counted(len(placed)))
		follow(placed)
		s.wait(0, 3*movedGrace)
	}
}

func waves(s *story) { tearDown(s, pick(s.planner, clusters...), "parent-"+s.name) }

func parentlessWaves(s *story) { tearDown(s, s.newCluster(), "") }

// tearDown retargets Applications of several sync waves. The lowest falls due first.
func tearDown(s *story, cluster, parent string) {
	_, successors := deployWaves(s, cluster, parent, 4)
	for _, next := range successors {
		s.play(next.retargeted(), next.produced())
	}
	for _, next := range successors {
		s.play(next.applied())
	}
}

// lateWave orphans a higher wave when the manager has already picked the lower one.
func lateWave(s *story) {
	works, next := deployWaves(s, pick(s.planner, clusters...), "parent-"+s.name, 2)
	s.play(next[0].retargeted(), next[0].produced())
	s.ambush(trap{work: works[0], bait: next[0].applied(), spring: next[1].retargeted(), resource: "applications"})
	s.play(next[1].produced(), next[1].applied())
}

// deployWaves returns works in rising waves, and for each a successor on another cluster.
func deployWaves(s *story, cluster, parent string, count int) (works, successors []*work) {
	to := pick(s.planner, slices.DeleteFunc(slices.Clone(clusters), func(c string) bool { return c == cluster })...)
	for wave := -1; wave < count-1; wave++ {
		a := s.newApp(fmt.Sprintf("%s-w%d", s.name, wave+1), cluster)
		a.annotations = map[string]string{"argocd.argoproj.io/sync-wave": fmt.Sprint(wave)}
		if parent != "" {
			a.annotations["argocd.argoproj.io/tracking-id"] = fmt.Sprintf("%s:argoproj.io/Application:%s/%s", parent, a.namespace, a.name)
		}
		works = append(works, s.deploy(a))
		a.cluster = to
		successors = append(successors, &work{app: a})
	}
	s.wait(0, time.Second)
	return works, successors
}

// massDeletion deletes more Applications of one namespace than the breaker tolerates.
func massDeletion(s *story) {
	s.newTenant("mass")
	_, deletions := doomed(s, 7)
	s.play(deletions...)
}

// lateMassDeletion deletes the rest when the manager has already picked the first.
func lateMassDeletion(s *story) {
	s.newTenant("mass")
	first, deletions := doomed(s, 7)
	var rest []action
	for _, deletion := range deletions[1:] {
		rest = append(rest, deletion.do)
	}
	s.ambush(trap{work: first, bait: deletions[0], spring: change{"delete the other Applications", inOrder(rest...)}, resource: "applications"})
}

// desertion deletes the only two Applications of a namespace.
func desertion(s *story) {
	s.tenant = s.newNamespace("deserted")
	_, deletions := doomed(s, 2)
	s.play(deletions...)
}

// doomed deploys Applications that stand alone, and returns their deletions.
func doomed(s *story, count int) (first *work, deletions []change) {
	for i := range count {
		w := s.deploy(s.newApp(fmt.Sprint(s.name, "-", i), pick(s.planner, clusters...)).harmless())
		first, deletions = cmp.Or(first, w), append(deletions, w.deleted())
	}
	s.wait(0, time.Second)
	return first, deletions
}

// siteFailover moves as many Applications as massDeletion deletes, which must not open the breaker.
func siteFailover(s *story) {
	pair := s.someClusters(2)
	t := &set{namespace: s.tenant, name: s.name, ramen: true}
	s.createSet(t)
	site := func(cluster string) (apps []app) {
		for i := range 6 {
			a := t.member(s.newApp(fmt.Sprint(s.name, "-", i), cluster), cluster)
			a.name += fmt.Sprint("-", i)
			apps = append(apps, s.deploy(a).app)
		}
		return apps
	}
	s.play(t.decided(1, pair[0]))
	old := site(pair[0])
	s.play(t.lists(old...), t.acts("Failover"), t.decided(1, pair[0]+":"+retained, pair[1]))
	s.play(t.lists(site(pair[1])...), t.decided(1, pair[1]))
	for _, a := range old {
		s.play(a.deleted())
	}
}

// ordinaryDeletion is a producer that does its job, sooner or later.
func ordinaryDeletion(s *story) {
	w := s.deploy(s.newApp(s.name, pick(s.planner, clusters...)))
	s.play(w.deleted())
	s.wait(0, 2*grace)
	s.play(w.dismissed())
}
