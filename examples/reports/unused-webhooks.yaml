# The pod integration is off, but its webhook still stands in the way. After Kueue 0.10.
# check --platform openshift: system-deadlock
apiVersion: v1
kind: Namespace
metadata:
  name: kueue-system
---
apiVersion: v1
kind: ConfigMap
metadata: {name: kueue-manager-config, namespace: kueue-system}
data:
  controller_manager_config.yaml: |
    integrations:
      frameworks: [batch/job]
---
apiVersion: v1
kind: Service
metadata: {name: queue, namespace: kueue-system}
spec:
  selector: {app: queue}
  ports: [{port: 443, targetPort: 9443}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: queue, namespace: kueue-system}
spec:
  selector:
    matchLabels: {app: queue}
  template:
    metadata:
      labels:
        app: queue
    spec:
      containers:
        - name: main
          image: example.com/kueue/kueue:v0.10.1
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: queue
webhooks:
  - name: mjob.kb.io
    clientConfig:
      service: {name: queue, namespace: kueue-system}
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    rules:
      - operations: [CREATE]
        apiGroups: [batch]
        apiVersions: ["*"]
        resources: [jobs]
  - name: mpod.kb.io
    clientConfig:
      service: {name: queue, namespace: kueue-system}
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
          values: [kueue-system, kube-system]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: queue
webhooks:
  - name: vjob.kb.io
    clientConfig:
      service: {name: queue, namespace: kueue-system}
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    rules:
      - operations: [CREATE, UPDATE]
        apiGroups: [batch]
        apiVersions: ["*"]
        resources: [jobs]
