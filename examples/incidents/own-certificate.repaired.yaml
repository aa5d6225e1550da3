# The webhook skips its own namespace.
# check: clean
apiVersion: v1
kind: Namespace
metadata:
  name: vault
---
apiVersion: v1
kind: Service
metadata: {name: vault, namespace: vault}
spec:
  selector: {app: vault}
  ports: [{port: 443, targetPort: 9443}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: vault, namespace: vault}
spec:
  selector:
    matchLabels: {app: vault}
  template:
    metadata:
      labels:
        app: vault
    spec:
      containers:
        - name: main
          image: example.com/vault:1.0
      volumes:
        - {name: tls, secret: {secretName: vault-tls}}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: vault, namespace: vault}
spec:
  secretName: vault-tls
  dnsNames: [vault.vault.svc]
  issuerRef: {name: self-signed}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: vault
  annotations: {cert-manager.io/inject-ca-from: vault/vault}
webhooks:
  - name: vault.example.com
    clientConfig:
      service: {name: vault, namespace: vault}
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    rules:
      - operations: [CREATE, UPDATE]
        apiGroups: [""]
        apiVersions: ["*"]
        resources: [secrets]
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: [vault]
