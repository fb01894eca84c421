apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: guardrail
spec:
  # The rules expect the jobs guardrail-worker and guardrail-alerts.
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: {app.kubernetes.io/part-of: guardrail}
  podMetricsEndpoints:
    - {port: metrics, interval: 15s}
