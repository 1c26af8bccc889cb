# Prometheus on 127.0.0.1:9090 and Grafana on 127.0.0.1:3000.
# They share the host's network, because the master's metrics are on its loopback.
name: metrale-load
services:
  prometheus:
    image: prom/prometheus:v3.5.0
    network_mode: host
    command:
      - --config.file=/charts/compose/prometheus.yaml
      - --storage.tsdb.path=/prometheus
      - --web.listen-address=127.0.0.1:9090
    volumes:
      - ..:/charts:ro
      - prometheus:/prometheus
  grafana:
    image: grafana/grafana:12.1.0
    network_mode: host
    environment:
      GF_SERVER_HTTP_ADDR: 127.0.0.1
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /dashboards/metrale-load.json
    volumes:
      - ./datasource.yaml:/etc/grafana/provisioning/datasources/metrale-load.yaml:ro
      - ./dashboards.yaml:/etc/grafana/provisioning/dashboards/metrale-load.yaml:ro
      - ../metrale-load/files/dashboard.json:/dashboards/metrale-load.json:ro
volumes:
  prometheus:
