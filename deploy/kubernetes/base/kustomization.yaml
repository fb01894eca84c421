apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [worker.yaml, alerts.yaml]
labels:
  - pairs: {app.kubernetes.io/part-of: guardrail}
    includeTemplates: true
# The name gets a hash of the file, so a changed setting rolls the pods.
configMapGenerator:
  - name: guardrail
    files: [guardrail.yaml]
