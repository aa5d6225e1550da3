# Each workload is tied to a node. The budget lets the second pod of `pair` go only once the first is back.
apiVersion: apps/v1
kind: Deployment
metadata: {name: single}
spec:
  selector: {matchLabels: {app: single}}
  template:
    metadata: {labels: {app: single}}
    spec:
      nodeSelector: {kubernetes.io/hostname: first}
      containers: [{name: main, image: app}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: pair}
spec:
  replicas: 2
  selector: {matchLabels: {app: pair}}
  template:
    metadata: {labels: {app: pair}}
    spec:
      nodeSelector: {kubernetes.io/hostname: second}
      containers: [{name: main, image: app}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: pair}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: pair}}}
