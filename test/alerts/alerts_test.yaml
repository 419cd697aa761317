# Run by make test-alerts. Each alert has a case in which it fires, the minute before that, and
# series beside it that must not set it off.
rule_files:
  - ../../manifests/monitoring/alerts.yaml
evaluation_interval: 1m
tests:
  - name: only a standby is left
    interval: 1m
    input_series:
      - {series: 'gitopsgc_leader{pod="a"}', values: 1 1 stale}
      - {series: 'gitopsgc_leader{pod="b"}', values: 0+0x20}
    alert_rule_test:
      - {alertname: GitOpsGCManagerDown, eval_time: 1m}
      - {alertname: GitOpsGCManagerDown, eval_time: 6m}
      - alertname: GitOpsGCManagerDown
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No gitops-gc manager is at work.
              description: "Nothing is collected, ordered teardowns wait, and every other gitops-gc alert is blind."
              runbook: docs/monitoring.md#gitopsgcmanagerdown

  - name: a standby takes over
    interval: 1m
    input_series:
      - {series: 'gitopsgc_leader{pod="a"}', values: 1 1 stale}
      - {series: 'gitopsgc_leader{pod="b"}', values: 0 0 0 1+0x20}
    alert_rule_test:
      - {alertname: GitOpsGCManagerDown, eval_time: 7m}
      - {alertname: GitOpsGCManagerDown, eval_time: 15m}

  - name: a right is missing
    interval: 1m
    input_series:
      - {series: 'gitopsgc_unread{pod="a", resource="configmaps", reason="Forbidden"}', values: 1+0x10}
      - {series: 'gitopsgc_unread{pod="a", resource="namespaces", reason="Unreadable"}', values: 1 1 stale}
    alert_rule_test:
      - {alertname: GitOpsGCHubUnreadable, eval_time: 4m}
      - alertname: GitOpsGCHubUnreadable
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, resource: configmaps, reason: Forbidden}
            exp_annotations:
              summary: The gitops-gc manager cannot read the hub.
              description: "configmaps is Forbidden. Whatever depends on it is held or unseen."
              runbook: docs/monitoring.md#gitopsgchubunreadable

  - name: writes keep failing, and one blip passes
    interval: 1m
    input_series:
      - {series: 'gitopsgc_status_write_failures_total{pod="a", kind="CollectionPolicy"}', values: 0+1x30}
      - {series: 'gitopsgc_status_write_failures_total{pod="a", kind="ClusterReport"}', values: 0 3+0x30}
    alert_rule_test:
      - {alertname: GitOpsGCStatusWriteFailing, eval_time: 15m}
      - alertname: GitOpsGCStatusWriteFailing
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, kind: CollectionPolicy}
            exp_annotations:
              summary: The gitops-gc manager cannot write status.
              description: "Writes of CollectionPolicy fail, so the plugin and ACM policies may show an old state."
              runbook: docs/monitoring.md#gitopsgcstatuswritefailing

  - name: orphans stay held through a change of leader
    interval: 1m
    input_series:
      - {series: 'gitopsgc_orphans{pod="a", phase="Held", reason="WouldCascade"}', values: 2+0x9 stale}
      - {series: 'gitopsgc_orphans{pod="b", phase="Held", reason="WouldCascade"}', values: _x10 2+0x30}
      - {series: 'gitopsgc_orphans{pod="a", phase="Held", reason="Keep"}', values: 1+0x40}
      - {series: 'gitopsgc_orphans{pod="a", phase="Held", reason="BreakerOpen"}', values: 9+0x40}
      - {series: 'gitopsgc_orphans{pod="a", phase="Waiting", reason="Moved"}', values: 1+0x40}
    alert_rule_test:
      - {alertname: GitOpsGCOrphanHeld, eval_time: 29m}
      - alertname: GitOpsGCOrphanHeld
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, reason: WouldCascade}
            exp_annotations:
              summary: Orphaned ManifestWorks are held.
              description: "Orphans held as WouldCascade: 2. Their workloads may be running on two clusters."
              runbook: docs/monitoring.md#gitopsgcorphanheld

  - name: a breaker opens and closes
    interval: 1m
    input_series:
      - {series: 'gitopsgc_breaker_orphans{pod="a", hub_namespace="argocd"}', values: 60+0x4 stale}
    alert_rule_test:
      - {alertname: GitOpsGCBreakerOpen, eval_time: 0m}
      - {alertname: GitOpsGCBreakerOpen, eval_time: 6m}
      - alertname: GitOpsGCBreakerOpen
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, hub_namespace: argocd}
            exp_annotations:
              summary: Many hub Applications vanished without explanation.
              description: "Unexplained orphans in namespace argocd: 60. Their collection has stopped."
              runbook: docs/monitoring.md#gitopsgcbreakeropen

  - name: only teardowns_stuck counts a teardown
    interval: 1m
    input_series:
      - {series: 'gitopsgc_teardowns_stuck{pod="a"}', values: 0 0 2+0x10}
      - {series: 'gitopsgc_deletions_stuck{pod="a"}', values: 0+0x12}
      - {series: 'gitopsgc_hub_teardowns_overdue{pod="a"}', values: 0+0x12}
    alert_rule_test:
      - {alertname: GitOpsGCTeardownStuck, eval_time: 6m}
      - alertname: GitOpsGCTeardownStuck
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: An Application's deletion does not finish.
              description: "Stuck teardowns: at least 2. Lower sync waves wait for them."
              runbook: docs/monitoring.md#gitopsgcteardownstuck

  - name: only deletions_stuck counts a teardown
    interval: 1m
    input_series:
      - {series: 'gitopsgc_teardowns_stuck{pod="a"}', values: 0+0x12}
      - {series: 'gitopsgc_deletions_stuck{pod="a"}', values: 0 0 2+0x10}
      - {series: 'gitopsgc_hub_teardowns_overdue{pod="a"}', values: 0+0x12}
    alert_rule_test:
      - {alertname: GitOpsGCTeardownStuck, eval_time: 6m}
      - alertname: GitOpsGCTeardownStuck
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: An Application's deletion does not finish.
              description: "Stuck teardowns: at least 2. Lower sync waves wait for them."
              runbook: docs/monitoring.md#gitopsgcteardownstuck

  - name: only hub_teardowns_overdue counts a teardown
    interval: 1m
    input_series:
      - {series: 'gitopsgc_teardowns_stuck{pod="a"}', values: 0+0x12}
      - {series: 'gitopsgc_deletions_stuck{pod="a"}', values: 0+0x12}
      - {series: 'gitopsgc_hub_teardowns_overdue{pod="a"}', values: 0 0 2+0x10}
    alert_rule_test:
      - {alertname: GitOpsGCTeardownStuck, eval_time: 6m}
      - alertname: GitOpsGCTeardownStuck
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: An Application's deletion does not finish.
              description: "Stuck teardowns: at least 2. Lower sync waves wait for them."
              runbook: docs/monitoring.md#gitopsgcteardownstuck

  - name: Applications go stale beside paused ones
    interval: 1m
    input_series:
      - {series: 'gitopsgc_applications{pod="a", state="Stale"}', values: 313+0x15}
      - {series: 'gitopsgc_applications{pod="a", state="Erroring"}', values: 0+0x15}
      - {series: 'gitopsgc_applications{pod="a", state="Fresh"}', values: 900+0x15}
      - {series: 'gitopsgc_applications{pod="a", state="Paused"}', values: 4+0x15}
      - {series: 'gitopsgc_applications{pod="a", state="Unknown"}', values: 4+0x15}
    alert_rule_test:
      - {alertname: GitOpsGCApplicationsStale, eval_time: 9m}
      - alertname: GitOpsGCApplicationsStale
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, state: Stale}
            exp_annotations:
              summary: Argo CD is not reconciling some Applications.
              description: "Applications that are Stale: 313. They may still show as Synced and Healthy."
              runbook: docs/monitoring.md#gitopsgcapplicationsstale

  - name: a destination is unowned, and a restart passes
    interval: 1m
    input_series:
      - {series: 'gitopsgc_shard_faults{pod="a", reason="Unowned"}', values: 1+0x20}
      - {series: 'gitopsgc_shard_faults{pod="a", reason="ShardDown"}', values: 1 1 0+0x18}
      - {series: 'gitopsgc_shard_faults{pod="a", reason="ReplicaMismatch"}', values: 1+0x20}
      - {series: 'gitopsgc_shard_faults{pod="a", reason="DoublyOwned"}', values: 0+0x20}
    alert_rule_test:
      - {alertname: GitOpsGCShardUnowned, eval_time: 4m}
      - alertname: GitOpsGCShardUnowned
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, reason: Unowned}
            exp_annotations:
              summary: No Argo CD controller serves some destinations.
              description: "Shard faults of kind Unowned: 1. Nothing deploys to those destinations."
              runbook: docs/monitoring.md#gitopsgcshardunowned

  - name: the replica count disagrees
    interval: 1m
    input_series:
      - {series: 'gitopsgc_shard_faults{pod="a", reason="Unowned"}', values: 1+0x20}
      - {series: 'gitopsgc_shard_faults{pod="a", reason="ShardDown"}', values: 1 1 0+0x18}
      - {series: 'gitopsgc_shard_faults{pod="a", reason="ReplicaMismatch"}', values: 1+0x20}
      - {series: 'gitopsgc_shard_faults{pod="a", reason="DoublyOwned"}', values: 0+0x20}
    alert_rule_test:
      - {alertname: GitOpsGCShardsInconsistent, eval_time: 14m}
      - alertname: GitOpsGCShardsInconsistent
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, reason: ReplicaMismatch}
            exp_annotations:
              summary: Argo CD's controller replicas disagree about their shards.
              description: "Shard faults of kind ReplicaMismatch: 1."
              runbook: docs/monitoring.md#gitopsgcshardsinconsistent

  - name: agents fall silent and come back
    interval: 1m
    input_series:
      - {series: 'gitopsgc_agents_silent{pod="a"}', values: 0 3+0x7 0+0x10}
    alert_rule_test:
      - {alertname: GitOpsGCAgentSilent, eval_time: 5m}
      - {alertname: GitOpsGCAgentSilent, eval_time: 15m}
      - alertname: GitOpsGCAgentSilent
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: gitops-gc agents have stopped reporting.
              description: "Silent agents: 3. Stale Applications and shard faults on their clusters go unseen."
              runbook: docs/monitoring.md#gitopsgcagentsilent

  - name: an eviction counts down
    interval: 1m
    input_series:
      - {series: 'gitopsgc_leftovers{pod="a", reason="Evicting"}', values: 0 0 0 1+0x5}
      - {series: 'gitopsgc_leftovers{pod="a", reason="Ownerless"}', values: 7+0x8}
    alert_rule_test:
      - {alertname: GitOpsGCEvictionCountdown, eval_time: 4m}
      - alertname: GitOpsGCEvictionCountdown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: A cluster is about to delete workloads whose ManifestWork is gone.
              description: "Works counting down to eviction: 1. By default the work agent removes what they delivered after 60 minutes."
              runbook: docs/monitoring.md#gitopsgcevictioncountdown
