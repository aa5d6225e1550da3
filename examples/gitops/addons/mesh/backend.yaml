apiVersion: v1
kind: Service
metadata:
  name: mesh
spec:
  selector:
    app: mesh
  ports:
    - port: 443
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: mesh
spec:
  selector:
    matchLabels:
      app: mesh
  template:
    metadata:
      labels:
        app: mesh
    spec:
      containers:
        - name: webhook
          image: registry.example.com/mesh:1.0
