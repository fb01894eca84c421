# kubectl apply -k deploy/kubernetes, after the steps in docs/operations.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: guardrail
resources: [base]
# Each needs its operator in the cluster. Leave out what you do not run.
components: [prometheus-operator, keda]
images:
  - name: vetscore-guardrail
    newName: registry.example.com/vetscore-guardrail
    newTag: 0.1.0
