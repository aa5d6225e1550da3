apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: Service, metadata: {name: a}, spec: {ports: [{port: 443}]}}
- apiVersion: v1
  kind: Pod
  metadata:
    name: a
  spec:
    containers: [{name: a, image: a}]
