# docs/monitoring.md has a runbook entry for each alert, under its name.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {name: lifeboat, namespace: lifeboat}
spec:
  groups:
  - name: lifeboat
    rules:
    - alert: LifeboatNodeLost
      expr: max by (node, reason) (lifeboat_node_lost{reason!="PlannedShutdown"}) == 1
      for: 1m
      labels: {severity: warning}
      annotations: {summary: "Node {{ $labels.node }} is lost: {{ $labels.reason }}."}
    - alert: LifeboatFailoverHeld
      expr: max by (node, reason) (lifeboat_failover_held{reason!~"Paused|DryRun"}) == 1
      for: 2m
      labels: {severity: critical}
      annotations: {summary: "Protected pods cannot leave {{ $labels.node }}: {{ $labels.reason }}."}
    - alert: LifeboatReplacementFailed
      expr: sum by (reason) (increase(lifeboat_replacement_failures_total[15m])) > 0
      labels: {severity: warning}
      annotations: {summary: "The replacement of a deleted pod is {{ $labels.reason }}."}
    - alert: LifeboatNoController
      expr: absent(lifeboat_controller_leader == 1 unless lifeboat_controller_blind == 1)
      for: 2m
      labels: {severity: critical}
      annotations: {summary: No controller both leads and sees the cluster.}
    - alert: LifeboatWritesFailing
      expr: sum(increase(lifeboat_controller_failed_writes_total[5m])) > 5
      for: 10m
      labels: {severity: warning}
      annotations: {summary: The API server keeps refusing the controller's writes.}
    - alert: LifeboatPaused
      expr: max(lifeboat_controller_paused) == 1
      for: 4h
      labels: {severity: warning}
      annotations: {summary: Lifeboat has been paused for four hours.}
    - alert: LifeboatAgentsMissing
      expr: max(lifeboat_nodes_without_agent) > 0
      for: 15m
      labels: {severity: warning}
      annotations: {summary: Some healthy nodes have no agent.}
    - alert: LifeboatCleanupFailing
      expr: max by (policy) (lifeboat_cleanup_policy_failing) == 1
      for: 5m
      labels: {severity: warning}
      annotations: {summary: "CleanupPolicy {{ $labels.policy }} is invalid or has a failing action."}
    - alert: LifeboatWebhookOpen
      expr: max by (policy) (lifeboat_cleanup_webhooks_open) > 0
      for: 30m
      labels: {severity: warning}
      annotations: {summary: "CleanupPolicy {{ $labels.policy }} still holds a webhook open."}
    - alert: LifeboatRecreateLoop
      expr: max by (workload, creator) (lifeboat_recreate_loop_period_seconds)
      labels: {severity: warning}
      annotations: {summary: "{{ $labels.workload }} keeps being deleted, and recreated by {{ $labels.creator }}."}
    - alert: LifeboatAgentWithoutEBPF
      expr: max by (node) (lifeboat_agent_ebpf) == 0
      for: 15m
      labels: {severity: info}
      annotations: {summary: "The agent on {{ $labels.node }} uses the fallback sensor."}
    - alert: LifeboatHookFailed
      expr: sum by (node, event) (increase(lifeboat_agent_hook_runs_total{result!="ok"}[15m])) > 0
      labels: {severity: warning}
      annotations: {summary: "A {{ $labels.event }} hook failed on {{ $labels.node }}."}
