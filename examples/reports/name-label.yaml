# The webhook skips its namespace by a label that servers set only from 1.21. After Volcano 1.6.
# check --kube-version 1.20: self-deadlock
apiVersion: v1
kind: Namespace
metadata:
  name: batch
---
apiVersion: v1
kind: Service
metadata: {name: batch, namespace: batch}
spec:
  selector: {app: batch}
  ports: [{port: 443, targetPort: 9443}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: batch, namespace: batch}
spec:
  selector:
    matchLabels: {app: batch}
  template:
    metadata:
      labels:
        app: batch
    spec:
      containers:
        - name: main
          image: example.com/batch:1.0
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: batch
webhooks:
  - name: batch.example.com
    clientConfig:
      service: {name: batch, namespace: batch}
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
          values: [batch, kube-system]
