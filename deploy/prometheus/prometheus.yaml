# For deploy/compose.yaml, where a service's name resolves to each of its containers.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [rules.yaml]

alerting:
  alertmanagers:
    - static_configs:
        - targets: [alertmanager:9093]

scrape_configs:
  - job_name: guardrail-worker
    dns_sd_configs:
      - {names: [worker], type: A, port: 9464, refresh_interval: 10s}
  - job_name: guardrail-alerts
    static_configs:
      - targets: [alerts:9465]
