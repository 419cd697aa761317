export GOTOOLCHAIN := go1.27.3
export CGO_ENABLED := 0

VERSION ?= $(shell git describe --tags --match 'v*' --dirty 2>/dev/null || echo v0.0.0-g$$(git rev-parse --short HEAD 2>/dev/null))
LDFLAGS := -s -w -X open-cluster-management.io/gitops-gc/pkg/version.Version=$(VERSION)

CONTROLLER_GEN := go run sigs.k8s.io/controller-tools/cmd/controller-gen@v0.23.0
GOLANGCI_LINT := go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0

.DEFAULT_GOAL := build
.PHONY: help build generate verify lint vuln test race e2e bench

help: ## List the targets
	@grep -hE '^[a-z0-9-]+:.*## ' $(MAKEFILE_LIST) | sed -E 's/:.*## /\t/' | expand -t 16

build: ## Build the manager, the agent and the kubectl plugin into bin/
	go build -ldflags '$(LDFLAGS)' -o bin/ ./cmd/...

generate: ## Regenerate the deep-copy functions and the CRDs
	$(CONTROLLER_GEN) object paths=./pkg/...
	$(CONTROLLER_GEN) crd paths=./pkg/apis/... output:crd:dir=manifests/crds

verify: generate ## Fail if a generated file or a go.mod is out of date
	go mod tidy -diff
	cd test && go mod tidy -diff
	git diff --exit-code -- manifests/crds '*zz_generated*'

lint: ## Run go vet and golangci-lint on both modules
	go vet ./...
	$(GOLANGCI_LINT) run ./...
	cd test && go vet ./... && $(GOLANGCI_LINT) run ./...

vuln: ## Look up known vulnerabilities; needs the Go vulnerability database
	go run golang.org/x/vuln/cmd/govulncheck@v1.10.0 ./...

test: build ## Run the unit tests, and the integration tests on a real API server
	go test ./...
	cd test && go test -count=1 -timeout 30m ./integration/...

# The binaries exit at their first race, which fails the test that runs them.
race: ## Run make test with the race detector in the tests and the binaries; needs a C compiler
	CGO_ENABLED=1 go build -race -o bin/ ./cmd/...
	CGO_ENABLED=1 go test -race ./...
	cd test && go test -count=1 -p 1 -timeout 60m ./integration/...

e2e: build ## Run the fleet tests with real Argo CD
	cd test && go test -count=1 -p 1 -timeout 60m ./e2e/...

BENCH ?= ./...
bench: build ## Run the benchmarks (BENCH=./collector picks a package, ARGS passes flags)
	cd test/bench && go test -p 1 -run '^$$' -bench . -benchtime 1x -timeout 3h $(BENCH) $(ARGS)

include $(wildcard make/*.mk)
