# For `promtool test rules`.
rule_files: [../../charts/metrale-load/files/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: a leak before the first scrape fires, and outlasts its run
    interval: 1m
    input_series:
      - {series: 'metrale_load_wrong_replies_total{job="j", instance="a", gate="load", kind="leak"}', values: 1 1 stale}
      - {series: 'metrale_load_wrong_replies_total{job="j", instance="b", gate="load", kind="leak"}', values: 0x30}
    alert_rule_test:
      - alertname: MetraleLoadLeak
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: j, instance: a, gate: load, severity: critical}
            exp_annotations:
              summary: A reply held another request's data
              description: "Leaks in the load gate of a: 1."
      - {alertname: MetraleLoadLeak, eval_time: 20m}
      - {alertname: MetraleLoadWrongReplies, eval_time: 10m}

  - name: wrong and degenerate replies fire together, and are no leak
    interval: 1m
    input_series:
      - {series: 'metrale_load_wrong_replies_total{job="j", instance="a", gate="load", kind="wrong"}', values: 0 0 2}
      - {series: 'metrale_load_wrong_replies_total{job="j", instance="a", gate="load", kind="degenerate"}', values: 0 0 1}
    alert_rule_test:
      - {alertname: MetraleLoadWrongReplies, eval_time: 1m}
      - alertname: MetraleLoadWrongReplies
        eval_time: 2m
        exp_alerts:
          - exp_labels: {job: j, instance: a, gate: load, severity: warning}
            exp_annotations:
              summary: Replies are wrong or degenerate
              description: "Suspect replies in the load gate of a: 3."
      - {alertname: MetraleLoadLeak, eval_time: 2m}

  - name: five minutes without an answer is a stall
    interval: 1m
    input_series:
      - {series: 'metrale_load_silence_seconds{job="j", instance="a"}', values: 0+60x6 0}
    alert_rule_test:
      - {alertname: MetraleLoadStalled, eval_time: 5m}
      - alertname: MetraleLoadStalled
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: j, instance: a, severity: warning}
            exp_annotations:
              summary: The server has stopped answering
              description: a has had no answer for 6m 0s.
      - {alertname: MetraleLoadStalled, eval_time: 7m}

  - name: one busy or late worker saturates the driver, and a spike does not
    interval: 1m
    input_series:
      - {series: 'metrale_load_worker_cpu_ratio{job="j", instance="busy", worker="0"}', values: 0.99x10}
      - {series: 'metrale_load_worker_cpu_ratio{job="j", instance="busy", worker="1"}', values: 0.1x10}
      - {series: 'metrale_load_worker_late_ratio{job="j", instance="late", worker="0"}', values: 0.6x10}
      - {series: 'metrale_load_worker_cpu_ratio{job="j", instance="spike", worker="0"}', values: 0.2x3 1 1 0.2x4}
    alert_rule_test:
      - {alertname: MetraleLoadDriverSaturated, eval_time: 2m}
      - alertname: MetraleLoadDriverSaturated
        eval_time: 5m
        exp_alerts:
          - exp_labels: {job: j, instance: busy, severity: warning}
            exp_annotations:
              summary: The load driver cannot keep up
              description: A worker of busy is saturated, so its timings are not the server's. Add workers.
          - exp_labels: {job: j, instance: late, severity: warning}
            exp_annotations:
              summary: The load driver cannot keep up
              description: A worker of late is saturated, so its timings are not the server's. Add workers.
