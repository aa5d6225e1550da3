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
    Deployment/shop/web: ready
  serving: []
  unread: []
  troubles: {}
  unrevised: []
  expired: {}
  secretsAssumed: false
  hasMachinery: true
  placement:
    node-1: {}
    node-2: {}
    node-3:
      Deployment/shop/web: 1
  webhooks:
    MutatingWebhookConfiguration/gate/gate.example.com:
      certificate:
        of: caBundle
        notAfter: "4096-01-01T00:00:00Z"
        daysLeft: 755685
        isOverdue: false
      call: null
      metrics:
        calls: 5
        failed: 5
        denied: 0
        seconds: 0.006708295
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: kube-root-ca.crt
  namespace: gate-system
  resourceVersion: "0"
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  namespace: gate-system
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
  name: gate
  namespace: gate-system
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
      containers:
      - name: main
        image: example.com/gate:1
        args:
        - --redacted
        envFrom:
        - configMapRef:
            name: settings
        - secretRef:
            name: key
        env:
        - name: TOKEN
          value: redacted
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
  name: web
  namespace: shop
  resourceVersion: "0"
  annotations:
    deployment.kubernetes.io/revision: redacted
spec:
  replicas: 1
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
    spec:
      containers:
      - name: main
        image: example.com/web:1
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
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: gate
  resourceVersion: "310"
  uid: "7e2788a4-499e-4ce5-b68f-361d2c6c12e6"
webhooks:
- name: gate.example.com
  clientConfig:
    service:
      namespace: gate-system
      name: gate
      port: 443
    caBundle: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSUJzekNDQVRtZ0F3SUJBZ0lVWGZSUkpWcEJQTERld01zK3FiL1ZsZjc5SVprd0NnWUlLb1pJemowRUF3TXcKSURFZU1Cd0dBMVVFQXd3VmRXNTNaV1JuWlNCc1lXSWdZWFYwYUc5eWFYUjVNQ0FYRFRjMU1ERXdNVEF3TURBdwpNRm9ZRHpRd09UWXdNVEF4TURBd01EQXdXakFnTVI0d0hBWURWUVFEREJWMWJuZGxaR2RsSUd4aFlpQmhkWFJvCmIzSnBkSGt3ZGpBUUJnY3Foa2pPUFFJQkJnVXJnUVFBSWdOaUFBUVp6NHV0REkrb2RTMFNacWNJZWFMRGQ3RmYKSTJhVmUrVHEwa2R5VEs1SURsdU4yMTdFVjR4bWFmTlJvTHVQL1liOFhsQzJ1YTNONnFLRVRIRFhadGc1Wm5SSgpVTlAxWWxxd1BpTlNJV2ZwSjY1aForR2ZiM2hSMTkxeUVYcEt4L0NqTWpBd01CMEdBMVVkRGdRV0JCUmtyTDgrCnRzZXdZMzJSSVJNYkYwdHBNa245OERBUEJnTlZIUk1CQWY4RUJUQURBUUgvTUFvR0NDcUdTTTQ5QkFNREEyZ0EKTUdVQ01RQ3UvSWZ1VGhsVzJTU1J3WVMwSTEwT2M5TDNJTTFaeVI1dlptdUt4T1FiT1E2NVl5TkF1S0tXN3AvOQpoT2VpZDlnQ01IYVkrZ1VFQ2ZGNVFsT2djSW1FdWZwTjJzampqRGV2WHI2cVI2MWZTZFZIOCtiY2xFcmZwQWdjCk5TbEFidVhCd1E9PQotLS0tLUVORCBDRVJUSUZJQ0FURS0tLS0tCg==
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
  namespaceSelector: {}
  objectSelector: {}
  sideEffects: None
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
  reinvocationPolicy: Never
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
  name: gate-system
  resourceVersion: "0"
  labels:
    kubernetes.io/metadata.name: gate-system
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
kind: Namespace
metadata:
  name: shop
  resourceVersion: "0"
  labels:
    kubernetes.io/metadata.name: shop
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
kind: Secret
metadata:
  name: key
  namespace: gate-system
  resourceVersion: "0"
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
    targetPort: 40363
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
  namespace: gate-system
  resourceVersion: "0"
spec:
  ports:
  - protocol: TCP
    port: 443
    targetPort: 443
  selector:
    app: gate
  clusterIP: "10.96.10.116"
  clusterIPs:
  - "10.96.10.116"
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
  namespace: gate-system
  resourceVersion: "0"
