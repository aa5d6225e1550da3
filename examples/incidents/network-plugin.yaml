# A pod webhook covers the network plugin. After topolvm/topolvm#57.
# check: system-deadlock
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: network, namespace: kube-system}
spec:
  selector:
    matchLabels: {app: network}
  template:
    metadata:
      labels:
        app: network
    spec:
      containers:
        - name: main
          image: example.com/network:1.0
      hostNetwork: true
      tolerations: [{operator: Exists}]
      volumes:
        - {name: cni, hostPath: {path: /etc/cni/net.d}}
---
apiVersion: v1
kind: Namespace
metadata:
  name: storage
---
apiVersion: v1
kind: Service
metadata: {name: storage, namespace: storage}
spec:
  selector: {app: storage}
  ports: [{port: 443, targetPort: 9443}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: storage, namespace: storage}
spec:
  selector:
    matchLabels: {app: storage}
  template:
    metadata:
      labels:
        app: storage
    spec:
      containers:
        - name: main
          image: example.com/storage:1.0
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: storage
webhooks:
  - name: storage.example.com
    clientConfig:
      service: {name: storage, namespace: storage}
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
          values: [storage]
