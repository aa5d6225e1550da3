apiVersion: unwedge/v1
kind: ProgramProfile
name: volcano
source: volcano-sh/volcano cmd/webhook-manager/app and pkg/webhooks
match:
  images: [vc-webhook-manager]
  signs: [{args: [--admission-conf, --webhook-service-name]}]
reads:
  - {as: jobs, group: apiextensions.k8s.io, kind: CustomResourceDefinition, name: jobs.batch.volcano.sh}
# From 1.7 the configurations are in the manifest. 1.6 shipped the tag `latest`, and was the first to give Jobs columns.
releases:
  - {version: 1.9.0, when: "${size(shipped) > 0}"}
  - {version: 1.6.0, when: "${size(shipped) == 0 && (size(jobs) == 0 || jobs.?spec.?versions.orValue([]).exists(it, has(it.additionalPrinterColumns)))}"}
  - version: 1.5.0
    when: >-
      ${size(shipped) == 0 && !('ignored-namespaces' in flags)
      && !jobs.?spec.?versions.orValue([]).exists(it, has(it.additionalPrinterColumns))}
variables:
  service: ${flags[?'webhook-service-name'].orValue('')}
  paths:
    - {path: /pods/mutate, webhook: mutatepod.volcano.sh, group: "", resource: pods, operations: [CREATE]}
    - {path: /pods/validate, webhook: validatepod.volcano.sh, group: "", resource: pods, operations: [CREATE]}
    - {path: /jobs/mutate, webhook: mutatejob.volcano.sh, group: batch.volcano.sh, resource: jobs, operations: [CREATE]}
    - {path: /jobs/validate, webhook: validatejob.volcano.sh, group: batch.volcano.sh, resource: jobs, operations: [CREATE, UPDATE]}
    - {path: /podgroups/mutate, webhook: mutatepodgroup.volcano.sh, group: scheduling.volcano.sh, resource: podgroups, operations: [CREATE]}
    - {path: /queues/mutate, webhook: mutatequeue.volcano.sh, group: scheduling.volcano.sh, resource: queues, operations: [CREATE]}
    - {path: /queues/validate, webhook: validatequeue.volcano.sh, group: scheduling.volcano.sh, resource: queues, operations: [CREATE, UPDATE, DELETE]}
  active: "${'enabled-admission' in flags ? flags['enabled-admission'].split(',') : paths.map(p, p.path)}"
  registersItself: ${service != '' && version < 1007000}
  skips: ${version >= 1006000}
  ignored: "${skips ? flags[?'ignored-namespaces'].orValue('volcano-system,kube-system').split(',').filter(name, name != '') : []}"
facts:
  - when: ${registersItself}
    registers: >-
      ${paths.filter(p, p.path in active).map(p, {
        'apiVersion': 'admissionregistration.k8s.io/v1',
        'kind': (p.path.endsWith('mutate') ? 'Mutating' : 'Validating') + 'WebhookConfiguration',
        'metadata': {'name': service + p.path.replace('/', '-')},
        'webhooks': [{
          'name': p.webhook, 'sideEffects': 'NoneOnDryRun', 'admissionReviewVersions': ['v1'],
          'clientConfig': 'webhook-url' in flags ? {'url': flags['webhook-url'] + p.path}
            : {'service': {'name': service, 'namespace': flags[?'webhook-namespace'].orValue(ns), 'path': p.path}},
          'rules': [{'operations': p.operations, 'apiGroups': [p.group], 'apiVersions': ['*'], 'resources': [p.resource]}],
          'namespaceSelector': size(ignored) == 0 ? null
            : {'matchExpressions': [{'key': 'kubernetes.io/metadata.name', 'operator': 'NotIn', 'values': ignored}]}}]})}
    settings:
      - {effect: integrations, flag: enabled-admission, value: "enabled.join(',')"}
  - when: ${registersItself && oldestVersion >= 1006000}
    settings:
      - {effect: skip-namespaces, flag: ignored-namespaces, value: "(ignored + skipped).distinct().join(',')"}
  - when: ${service != '' && version >= 1009000}
    settings:
      - {effect: skip-namespaces, helmValue: custom.webhooks_namespace_selector_expressions}
  - when: ${service != ''}
    integrations:
      enabled: ${active}
      known: "${paths.map(p, {'name': p.path, 'webhooks': [p.webhook]})}"
---
apiVersion: unwedge/v1
kind: ProgramProfile
name: kueue
source: kubernetes-sigs/kueue pkg/controller/jobframework/setup.go, pkg/controller/jobs and pkg/util/cert/cert.go
match:
  images: [kueue/kueue, kueue]
  signs: [{labels: {app.kubernetes.io/name: kueue}, args: [controller_manager_config.yaml]}]
reads:
  - {as: config, kind: ConfigMap, name: "${mounts.configMaps.filter(name, name.contains('manager-config'))[?0].orValue('kueue-manager-config')}"}
variables:
  file: ${fromYaml(config.?data[?'controller_manager_config.yaml'].orValue('{}'))}
  needPods: [deployment, statefulset, leaderworkerset.x-k8s.io/leaderworkerset]
  frameworks:
    - pod
    - deployment
    - statefulset
    - batch/job
    - jobset.x-k8s.io/jobset
    - kubeflow.org/jaxjob
    - kubeflow.org/mpijob
    - kubeflow.org/mxjob
    - kubeflow.org/paddlejob
    - kubeflow.org/pytorchjob
    - kubeflow.org/tfjob
    - kubeflow.org/xgboostjob
    - leaderworkerset.x-k8s.io/leaderworkerset
    - ray.io/raycluster
    - ray.io/rayjob
    - ray.io/rayservice
    - sparkoperator.k8s.io/sparkapplication
    - trainer.kubeflow.org/trainjob
    - workload.codeflare.dev/appwrapper
  known: >-
    ${frameworks.map(name, {'name': name, 'requires': name in needPods ? ['pod'] : [],
      'webhooks': ['m', 'v'].map(letter, letter + name.find('[^/]+$') + '.kb.io')})}
facts:
  - when: ${file.?internalCertManagement.?enable.orValue(true)}
    certificateSecret: ${mounts.secrets.filter(name, name.contains('webhook-server-cert'))[?0].orValue('kueue-webhook-server-cert')}
  # Without its ConfigMap, nothing shows which integrations are on.
  - integrations:
      enabled: >-
        ${has(config.data) ? file.?integrations.?frameworks.orValue(['batch/job'])
        : known.filter(k, shipped.exists(w, w.name in k.webhooks)).map(k, k.name)}
      known: ${known}
    settings:
      - {effect: skip-namespaces, helmValue: managerConfig.controllerManagerConfigYaml}
---
apiVersion: unwedge/v1
kind: ProgramProfile
name: vertical-pod-autoscaler
source: kubernetes/autoscaler vertical-pod-autoscaler/pkg/admission-controller/main.go and config.go
match:
  images: [vpa-admission-controller]
  signs: [{labels: {app: vpa-admission-controller}}, {labels: {app.kubernetes.io/name: vertical-pod-autoscaler, app.kubernetes.io/component: admission-controller}}]
releases:
  - {version: 1.3.0}
  - {version: 1.1.0, when: "${!['webhook-failure-policy-fail', 'webhook-labels', 'ignored-vpa-object-namespaces'].exists(it, it in flags)}"}
variables:
  # `--vpa-object-namespace` never reaches the selector: an empty list of these splits into one empty name, which wins.
  ignored: ${flags[?'ignored-vpa-object-namespaces'].orValue('').split(',').filter(name, name != '')}
  # One item without a key or colon makes the program drop them all.
  items: ${flags[?'webhook-labels'].orValue('').replace('"', '').split(',').map(item, item.split(':', 2).map(part, part.trim()))}
  written: "${items.all(item, size(item) == 2 && item[0] != '') ? items : []}"
facts:
  - when: ${flags[?'register-webhook'].orValue('true') != 'false'}
    registers:
      - apiVersion: admissionregistration.k8s.io/v1
        kind: MutatingWebhookConfiguration
        metadata:
          name: vpa-webhook-config
          labels: "${fromYaml('{' + written.map(item, toJson(item[0]) + ': ' + toJson(item[1])).join(', ') + '}')}"
        webhooks:
          - name: vpa.k8s.io
            sideEffects: None
            admissionReviewVersions: [v1]
            failurePolicy: "${flags[?'webhook-failure-policy-fail'].orValue('false') == 'true' ? 'Fail' : 'Ignore'}"
            timeoutSeconds: ${int(flags[?'webhook-timeout-seconds'].orValue('30'))}
            clientConfig: >-
              ${flags[?'register-by-url'].orValue('false') == 'true'
              ? {'url': flags[?'webhook-address'].orValue('') + ':' + flags[?'webhook-port'].orValue('')}
              : {'service': {'name': flags[?'webhook-service'].orValue('vpa-webhook'), 'namespace': env.?NAMESPACE.orValue(ns)}}}
            namespaceSelector: >-
              ${size(ignored) == 0 ? null
              : {'matchExpressions': [{'key': 'kubernetes.io/metadata.name', 'operator': 'NotIn', 'values': ignored}]}}
            rules:
              - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}
              - {operations: [CREATE, UPDATE], apiGroups: [autoscaling.k8s.io], apiVersions: ["*"], resources: [verticalpodautoscalers]}
    settings:
      - {effect: timeout, flag: webhook-timeout-seconds, value: string(seconds)}
  # The program exits if it is given both flags.
  - when: >-
      ${flags[?'register-webhook'].orValue('true') != 'false' && oldestVersion >= 1002000
      && flags[?'vpa-object-namespace'].orValue('') == ''}
    settings:
      - {effect: skip-namespaces, flag: ignored-vpa-object-namespaces, value: "(ignored + skipped).distinct().join(',')"}
  - when: ${flags[?'register-webhook'].orValue('true') != 'false' && oldestVersion >= 1003000}
    settings:
      - {effect: fail-open, flag: webhook-failure-policy-fail, value: "'false'"}
      - {effect: labels, flag: webhook-labels, value: labels}
  - when: ${flags[?'register-webhook'].orValue('true') == 'false'}
    settings:
      - {effect: skip-namespaces, helmValue: admissionController.mutatingWebhookConfiguration.namespaceSelector}
      - {effect: fail-open, helmValue: admissionController.mutatingWebhookConfiguration.failurePolicy=Ignore}
---
apiVersion: unwedge/v1
kind: ProgramProfile
name: volcano-certificate
source: volcano-sh/volcano installer/dockerfile/webhook-manager/gen-admission-secret.sh
match:
  job: true
  signs: [{args: [gen-admission-secret.sh, --secret]}]
bystander: true
facts:
  - certificateSecret: ${flags.?secret.orValue(null)}
