apiVersion: unwedge/v1
kind: Snapshot
metadata:
  name: cluster
kubeVersion: "1.34"
observed:
  nodes: schedulable
  controllersLead: true
  schedulerLeads: true
  pods:
    Deployment/data/db: ready
    Deployment/gate/cache: ready
    Deployment/gate/gate: ready
  serving:
  - Service/data/db
  - Service/gate/gate
  unread: []
  troubles: {}
  unrevised: []
  expired: {}
  secretsAssumed: false
  hasMachinery: true
  placement:
    node-1: {}
    node-2:
      Deployment/data/db: 1
    node-3:
      Deployment/gate/cache: 1
      Deployment/gate/gate: 1
  webhooks:
    ValidatingWebhookConfiguration/gate/gate.example.com:
      certificate:
        of: caBundle
        notAfter: "4096-01-01T00:00:00Z"
        daysLeft: 755685
        isOverdue: false
      call: null
      metrics:
        calls: 0
        failed: 0
        denied: 0
        seconds: 0.0
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: kube-root-ca.crt
  namespace: data
  resourceVersion: "0"
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: kube-root-ca.crt
  namespace: gate
  resourceVersion: "0"
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: kube-apiserver-legacy-service-account-token-tracking
  namespace: kube-system
  resourceVersion: "0"
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: kube-root-ca.crt
  namespace: kube-system
  resourceVersion: "0"
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: db
  namespace: data
  resourceVersion: "0"
  annotations:
    deployment.kubernetes.io/revision: redacted
spec:
  replicas: 1
  selector:
    matchLabels:
      app: db
  template:
    metadata:
      labels:
        app: db
    spec:
      containers:
      - name: main
        image: example.com/db:1
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        imagePullPolicy: IfNotPresent
      restartPolicy: Always
      terminationGracePeriodSeconds: 30
      dnsPolicy: ClusterFirst
      securityContext: {}
      schedulerName: default-scheduler
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: "25%"
      maxSurge: "25%"
  revisionHistoryLimit: 10
  progressDeadlineSeconds: 600
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cache
  namespace: gate
  resourceVersion: "0"
  annotations:
    deployment.kubernetes.io/revision: redacted
spec:
  replicas: 1
  selector:
    matchLabels:
      app: cache
  template:
    metadata:
      labels:
        app: cache
    spec:
      containers:
      - name: main
        image: example.com/cache:1
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        imagePullPolicy: IfNotPresent
      restartPolicy: Always
      terminationGracePeriodSeconds: 30
      dnsPolicy: ClusterFirst
      securityContext: {}
      schedulerName: default-scheduler
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: "25%"
      maxSurge: "25%"
  revisionHistoryLimit: 10
  progressDeadlineSeconds: 600
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gate
  namespace: gate
  resourceVersion: "0"
  annotations:
    deployment.kubernetes.io/revision: redacted
spec:
  replicas: 1
  selector:
    matchLabels:
      app: gate
  template:
    metadata:
      labels:
        app: gate
    spec:
      initContainers:
      - name: db
        image: busybox
        command:
        - redacted
        - --redacted
        - redacted
        - "; until nc db.data.svc"
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        imagePullPolicy: Always
      - name: dns
        image: busybox
        command:
        - redacted
        - --redacted
        - redacted
        - "; until nslookup example.com"
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        imagePullPolicy: Always
      - name: cache
        image: bitnami/kubectl
        command:
        - redacted
        - --redacted
        - redacted
        - "; until kubectl wait -n gate deployment/cache"
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        imagePullPolicy: Always
      containers:
      - name: main
        image: example.com/gate:1
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        imagePullPolicy: IfNotPresent
      restartPolicy: Always
      terminationGracePeriodSeconds: 30
      dnsPolicy: ClusterFirst
      securityContext: {}
      schedulerName: default-scheduler
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: "25%"
      maxSurge: "25%"
  revisionHistoryLimit: 10
  progressDeadlineSeconds: 600
---
apiVersion: v1
kind: Namespace
metadata:
  name: data
  resourceVersion: "0"
  labels:
    kubernetes.io/metadata.name: data
spec:
  finalizers:
  - kubernetes
---
apiVersion: v1
kind: Namespace
metadata:
  name: default
  resourceVersion: "0"
  labels:
    kubernetes.io/metadata.name: default
spec:
  finalizers:
  - kubernetes
---
apiVersion: v1
kind: Namespace
metadata:
  name: gate
  resourceVersion: "0"
  labels:
    kubernetes.io/metadata.name: gate
spec:
  finalizers:
  - kubernetes
---
apiVersion: v1
kind: Namespace
metadata:
  name: kube-node-lease
  resourceVersion: "0"
  labels:
    kubernetes.io/metadata.name: kube-node-lease
spec:
  finalizers:
  - kubernetes
---
apiVersion: v1
kind: Namespace
metadata:
  name: kube-public
  resourceVersion: "0"
  labels:
    kubernetes.io/metadata.name: kube-public
spec:
  finalizers:
  - kubernetes
---
apiVersion: v1
kind: Namespace
metadata:
  name: kube-system
  resourceVersion: "0"
  labels:
    kubernetes.io/metadata.name: kube-system
spec:
  finalizers:
  - kubernetes
---
apiVersion: v1
kind: Node
metadata:
  name: node-1
  resourceVersion: "0"
  labels:
    beta.kubernetes.io/arch: amd64
    beta.kubernetes.io/os: linux
    kubernetes.io/arch: amd64
    kubernetes.io/hostname: node-1
    kubernetes.io/os: linux
    topology.kubernetes.io/zone: node-1
    unwedge.invalid/crowded: "true"
---
apiVersion: v1
kind: Node
metadata:
  name: node-2
  resourceVersion: "0"
  labels:
    beta.kubernetes.io/arch: amd64
    beta.kubernetes.io/os: linux
    kubernetes.io/arch: amd64
    kubernetes.io/hostname: node-2
    kubernetes.io/os: linux
    topology.kubernetes.io/zone: node-2
---
apiVersion: v1
kind: Node
metadata:
  name: node-3
  resourceVersion: "0"
  labels:
    beta.kubernetes.io/arch: amd64
    beta.kubernetes.io/os: linux
    kubernetes.io/arch: amd64
    kubernetes.io/hostname: node-3
    kubernetes.io/os: linux
    topology.kubernetes.io/zone: node-3
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: system-cluster-critical
  resourceVersion: "0"
value: 2000000000
description: "Used for system critical pods that must run in the cluster, but can be moved to another node if necessary."
preemptionPolicy: PreemptLowerPriority
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: system-node-critical
  resourceVersion: "0"
value: 2000001000
description: "Used for system critical pods that must not be moved from their current node."
preemptionPolicy: PreemptLowerPriority
---
apiVersion: v1
kind: Service
metadata:
  name: db
  namespace: data
  resourceVersion: "0"
spec:
  ports:
  - protocol: TCP
    port: 5432
    targetPort: 5432
  selector:
    app: db
  clusterIP: "10.96.0.87"
  clusterIPs:
  - "10.96.0.87"
  type: ClusterIP
  sessionAffinity: None
  ipFamilies:
  - IPv4
  ipFamilyPolicy: SingleStack
  internalTrafficPolicy: Cluster
---
apiVersion: v1
kind: Service
metadata:
  name: kubernetes
  namespace: default
  resourceVersion: "0"
  labels:
    component: apiserver
    provider: kubernetes
spec:
  ports:
  - name: https
    protocol: TCP
    port: 443
    targetPort: 36689
  clusterIP: "10.96.0.1"
  clusterIPs:
  - "10.96.0.1"
  type: ClusterIP
  sessionAffinity: None
  ipFamilies:
  - IPv4
  ipFamilyPolicy: SingleStack
  internalTrafficPolicy: Cluster
---
apiVersion: v1
kind: Service
metadata:
  name: gate
  namespace: gate
  resourceVersion: "0"
spec:
  ports:
  - protocol: TCP
    port: 443
    targetPort: 443
  selector:
    app: gate
  clusterIP: "10.96.0.172"
  clusterIPs:
  - "10.96.0.172"
  type: ClusterIP
  sessionAffinity: None
  ipFamilies:
  - IPv4
  ipFamilyPolicy: SingleStack
  internalTrafficPolicy: Cluster
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: default
  namespace: data
  resourceVersion: "0"
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: default
  namespace: gate
  resourceVersion: "0"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: gate
  resourceVersion: "307"
  uid: "174932ef-3cb9-48f2-92d8-81ee3c975e75"
webhooks:
- name: gate.example.com
  clientConfig:
    service:
      namespace: gate
      name: gate
      port: 443
    caBundle: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSUJzekNDQVRtZ0F3SUJBZ0lVUzFPSGdpNFI2QUxxT0J3MnNuRGlkV1llelk0d0NnWUlLb1pJemowRUF3TXcKSURFZU1Cd0dBMVVFQXd3VmRXNTNaV1JuWlNCc1lXSWdZWFYwYUc5eWFYUjVNQ0FYRFRjMU1ERXdNVEF3TURBdwpNRm9ZRHpRd09UWXdNVEF4TURBd01EQXdXakFnTVI0d0hBWURWUVFEREJWMWJuZGxaR2RsSUd4aFlpQmhkWFJvCmIzSnBkSGt3ZGpBUUJnY3Foa2pPUFFJQkJnVXJnUVFBSWdOaUFBVGdseGVqRTVFVFR0VEJlTWdrSU9oOEkvQUwKdnBZa0xOS2dOZHhjaUdLbkh3L3hYY2xTc0YzN3grek1nbmxnVVpaZWY4YWVBbjllWHJ3ZVJkZEEvYXRXcmh5RgpaQjlFSDlrY01iUGtHQTVrL2JiR3o2ejI0TlVhdTc0S2t2Vm9pc0tqTWpBd01CMEdBMVVkRGdRV0JCVDdVcmxPCjh0ejdoN001cDA0ZkRJT1BsSmFSU3pBUEJnTlZIUk1CQWY4RUJUQURBUUgvTUFvR0NDcUdTTTQ5QkFNREEyZ0EKTUdVQ01EZlNtTEpJbUlRZ1JyRUNRMm8wUU0vN2ZzMjRWU0tjQm0xazV5Mk1kNDhRUkR6TGc4d3Q5RkdpNXo5ZQozcUluY0FJeEFQbDNoMXI1ZVR2RWlOVkl3L1Z3RElNUHM5cHo5aHFUSlkzd0dHMjhOZUwvZFk5Sjg1MysvY2Z0CnNiS2Q4VElIc0E9PQotLS0tLUVORCBDRVJUSUZJQ0FURS0tLS0tCg==
  rules:
  - operations:
    - CREATE
    apiGroups:
    - ""
    apiVersions:
    - v1
    resources:
    - pods
    scope: "*"
  failurePolicy: Fail
  matchPolicy: Equivalent
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - gate
      - kube-system
  objectSelector: {}
  sideEffects: None
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
