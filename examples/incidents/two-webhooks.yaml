# Two webhooks each skip their own namespace, but not the other's. After defenseunicorns/uds-core#342.
# check: webhook-cycle
apiVersion: v1
kind: Namespace
metadata:
  name: mesh
---
apiVersion: v1
kind: Service
metadata: {name: mesh, namespace: mesh}
spec:
  selector: {app: mesh}
  ports: [{port: 443, targetPort: 9443}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: mesh, namespace: mesh}
spec:
  selector:
    matchLabels: {app: mesh}
  template:
    metadata:
      labels:
        app: mesh
    spec:
      containers:
        - name: main
          image: example.com/mesh:1.0
---
apiVersion: v1
kind: Namespace
metadata:
  name: policy
---
apiVersion: v1
kind: Service
metadata: {name: policy, namespace: policy}
spec:
  selector: {app: policy}
  ports: [{port: 443, targetPort: 9443}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: policy, namespace: policy}
spec:
  selector:
    matchLabels: {app: policy}
  template:
    metadata:
      labels:
        app: policy
    spec:
      containers:
        - name: main
          image: example.com/policy:1.0
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: mesh
webhooks:
  - name: mesh.example.com
    clientConfig:
      service: {name: mesh, namespace: mesh}
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    rules:
      - operations: [CREATE]
        apiGroups: [""]
        apiVersions: ["*"]
        resources: [pods]
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: [mesh, kube-system]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: policy
webhooks:
  - name: policy.example.com
    clientConfig:
      service: {name: policy, namespace: policy}
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    rules:
      - operations: [CREATE]
        apiGroups: [""]
        apiVersions: ["*"]
        resources: [pods]
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: [policy, kube-system]
