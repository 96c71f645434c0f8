# The URL of a role that only reads ops: CREATE ROLE keda LOGIN PASSWORD '...' IN ROLE pitcrew_reader
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: pitcrew-keda
spec:
  secretTargetRef:
    - { parameter: connection, name: pitcrew-keda, key: url }
