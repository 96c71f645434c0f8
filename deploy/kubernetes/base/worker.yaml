# Repairs and runs, in sandboxes. A worker has no port to probe: one that cannot work exits, and one that hangs
# loses its leases. This is a StatefulSet so that a pod's replacement gets its volume, with the toolchains on it.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: pitcrew-worker
spec:
  serviceName: pitcrew-worker
  # No pod needs another. In order, an old pod that a migration has stopped would also hold up its own replacement.
  podManagementPolicy: Parallel
  # A pod that is scaled away leaves its volume for the next one. All that a volume holds can be fetched again.
  persistentVolumeClaimRetentionPolicy: { whenScaled: Retain, whenDeleted: Delete }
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
      securityContext:
        # The volume is given to fsGroup once. Otherwise each start would change the mode of every file on it.
        fsGroupChangePolicy: OnRootMismatch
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
            requests: { cpu: "2", memory: 4Gi, ephemeral-storage: 1Gi }
            # PITCREW_WORKERS times PITCREW_SANDBOX_MEMORY_MIB, and one more for the worker.
            limits: { memory: 17Gi }
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        # Toolchains take up to 20 GiB and downloads 10. The rest is for the trees of running jobs.
        resources:
          requests: { storage: 100Gi }
---
# A StatefulSet names a Service. Nothing is sent to this one.
apiVersion: v1
kind: Service
metadata:
  name: pitcrew-worker
spec:
  clusterIP: None
  selector: { app.kubernetes.io/name: pitcrew, app.kubernetes.io/component: worker }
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
