# Three members of etcd, none of which is ready before it has found another.
apiVersion: v1
kind: Service
metadata: {name: store, namespace: default}
spec: {clusterIP: None, publishNotReadyAddresses: true, selector: {app: store}, ports: [{port: 2380}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: store, namespace: default}
spec:
  replicas: 3
  serviceName: store
  podManagementPolicy: OrderedReady
  selector: {matchLabels: {app: store}}
  template:
    metadata: {labels: {app: store}}
    spec:
      containers:
        - name: main
          image: example.com/etcd:3.6
          args: ['--initial-cluster=a=http://store-0.store:2380,b=http://store-1.store:2380,c=http://store-2.store:2380']
          readinessProbe: {httpGet: {path: /readyz, port: 2379}}
