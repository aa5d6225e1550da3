apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: gate # a comment
  labels: &labels {app: gate}
webhooks:
- name: gate.example.com
  clientConfig: {service: {name: gate, namespace: gate}}
  admissionReviewVersions: [v1]
  sideEffects: None
  rules:
    - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: ['pods']}
  matchConditions:
  - name: folded
    expression: >-
      true
