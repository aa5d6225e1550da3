# The operator may change ConfigMaps everywhere, and Secrets by a RoleBinding that goes with the namespace `second`.
# No workload may change a Service.
apiVersion: apps/v1
kind: Deployment
metadata: {name: operator, namespace: default}
spec:
  selector: {matchLabels: {app: operator}}
  template:
    metadata: {labels: {app: operator}}
    spec:
      containers: [{name: main, image: operator}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: settings}
rules: [{apiGroups: [""], resources: [configmaps], verbs: [update]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: settings}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: settings}
subjects: [{kind: ServiceAccount, namespace: default, name: default}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: keys, namespace: second}
rules: [{apiGroups: [""], resources: [secrets], verbs: [patch]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: keys, namespace: second}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: keys}
subjects: [{kind: ServiceAccount, namespace: default, name: default}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: first, finalizers: [example.com/settings]}
---
apiVersion: v1
kind: Service
metadata: {name: address, namespace: first, finalizers: [example.com/address]}
spec: {ports: [{port: 80}]}
---
apiVersion: v1
kind: Secret
metadata: {name: key, namespace: second, finalizers: [example.com/key]}
