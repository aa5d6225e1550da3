# The budget waits for the first evicted pod, and the only other node is cordoned.
{apiVersion: v1, kind: Node, metadata: {name: first}}
---
{apiVersion: v1, kind: Node, metadata: {name: second}, spec: {unschedulable: true}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: pair, namespace: default}
spec:
  replicas: 2
  selector: {matchLabels: {app: pair}}
  template:
    metadata: {labels: {app: pair}}
    spec:
      containers: [{name: main, image: pair}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: pair, namespace: default}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: pair}}}
