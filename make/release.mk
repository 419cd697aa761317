# Set one of these to an installed program, as in GORELEASER=goreleaser, to skip building it.
GORELEASER ?= go run github.com/goreleaser/goreleaser/v2@v2.15.1
UMOCI ?= go -C make/tools tool umoci
HELM ?= go -C test tool helm

# Where you will publish the archives. The krew manifest points there.
DOWNLOAD_URL ?= https://example.com/gitops-gc/$(VERSION)
IMAGE_ARCH ?= $(shell go env GOARCH)

STAGE := $(CURDIR)/bin/release
IMAGE := $(STAGE)/image/layout:$(VERSION)

.PHONY: install dist chart image

install: ## Install the kubectl plugin into GOBIN
	go install -ldflags '$(LDFLAGS)' ./cmd/kubectl-gitops_gc

chart: ## Package the chart into dist/
	$(HELM) package '$(CURDIR)/charts/gitops-gc' --version $(VERSION:v%=%) --app-version $(VERSION) --destination '$(CURDIR)/dist'

dist: chart ## Put the plugin's archives, their checksums, a krew manifest and the chart into dist/
	VERSION='$(VERSION)' GO_LDFLAGS='$(LDFLAGS)' DOWNLOAD_URL='$(DOWNLOAD_URL)' $(GORELEASER) release --snapshot --clean
	cd '$(STAGE)/plugin' && cp kubectl-gitops_gc_* checksums.txt krew/gitops-gc.yaml '$(CURDIR)/dist'

image: ## Build the manager and the agent into an OCI archive in dist/
	rm -rf '$(STAGE)/image' && mkdir -p '$(STAGE)/image/root' dist
	GOOS=linux GOARCH=$(IMAGE_ARCH) go build -ldflags '$(LDFLAGS)' -o '$(STAGE)/image/root/' ./cmd/gitops-gc-manager ./cmd/gitops-gc-agent
	cp LICENSE '$(STAGE)/image/root/' && chmod -R u=rwX,go=rX '$(STAGE)/image/root'
	$(UMOCI) init --layout '$(STAGE)/image/layout'
	$(UMOCI) new --image '$(IMAGE)'
	$(UMOCI) insert --rootless --image '$(IMAGE)' '$(STAGE)/image/root' /
	$(UMOCI) config --image '$(IMAGE)' --os linux --architecture $(IMAGE_ARCH) \
		--config.user 65532:65532 --config.entrypoint /gitops-gc-manager \
		--config.label org.opencontainers.image.title=gitops-gc \
		--config.label org.opencontainers.image.version=$(VERSION) \
		--config.label org.opencontainers.image.licenses=Apache-2.0
	$(UMOCI) gc --layout '$(STAGE)/image/layout'
	tar -C '$(STAGE)/image/layout' -cf dist/gitops-gc_$(VERSION)_linux_$(IMAGE_ARCH).oci.tar oci-layout index.json blobs
