# Only namespaces that ask for it are checked.
# check --kube-version 1.16: clean
apiVersion: v1
kind: Namespace
metadata:
  name: opa
---
apiVersion: v1
kind: Service
metadata: {name: opa, namespace: opa}
spec:
  selector: {app: opa}
  ports: [{port: 443, targetPort: 9443}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: opa, namespace: opa}
spec:
  selector:
    matchLabels: {app: opa}
  template:
    metadata:
      labels:
        app: opa
    spec:
      containers:
        - name: main
          image: example.com/opa:1.0
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: opa
webhooks:
  - name: opa.example.com
    clientConfig:
      service: {name: opa, namespace: opa}
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    rules:
      - operations: [UPDATE]
        apiGroups: [""]
        apiVersions: ["*"]
        resources: [configmaps]
    namespaceSelector:
      matchLabels: {opa: enforced}
