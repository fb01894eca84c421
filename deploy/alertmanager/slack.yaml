# The routes of webhook.yaml, to Slack. A Slack webhook posts to one channel, so there are two:
# each file below holds one webhook's URL.
templates: [slack.tmpl]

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
    slack_configs:
      - &page
        api_url_file: /run/secrets/slack-pages
        title: '{{ template "guardrail.title" . }}'
        fallback: '{{ template "guardrail.title" . }}'
        text: '{{ template "guardrail.text" . }}'
        mrkdwn_in: [fallback] # not the text: an asterisk in a dose must stay an asterisk
        send_resolved: true
  - name: warning
    slack_configs:
      - &warning
        <<: *page
        api_url_file: /run/secrets/slack-warnings
  - name: claim-page
    slack_configs: [{<<: *page, send_resolved: false}]
  - name: claim-warning
    slack_configs: [{<<: *warning, send_resolved: false}]
