apiVersion: unwedge/v1
kind: ProgramProfile
name: kfserving
source: kserve/kserve 0.2.2 pkg/webhook/webhook.go and pkg/constants/constants.go
match:
  images: [kfserving-controller]
  signs: [{labels: {control-plane: kfserving-controller-manager}, args: [/manager]}]
# Kubeflow 0.7 pinned a digest. From 0.3 the configurations are in the manifest.
releases:
  - {version: 0.3.0, when: "${size(shipped) > 0}"}
  - {version: 0.2.2, when: "${size(shipped) == 0 && 'ENABLE_WEBHOOK_NAMESPACE_SELECTOR' in env}"}
  - {version: 0.2.0, when: "${size(shipped) == 0 && !('ENABLE_WEBHOOK_NAMESPACE_SELECTOR' in env)}"}
variables:
  home: ${env.?POD_NAMESPACE.orValue('kfserving-system')}
  registersItself: ${version < 3000}
  client:
    service: {name: kfserving-webhook-server-service, namespace: "${home}"}
  usual:
    matchExpressions: [{key: control-plane, operator: DoesNotExist}]
  ownKind:
    - {operations: [CREATE, UPDATE], apiGroups: [serving.kubeflow.org], apiVersions: ["*"], resources: [inferenceservices]}
facts:
  - when: ${registersItself}
    certificateSecret: ${env.?SECRET_NAME.orValue('kfserving-webhook-server-secret')}
    registers:
      - apiVersion: v1
        kind: Service
        metadata: {name: kfserving-webhook-server-service, namespace: "${home}"}
        spec:
          selector: {control-plane: kfserving-controller-manager}
          ports: [{port: 443, targetPort: 9876}]
      - apiVersion: admissionregistration.k8s.io/v1beta1
        kind: MutatingWebhookConfiguration
        metadata: {name: inferenceservice.serving.kubeflow.org}
        webhooks:
          - name: inferenceservice.kfserving-webhook-server.defaulter
            clientConfig: ${client}
            failurePolicy: Fail
            namespaceSelector: ${usual}
            rules: ${ownKind}
          - name: inferenceservice.kfserving-webhook-server.pod-mutator
            clientConfig: ${client}
            failurePolicy: Fail
            namespaceSelector: >-
              ${env.?ENABLE_WEBHOOK_NAMESPACE_SELECTOR.orValue('') == 'enabled' && version >= 2002
              ? {'matchLabels': {'serving.kubeflow.org/inferenceservice': 'enabled'}} : usual}
            rules:
              - {operations: [CREATE, UPDATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}
      - apiVersion: admissionregistration.k8s.io/v1beta1
        kind: ValidatingWebhookConfiguration
        metadata: {name: inferenceservice.serving.kubeflow.org}
        webhooks:
          - name: inferenceservice.kfserving-webhook-server.validator
            clientConfig: ${client}
            failurePolicy: Fail
            namespaceSelector: ${usual}
            rules: ${ownKind}
  - when: ${registersItself && version >= 2002}
    settings:
      - {effect: opt-in, env: ENABLE_WEBHOOK_NAMESPACE_SELECTOR, value: "'enabled'"}
---
apiVersion: unwedge/v1
kind: ProgramProfile
name: longhorn
source: longhorn/longhorn-manager webhook/server and app/daemon.go
match:
  images: [longhorn-manager]
  signs: [{args: [longhorn-manager, daemon, --engine-image]}]
releases:
  - {version: 1.12.0}
  - {version: 1.11.0, when: "${'daemon' in args}"}
variables:
  client:
    service: {name: longhorn-admission-webhook, namespace: "${ns}", port: 9502}
  ownKinds: {operations: [CREATE, UPDATE], apiGroups: [longhorn.io], apiVersions: [v1beta2], resources: ["*"]}
facts:
  # Other workloads run the same image for other jobs.
  - when: "${'daemon' in args && version >= 1005000}"
    podLabels: {longhorn.io/admission-webhook: longhorn-admission-webhook}
    certificateSecret: longhorn-webhook-tls
    needsCapabilities: [dns]
    registers:
      - apiVersion: admissionregistration.k8s.io/v1
        kind: MutatingWebhookConfiguration
        metadata: {name: longhorn-webhook-mutator}
        webhooks:
          - name: mutator.longhorn.io
            clientConfig: ${client}
            matchPolicy: Exact
            sideEffects: None
            admissionReviewVersions: [v1]
            rules: ["${ownKinds}"]
      - apiVersion: admissionregistration.k8s.io/v1
        kind: ValidatingWebhookConfiguration
        metadata: {name: longhorn-webhook-validator}
        webhooks:
          - name: validator.longhorn.io
            clientConfig: ${client}
            matchPolicy: Exact
            sideEffects: None
            admissionReviewVersions: [v1]
            rules:
              - ${ownKinds}
              - operations: [UPDATE]
                apiGroups: [""]
                apiVersions: [v1]
                resources: [persistentvolumeclaims, "${version == 1011000 ? 'nodes' : null}"]
