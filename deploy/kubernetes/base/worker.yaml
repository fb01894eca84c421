apiVersion: apps/v1
kind: Deployment
metadata:
  name: guardrail-worker
spec:
  replicas: 2
  # Every worker that joins or leaves moves partitions, so they change one at a time.
  minReadySeconds: 10
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app.kubernetes.io/name: guardrail-worker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: guardrail-worker}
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
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: guardrail-worker}
      containers:
        - name: worker
          image: vetscore-guardrail
          args: [worker, --config, /etc/guardrail/guardrail.yaml, --host, 0.0.0.0]
          ports:
            - {name: metrics, containerPort: 9464}
          envFrom:
            - secretRef: {name: guardrail-worker}
          env:
            # The process sees the node's cores, not its own share.
            - name: GUARDRAIL_LOCAL__THREADS
              valueFrom:
                resourceFieldRef: {resource: requests.cpu}
          # No limit on CPU: throttling would be added to every reader's wait.
          resources:
            requests: {cpu: "2", memory: 1Gi}
            limits: {memory: 2Gi}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            failureThreshold: 60
          # Not /readyz: a restart does not bring back a broker that is away.
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: settings, mountPath: /etc/guardrail, readOnly: true}
            - {name: tmp, mountPath: /tmp}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: guardrail-worker
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: guardrail-worker}
