// Package sim plays everybody on a hub except the manager: the scheduler, Argo CD, the propagation
// controller, the work agents, Ramen, backup tools, people and bad luck. It only writes the objects
// that they would write.
package sim

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
)

// The policy's periods, cut short so that a run sees many of them end.
const (
	movedGrace = 500 * time.Millisecond
	grace      = 1500 * time.Millisecond
	settle     = 3 * time.Second
)

const (
	// pace is the mean time between two events.
	pace = 35 * time.Millisecond
	// storiesPerTenant keeps a namespace small enough that its breaker seldom hides the other holds.
	storiesPerTenant = 8
	// restartEvery is the number of faults to one restart of the API server, which costs more than all the others.
	restartEvery = 250
)

// Class says how a step is counted.
type Class string

// The classes of step.
const (
	// Event is one change on the hub.
	Event Class = "event"
	// Fault is one piece of bad luck.
	Fault Class = "fault"
	// Cue keeps a story or a fault in step with the manager, and is not counted.
	Cue Class = "cue"
)

// Step is one line of a plan.
type Step struct {
	At    time.Duration
	Class Class
	// Story names the story, or the kind of fault.
	Story string
	What  string

	do action
	// first says that other stories depend on it.
	first bool
}

func (s Step) String() string {
	return fmt.Sprintf("%9.3f %-5s %s: %s", s.At.Seconds(), s.Class, s.Story, s.What)
}

// Plan is everything that a run does, in order. It depends on nothing but NewPlan's arguments.
type Plan []Step

// NewPlan returns a plan with at least that many events, and exactly that many faults.
func NewPlan(seed uint64, events, faults int) Plan {
	p := &planner{Rand: rand.New(rand.NewPCG(seed, 0))}
	stories := deck[func(*story)]{cards: storyCards()}
	var tenants []tenancy
	for number := 0; p.events < events; number++ {
		start := time.Duration(p.events) * pace
		s := &story{planner: p, at: start, name: fmt.Sprint("s", number)}
		if number%storiesPerTenant == 0 {
			tenants = append(tenants, tenancy{s.newTenant("team"), start})
		}
		s.tenant = tenants[len(tenants)-1].namespace
		stories.draw(p.Rand)(s)
	}

	length := time.Duration(p.events) * pace
	kinds := deck[faultKind]{cards: faultCards()}
	for number := range faults {
		s := &story{planner: p, name: fmt.Sprint("f", number)}
		s.at = time.Duration((float64(number) + p.Float64()) / float64(faults) * float64(length))
		// A fault that needs a namespace takes the last one that has had time to fill.
		filling, _ := slices.BinarySearchFunc(tenants, s.at, func(t tenancy, at time.Duration) int { return cmp.Compare(t.since, at) })
		s.tenant = tenants[max(0, filling-2)].namespace
		kind := kinds.draw(p.Rand)
		for kind.name == Restart && number%restartEvery >= len(kinds.cards) {
			kind = kinds.draw(p.Rand)
		}
		what, do := kind.plan(s)
		p.steps = append(p.steps, Step{At: s.at, Class: Fault, Story: kind.name, What: what, do: do, first: true})
	}
	slices.SortStableFunc(p.steps, func(a, b Step) int { return cmp.Compare(a.At, b.At) })
	return p.steps
}

func (p Plan) String() string {
	var text strings.Builder
	for _, step := range p {
		fmt.Fprintln(&text, step)
	}
	return text.String()
}

// About returns the stories that mention a text, and the namespaces that they need, with no faults.
func (p Plan) About(text string) (part Plan) {
	stories := sets.New[string]()
	for _, step := range p {
		if step.Class != Fault && strings.Contains(step.What, text) {
			stories.Insert(step.Story)
		}
	}
	var skipped, last time.Duration
	for _, step := range p {
		if stories.Has(step.Story) || step.Class == Event && step.first {
			skipped, last = skipped+max(0, step.At-last-time.Second), step.At
			step.At -= skipped
			part = append(part, step)
		}
	}
	return part
}

// Digest tells two plans apart.
func (p Plan) Digest() string { return fmt.Sprintf("%.6x", sha256.Sum256([]byte(p.String()))) }

// Count returns the number of steps of a class, in all and by story.
func (p Plan) Count(class Class) (total int, byStory map[string]int) {
	byStory = map[string]int{}
	for _, step := range p {
		if step.Class == class {
			total++
			byStory[step.Story]++
		}
	}
	return total, byStory
}

type tenancy struct {
	namespace string
	since     time.Duration
}

type planner struct {
	*rand.Rand
	steps  Plan
	events int
}

func pick[T any](p *planner, choices ...T) T { return choices[p.IntN(len(choices))] }

func (p *planner) chance(percent int) bool { return p.IntN(100) < percent }

func (p *planner) between(least, most time.Duration) time.Duration {
	return (least + time.Duration(p.Int64N(int64(most-least)))).Round(time.Millisecond)
}

// deck deals every card once before it deals any again, so that a short run misses no kind.
type deck[T any] struct {
	cards []T
	next  int
}

func (d *deck[T]) draw(random *rand.Rand) T {
	if d.next%len(d.cards) == 0 {
		random.Shuffle(len(d.cards), func(i, j int) { d.cards[i], d.cards[j] = d.cards[j], d.cards[i] })
	}
	d.next++
	return d.cards[(d.next-1)%len(d.cards)]
}

// story appends steps about objects of its own. Stories overlap, and share clusters and namespaces.
type story struct {
	*planner
	name, tenant string
	at           time.Duration
}

// change is a step that has not been given its time yet.
type change struct {
	what string
	do   action
}

func (s *story) play(changes ...change) {
	for _, c := range changes {
		s.events++
		s.append(Event, c)
	}
}

func (s *story) append(class Class, c change) {
	s.steps = append(s.steps, Step{At: s.at, Class: class, Story: s.name, What: c.what, do: c.do})
	s.wait(5*time.Millisecond, 80*time.Millisecond)
}

func (s *story) wait(least, most time.Duration) { s.at += s.between(least, most) }
