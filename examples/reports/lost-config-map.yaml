# The webhook guards a ConfigMap without which it does not start. After Knative Eventing.
# check: lost-object
apiVersion: v1
kind: Namespace
metadata:
  name: events
---
apiVersion: v1
kind: ConfigMap
metadata: {name: defaults, namespace: events}
data: {channel: in-memory}
---
apiVersion: v1
kind: Service
metadata: {name: events, namespace: events}
spec:
  selector: {app: events}
  ports: [{port: 443, targetPort: 9443}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: events, namespace: events}
spec:
  selector:
    matchLabels: {app: events}
  template:
    metadata:
      labels:
        app: events
    spec:
      containers:
        - name: main
          image: example.com/events:1.0
      volumes:
        - {name: defaults, configMap: {name: defaults}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: events
webhooks:
  - name: events.example.com
    clientConfig:
      service: {name: events, namespace: events}
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    rules:
      - operations: [CREATE, UPDATE]
        apiGroups: [""]
        apiVersions: ["*"]
        resources: [configmaps]
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: events}
