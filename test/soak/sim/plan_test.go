package sim

import "testing"

func TestSeedDecidesThePlan(t *testing.T) {
	first := NewPlan(7, 3000, 150).String()
	if NewPlan(7, 3000, 150).String() != first {
		t.Error("one seed gave two plans")
	}
	if NewPlan(8, 3000, 150).String() == first {
		t.Error("two seeds gave one plan")
	}
}

func TestShortPlanHasEveryKindOfFault(t *testing.T) {
	for seed := range uint64(20) {
		plan := NewPlan(seed, 1100, 50)
		if events, _ := plan.Count(Event); events < 1100 {
			t.Errorf("seed %d: %d events", seed, events)
		}
		faults, kinds := plan.Count(Fault)
		for _, kind := range faultCards() {
			if faults != 50 || kinds[kind.name] != kind.weight {
				t.Fatalf("seed %d: %d faults, %v", seed, faults, kinds)
			}
		}
	}
}

func TestShortPlanTellsEveryStory(t *testing.T) {
	for seed := range uint64(20) {
		if _, stories := NewPlan(seed, 1100, 0).Count(Event); len(stories) < len(storyCards()) {
			t.Errorf("seed %d: %d of %d stories", seed, len(stories), len(storyCards()))
		}
	}
}
