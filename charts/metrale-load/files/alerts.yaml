# The first two read the counters themselves, which start at zero with each run: increase() would miss a fault that
# came before the first scrape. max_over_time keeps them firing for a while after the run has ended.
groups:
  - name: metrale-load
    rules:
      - alert: MetraleLoadLeak
        expr: sum by (job, instance, gate) (max_over_time(metrale_load_wrong_replies_total{kind="leak"}[15m])) > 0
        labels:
          severity: critical
        annotations:
          summary: A reply held another request's data
          description: "Leaks in the {{ $labels.gate }} gate of {{ $labels.instance }}: {{ $value }}."
      - alert: MetraleLoadWrongReplies
        expr: sum by (job, instance, gate) (max_over_time(metrale_load_wrong_replies_total{kind!="leak"}[15m])) > 0
        labels:
          severity: warning
        annotations:
          summary: Replies are wrong or degenerate
          description: "Suspect replies in the {{ $labels.gate }} gate of {{ $labels.instance }}: {{ $value }}."
      - alert: MetraleLoadStalled
        expr: max by (job, instance) (metrale_load_silence_seconds) > 300
        labels:
          severity: warning
        annotations:
          summary: The server has stopped answering
          description: "{{ $labels.instance }} has had no answer for {{ $value | humanizeDuration }}."
      - alert: MetraleLoadDriverSaturated
        expr: |-
          max by (job, instance) (avg_over_time(metrale_load_worker_cpu_ratio[2m])) > 0.85
          or max by (job, instance) (avg_over_time(metrale_load_worker_late_ratio[2m])) > 0.5
        for: 3m
        labels:
          severity: warning
        annotations:
          summary: The load driver cannot keep up
          description: "A worker of {{ $labels.instance }} is saturated, so its timings are not the server's. Add workers."
