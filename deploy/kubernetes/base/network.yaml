# Nothing comes in or goes out, but for what follows. Add what your runs and remediations must reach.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: pitcrew
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: pitcrew }
  policyTypes: [Ingress, Egress]
  egress:
    - to:
        - namespaceSelector:
            matchLabels: { kubernetes.io/metadata.name: kube-system }
      ports:
        - { port: 53, protocol: UDP }
        - { port: 53, protocol: TCP }
    # Narrow this to your database's address.
    - ports:
        - { port: 5432 }
---
# Label the namespaces of your ingress controller, Prometheus and Alertmanager: pitcrew-client=true
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: pitcrew-receiver
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: pitcrew, app.kubernetes.io/component: receiver }
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: { pitcrew-client: "true" }
      ports:
        - { port: http }
---
# Forges, models and downloads, at public addresses.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: pitcrew-worker
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: pitcrew, app.kubernetes.io/component: worker }
  policyTypes: [Egress]
  egress:
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]
        - ipBlock: { cidr: "2000::/3" }
      ports:
        - { port: 443 }
