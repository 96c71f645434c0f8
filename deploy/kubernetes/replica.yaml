# What every Deployment and StatefulSet has. It is merged into each, and each brings its own volume named data.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    spec:
      # They would arrive as variables that look like Pitcrew's settings.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: pitcrew
          env:
            # No pod starts without these two: each would make a database and a token of its own.
            - name: DATABASE_URL
              valueFrom:
                secretKeyRef: { name: pitcrew, key: DATABASE_URL }
            - name: PITCREW_TOKEN
              valueFrom:
                secretKeyRef: { name: pitcrew, key: PITCREW_TOKEN }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: data, mountPath: /var/lib/pitcrew }
            - { name: tmp, mountPath: /tmp }
            - { name: allowlists, mountPath: /etc/pitcrew/allowlists, readOnly: true }
      volumes:
        - { name: allowlists, configMap: { name: pitcrew-allowlists } }
        - { name: tmp, emptyDir: {} }
