# Lets runs read this cluster with kubectl. They cannot read Secrets or ConfigMaps, or change anything.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - role.yaml
  - network.yaml
configMapGenerator:
  - name: pitcrew-reader
    files: [kubeconfig]
patches:
  - path: worker.yaml
