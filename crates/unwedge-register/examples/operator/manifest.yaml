# The example operator. Apply all but the last object, which the operator registers by itself.
# It needs an image that you build, and a Secret pinned-images-tls with tls.crt, tls.key and ca.crt
# for pinned-images.pinned-images.svc.
apiVersion: v1
kind: Namespace
metadata: {name: pinned-images}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: pinned-images, namespace: pinned-images}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: pinned-images}
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [pinned-images]
    verbs: [get, create, patch]
  # The rest is for the analysis.
  - apiGroups: [admissionregistration.k8s.io]
    resources:
      - mutatingwebhookconfigurations
      - validatingwebhookconfigurations
      - mutatingadmissionpolicies
      - mutatingadmissionpolicybindings
      - validatingadmissionpolicies
      - validatingadmissionpolicybindings
    verbs: [list]
  - {apiGroups: [""], resources: [namespaces, services], verbs: [list]}
  - {apiGroups: [apps], resources: [deployments, daemonsets, statefulsets], verbs: [list]}
  - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [list]}
  - {apiGroups: [apiregistration.k8s.io], resources: [apiservices], verbs: [list]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: pinned-images}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: pinned-images}
subjects:
  - {kind: ServiceAccount, name: pinned-images, namespace: pinned-images}
---
apiVersion: v1
kind: Service
metadata: {name: pinned-images, namespace: pinned-images}
spec:
  selector: {app: pinned-images}
  ports:
    - {port: 443, targetPort: 8443}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: pinned-images, namespace: pinned-images}
spec:
  selector:
    matchLabels: {app: pinned-images}
  template:
    metadata:
      labels: {app: pinned-images}
    spec:
      serviceAccountName: pinned-images
      containers:
        - name: operator
          image: example.com/pinned-images:1
          args: [--tls=/tls, --enable=deployments]
          readinessProbe:
            httpGet: {scheme: HTTPS, port: 8443, path: /ready}
          volumeMounts:
            - {name: tls, mountPath: /tls, readOnly: true}
      volumes:
        - name: tls
          secret: {secretName: pinned-images-tls}
---
# Applied as it stands, this would block the operator's own pod after a restart.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: pinned-images
  annotations:
    unwedge/integrations: deployments=deployments.pinned-images.example.com
webhooks:
  - name: pods.pinned-images.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    clientConfig:
      service: {name: pinned-images, namespace: pinned-images, path: /validate}
    rules:
      - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}
  - name: deployments.pinned-images.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    clientConfig:
      service: {name: pinned-images, namespace: pinned-images, path: /validate}
    rules:
      - {operations: [CREATE, UPDATE], apiGroups: [apps], apiVersions: [v1], resources: [deployments]}
