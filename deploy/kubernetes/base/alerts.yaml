# One is enough: while it is away claims wait in their topic, and Prometheus still pages.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: guardrail-alerts
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: guardrail-alerts}
  template:
    metadata:
      labels: {app.kubernetes.io/name: guardrail-alerts}
    spec:
      automountServiceAccountToken: false
      # A Service named guardrail-… would otherwise add GUARDRAIL_ variables.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      volumes:
        - {name: settings, configMap: {name: guardrail}}
        - {name: tmp, emptyDir: {sizeLimit: 64Mi}}
      containers:
        - name: alerts
          image: vetscore-guardrail
          args: [alerts, --config, /etc/guardrail/guardrail.yaml, --host, 0.0.0.0]
          ports:
            - {name: metrics, containerPort: 9465}
          envFrom:
            - secretRef: {name: guardrail-alerts}
          resources:
            requests: {cpu: 100m, memory: 192Mi}
            limits: {memory: 384Mi}
          livenessProbe:
            httpGet: {path: /metrics, port: metrics}
            initialDelaySeconds: 30
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /metrics, port: metrics}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: settings, mountPath: /etc/guardrail, readOnly: true}
            - {name: tmp, mountPath: /tmp}
