# Only what people write to nodes is checked.
# check: clean
apiVersion: v1
kind: Namespace
metadata:
  name: tenancy
---
apiVersion: v1
kind: Service
metadata: {name: tenancy, namespace: tenancy}
spec:
  selector: {app: tenancy}
  ports: [{port: 443, targetPort: 9443}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: tenancy, namespace: tenancy}
spec:
  selector:
    matchLabels: {app: tenancy}
  template:
    metadata:
      labels:
        app: tenancy
    spec:
      containers:
        - name: main
          image: example.com/tenancy:1.0
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: tenancy
webhooks:
  - name: tenancy.example.com
    clientConfig:
      service: {name: tenancy, namespace: tenancy}
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    rules:
      - operations: [UPDATE]
        apiGroups: [""]
        apiVersions: ["*"]
        resources: [nodes]
    matchConditions:
      - name: people
        expression: >-
          !request.userInfo.username.startsWith('system:')
