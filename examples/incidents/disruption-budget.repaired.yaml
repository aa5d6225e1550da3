# The budget lets one pod go.
# check: clean
apiVersion: v1
kind: Namespace
metadata:
  name: pipelines
---
apiVersion: v1
kind: Service
metadata: {name: pipelines, namespace: pipelines}
spec:
  selector: {app: pipelines}
  ports: [{port: 443, targetPort: 9443}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: pipelines, namespace: pipelines}
spec:
  selector:
    matchLabels: {app: pipelines}
  template:
    metadata:
      labels:
        app: pipelines
    spec:
      containers:
        - name: main
          image: example.com/pipelines:1.0
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: pipelines, namespace: pipelines}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: pipelines}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: pipelines
webhooks:
  - name: pipelines.example.com
    clientConfig:
      service: {name: pipelines, namespace: pipelines}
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
          values: [pipelines, kube-system]
