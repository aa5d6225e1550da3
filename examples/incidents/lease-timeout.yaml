# A fail-open webhook on leases has the default timeout of 10 s. After gardener/gardener#7625.
# check: slow-deadlock
apiVersion: v1
kind: Namespace
metadata:
  name: audit
---
apiVersion: v1
kind: Service
metadata: {name: audit, namespace: audit}
spec:
  selector: {app: audit}
  ports: [{port: 443, targetPort: 9443}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: audit, namespace: audit}
spec:
  selector:
    matchLabels: {app: audit}
  template:
    metadata:
      labels:
        app: audit
    spec:
      containers:
        - name: main
          image: example.com/audit:1.0
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: audit
webhooks:
  - name: audit.example.com
    clientConfig:
      service: {name: audit, namespace: audit}
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    rules:
      - operations: [CREATE, UPDATE]
        apiGroups: [coordination.k8s.io]
        apiVersions: ["*"]
        resources: [leases]
