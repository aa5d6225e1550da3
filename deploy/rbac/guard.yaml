# Lets the user unwedge-guard watch the cluster and record Events. The static pod and the systemd unit sign in as it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: unwedge-reader
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: unwedge-reader}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: User, name: unwedge-guard}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: unwedge-events
rules:
  - {apiGroups: [""], resources: [events], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: unwedge-events
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: unwedge-events}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: User, name: unwedge-guard}
