apiVersion: 1
providers:
  - name: metrale-load
    type: file
    options:
      path: /dashboards
