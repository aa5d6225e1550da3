# Each workload's old pod holds something. The test changes every image, and makes `outgrown` too large for any node.
apiVersion: v1
kind: Node
metadata: {name: large}
status: {allocatable: {memory: 4Gi}}
---
apiVersion: v1
kind: Node
metadata: {name: small}
status: {allocatable: {memory: 1Gi}}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: disk}
provisioner: disk.csi.example.com
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: roaming}
spec: {storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: pinned}
spec: {storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: roaming}
spec:
  selector: {matchLabels: {app: roaming}}
  template:
    metadata: {labels: {app: roaming}}
    spec:
      containers: [{name: main, image: "app:old"}]
      volumes: [{name: data, persistentVolumeClaim: {claimName: roaming}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: pinned}
spec:
  selector: {matchLabels: {app: pinned}}
  template:
    metadata: {labels: {app: pinned}}
    spec:
      nodeSelector: {kubernetes.io/hostname: small}
      containers: [{name: main, image: "app:old"}]
      volumes: [{name: data, persistentVolumeClaim: {claimName: pinned}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: hungry}
spec:
  selector: {matchLabels: {app: hungry}}
  template:
    metadata: {labels: {app: hungry}}
    spec:
      containers: [{name: main, image: "app:old", resources: {requests: {memory: 3Gi}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: outgrown}
spec:
  strategy: {type: Recreate}
  selector: {matchLabels: {app: outgrown}}
  template:
    metadata: {labels: {app: outgrown}}
    spec:
      containers: [{name: main, image: "app:old", resources: {requests: {memory: 10Mi}}}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: listener}
spec:
  updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}
  selector: {matchLabels: {app: listener}}
  template:
    metadata: {labels: {app: listener}}
    spec:
      containers: [{name: main, image: "app:old", ports: [{containerPort: 80, hostPort: 80}]}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: by-hand}
spec:
  updateStrategy: {type: OnDelete}
  selector: {matchLabels: {app: by-hand}}
  template:
    metadata: {labels: {app: by-hand}}
    spec:
      containers: [{name: main, image: "app:old"}]
