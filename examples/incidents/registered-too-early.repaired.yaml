# The configuration is applied last.
# check --scenario install: clean
apiVersion: v1
kind: Namespace
metadata:
  name: balancer
---
apiVersion: v1
kind: Service
metadata: {name: balancer, namespace: balancer}
spec:
  selector: {app: balancer}
  ports: [{port: 443, targetPort: 9443}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: balancer, namespace: balancer}
spec:
  selector:
    matchLabels: {app: balancer}
  template:
    metadata:
      labels:
        app: balancer
    spec:
      containers:
        - name: main
          image: example.com/balancer:1.0
---
apiVersion: v1
kind: Namespace
metadata:
  name: shop
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: shop}
spec:
  selector: {app: web}
  ports: [{port: 443, targetPort: 9443}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: balancer
webhooks:
  - name: balancer.example.com
    clientConfig:
      service: {name: balancer, namespace: balancer}
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    rules:
      - operations: [CREATE]
        apiGroups: [""]
        apiVersions: ["*"]
        resources: [services]
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: [balancer]
