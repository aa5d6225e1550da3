# Each timeout is 5 s.
# check: clean
apiVersion: v1
kind: Namespace
metadata:
  name: agent
---
apiVersion: v1
kind: Service
metadata: {name: agent, namespace: agent}
spec:
  selector: {app: agent}
  ports: [{port: 443, targetPort: 9443}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: agent, namespace: agent}
spec:
  selector:
    matchLabels: {app: agent}
  template:
    metadata:
      labels:
        app: agent
    spec:
      containers:
        - name: main
          image: example.com/agent:1.0
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: agent
webhooks:
  - name: logs.agent.example.com
    clientConfig:
      service: {name: agent, namespace: agent}
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    rules:
      - operations: [CREATE]
        apiGroups: [""]
        apiVersions: ["*"]
        resources: [pods]
    timeoutSeconds: 5
  - name: metrics.agent.example.com
    clientConfig:
      service: {name: agent, namespace: agent}
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    rules:
      - operations: [CREATE]
        apiGroups: [""]
        apiVersions: ["*"]
        resources: [pods]
    timeoutSeconds: 5
  - name: profiles.agent.example.com
    clientConfig:
      service: {name: agent, namespace: agent}
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    rules:
      - operations: [CREATE]
        apiGroups: [""]
        apiVersions: ["*"]
        resources: [pods]
    timeoutSeconds: 5
  - name: traces.agent.example.com
    clientConfig:
      service: {name: agent, namespace: agent}
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    rules:
      - operations: [CREATE]
        apiGroups: [""]
        apiVersions: ["*"]
        resources: [pods]
    timeoutSeconds: 5
