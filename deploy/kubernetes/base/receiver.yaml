# Takes webhooks, and serves the API and the console. GitHub sends no webhook twice, so one is always up.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: pitcrew-receiver
spec:
  replicas: 2
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels: { app.kubernetes.io/name: pitcrew, app.kubernetes.io/component: receiver }
  template:
    metadata:
      labels: { app.kubernetes.io/name: pitcrew, app.kubernetes.io/component: receiver }
    spec:
      automountServiceAccountToken: false
      # Five for the Service to forget the pod, ten for the requests in flight, and five to spare.
      terminationGracePeriodSeconds: 20
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: pitcrew, app.kubernetes.io/component: receiver }
      containers:
        - name: pitcrew
          image: pitcrew
          args: [serve, --workers, "0"]
          envFrom:
            - configMapRef: { name: pitcrew }
            - secretRef: { name: pitcrew }
          ports:
            - { name: http, containerPort: 3000 }
          # It answers from the first moment, during a migration too. A restart cures no database outage.
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            preStop:
              sleep: { seconds: 5 }
          resources:
            requests: { cpu: 100m, memory: 64Mi }
            limits: { memory: 512Mi }
      volumes:
        - { name: data, emptyDir: {} }
---
apiVersion: v1
kind: Service
metadata:
  name: pitcrew
spec:
  selector: { app.kubernetes.io/name: pitcrew, app.kubernetes.io/component: receiver }
  ports:
    - { name: http, port: 80, targetPort: http }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: pitcrew-receiver
spec:
  minAvailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/name: pitcrew, app.kubernetes.io/component: receiver }
