apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [scaled-object.yaml]
# Or every `kubectl apply` would scale the workers back.
patches:
  - target: {kind: Deployment, name: guardrail-worker}
    patch: |
      - {op: remove, path: /spec/replicas}
