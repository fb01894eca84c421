apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: guardrail-worker
spec:
  scaleTargetRef: {name: guardrail-worker}
  minReplicaCount: 2
  maxReplicaCount: 12 # kafka.partitions: a worker with no partition does nothing
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        # Each change moves partitions, whose open answers are then judged again.
        scaleUp:
          policies: [{type: Pods, value: 2, periodSeconds: 60}]
        scaleDown:
          stabilizationWindowSeconds: 900
          policies: [{type: Pods, value: 1, periodSeconds: 300}]
  triggers:
    # Not KEDA's Kafka trigger: that reads commits, which every open answer holds back.
    - type: prometheus
      metadata:
        serverAddress: http://prometheus-operated.monitoring:9090
        query: sum(max by (partition) (guardrail_consumer_lag{job="guardrail-worker"}))
        threshold: "200" # events for each worker
        ignoreNullValues: "false" # no data is not the same as no lag
    # Lag is 0 until the judge's queue is full, and again once there are enough workers. CPU adds
    # workers before readers wait, and keeps them while they are needed.
    - type: cpu
      metricType: Utilization
      metadata: {value: "60"}
