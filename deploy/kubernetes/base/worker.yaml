# Repairs and runs, in sandboxes. A worker has no port to probe: one that cannot work exits, and one that hangs
# loses its leases.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: pitcrew-worker
spec:
  # Time to prove its sandbox and reach the database, before a rollout goes on.
  minReadySeconds: 30
  selector:
    matchLabels: { app.kubernetes.io/name: pitcrew, app.kubernetes.io/component: worker }
  template:
    metadata:
      labels: { app.kubernetes.io/name: pitcrew, app.kubernetes.io/component: worker }
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 70
      # Kubernetes leaves /proc whole only for a pod in a user namespace.
      hostUsers: false
      containers:
        - name: pitcrew
          image: pitcrew
          args: [worker]
          envFrom:
            - configMapRef: { name: pitcrew }
            - secretRef: { name: pitcrew }
          env:
            - { name: PITCREW_REMEDIATE, value: "false" }
          # What bubblewrap needs. Both profiles are in deploy/sandbox, and go on each node.
          securityContext:
            procMount: Unmasked
            seccompProfile: { type: Localhost, localhostProfile: pitcrew-worker.json }
            # Remove this line for nodes that have no AppArmor.
            appArmorProfile: { type: Localhost, localhostProfile: pitcrew-worker }
          resources:
            requests: { cpu: "2", memory: 4Gi, ephemeral-storage: 50Gi }
            # PITCREW_WORKERS times PITCREW_SANDBOX_MEMORY_MIB, and one more for the worker.
            limits: { memory: 17Gi }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: pitcrew-worker
spec:
  maxUnavailable: 25%
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/name: pitcrew, app.kubernetes.io/component: worker }
