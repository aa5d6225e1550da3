# A webhook covers the role bindings that an API server reconciles as it starts. After deckhouse/deckhouse#11020.
# check: api-server-start
apiVersion: v1
kind: Namespace
metadata:
  name: roles
---
apiVersion: v1
kind: Service
metadata: {name: roles, namespace: roles}
spec:
  selector: {app: roles}
  ports: [{port: 443, targetPort: 9443}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: roles, namespace: roles}
spec:
  selector:
    matchLabels: {app: roles}
  template:
    metadata:
      labels:
        app: roles
    spec:
      containers:
        - name: main
          image: example.com/roles:1.0
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: roles
webhooks:
  - name: roles.example.com
    clientConfig:
      service: {name: roles, namespace: roles}
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    rules:
      - operations: [CREATE, UPDATE]
        apiGroups: [rbac.authorization.k8s.io]
        apiVersions: ["*"]
        resources: [clusterrolebindings]
