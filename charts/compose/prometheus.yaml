global:
  scrape_interval: 5s
  evaluation_interval: 15s
rule_files:
  - ../metrale-load/files/alerts.yaml
scrape_configs:
  - job_name: metrale-load
    static_configs:
      - targets: ["127.0.0.1:9646"]
  # For the server's own queue and cache use, put its address here.
  - job_name: server
    static_configs:
      - targets: []
