# Gatekeeper fails open, but is up when the DNS pod has to be made again. Its constraint came after that pod.
apiVersion: v1
kind: Service
metadata: {name: gatekeeper-webhook-service, namespace: gatekeeper-system}
spec: {selector: {app: gatekeeper}, ports: [{port: 443}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: gatekeeper, namespace: gatekeeper-system}
spec:
  selector: {matchLabels: {app: gatekeeper}}
  template:
    metadata: {labels: {app: gatekeeper}}
    spec:
      containers: [{name: main, image: "openpolicyagent/gatekeeper:v3.23.0", args: [--operation=webhook]}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: gatekeeper}
webhooks:
- name: validation.gatekeeper.sh
  clientConfig: {service: {name: gatekeeper-webhook-service, namespace: gatekeeper-system, path: /v1/admit}}
  rules: [{operations: [CREATE, UPDATE], apiGroups: ["*"], apiVersions: ["*"], resources: ["*"]}]
  failurePolicy: Ignore
  admissionReviewVersions: [v1]
  sideEffects: None
---
apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata: {name: limited}
spec:
  crd: {spec: {names: {kind: Limited}}}
  targets:
  - target: admission.k8s.gatekeeper.sh
    rego: |
      package limited
      violation[{"msg": sprintf("%s has no memory limit", [container.name])}] {
        container := input.review.object.spec.containers[_]
        not container.resources.limits.memory
      }
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: Limited
metadata: {name: memory-limits}
spec:
  match:
    kinds: [{apiGroups: [""], kinds: [Pod]}]
    excludedNamespaces: [gatekeeper-system]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: coredns, namespace: kube-system}
spec:
  selector: {matchLabels: {k8s-app: kube-dns}}
  template:
    metadata: {labels: {k8s-app: kube-dns}}
    spec:
      dnsPolicy: Default
      containers: [{name: coredns, image: "registry.k8s.io/coredns/coredns:v1.12.1"}]
