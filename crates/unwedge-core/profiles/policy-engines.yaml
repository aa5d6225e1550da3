apiVersion: unwedge/v1
kind: ProgramProfile
name: kyverno
source: kyverno/kyverno pkg/webhookconfig (1.6, 1.7), pkg/controllers/webhook (1.8 to 1.19) and pkg/config
match:
  images: [kyverno/kyverno]
  signs:
    - {env: [INIT_CONFIG, KYVERNO_SVC], labels: {app.kubernetes.io/component: admission-controller}}
    - {env: [INIT_CONFIG, KYVERNO_SVC], mayCreate: [mutatingwebhookconfigurations.admissionregistration.k8s.io]}
webhooksBy: kyverno
webhooksFrom: Kyverno's policies
reads:
  - {as: config, kind: ConfigMap, name: "${env.?INIT_CONFIG.orValue('kyverno')}"}
  - {as: clusterPolicies, group: kyverno.io, kind: ClusterPolicy}
  - {as: policies, group: kyverno.io, kind: Policy}
  - {as: exceptions, group: kyverno.io, kind: PolicyException}
  - {as: celExceptions, group: policies.kyverno.io, kind: PolicyException}
  - {as: validating, group: policies.kyverno.io, kind: ValidatingPolicy}
  - {as: mutating, group: policies.kyverno.io, kind: MutatingPolicy}
  - {as: generating, group: policies.kyverno.io, kind: GeneratingPolicy}
  - {as: imageValidating, group: policies.kyverno.io, kind: ImageValidatingPolicy}
  - {as: namespacedValidating, group: policies.kyverno.io, kind: NamespacedValidatingPolicy}
  - {as: namespacedMutating, group: policies.kyverno.io, kind: NamespacedMutatingPolicy}
  - {as: namespacedGenerating, group: policies.kyverno.io, kind: NamespacedGeneratingPolicy}
  - {as: namespacedImageValidating, group: policies.kyverno.io, kind: NamespacedImageValidatingPolicy}
# Chart 3.x holds 1.(10+x); 2.7 holds 1.9, 2.6 holds 1.8, 2.4 and 2.5 hold 1.7.
versionByLabel: >-
  ${labelled >= 3000000 ? labelled / 1000 * 1000 - 1990000 : labelled >= 2006000 ? labelled / 1000 * 1000 - 998000
  : labelled >= 2004000 ? 1007000 : labelled >= 2000000 ? 1006000 : labelled}
releases:
  - version: 1.19.0
    when: ${!config.?data.?webhooks.orValue('').trim().startsWith('[')}
  - version: 1.14.0
    when: ${!config.?data.?webhooks.orValue('').trim().startsWith('[') && !('excludeBootstrapResources' in flags)}
  - version: 1.12.0
    when: &listed >-
      ${!config.?data.?webhooks.orValue('').trim().startsWith('{') && !('excludeBootstrapResources' in flags)
      && size(validating + mutating + generating + imageValidating + namespacedValidating + namespacedMutating
      + namespacedGenerating + namespacedImageValidating) == 0}
  - {version: 1.7.0, when: *listed}
variables:
  automatic: ${flags.?autoUpdateWebhooks.orValue('true') != 'false'}
  lenient: ${flags.?forceFailurePolicyIgnore.orValue(env.?FLAG_FORCE_FAILURE_POLICY_IGNORE.orValue('')) == 'true'}
  sparesBootstrap: ${flags.?excludeBootstrapResources.orValue('') == 'true'}
  generatesAdmissionPolicies: ${flags.?generateValidatingAdmissionPolicy.orValue('') == 'true'}
  settings: ${config.?data.orValue({})}
  exceptionNamespace: >-
    ${flags.?enablePolicyException.orValue('') == 'true' ? flags.?exceptionNamespace.orValue('') : null}
  timeout: ${int(flags.?webhookTimeout.orValue('10'))}
  client: >-
    ${flags.?serverIP.orValue('') != '' ? {'url': 'https://' + flags.serverIP} : {'service': {
      'name': env.?KYVERNO_SVC.orValue('kyverno-svc'), 'namespace': ns, 'port': int(flags.?servicePort.orValue('443'))}}}
  # Up to 1.13.0 this is a list, of which the first item counts. A release ignores the form that it cannot read.
  written: ${fromYaml(config.?data.?webhooks.orValue('{}'))}
  isList: "${version > 0 && version < 1013000 || (version < 1014000 && type(written) == list)}"
  selectors: >-
    ${written == null || isList != (type(written) == list) ? {} : isList ? written[?0].orValue({}) : written}
  conditions: ${fromYaml(config.?data.?matchConditions.orValue('[]'))}
  annotations: ${fromYaml(config.?data.?webhookAnnotations.orValue('{}'))}
  labels: ${fromYaml(config.?data.?webhookLabels.orValue('{}'))}
facts:
  - revertsEdits: ${automatic && version >= 1008000}
    settings:
      - effect: skip-namespaces
        configMap: ${env.?INIT_CONFIG.orValue('kyverno')}
        key: webhooks
        helmValue: config.webhooks
        value: >-
          cel.bind(setting, {?'objectSelector': selectors.?objectSelector, 'namespaceSelector': {
            ?'matchLabels': selectors.?namespaceSelector.?matchLabels,
            'matchExpressions': selectors.?namespaceSelector.?matchExpressions.orValue([])
              + [{'key': 'kubernetes.io/metadata.name', 'operator': 'NotIn', 'values': skipped}]}},
          toJson(isList ? [setting] : setting))
      - {effect: timeout, flag: webhookTimeout, value: string(seconds)}
  - when: ${oldestVersion >= 1009000}
    settings:
      - effect: fail-open
        flag: forceFailurePolicyIgnore
        value: "'true'"
        helmValue: "${oldestVersion >= 1010000 ? 'features.forceFailurePolicyIgnore.enabled=true' : null}"
  - when: ${oldestVersion >= 1019000}
    settings:
      - {effect: skip-nodes, flag: excludeBootstrapResources, value: "'true'", helmValue: features.excludeBootstrapResources.enabled=true}
---
# Its webhooks cover cleanup policies, and fail open on objects that are labelled with a time to live.
apiVersion: unwedge/v1
kind: ProgramProfile
name: kyverno-cleanup-controller
source: kyverno/kyverno v1.19.0 cmd/cleanup-controller/main.go
match:
  images: [kyverno/cleanup-controller, kyverno-cleanup-controller]
  signs: [{env: [KYVERNO_SVC], labels: {app.kubernetes.io/component: cleanup-controller}}]
---
apiVersion: unwedge/v1
kind: ProgramProfile
name: kubewarden
source: kubewarden/kubewarden-controller internal/controller/policy_subreconciler_webhook.go and policyserver_controller_*.go
match:
  images: [kubewarden-controller, kubewarden/adm-controller/controller]
  signs: [{args: [--deployments-namespace, --always-accept-admission-reviews-on-deployments-namespace]}]
webhooksFrom: the Kubewarden policy's namespaceSelector, rules or failurePolicy
reads:
  - {as: defaults, kind: ConfigMap, name: "${flags[?'defaults-configmap-name'].orValue('')}"}
  - {as: servers, group: policies.kubewarden.io, kind: PolicyServer}
  - {as: clusterPolicies, group: policies.kubewarden.io, kind: ClusterAdmissionPolicy}
  - {as: clusterGroups, group: policies.kubewarden.io, kind: ClusterAdmissionPolicyGroup}
  - {as: policies, group: policies.kubewarden.io, kind: AdmissionPolicy}
  - {as: groups, group: policies.kubewarden.io, kind: AdmissionPolicyGroup}
variables:
  home: ${flags[?'deployments-namespace'].orValue(ns)}
  # The chart keeps its own policy server and policies as text in a ConfigMap.
  objects: >-
    ${defaults.?data.orValue({}).map(key, fromYaml(defaults.data[key])).filter(it, type(it) == map && has(it.kind))
    + servers + clusterPolicies + clusterGroups + policies + groups}
  deployments: >-
    ${objects.filter(it, it.kind == 'PolicyServer').map(it, {
      'metadata': {'name': 'policy-server-' + it.metadata.name, 'namespace': home}, 'spec': it.?spec.orValue({}),
      'labels': {'app': 'kubewarden-policy-server-' + it.metadata.name, 'kubewarden/policy-server': it.metadata.name,
        'app.kubernetes.io/instance': 'policy-server-' + it.metadata.name, 'app.kubernetes.io/part-of': 'kubewarden',
        'app.kubernetes.io/component': 'policy-server'}})}
  hooks: >-
    ${objects.filter(it, it.kind.contains('AdmissionPolicy') && !it.?status.?policyStatus.orValue('').endsWith('scheduled'))
    .map(it, cel.bind(isWide, it.kind.startsWith('Cluster'), {
      'spec': it.?spec.orValue({}),
      'name': (isWide ? 'clusterwide-' : 'namespaced-') + (it.kind.endsWith('Group') ? 'group-' : '')
        + (isWide ? '' : it.metadata.?namespace.orValue(home) + '-') + it.metadata.name,
      'selector': !isWide ? {'matchLabels': {'kubernetes.io/metadata.name': it.metadata.?namespace.orValue(home)}}
        : it.?spec.?allowInsideAdmissionControllerNamespace.orValue(false) ? it.spec.?namespaceSelector.orValue({})
        : {'matchExpressions': [{'key': 'kubernetes.io/metadata.name', 'operator': 'NotIn', 'values': [home]}]
          + it.?spec.?namespaceSelector.?matchExpressions.orValue([])}}))}
facts:
  - registers: >-
      ${deployments.map(it, [
        {'apiVersion': 'v1', 'kind': 'Service', 'metadata': it.metadata, 'spec': {'selector': {'app': it.labels.app}, 'ports': [{'port': 443}]}},
        {'apiVersion': 'apps/v1', 'kind': 'Deployment', 'metadata': it.metadata, 'spec': {
          'replicas': it.spec.?replicas.orValue(1), 'selector': {'matchLabels': {'app': it.labels.app}},
          'template': {'metadata': {'labels': it.labels}, 'spec': {
            ?'serviceAccountName': it.spec.?serviceAccountName, ?'priorityClassName': it.spec.?priorityClassName,
            ?'affinity': it.spec.?affinity, ?'tolerations': it.spec.?tolerations,
            'hostNetwork': flags[?'host-network'].orValue('') == 'true',
            'containers': [{'name': it.metadata.name, 'image': it.spec.?image.orValue('kubewarden/policy-server')}]}}}}]).flatten()}
  - revertsEdits: ${size(hooks) > 0}
    registers: >-
      ${hooks.map(it, {
        'apiVersion': 'admissionregistration.k8s.io/v1',
        'kind': (it.spec.?mutating.orValue(false) ? 'Mutating' : 'Validating') + 'WebhookConfiguration',
        'metadata': {'name': it.name},
        'webhooks': [{
          'name': it.name + '.kubewarden.admission', 'admissionReviewVersions': ['v1'],
          'clientConfig': {'service': {'name': 'policy-server-' + it.spec.?policyServer.orValue('default'), 'namespace': home}},
          'sideEffects': it.spec.?sideEffects.orValue('None'), 'namespaceSelector': it.selector,
          ?'rules': it.spec.?rules, ?'failurePolicy': it.spec.?failurePolicy, ?'matchPolicy': it.spec.?matchPolicy,
          ?'objectSelector': it.spec.?objectSelector, ?'matchConditions': it.spec.?matchConditions,
          ?'timeoutSeconds': it.spec.?timeoutSeconds}]})}
---
apiVersion: unwedge/v1
kind: ProgramProfile
name: gatekeeper
source: open-policy-agent/gatekeeper v3.23.0 main.go and charts/gatekeeper
match:
  images: [gatekeeper, openpolicyagent/gatekeeper, open-policy-agent/gatekeeper]
  signs: [{labels: {gatekeeper.sh/system: "yes"}, args: [--operation=webhook]}]
reads:
  - {as: templates, group: templates.gatekeeper.sh, kind: ConstraintTemplate}
  - {as: constraints, group: constraints.gatekeeper.sh, kind: '*'}
  - {as: mutators, group: mutations.gatekeeper.sh, kind: '*'}
  - {as: expansions, group: expansion.gatekeeper.sh, kind: '*'}
  - {as: configs, group: config.gatekeeper.sh, kind: Config}
facts:
  - when: ${size(shipped) > 0}
    settings:
      - {effect: skip-namespaces, webhooks: [validation.gatekeeper.sh], helmValue: validatingWebhookExemptNamespacesLabels}
      - {effect: skip-namespaces, webhooks: [mutation.gatekeeper.sh], helmValue: mutatingWebhookExemptNamespacesLabels}
      - {effect: fail-open, webhooks: [validation.gatekeeper.sh], helmValue: validatingWebhookFailurePolicy=Ignore}
      - {effect: fail-open, webhooks: [mutation.gatekeeper.sh], helmValue: mutatingWebhookFailurePolicy=Ignore}
      - {effect: fail-open, webhooks: [check-ignore-label.gatekeeper.sh], helmValue: validatingWebhookCheckIgnoreFailurePolicy=Ignore}
  - when: ${size(shipped) > 0 && flags[?'disable-cert-rotation'].orValue('false') != 'true'}
    certificateSecret: gatekeeper-webhook-server-cert
---
apiVersion: unwedge/v1
kind: ProgramProfile
name: capsule
source: projectcapsule/capsule internal/controllers/admission
match:
  images: [projectcapsule/capsule, clastix/capsule, capsule]
  signs: [{labels: {app.kubernetes.io/name: capsule}, args: [--configuration-name]}]
webhooksFrom: the CapsuleConfiguration
reads:
  - {as: config, group: capsule.clastix.io, kind: CapsuleConfiguration, name: "${flags[?'configuration-name'].orValue('default')}"}
variables:
  admission: ${config.?spec.?admission.orValue({})}
facts:
  - revertsEdits: ${size(admission) > 0}
    registers: >-
      ${['mutating', 'validating'].filter(stage, stage in admission).map(stage, {
        'apiVersion': 'admissionregistration.k8s.io/v1',
        'kind': (stage == 'mutating' ? 'Mutating' : 'Validating') + 'WebhookConfiguration',
        'metadata': {
          'name': admission[stage].?name.orValue('capsule-dynamic-webhook'),
          ?'annotations': admission[stage].?annotations, ?'labels': admission[stage].?labels},
        'webhooks': admission[stage].?webhooks.orValue([]).map(w, {
          'name': w.name, 'clientConfig': admission[stage].client,
          'sideEffects': w.?sideEffects.orValue('None'), 'admissionReviewVersions': ['v1'],
          ?'rules': w.?rules, ?'failurePolicy': w.?failurePolicy, ?'matchPolicy': w.?matchPolicy,
          ?'namespaceSelector': w.?namespaceSelector, ?'objectSelector': w.?objectSelector,
          ?'matchConditions': w.?matchConditions, ?'timeoutSeconds': w.?timeoutSeconds})})}
    settings:
      - {effect: fail-open, helmValue: webhooks.hooks.<hook>.failurePolicy=Ignore}
