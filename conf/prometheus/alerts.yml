# Alert rules for idlease. Each `runbook` is a place in the docs, which the packages put in /usr/share/doc/idlease.
groups:
  - name: idlease-capacity
    rules:
      - alert: IdleaseCapacityWarning
        expr: >-
          max by (sequence) (idlease_sequence_used_ratio >= 0.5 or idlease_sequence_exhaustion_seconds <= 365 * 86400)
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.sequence }} is half used, or has a year left"
          runbook: docs/runbooks.md#running-out
      - alert: IdleaseCapacityCritical
        expr: >-
          max by (sequence) (idlease_sequence_used_ratio >= 0.7 or idlease_sequence_exhaustion_seconds <= 90 * 86400)
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.sequence }} is 70% used, or has 90 days left"
          runbook: docs/runbooks.md#running-out
      - alert: IdleaseCapacityEmergency
        expr: >-
          max by (sequence) (idlease_sequence_used_ratio >= 0.9 or idlease_sequence_exhaustion_seconds <= 30 * 86400)
        for: 5m
        labels: {severity: emergency}
        annotations:
          summary: "{{ $labels.sequence }} is 90% used, or has 30 days left"
          runbook: docs/runbooks.md#running-out
      - alert: IdleaseCapacityLastStretch
        expr: max by (sequence) (idlease_sequence_used_ratio) >= 0.95
        labels: {severity: emergency}
        annotations:
          summary: "{{ $labels.sequence }} is 95% used, and its blocks are shrinking"
          runbook: docs/runbooks.md#running-out
      - alert: IdleaseWorkerPoolLow
        # Extra worker IDs can take the pool down to half, and no further.
        expr: min by (sequence) (idlease_workers_free / idlease_workers) < 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Under a quarter of the worker IDs of {{ $labels.sequence }} are free"
          runbook: docs/runbooks.md#the-worker-pool

  - name: idlease-store
    rules:
      - alert: IdleaseStoreFrozen
        expr: max by (state) (idlease_store_state{state=~"frozen|missing|damaged|unvouched|copied"}) == 1
        for: 1m
        labels: {severity: emergency}
        annotations:
          summary: "Leasing waits for an operator: the store is {{ $labels.state }}"
          runbook: docs/runbooks.md#the-store
      - alert: IdleaseNotLeasing
        expr: max(idlease_store_state{state="serving"}) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No allocator is leasing
          runbook: docs/runbooks.md#the-store
      - alert: IdleaseAllocatorsDown
        # An allocator that is down has no series, so the rules around this one see nothing.
        expr: absent(idlease_store_state)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No allocator answers Prometheus, so agents may be living on their reserves
          runbook: docs/runbooks.md#a-low-reserve
      - alert: IdleaseAllocatorDown
        # A target that fails, and was an allocator within the last day.
        expr: max by (instance) (up == 0 and on (job, instance) last_over_time(idlease_store_state[1d]))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The allocator on {{ $labels.instance }} does not answer Prometheus"
          runbook: docs/runbooks.md#silence
      - alert: IdleaseAllocatorNotLeasing
        expr: max by (instance) (idlease_store_state{state="serving"}) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The allocator on {{ $labels.instance }} is not leasing"
          runbook: docs/runbooks.md#the-store
      - alert: IdleaseRecordOrWitnessFailing
        expr: max by (code) (idlease_problems{code=~"record_.*|witness_failing|duplicates|other_cluster"}) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "An allocator reports {{ $labels.code }}"
          runbook: docs/runbooks.md#the-store

  - name: idlease-agents
    rules:
      - alert: IdleaseAgentDown
        # A target that fails, and was an agent within the last day. One that was removed has no `up`.
        expr: max by (instance) (up == 0 and on (job, instance) last_over_time(idlease_agent_ready[1d]))
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The agent on {{ $labels.instance }} does not answer Prometheus"
          runbook: docs/runbooks.md#a-low-reserve
      - alert: IdleaseAgentCutOff
        expr: max by (instance) (idlease_agent_problems{code="no_allocator"}) > 0
        for: 3m
        labels: {severity: warning}
        annotations:
          summary: "No allocator serves {{ $labels.instance }}, which is living on its reserve"
          runbook: docs/runbooks.md#a-low-reserve
      - alert: IdleaseReserveLow
        # A young agent holds little by design, so this also needs leasing to be failing.
        expr: >-
          min by (instance) (idlease_agent_reserve_seconds / idlease_agent_reserve_target_seconds) < 0.5
          and on (instance) idlease_agent_problems{code=~"no_allocator|no_lease"} > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot lease, and has under half its reserve"
          runbook: docs/runbooks.md#a-low-reserve
      - alert: IdleaseRefusingCallers
        expr: sum by (instance) (rate(idlease_refusals_total{cause=~"unavailable|exhausted"}[5m])) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is refusing callers"
          runbook: docs/runbooks.md#refused-callers
      - alert: IdleaseAgentProblem
        # Each of these refuses callers, or will, and none waits for the reserve to fall.
        expr: >-
          max by (instance, code) (idlease_agent_problems{code=~"no_lease|no_filter|mixed_clusters|id_clock_ahead"}) > 0
        for: 3m
        labels: {severity: warning}
        annotations:
          summary: "The agent on {{ $labels.instance }} reports {{ $labels.code }}; run idlease status"
          runbook: docs/runbooks.md#refused-callers
      - alert: IdleasePausedSequenceInUse
        expr: sum by (instance) (rate(idlease_refusals_total{cause="paused"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is refusing the callers of a paused sequence"
          runbook: docs/runbooks.md#refused-callers
      - alert: IdleaseClockSkew
        expr: abs(idlease_agent_clock_offset_seconds) > 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The clock of {{ $labels.instance }} is over 1 s from the allocator's"
          runbook: docs/runbooks.md#clocks
