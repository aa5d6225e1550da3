# From 1.33 on, the API server creates an IPAddress for each new Service, through admission.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: gate}
webhooks:
  - name: gate.example.com
    clientConfig:
      service: {name: gate, namespace: gate-system}
    rules:
      - {apiGroups: [networking.k8s.io], apiVersions: [v1], operations: [CREATE], resources: [ipaddresses]}
    sideEffects: None
    admissionReviewVersions: [v1]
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
