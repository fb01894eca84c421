# Pages go to one URL and warnings to another. Put your own in place of http://webhook:8080.
route:
  receiver: warning
  group_by: [alertname, severity]
  group_wait: 30s
  group_interval: 5m
  repeat_interval: 4h
  routes:
    # A claim is an event. Its alert runs out, which is no news, so these send no "resolved".
    - matchers: [alertname="GuardrailCriticalClaim", severity="page"]
      receiver: claim-page
      group_wait: 5s
      group_interval: 1m
    - matchers: [alertname="GuardrailCriticalClaim"]
      receiver: claim-warning
    - matchers: [severity="page"]
      receiver: page

inhibit_rules:
  # Prometheus and `guardrail alerts` report the same claim. The alert that names the answer wins.
  - source_matchers: [alertname="GuardrailCriticalClaim", key!=""]
    target_matchers: [alertname="GuardrailCriticalClaim", key=""]
    equal: [severity, mode]
  - source_matchers: [alertname="GuardrailJudgeErrors", severity="page"]
    target_matchers: [alertname="GuardrailJudgeErrors", severity="warning"]
    equal: [job]

receivers:
  - name: page
    webhook_configs: [{url: "http://webhook:8080/page"}]
  - name: warning
    webhook_configs: [{url: "http://webhook:8080/warning"}]
  - name: claim-page
    webhook_configs: [{url: "http://webhook:8080/page", send_resolved: false}]
  - name: claim-warning
    webhook_configs: [{url: "http://webhook:8080/warning", send_resolved: false}]
