apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: pitcrew-reader
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: pitcrew, app.kubernetes.io/component: worker }
  policyTypes: [Egress]
  egress:
    # Put in the addresses and the port that this shows: kubectl -n default get endpointslice kubernetes
    - to:
        - ipBlock: { cidr: 192.0.2.1/32 }
      ports:
        - { port: 6443 }
