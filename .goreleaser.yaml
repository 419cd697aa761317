# Run by make dist, which sets VERSION, GO_LDFLAGS and DOWNLOAD_URL. Nothing is published.
version: 2
project_name: gitops-gc
dist: bin/release/plugin

snapshot:
  version_template: '{{ trimprefix .Env.VERSION "v" }}'

builds:
  - main: ./cmd/kubectl-gitops_gc
    binary: kubectl-gitops_gc
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64]
    ldflags: ["{{ .Env.GO_LDFLAGS }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - name_template: "kubectl-gitops_gc_v{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    files: [LICENSE]
    format_overrides:
      - goos: windows
        formats: [zip]

checksum:
  name_template: checksums.txt
  extra_files:
    - glob: "dist/gitops-gc-{{ .Version }}.tgz"

krews:
  - name: gitops-gc
    url_template: "{{ .Env.DOWNLOAD_URL }}/{{ .ArtifactName }}"
    short_description: Find and explain orphaned OCM ManifestWorks
    description: >-
      Audits an Open Cluster Management hub for ManifestWorks that Argo CD ApplicationSets left behind,
      stale Applications and shard faults. It needs nothing installed on the hub.
    skip_upload: true
    repository:
      name: krew-index

release:
  disable: true

changelog:
  disable: true
