# The release's own resource is skipped by name.
# check --installer helm --scenario install: clean
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: budgets.infra.example.com}
spec:
  group: infra.example.com
  scope: Cluster
  names: {kind: Budget, plural: budgets}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object}
---
apiVersion: v1
kind: Namespace
metadata:
  name: infra
---
apiVersion: v1
kind: Service
metadata: {name: infra, namespace: infra}
spec:
  selector: {app: infra}
  ports: [{port: 443, targetPort: 9443}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: infra, namespace: infra}
spec:
  selector:
    matchLabels: {app: infra}
  template:
    metadata:
      labels:
        app: infra
    spec:
      containers:
        - name: main
          image: example.com/infra:1.0
---
apiVersion: infra.example.com/v1
kind: Budget
metadata: {name: default}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: infra
webhooks:
  - name: infra.example.com
    clientConfig:
      service: {name: infra, namespace: infra}
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    rules:
      - operations: [CREATE, UPDATE]
        apiGroups: [infra.example.com]
        apiVersions: ["*"]
        resources: [budgets]
    matchConditions:
      - name: not-the-default
        expression: >-
          object.metadata.name != 'default'
