export GOTOOLCHAIN := go1.27.3
export CGO_ENABLED := 0

VERSION ?= $(shell git describe --tags --match 'v*' --dirty 2>/dev/null || echo v0.0.0-g$$(git rev-parse --short HEAD 2>/dev/null))
LDFLAGS := -s -w -X open-cluster-management.io/gitops-gc/pkg/version.Version=$(VERSION)

CONTROLLER_GEN := go run sigs.k8s.io/controller-tools/cmd/controller-gen@v0.23.0
GOLANGCI_LINT := go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0

.DEFAULT_GOAL := build
.PHONY: help build generate lint test e2e

help: ## List the targets
	@grep -hE '^[a-z0-9-]+:.*## ' $(MAKEFILE_LIST) | sed -E 's/:.*## /\t/' | expand -t 16

build: ## Build the manager, the agent and the kubectl plugin into bin/
	go build -ldflags '$(LDFLAGS)' -o bin/ ./cmd/...

generate: ## Regenerate the deep-copy functions and the CRDs
	$(CONTROLLER_GEN) object paths=./pkg/...
	$(CONTROLLER_GEN) crd paths=./pkg/apis/... output:crd:dir=manifests/crds

lint: ## Run go vet and golangci-lint on both modules
	go vet ./...
	$(GOLANGCI_LINT) run ./...
	cd test && go vet ./... && $(GOLANGCI_LINT) run ./...

test: build ## Run the unit tests, and the integration tests on a real API server
	go test ./...
	cd test && go test -count=1 -timeout 30m ./integration/...

e2e: build ## Run the fleet tests with real Argo CD
	cd test && go test -count=1 -p 1 -timeout 60m ./e2e/...

include $(wildcard make/*.mk)
