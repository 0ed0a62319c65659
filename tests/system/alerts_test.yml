# For `promtool test rules`. Each alert is quiet just short of its limit, and fires at it.
rule_files: [../../conf/prometheus/alerts.yml]
evaluation_interval: 1m
tests:
  - name: IdleaseCapacityWarning
    interval: 1m
    input_series:
      - {series: 'idlease_sequence_used_ratio{sequence="full"}', values: '0.49x100 0.5x100'}
      - {series: 'idlease_sequence_used_ratio{sequence="fast"}', values: '0.1x200'}
      - {series: 'idlease_sequence_exhaustion_seconds{sequence="fast"}', values: '31622400x100 31536000x100'}
    alert_rule_test:
      - {alertname: IdleaseCapacityWarning, eval_time: 100m, exp_alerts: []}
      - alertname: IdleaseCapacityWarning
        eval_time: 200m
        exp_alerts:
          - exp_labels: {severity: warning, sequence: full}
            exp_annotations: {summary: "full is half used, or has a year left", runbook: "docs/runbooks.md#running-out"}
          - exp_labels: {severity: warning, sequence: fast}
            exp_annotations: {summary: "fast is half used, or has a year left", runbook: "docs/runbooks.md#running-out"}
  - name: IdleaseCapacityCritical
    interval: 1m
    input_series:
      - {series: 'idlease_sequence_used_ratio{sequence="full"}', values: '0.69x100 0.7x100'}
      - {series: 'idlease_sequence_used_ratio{sequence="fast"}', values: '0.1x200'}
      - {series: 'idlease_sequence_exhaustion_seconds{sequence="fast"}', values: '7862400x100 7776000x100'}
    alert_rule_test:
      - {alertname: IdleaseCapacityCritical, eval_time: 100m, exp_alerts: []}
      - alertname: IdleaseCapacityCritical
        eval_time: 200m
        exp_alerts:
          - exp_labels: {severity: critical, sequence: full}
            exp_annotations: {summary: "full is 70% used, or has 90 days left", runbook: "docs/runbooks.md#running-out"}
          - exp_labels: {severity: critical, sequence: fast}
            exp_annotations: {summary: "fast is 70% used, or has 90 days left", runbook: "docs/runbooks.md#running-out"}
  - name: IdleaseCapacityEmergency
    interval: 1m
    input_series:
      - {series: 'idlease_sequence_used_ratio{sequence="full"}', values: '0.89x100 0.9x100'}
      - {series: 'idlease_sequence_used_ratio{sequence="fast"}', values: '0.1x200'}
      - {series: 'idlease_sequence_exhaustion_seconds{sequence="fast"}', values: '2678400x100 2592000x100'}
    alert_rule_test:
      - {alertname: IdleaseCapacityEmergency, eval_time: 100m, exp_alerts: []}
      - alertname: IdleaseCapacityEmergency
        eval_time: 200m
        exp_alerts:
          - exp_labels: {severity: emergency, sequence: full}
            exp_annotations: {summary: "full is 90% used, or has 30 days left", runbook: "docs/runbooks.md#running-out"}
          - exp_labels: {severity: emergency, sequence: fast}
            exp_annotations: {summary: "fast is 90% used, or has 30 days left", runbook: "docs/runbooks.md#running-out"}
  - name: IdleaseCapacityLastStretch
    interval: 1m
    input_series:
      - {series: 'idlease_sequence_used_ratio{sequence="a"}', values: '0.94x10 0.95x10'}
    alert_rule_test:
      - {alertname: IdleaseCapacityLastStretch, eval_time: 10m, exp_alerts: []}
      - alertname: IdleaseCapacityLastStretch
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: emergency, sequence: a}
            exp_annotations: {summary: "a is 95% used, and its blocks are shrinking", runbook: "docs/runbooks.md#running-out"}
  - name: IdleaseWorkerPoolLow
    interval: 1m
    input_series:
      - {series: 'idlease_workers{sequence="a"}', values: '1024x40'}
      - {series: 'idlease_workers_free{sequence="a"}', values: '256x20 255x20'}
    alert_rule_test:
      - {alertname: IdleaseWorkerPoolLow, eval_time: 20m, exp_alerts: []}
      - alertname: IdleaseWorkerPoolLow
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, sequence: a}
            exp_annotations: {summary: "Under a quarter of the worker IDs of a are free", runbook: "docs/runbooks.md#the-worker-pool"}
  - name: IdleaseStoreFrozen
    interval: 1m
    input_series:
      - {series: 'idlease_store_state{state="frozen"}', values: '0x10 1x10'}
      - {series: 'idlease_store_state{state="connecting"}', values: '1x10 0x10'}
    alert_rule_test:
      - {alertname: IdleaseStoreFrozen, eval_time: 10m, exp_alerts: []}
      - alertname: IdleaseStoreFrozen
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: emergency, state: frozen}
            exp_annotations: {summary: "Leasing waits for an operator: the store is frozen", runbook: "docs/runbooks.md#the-store"}
  - name: IdleaseNotLeasing
    interval: 1m
    input_series:
      - {series: 'idlease_store_state{state="serving", instance="a"}', values: '0x20'}
      - {series: 'idlease_store_state{state="serving", instance="b"}', values: '1x10 0x10'}
    alert_rule_test:
      - {alertname: IdleaseNotLeasing, eval_time: 10m, exp_alerts: []}
      - alertname: IdleaseNotLeasing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No allocator is leasing", runbook: "docs/runbooks.md#the-store"}
  - name: IdleaseAllocatorsDown
    interval: 1m
    input_series:
      - {series: 'idlease_store_state{state="serving", instance="a"}', values: '1x4 stale'}
      - {series: 'idlease_store_state{state="serving", instance="b"}', values: '1x9 stale'}
    alert_rule_test:
      - {alertname: IdleaseAllocatorsDown, eval_time: 11m, exp_alerts: []}
      - alertname: IdleaseAllocatorsDown
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No allocator answers Prometheus, so agents may be living on their reserves", runbook: "docs/runbooks.md#a-low-reserve"}
  - name: IdleaseRecordOrWitnessFailing
    interval: 1m
    input_series:
      - {series: 'idlease_problems{code="record_missing"}', values: '0x10 1x10'}
    alert_rule_test:
      - {alertname: IdleaseRecordOrWitnessFailing, eval_time: 10m, exp_alerts: []}
      - alertname: IdleaseRecordOrWitnessFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, code: record_missing}
            exp_annotations: {summary: "An allocator reports record_missing", runbook: "docs/runbooks.md#the-store"}
  - name: IdleaseAgentDown
    interval: 1m
    input_series:
      - {series: 'idlease_agent_ready{job="agents", instance="dead"}', values: '1x9 stale'}
      - {series: 'up{job="agents", instance="dead"}', values: '1x9 0x10'}
      - {series: 'idlease_agent_ready{job="agents", instance="removed"}', values: '1x9 stale'}
      - {series: 'up{job="agents", instance="removed"}', values: '1x9 stale'}
      - {series: 'up{job="other", instance="other"}', values: '0x20'}
    alert_rule_test:
      - {alertname: IdleaseAgentDown, eval_time: 11m, exp_alerts: []}
      - alertname: IdleaseAgentDown
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: critical, instance: dead}
            exp_annotations: {summary: "The agent on dead does not answer Prometheus", runbook: "docs/runbooks.md#a-low-reserve"}
  - name: IdleaseAgentCutOff
    interval: 1m
    input_series:
      - {series: 'idlease_agent_problems{code="no_allocator", instance="a"}', values: '0x9 1x10'}
    alert_rule_test:
      - {alertname: IdleaseAgentCutOff, eval_time: 12m, exp_alerts: []}
      - alertname: IdleaseAgentCutOff
        eval_time: 13m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: "No allocator serves a, which is living on its reserve", runbook: "docs/runbooks.md#a-low-reserve"}
  - name: IdleaseReserveLow
    interval: 1m
    input_series:
      - {series: 'idlease_agent_reserve_seconds{instance="a", sequence="s"}', values: '900x10 899x10'}
      - {series: 'idlease_agent_reserve_target_seconds{instance="a", sequence="s"}', values: '1800x20'}
      - {series: 'idlease_agent_problems{instance="a", code="no_allocator"}', values: '1x20'}
      - {series: 'idlease_agent_reserve_seconds{instance="young", sequence="s"}', values: '10x20'}
      - {series: 'idlease_agent_reserve_target_seconds{instance="young", sequence="s"}', values: '1800x20'}
      - {series: 'idlease_agent_problems{instance="young", code="no_allocator"}', values: '0x20'}
    alert_rule_test:
      - {alertname: IdleaseReserveLow, eval_time: 10m, exp_alerts: []}
      - alertname: IdleaseReserveLow
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations: {summary: "a cannot lease, and has under half its reserve", runbook: "docs/runbooks.md#a-low-reserve"}
  - name: IdleaseRefusingCallers
    interval: 1m
    input_series:
      - {series: 'idlease_refusals_total{instance="a", cause="unavailable"}', values: '0x10 3x10'}
      - {series: 'idlease_refusals_total{instance="a", cause="no_sequence"}', values: '0+5x20'}
    alert_rule_test:
      - {alertname: IdleaseRefusingCallers, eval_time: 10m, exp_alerts: []}
      - alertname: IdleaseRefusingCallers
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations: {summary: "a is refusing callers", runbook: "docs/runbooks.md#refused-callers"}
  - name: IdleaseClockSkew
    interval: 1m
    input_series:
      - {series: 'idlease_agent_clock_offset_seconds{instance="a"}', values: '1x10 -1.5x10'}
    alert_rule_test:
      - {alertname: IdleaseClockSkew, eval_time: 10m, exp_alerts: []}
      - alertname: IdleaseClockSkew
        eval_time: 18m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: "The clock of a is over 1 s from the allocator's", runbook: "docs/runbooks.md#clocks"}
  - name: IdleaseAllocatorDown
    interval: 1m
    input_series:
      - {series: 'idlease_store_state{job="allocators", instance="dead", state="serving"}', values: '1x9 stale'}
      - {series: 'up{job="allocators", instance="dead"}', values: '1x9 0x10'}
      - {series: 'up{job="other", instance="other"}', values: '0x20'}
    alert_rule_test:
      - {alertname: IdleaseAllocatorDown, eval_time: 14m, exp_alerts: []}
      - alertname: IdleaseAllocatorDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, instance: dead}
            exp_annotations: {summary: "The allocator on dead does not answer Prometheus", runbook: "docs/runbooks.md#silence"}
  - name: IdleaseAllocatorNotLeasing
    interval: 1m
    input_series:
      - {series: 'idlease_store_state{state="serving", instance="a"}', values: '1x9 0x10'}
      - {series: 'idlease_store_state{state="serving", instance="b"}', values: '1x20'}
    alert_rule_test:
      - {alertname: IdleaseAllocatorNotLeasing, eval_time: 14m, exp_alerts: []}
      - alertname: IdleaseAllocatorNotLeasing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: "The allocator on a is not leasing", runbook: "docs/runbooks.md#the-store"}
  - name: IdleaseAgentProblem
    interval: 1m
    input_series:
      - {series: 'idlease_agent_problems{code="id_clock_ahead", instance="a"}', values: '0x9 1x10'}
      - {series: 'idlease_agent_problems{code="no_allocator", instance="a"}', values: '1x20'}
    alert_rule_test:
      - {alertname: IdleaseAgentProblem, eval_time: 12m, exp_alerts: []}
      - alertname: IdleaseAgentProblem
        eval_time: 13m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, code: id_clock_ahead}
            exp_annotations: {summary: "The agent on a reports id_clock_ahead; run idlease status", runbook: "docs/runbooks.md#refused-callers"}
  - name: IdleasePausedSequenceInUse
    interval: 1m
    input_series:
      - {series: 'idlease_refusals_total{instance="a", cause="paused"}', values: '0x9 1+1x20'}
      - {series: 'idlease_refusals_total{instance="brief", cause="paused"}', values: '0x9 5x20'}
    alert_rule_test:
      - {alertname: IdleasePausedSequenceInUse, eval_time: 19m, exp_alerts: []}
      - alertname: IdleasePausedSequenceInUse
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: "a is refusing the callers of a paused sequence", runbook: "docs/runbooks.md#refused-callers"}
