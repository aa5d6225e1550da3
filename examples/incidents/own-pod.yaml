# An injector in kube-system covers its own pod. After aws/eks-charts#822.
# check: self-deadlock
apiVersion: v1
kind: Service
metadata: {name: signer, namespace: kube-system}
spec:
  selector: {app: signer}
  ports: [{port: 443, targetPort: 9443}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: signer, namespace: kube-system}
spec:
  selector:
    matchLabels: {app: signer}
  template:
    metadata:
      labels:
        app: signer
    spec:
      containers:
        - name: main
          image: example.com/signer:1.0
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: signer
webhooks:
  - name: signer.example.com
    clientConfig:
      service: {name: signer, namespace: kube-system}
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    rules:
      - operations: [CREATE]
        apiGroups: [""]
        apiVersions: ["*"]
        resources: [pods]
