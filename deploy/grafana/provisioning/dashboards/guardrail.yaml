apiVersion: 1
providers:
  - name: guardrail
    type: file
    options: {path: /etc/grafana/dashboards}
