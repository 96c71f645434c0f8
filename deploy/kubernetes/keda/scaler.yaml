apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: pitcrew-worker
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: StatefulSet
    name: pitcrew-worker
  # Never none: workers also enqueue the periodic jobs, and notice the dead ones.
  minReplicaCount: 1
  maxReplicaCount: 10
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        # A job whose worker goes resumes elsewhere, but must set its tree up again.
        scaleDown:
          stabilizationWindowSeconds: 600
  triggers:
    - type: postgresql
      authenticationRef:
        name: pitcrew-keda
      metadata:
        query: >-
          SELECT coalesce(sum(running + CASE WHEN paused THEN 0 ELSE ready END), 0)::bigint
          FROM ops.queues WHERE kind IN ('repair', 'run')
        # PITCREW_WORKERS: the jobs that one pod takes.
        targetQueryValue: "4"
