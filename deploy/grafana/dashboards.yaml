apiVersion: 1
providers:
  - name: Hygra
    type: file
    options:
      path: /etc/grafana/dashboards
