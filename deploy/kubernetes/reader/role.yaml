apiVersion: v1
kind: ServiceAccount
metadata:
  name: pitcrew-reader
automountServiceAccountToken: false
---
# The built-in role "view" would also read ConfigMaps, and whatever an operator's installer has added to it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: pitcrew-reader
rules:
  - apiGroups: [""]
    resources:
      [events, limitranges, namespaces, nodes, persistentvolumeclaims, persistentvolumes, pods, pods/log, resourcequotas, services]
    verbs: [get, list, watch]
  - apiGroups: [apps, autoscaling, batch, discovery.k8s.io, events.k8s.io, metrics.k8s.io, networking.k8s.io, policy]
    resources: ["*"]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: pitcrew-reader
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: pitcrew-reader }
subjects:
  - { kind: ServiceAccount, name: pitcrew-reader }
