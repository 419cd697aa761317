.PHONY: soak soak-mutants

SEED ?= 1
EVENTS ?= 1100
FAULTS ?= 50
SOAK_FLAGS = -seed $(SEED) -events $(EVENTS) -faults $(FAULTS)

soak: build ## Run the manager through seeded events and faults (SEED, EVENTS, FAULTS; KEEP_GOING=1)
	cd test && go test ./soak/oracle ./soak/proxy ./soak/sim
	cd test && go test -count=1 -timeout 0 -v -run TestSoak ./soak $(SOAK_FLAGS) $(if $(KEEP_GOING),-keep-going)

soak-mutants: ## Show that the soak catches a manager without any one safeguard (MUTANT=name picks one)
	cd test && go test -count=1 -timeout 0 -v -parallel 2 -run 'TestMutants/$(if $(MUTANT),^$(MUTANT)$$)' ./soak -mutants $(SOAK_FLAGS) $(if $(FOCUS),-focus)
