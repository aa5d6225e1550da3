# Kyverno denies the pods of a DaemonSet that already runs. Those of web pass Pod Security only once it has mutated them.
apiVersion: v1
kind: Service
metadata: {name: kyverno-svc, namespace: kyverno}
spec: {selector: {app: kyverno}, ports: [{port: 443}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: kyverno, namespace: kyverno}
spec:
  selector: {matchLabels: {app: kyverno}}
  template:
    metadata: {labels: {app: kyverno}}
    spec:
      containers: [{name: main, image: "reg.kyverno.io/kyverno/kyverno:v1.17.1"}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: kyverno, namespace: kyverno}
data:
  webhooks: '{"namespaceSelector": {"matchExpressions": [{"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": ["kyverno"]}]}}'
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: no-host-folders}
spec:
  rules:
  - name: volumes
    match: {any: [{resources: {kinds: [Pod]}}]}
    exclude: {any: [{resources: {namespaces: [nowhere]}}]}
    validate:
      failureAction: Enforce
      message: the host's folders are off limits
      pattern: {spec: {=(volumes): [{X(hostPath): "null"}]}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: collector, namespace: logs}
spec:
  selector: {matchLabels: {app: collector}}
  template:
    metadata: {labels: {app: collector}}
    spec:
      containers: [{name: main, image: "example.com/collector:1"}]
      volumes: [{name: logs, hostPath: {path: /var/log}}]
---
apiVersion: v1
kind: Namespace
metadata: {name: shop, labels: {pod-security.kubernetes.io/enforce: baseline}}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: take-privileges-away}
spec:
  rules:
  - name: containers
    match: {any: [{resources: {kinds: [Pod], namespaces: [shop]}}]}
    mutate:
      patchStrategicMerge: {spec: {containers: [{(name): "*", securityContext: {privileged: false}}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: main, image: "example.com/web:1", securityContext: {privileged: true}}]
