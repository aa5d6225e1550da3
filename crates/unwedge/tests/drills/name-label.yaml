# The webhook skips its own namespace by a label that servers set only from 1.21 on.
apiVersion: v1
kind: Secret
metadata: {name: gate-key, namespace: gate-system}
stringData: {password: correct-horse-battery}
---
apiVersion: v1
kind: Service
metadata: {name: gate, namespace: gate-system}
spec:
  selector: {app: gate}
  ports: [{port: 443}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: gate, namespace: gate-system}
spec:
  selector:
    matchLabels: {app: gate}
  template:
    metadata:
      labels: {app: gate}
    spec:
      containers: [{name: main, image: example.com/gate:1}]
      volumes: [{name: key, secret: {secretName: gate-key}}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: gate}
webhooks:
  - name: gate.example.com
    clientConfig:
      service: {name: gate, namespace: gate-system}
    rules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [gate-system]}
    sideEffects: None
    admissionReviewVersions: [v1]
