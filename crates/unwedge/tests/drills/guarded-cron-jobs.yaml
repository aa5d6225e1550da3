# Its next version moves the Service and the webhook to another port, and Helm sends the webhook's configuration last.
apiVersion: v1
kind: Service
metadata: {name: gate, namespace: gate-system}
spec: {selector: {app: gate}, ports: [{port: 443, targetPort: 8443}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: gate, namespace: gate-system}
spec:
  selector: {matchLabels: {app: gate}}
  template:
    metadata: {labels: {app: gate}}
    spec:
      containers: [{name: main, image: "example.com/gate:1"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: gate}
webhooks:
  - name: gate.example.com
    clientConfig: {service: {name: gate, namespace: gate-system, port: 443}}
    admissionReviewVersions: [v1]
    sideEffects: None
    rules: [{operations: [CREATE, UPDATE], apiGroups: [batch], apiVersions: [v1], resources: [cronjobs]}]
