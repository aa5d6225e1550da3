# No webhook is in this file: the program registers one once it runs. After the Vertical Pod Autoscaler.
# check --scenario cold-start: self-deadlock
apiVersion: v1
kind: Service
metadata: {name: vpa-webhook, namespace: kube-system}
spec:
  selector: {app: vpa-webhook}
  ports: [{port: 443, targetPort: 9443}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: vpa-webhook, namespace: kube-system}
spec:
  selector:
    matchLabels: {app: vpa-webhook}
  template:
    metadata:
      labels:
        app: vpa-webhook
    spec:
      containers:
        - name: main
          image: example.com/vpa-admission-controller:1.3.0
          args:
            - --webhook-failure-policy-fail=true
