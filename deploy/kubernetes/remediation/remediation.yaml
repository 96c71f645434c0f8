# The only pods with the credentials that change things. They run approved commands, and no model or repository code.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: pitcrew-remediation
spec:
  replicas: 1
  selector:
    matchLabels: { app.kubernetes.io/name: pitcrew, app.kubernetes.io/component: remediation }
  template:
    metadata:
      labels: { app.kubernetes.io/name: pitcrew, app.kubernetes.io/component: remediation }
    spec:
      serviceAccountName: pitcrew-remediation
      terminationGracePeriodSeconds: 140
      containers:
        - name: pitcrew
          image: pitcrew
          args: [worker, --kinds, remediation]
          envFrom:
            - configMapRef: { name: pitcrew }
            - secretRef: { name: pitcrew-remediation, optional: true }
          env:
            # Longer than a command may run: one that is cut short has an unknown outcome.
            - { name: PITCREW_SHUTDOWN_GRACE_SECONDS, value: "130" }
          resources:
            requests: { cpu: 50m, memory: 64Mi }
            limits: { memory: 512Mi }
      volumes:
        - { name: data, emptyDir: {} }
---
# It may do nothing until a role is bound to it.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: pitcrew-remediation
