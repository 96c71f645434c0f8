# kubectl apply -k deploy/kubernetes. docs/reference/install.md has the Secret to make first, and what the nodes need.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: pitcrew
resources:
  - base
  # Leave this out in a cluster without KEDA, and scale pitcrew-worker by hand.
  - keda
  # Leave this out if no remediation is to run.
  - remediation
# Put "reader" here to let runs read the cluster, after you have edited reader/network.yaml.
components: []
images:
  - name: pitcrew
    newName: registry.example.com/pitcrew
    newTag: 0.1.0
configMapGenerator:
  # Settings that are not secret. A change here restarts the pods.
  - name: pitcrew
    literals:
      # The workers' terminationGracePeriodSeconds is ten more.
      - PITCREW_SHUTDOWN_GRACE_SECONDS=60
      # The scaler's targetQueryValue is the same.
      - PITCREW_WORKERS=4
      - PITCREW_REMEDIATION_ALLOWLIST=/etc/pitcrew/allowlists/commands
      - PITCREW_REMEDIATION_HIGH_RISK_ALLOWLIST=/etc/pitcrew/allowlists/high-risk
  # One regular expression a line. While they are empty, no remediation runs.
  - name: pitcrew-allowlists
    literals:
      - commands=
      - high-risk=
patches:
  - path: replica.yaml
    target: { kind: Deployment|StatefulSet }
