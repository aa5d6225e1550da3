# The webhook skips namespaces labelled control-plane, but the label is on the pod. After Kubeflow 0.7.
# check: self-deadlock
apiVersion: v1
kind: Namespace
metadata:
  name: serving
---
apiVersion: v1
kind: Service
metadata: {name: serving, namespace: serving}
spec:
  selector: {app: serving}
  ports: [{port: 443, targetPort: 9443}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: serving, namespace: serving}
spec:
  selector:
    matchLabels: {app: serving}
  template:
    metadata:
      labels:
        app: serving
        control-plane: serving
    spec:
      containers:
        - name: main
          image: example.com/serving:1.0
---
apiVersion: v1
kind: Namespace
metadata:
  name: shop
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels:
        app: web
    spec:
      containers:
        - name: main
          image: example.com/web:1.0
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: serving
webhooks:
  - name: serving.example.com
    clientConfig:
      service: {name: serving, namespace: serving}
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
        - key: control-plane
          operator: DoesNotExist
