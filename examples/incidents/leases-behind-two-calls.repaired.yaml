# The webhooks skip kube-system.
# check: clean
apiVersion: v1
kind: Namespace
metadata:
  name: rules
---
apiVersion: v1
kind: Service
metadata: {name: rules, namespace: rules}
spec:
  selector: {app: rules}
  ports: [{port: 443, targetPort: 9443}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: rules, namespace: rules}
spec:
  selector:
    matchLabels: {app: rules}
  template:
    metadata:
      labels:
        app: rules
    spec:
      containers:
        - name: main
          image: example.com/rules:1.0
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: rules
webhooks:
  - name: mutating.rules.example.com
    clientConfig:
      service: {name: rules, namespace: rules}
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    rules:
      - operations: [CREATE, UPDATE]
        apiGroups: ["*"]
        apiVersions: ["*"]
        resources: ["*"]
        scope: Namespaced
    timeoutSeconds: 3
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: [kube-system]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: rules
webhooks:
  - name: validating.rules.example.com
    clientConfig:
      service: {name: rules, namespace: rules}
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    rules:
      - operations: [CREATE, UPDATE]
        apiGroups: ["*"]
        apiVersions: ["*"]
        resources: ["*"]
        scope: Namespaced
    timeoutSeconds: 3
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: [kube-system]
