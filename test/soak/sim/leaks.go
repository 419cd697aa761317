package sim

import "time"

// scene is one work on its way to being left behind.
type scene struct {
	set *set
	// victim is left behind on its cluster, and successor takes over.
	victim, successor *work
	// to is where the application goes.
	to string
}

// leak is one way to leave a work behind.
type leak struct {
	name                string
	inSet, ramen, mixed bool
	unexplained         bool
	// stage plays all but the change that makes the victim collectable, and returns that one.
	stage func(*story, *scene) change
}

var (
	moved = leak{name: "move", inSet: true, stage: stageMove}

	failedOver = leak{name: "failover", inSet: true, ramen: true, stage: func(s *story, c *scene) change {
		s.place(c)
		s.play(c.set.acts("Failover"), c.set.decided(1, c.victim.cluster+":"+retained, c.to))
		next := s.deploy(c.set.member(c.victim.app, c.to))
		s.wait(0, time.Second)
		s.play(c.set.decided(1, c.to), c.set.lists(next.app))
		return c.victim.deleted()
	}}
	relocated = leak{name: "relocation", inSet: true, ramen: true, stage: func(s *story, c *scene) change {
		s.place(c)
		s.play(c.set.acts("Relocate"), c.set.decided(1), c.set.lists())
		return c.victim.deleted()
	}}

	recreated = leak{name: "recreation", stage: func(s *story, c *scene) change {
		s.start(c.victim)
		c.successor.app = c.victim.app
		s.play(c.victim.deleted(), c.successor.created(), c.successor.produced())
		return c.successor.applied()
	}}
	retargeted = leak{name: "retargeting", stage: func(s *story, c *scene) change {
		s.start(c.victim)
		c.successor.app = c.victim.app
		c.successor.cluster = c.to
		s.play(c.successor.retargeted(), c.successor.produced())
		return c.successor.applied()
	}}

	dropped = leak{name: "deletion", unexplained: true, stage: func(s *story, c *scene) change {
		s.start(c.victim)
		return c.victim.deleted()
	}}
	setDropped = leak{name: "deletion of the set", inSet: true, unexplained: true, stage: func(s *story, c *scene) change {
		s.place(c)
		s.play(change{"delete ApplicationSet " + c.set.name, remove(c.set.ref())})
		return c.victim.deleted()
	}}
	emptied = leak{name: "empty decision", inSet: true, unexplained: true, stage: func(s *story, c *scene) change {
		s.place(c)
		s.play(c.set.decided(1), c.set.counted(0), c.set.lists())
		return c.victim.deleted()
	}}
	movedInMixedSet = leak{name: "move in a mixed set", inSet: true, mixed: true, unexplained: true, stage: stageMove}
	renamedInSet    = leak{name: "rename in a set", inSet: true, unexplained: true, stage: func(s *story, c *scene) change {
		s.place(c)
		renamed := c.victim.app
		renamed.name += "-v2"
		s.deploy(renamed)
		s.play(c.set.lists(renamed))
		return c.victim.deleted()
	}}

	unexplainedLeaks = []leak{dropped, setDropped, emptied, movedInMixedSet, renamedInSet}
	movingLeaks      = []leak{moved, failedOver, relocated}
	successionLeaks  = []leak{recreated, retargeted}
	anyLeak          = append([]leak{moved, moved, moved, failedOver, relocated, recreated, recreated, retargeted, retargeted}, unexplainedLeaks...)
)

func stageMove(s *story, c *scene) change {
	s.place(c)
	s.play(c.set.decided(1, c.to))
	next := s.deploy(c.set.member(c.victim.app, c.to))
	s.play(c.set.lists(next.app))
	return c.victim.deleted()
}

// start deploys a work, and lets the manager see it in use.
func (s *story) start(w *work) {
	s.play(w.created(), w.produced(), w.applied())
	s.wait(100*time.Millisecond, 600*time.Millisecond)
}

// place is start for the member of a set.
func (s *story) place(c *scene) {
	s.createSet(c.set)
	s.play(c.set.decided(1, c.victim.cluster))
	if !c.set.ramen {
		s.play(c.set.counted(1))
	}
	s.play(c.set.lists(c.victim.app))
	s.start(c.victim)
}
