# Not applied by kustomize. Fill in a copy outside the repository, or have your secret store make
# these. Each key becomes a variable, so GUARDRAIL_LLM__API_KEY and the like go here too.
apiVersion: v1
kind: Secret
metadata: {name: guardrail-worker, namespace: guardrail}
stringData:
  GUARDRAIL_KAFKA__SASL_USERNAME: guardrail-worker
  GUARDRAIL_KAFKA__SASL_PASSWORD: replace-me
---
apiVersion: v1
kind: Secret
metadata: {name: guardrail-alerts, namespace: guardrail}
stringData:
  GUARDRAIL_KAFKA__SASL_USERNAME: guardrail-alerts
  GUARDRAIL_KAFKA__SASL_PASSWORD: replace-me
