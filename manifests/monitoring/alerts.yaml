# Only the leader exports the fleet's gauges. Dropping instance and pod keeps an alert the same one
# when the leader changes.
groups:
  - name: gitops-gc
    rules:
      - alert: GitOpsGCManagerDown
        expr: absent(gitopsgc_leader == 1)
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: No gitops-gc manager is at work.
          description: Nothing is collected, ordered teardowns wait, and every other gitops-gc alert is blind.
          runbook: docs/monitoring.md#gitopsgcmanagerdown

      - alert: GitOpsGCHubUnreadable
        expr: max without (instance, pod) (gitopsgc_unread) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The gitops-gc manager cannot read the hub.
          description: "{{ $labels.resource }} is {{ $labels.reason }}. Whatever depends on it is held or unseen."
          runbook: docs/monitoring.md#gitopsgchubunreadable

      - alert: GitOpsGCStatusWriteFailing
        expr: max without (instance, pod) (increase(gitopsgc_status_write_failures_total[10m])) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The gitops-gc manager cannot write status.
          description: "Writes of {{ $labels.kind }} fail, so the plugin and ACM policies may show an old state."
          runbook: docs/monitoring.md#gitopsgcstatuswritefailing

      # Keep is a person's decision, and an open breaker has its own alert.
      - alert: GitOpsGCOrphanHeld
        expr: max without (instance, pod, phase) (gitopsgc_orphans{phase="Held", reason!~"Keep|BreakerOpen"}) > 0
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: Orphaned ManifestWorks are held.
          description: "Orphans held as {{ $labels.reason }}: {{ $value }}. Their workloads may be running on two clusters."
          runbook: docs/monitoring.md#gitopsgcorphanheld

      - alert: GitOpsGCBreakerOpen
        expr: max without (instance, pod) (gitopsgc_breaker_orphans) > 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: Many hub Applications vanished without explanation.
          description: "Unexplained orphans in namespace {{ $labels.hub_namespace }}: {{ $value }}. Their collection has stopped."
          runbook: docs/monitoring.md#gitopsgcbreakeropen

      # One teardown can show in all three gauges, so they are not added up.
      - alert: GitOpsGCTeardownStuck
        expr: >-
          max without (instance, pod) (gitopsgc_teardowns_stuck) > 0
          or max without (instance, pod) (gitopsgc_deletions_stuck) > 0
          or max without (instance, pod) (gitopsgc_hub_teardowns_overdue) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: An Application's deletion does not finish.
          description: "Stuck teardowns: at least {{ $value }}. Lower sync waves wait for them."
          runbook: docs/monitoring.md#gitopsgcteardownstuck

      - alert: GitOpsGCApplicationsStale
        expr: max without (instance, pod) (gitopsgc_applications{state=~"Stale|NeverReconciled|Erroring|OperationStuck"}) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Argo CD is not reconciling some Applications.
          description: "Applications that are {{ $labels.state }}: {{ $value }}. They may still show as Synced and Healthy."
          runbook: docs/monitoring.md#gitopsgcapplicationsstale

      - alert: GitOpsGCShardUnowned
        expr: max without (instance, pod) (gitopsgc_shard_faults{reason=~"Unowned|ShardDown|HeartbeatDead"}) > 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: No Argo CD controller serves some destinations.
          description: "Shard faults of kind {{ $labels.reason }}: {{ $value }}. Nothing deploys to those destinations."
          runbook: docs/monitoring.md#gitopsgcshardunowned

      - alert: GitOpsGCShardsInconsistent
        expr: max without (instance, pod) (gitopsgc_shard_faults{reason!~"Unowned|ShardDown|HeartbeatDead"}) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Argo CD's controller replicas disagree about their shards.
          description: "Shard faults of kind {{ $labels.reason }}: {{ $value }}."
          runbook: docs/monitoring.md#gitopsgcshardsinconsistent

      - alert: GitOpsGCAgentSilent
        expr: max without (instance, pod) (gitopsgc_agents_silent) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: gitops-gc agents have stopped reporting.
          description: "Silent agents: {{ $value }}. Stale Applications and shard faults on their clusters go unseen."
          runbook: docs/monitoring.md#gitopsgcagentsilent

      - alert: GitOpsGCEvictionCountdown
        expr: max without (instance, pod, reason) (gitopsgc_leftovers{reason="Evicting"}) > 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: A cluster is about to delete workloads whose ManifestWork is gone.
          description: "Works counting down to eviction: {{ $value }}. By default the work agent removes what they delivered after 60 minutes."
          runbook: docs/monitoring.md#gitopsgcevictioncountdown
