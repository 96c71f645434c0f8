apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: pitcrew-worker
spec:
  template:
    spec:
      serviceAccountName: pitcrew-reader
      containers:
        - name: pitcrew
          # These replace the settings of the same names, so add your other hosts, files and variables here.
          env:
            - { name: PITCREW_RUN_HOSTS, value: kubernetes.default.svc }
            - { name: PITCREW_RUN_FILES, value: /etc/pitcrew-reader }
            - { name: PITCREW_RUN_ENV, value: KUBECONFIG=READER_KUBECONFIG }
            - { name: READER_KUBECONFIG, value: /etc/pitcrew-reader/kubeconfig }
          volumeMounts:
            - { name: reader, mountPath: /etc/pitcrew-reader, readOnly: true }
      volumes:
        - name: reader
          projected:
            sources:
              - serviceAccountToken: { path: token, expirationSeconds: 3600 }
              - configMap: { name: kube-root-ca.crt }
              - configMap: { name: pitcrew-reader }
