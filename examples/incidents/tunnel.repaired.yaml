# The webhook also skips kube-system.
# check --platform gke: clean
apiVersion: v1
kind: Namespace
metadata:
  name: vpn
---
apiVersion: v1
kind: Service
metadata: {name: vpn, namespace: vpn}
spec:
  selector: {app: vpn}
  ports: [{port: 443, targetPort: 9443}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: vpn, namespace: vpn}
spec:
  selector:
    matchLabels: {app: vpn}
  template:
    metadata:
      labels:
        app: vpn
    spec:
      containers:
        - name: main
          image: example.com/vpn:1.0
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: vpn
webhooks:
  - name: vpn.example.com
    clientConfig:
      service: {name: vpn, namespace: vpn}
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
          values: [vpn, kube-system]
