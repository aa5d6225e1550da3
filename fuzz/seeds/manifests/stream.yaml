# first
---
apiVersion: v1
kind: Namespace
metadata: {name: gate}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: é
data:
  text: |
    kept
...
---
apiVersion: v1
kind: Secret
metadata: {<<: &a {name: a}, annotations: *a}
stringData: {a: b}
