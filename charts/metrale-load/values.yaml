# The plan, as text: --set-file plan=plan.yaml. As a map it would lose the order of its gates.
plan: ""

# Small text files that the plan names, placed beside it: --set-file 'files.requests\.jsonl=requests.jsonl'.
files: {}

# The variables that the plan names for keys and headers, each from a Secret of yours:
#   MY_KEY: {secret: my-secret, key: api-key}
keys: {}

# The secret that the master and its workers share. Without existingSecret, each revision gets a random one.
token:
  existingSecret: ""
  key: token

# Build it from the Dockerfile. The default tag is the chart's appVersion.
image:
  repository: metrale-load
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

master:
  port: 5557
  # Seconds to wait for every worker. After that the run is unproven.
  workerWait: 600
  # Seconds between SIGTERM and SIGKILL, in which the run is scored and the verdict scraped.
  gracePeriod: 180
  resources:
    requests: {cpu: "1", memory: 512Mi}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  # For datasets too large for a ConfigMap.
  volumes: []
  volumeMounts: []

workers:
  count: 2
  # A worker uses one core at most. A CPU limit would throttle it, and show as the server's latency.
  resources:
    requests: {cpu: "1", memory: 256Mi}
  nodeSelector: {}
  tolerations: []
  affinity: {}

# Where run folders go. The chart's own claim outlives `helm uninstall`.
storage:
  existingClaim: ""
  className: ""
  size: 10Gi

# For every pod, such as a service mesh's opt-out.
podLabels: {}
podAnnotations: {}
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}

metrics:
  port: 9646
  # A Pushgateway for the verdict.
  push: ""

networkPolicy:
  enabled: true
  # Who may scrape the master. With none listed, nobody may.
  metricsFrom:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: monitoring}

# These two need the Prometheus Operator. `labels` are those by which your Prometheus selects them.
podMonitor:
  enabled: false
  interval: 5s
  labels: {}
alerts:
  enabled: false
  labels: {}

# A ConfigMap for Grafana's dashboard sidecar.
dashboard:
  enabled: false
  labels: {grafana_dashboard: "1"}
