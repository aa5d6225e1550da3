# The injector skips OpenShift's namespaces too.
# check --platform openshift: clean
apiVersion: v1
kind: Namespace
metadata:
  name: connect
---
apiVersion: v1
kind: Service
metadata: {name: connect, namespace: connect}
spec:
  selector: {app: connect}
  ports: [{port: 443, targetPort: 9443}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: connect, namespace: connect}
spec:
  selector:
    matchLabels: {app: connect}
  template:
    metadata:
      labels:
        app: connect
    spec:
      containers:
        - name: main
          image: example.com/connect:1.0
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: connect
webhooks:
  - name: connect.example.com
    clientConfig:
      service: {name: connect, namespace: connect}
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
          values: [connect, kube-system, openshift-ovn-kubernetes, openshift-multus, openshift-dns, openshift-service-ca]
