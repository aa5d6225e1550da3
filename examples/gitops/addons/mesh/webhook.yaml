# Adds a proxy to the pods of every namespace but its own.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: mesh
webhooks:
  - name: mesh.example.com
    clientConfig:
      service:
        name: mesh
        namespace: mesh
    admissionReviewVersions: [v1]
    sideEffects: None
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: [mesh, kube-system]
    rules:
      - operations: [CREATE]
        apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
