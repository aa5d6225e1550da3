# Each document is a list of objects that are drawn together. The generator sets actions, and narrows matches.
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: named-team}
  spec:
    rules:
    - name: team
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate:
        message: "{{ request.object.metadata.name }} needs a team"
        pattern: {metadata: {labels: {team: "?*"}}}
---
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: own-namespaces}
  spec:
    rules:
    - name: host
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate:
        pattern: {spec: {=(hostNetwork): false, =(hostPID): "false", =(hostIPC): "!true"}}
    - name: unprivileged
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate:
        pattern:
          spec:
            =(initContainers): [{=(securityContext): {=(privileged): false}}]
            containers: [{=(securityContext): {=(privileged): false}}]
---
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: no-host-folders}
  spec:
    rules:
    - name: volumes
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate:
        pattern: {spec: {=(volumes): [{X(hostPath): "null", X(nfs): "null"}]}}
---
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: moving-tags-are-pulled}
  spec:
    rules:
    - name: pull
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate:
        pattern: {spec: {containers: [{(image): "*:latest | !registry.example.com/*", imagePullPolicy: Always}]}}
---
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: one-probed-container}
  spec:
    rules:
    - name: exists
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate:
        pattern: {spec: {^(containers): [{image: "registry.example.com/*", readinessProbe: {httpGet: {path: "/*"}}}]}}
---
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: tools-need-a-secret}
  spec:
    rules:
    - name: global
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate:
        pattern: {spec: {containers: [{name: "*", <(image): "*/tools/*"}], imagePullSecrets: [{name: pull}]}}
---
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: back-tier-has-an-account}
  spec:
    rules:
    - name: sibling
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate:
        pattern: {(metadata): {(labels): {(tier): back}}, spec: {serviceAccountName: "!default & ?*"}}
---
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: modest-limits}
  spec:
    rules:
    - name: quantities
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate:
        pattern: {spec: {containers: [{resources: {limits: {memory: "<=1Gi", =(cpu): "100m-1500m"}}}]}}
---
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: numbers-and-durations}
  spec:
    rules:
    - name: grace
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate:
        pattern:
          =(metadata): {=(annotations): {=(example.com/grace): "<1h"}}
          spec: {=(terminationGracePeriodSeconds): ">0 & <=60"}
    - name: ports
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate:
        pattern: {spec: {containers: [{=(ports): [{containerPort: "1!-1023", =(hostPort): 0}]}]}}
---
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: wildcard-keys}
  spec:
    rules:
    - name: labels
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate:
        pattern: {metadata: {labels: {"app.kubernetes.io/*": "web | db | a????"}}}
---
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: not-as-root}
  spec:
    rules:
    - name: pod-or-containers
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate:
        anyPattern:
        - spec:
            securityContext: {runAsNonRoot: true}
            containers: [{=(securityContext): {=(runAsNonRoot): true}}]
        - spec:
            containers: [{securityContext: {runAsUser: ">0"}}]
---
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: own-group}
  spec:
    rules:
    - name: variable-in-pattern
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate:
        pattern:
          spec: {=(securityContext): {=(runAsUser): ">=1000", =(runAsGroup): "{{ request.object.spec.securityContext.runAsUser || `10001` }}"}}
---
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: known-capabilities}
  spec:
    rules:
    - name: added
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate:
        deny:
          conditions:
            any:
            - key: "{{ request.object.spec.[initContainers, containers][].securityContext.capabilities.add[] }}"
              operator: AnyNotIn
              value: [NET_BIND_SERVICE, "CH*"]
            - {key: "{{ length(request.object.spec.containers) }}", operator: GreaterThan, value: 2}
---
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: critical-only-for-the-system}
  spec:
    rules:
    - name: priority
      match: {any: [{resources: {kinds: [Pod]}}]}
      preconditions:
        all:
        - {key: "{{ request.operation }}", operator: AnyIn, value: [CREATE, UPDATE]}
        - {key: "{{ request.namespace }}", operator: NotEquals, value: "kube-*"}
      validate:
        deny:
          conditions:
          - {key: "{{ request.object.spec.priorityClassName || '' }}", operator: AnyIn, value: ["system-*", high]}
---
# A pod without this field makes the rule an error, which denies only if the policy fails closed.
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: careless-variable}
  spec:
    rules:
    - name: tier
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate:
        deny: {conditions: {all: [{key: "{{ request.object.metadata.labels.tier }}", operator: Equals, value: edge}]}}
---
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: careless-but-lenient}
  spec:
    failurePolicy: Ignore
    rules:
    - name: account
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate:
        deny: {conditions: {any: [{key: "{{ request.object.spec.serviceAccountName }}", operator: Equals, value: default}]}}
---
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: memory-in-all}
  spec:
    rules:
    - name: sum
      match: {any: [{resources: {kinds: [Pod]}}]}
      context:
      - {name: limits, variable: {jmesPath: "request.object.spec.containers[].resources.limits.memory", default: []}}
      - {name: most, variable: {value: 1Gi}}
      preconditions: {all: [{key: "{{ length(limits) }}", operator: GreaterThanOrEquals, value: 1}]}
      validate:
        deny: {conditions: {any: [{key: "{{ sum(limits) }}", operator: GreaterThan, value: "{{ most }}"}]}}
---
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: text-functions}
  spec:
    rules:
    - name: owner
      match: {any: [{resources: {kinds: [Pod]}}]}
      preconditions:
        any: [{key: "{{ request.object.metadata.annotations.\"example.com/owner\" || '' }}", operator: Equals, value: "?*"}]
      validate:
        deny:
          conditions:
            all:
            - key: "{{ split(request.object.metadata.annotations.\"example.com/owner\", '@') | [-1] | to_upper(@) }}"
              operator: NotEquals
              value: EXAMPLE.COM
            - key: "{{ regex_match('^[a-z]+$', request.object.metadata.labels.team || '') }}"
              operator: Equals
              value: true
---
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: registries}
  spec:
    rules:
    - name: parsed-images
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate:
        deny:
          conditions:
            any:
            - {key: "{{ images.containers.*.registry }}", operator: AnyNotIn, value: [registry.example.com, "*.k8s.io"]}
            - {key: [latest], operator: AllIn, value: "{{ images.containers.*.tag }}"}
---
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: everything-dropped}
  spec:
    rules:
    - name: each-container
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate:
        foreach:
        - list: request.object.spec.[initContainers, containers][]
          preconditions: {all: [{key: "{{ element.name }}", operator: NotEquals, value: setup}]}
          deny:
            conditions:
              all: [{key: ALL, operator: AnyNotIn, value: "{{ element.securityContext.capabilities.drop || `[]` }}"}]
---
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: each-in-its-own-way}
  spec:
    rules:
    - name: patterns
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate:
        foreach:
        - list: request.object.spec.initContainers
          pattern: {image: "registry.example.com/*"}
        - list: request.object.spec.containers
          anyPattern:
          - {livenessProbe: {periodSeconds: ">=5"}}
          - {livenessProbe: {tcpSocket: {port: 8080}}}
---
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: no-plain-passwords}
  spec:
    rules:
    - name: nested
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate:
        foreach:
        - list: request.object.spec.containers
          foreach:
          - list: element0.env || `[]`
            deny:
              conditions:
                all:
                - {key: "{{ contains(element1.name, 'PASSWORD') }}", operator: Equals, value: true}
                - {key: "{{ element1.value || '' }}", operator: NotEquals, value: ""}
---
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: first-rule-only}
  spec:
    applyRules: One
    rules:
    - name: front
      match: {any: [{resources: {kinds: [Pod], selector: {matchLabels: {tier: front}}}}]}
      validate:
        pattern: {spec: {=(hostNetwork): false}}
    - name: others
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate:
        pattern: {spec: {=(automountServiceAccountToken): false}}
---
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata:
    name: only-some-controllers
    annotations: {pod-policies.kyverno.io/autogen-controllers: "Deployment,CronJob"}
  spec:
    rules:
    - name: read-only
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate:
        pattern: {spec: {containers: [{securityContext: {readOnlyRootFilesystem: true}}]}}
---
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: controllers-themselves}
  spec:
    rules:
    - name: replicas
      match: {any: [{resources: {kinds: [apps/v1/Deployment]}}]}
      validate:
        pattern: {spec: {replicas: 2-10}}
    - name: labelled
      match: {any: [{resources: {kinds: [DaemonSet, "batch/*/*Job"]}}]}
      validate:
        pattern: {metadata: {labels: {tier: "*"}}}
---
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: people-tolerate-little}
  spec:
    rules:
    - name: tolerations
      match: {any: [{resources: {kinds: [Pod]}}]}
      preconditions:
        any:
        - {key: "{{ request.userInfo.groups }}", operator: AnyIn, value: [developers]}
        - {key: "{{ serviceAccountNamespace }}", operator: Equals, value: kube-system}
      validate:
        deny:
          conditions:
            any:
            - key: "{{ request.object.spec.tolerations[?key == null || starts_with(key, 'node-role')] || `[]` | length(@) }}"
              operator: GreaterThan
              value: 0
---
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: baseline}
  spec:
    rules:
    - name: level
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate:
        podSecurity: {level: baseline, version: latest}
---
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: restricted-but-for-some}
  spec:
    rules:
    - name: level
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate:
        podSecurity:
          level: restricted
          version: v1.29
          exclude:
          - {controlName: Volume Types}
          - {controlName: HostPath Volumes}
          - {controlName: Host Namespaces}
          - {controlName: Capabilities, images: ["registry.example.com/*"]}
          - controlName: Host Ports
            images: ["*"]
            restrictedField: "spec.containers[*].ports[*].hostPort"
            values: ["5353"]
---
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: rule-in-cel}
  spec:
    rules:
    - name: escalation
      match: {any: [{resources: {kinds: [Pod], operations: [CREATE, UPDATE]}}]}
      celPreconditions:
      - {name: no-agent, expression: "!object.metadata.name.startsWith('agent')"}
      validate:
        cel:
          variables:
          - {name: all, expression: "object.spec.containers + object.spec.?initContainers.orValue([])"}
          expressions:
          - expression: "variables.all.all(c, c.?securityContext.?allowPrivilegeEscalation.orValue(true) == false)"
            messageExpression: "'one of ' + string(size(variables.all)) + ' may escalate'"
---
- apiVersion: policies.kyverno.io/v1
  kind: ValidatingPolicy
  metadata: {name: small-in-cel}
  spec:
    matchConstraints:
      resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}]
    variables:
    - {name: limits, expression: "object.spec.containers.map(c, c.?resources.?limits.?memory.orValue('64Gi'))"}
    validations:
    - {expression: "variables.limits.all(it, quantity(it).compareTo(quantity('2Gi')) <= 0)", message: too much memory}
---
- apiVersion: policies.kyverno.io/v1beta1
  kind: ValidatingPolicy
  metadata: {name: pinned-in-production}
  spec:
    autogen: {podControllers: {controllers: [deployments, cronjobs]}}
    matchConstraints:
      resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
    matchConditions:
    - {name: not-the-system, expression: "request.namespace != 'kube-system'"}
    validations:
    - expression: >-
        namespaceObject.metadata.labels[?'stage'].orValue('') == 'test'
        || object.spec.containers.all(c, c.image.matches(':[0-9][0-9.]*$') || c.image.contains('@sha256:'))
      message: pin the image
    - expression: "!has(object.spec.volumes) || object.spec.volumes.all(v, !has(v.hostPath) || v.hostPath.path.startsWith('/var/log'))"
---
# The expression is an error for a pod that has no security context.
- apiVersion: policies.kyverno.io/v1
  kind: ValidatingPolicy
  metadata: {name: careless-in-cel}
  spec:
    matchConstraints:
      resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: ["*"], resources: [pods]}]
    validations:
    - {expression: "object.spec.securityContext.runAsNonRoot == true", message: not as root}
---
- apiVersion: policies.kyverno.io/v1
  kind: NamespacedValidatingPolicy
  metadata: {name: shop-only, namespace: shop}
  spec:
    validationActions: [Deny]
    matchConstraints:
      resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
    validations:
    - {expression: "object.spec.containers.exists(c, has(c.ports))", message: serve something}
