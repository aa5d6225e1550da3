# Each document is a list of objects that are drawn together. Some validate what they have mutated.
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: default-team}
  spec:
    rules:
    - name: add
      match: {any: [{resources: {kinds: [Pod]}}]}
      mutate:
        patchStrategicMerge:
          metadata: {labels: {+(team): unowned, +(tier): back, place: "{{ request.namespace }}"}}
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: a-team-after-defaults}
  spec:
    rules:
    - name: read
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate:
        pattern: {metadata: {labels: {team: "!Data* & ?*", tier: "?*"}}}
---
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: harden}
  spec:
    rules:
    - name: defaults
      match: {any: [{resources: {kinds: [Pod]}}]}
      mutate:
        patchStrategicMerge:
          spec:
            +(automountServiceAccountToken): false
            securityContext: {runAsNonRoot: true, +(fsGroup): 2000, seccompProfile: {type: RuntimeDefault}}
            containers:
            - (name): "*"
              securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
    - name: check
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate:
        pattern:
          spec:
            securityContext: {runAsNonRoot: true, fsGroup: ">0"}
            containers: [{securityContext: {allowPrivilegeEscalation: false}}]
---
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: pull-own-images}
  spec:
    rules:
    - name: conditional
      match: {any: [{resources: {kinds: [Pod]}}]}
      mutate:
        patchStrategicMerge:
          spec: {containers: [{(image): "*/shop/* | *:latest", imagePullPolicy: Always}]}
    - name: global
      match: {any: [{resources: {kinds: [Pod]}}]}
      mutate:
        patchStrategicMerge:
          spec: {containers: [{<(image): "*/tools/*"}], imagePullSecrets: [{name: pull}]}
---
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: inject-sidecar}
  spec:
    rules:
    - name: sidecar
      match: {any: [{resources: {kinds: [Pod]}}]}
      preconditions:
        all: [{key: "{{ request.object.spec.hostNetwork || `false` }}", operator: Equals, value: false}]
      mutate:
        patchStrategicMerge:
          metadata: {annotations: {example.com/injected: "true"}}
          spec:
            containers:
            - name: proxy
              image: registry.example.com/mesh/proxy:3.1
              env: [{name: LOG_LEVEL, value: warn}]
              resources: {limits: {memory: 64Mi}}
            volumes: [{name: mesh, emptyDir: {}}]
---
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: replace-and-remove}
  spec:
    rules:
    - name: lists
      match: {any: [{resources: {kinds: [Pod]}}]}
      mutate:
        patchStrategicMerge:
          spec:
            tolerations: [{key: spot, operator: Exists}]
            nodeSelector: {pool: spot}
---
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: default-sizes}
  spec:
    rules:
    - name: each
      match: {any: [{resources: {kinds: [Pod]}}]}
      mutate:
        foreach:
        - list: request.object.spec.containers
          patchStrategicMerge:
            spec:
              containers:
              - (name): "{{ element.name }}"
                resources: {limits: {+(memory): 512Mi, +(ephemeral-storage): 1Gi}, requests: {+(cpu): 50m}}
- apiVersion: policies.kyverno.io/v1
  kind: ValidatingPolicy
  metadata: {name: sized-after-defaults}
  spec:
    matchConstraints:
      resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
    validations:
    - expression: "object.spec.containers.all(c, c.?resources.?limits[?'ephemeral-storage'].orValue('2Gi') != '2Gi')"
---
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: mirror-images}
  spec:
    rules:
    - name: rewrite
      match: {any: [{resources: {kinds: [Pod]}}]}
      mutate:
        foreach:
        - list: request.object.spec.containers
          patchStrategicMerge:
            spec:
              containers:
              - name: "{{ element.name }}"
                image: "{{ regex_replace_all_literal('^[^/]+\\.[^/]+/', element.image, 'mirror.example.com/') }}"
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: only-the-mirror}
  spec:
    rules:
    - name: read
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate:
        pattern: {spec: {containers: [{image: "mirror.example.com/*"}]}}
---
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: json-additions}
  spec:
    rules:
    - name: append
      match: {any: [{resources: {kinds: [Pod]}}]}
      mutate:
        patchesJson6902: |-
          - {op: add, path: /spec/tolerations/-, value: {key: shared, operator: Exists}}
          - {op: add, path: /metadata/annotations/example.com~1by, value: "{{ request.userInfo.username }}"}
          - {op: replace, path: /spec/containers/0/name, value: app}
    - name: remove
      match: {any: [{resources: {kinds: [Pod]}}]}
      mutate:
        patchesJson6902: |-
          - {op: remove, path: /spec/hostPID}
---
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: json-for-each}
  spec:
    rules:
    - name: variable
      match: {any: [{resources: {kinds: [Pod]}}]}
      mutate:
        foreach:
        - list: request.object.spec.containers
          preconditions: {all: [{key: "{{ element.name }}", operator: NotEquals, value: logs}]}
          patchesJson6902: |-
            - op: add
              path: /spec/containers/{{ elementIndex }}/env/-
              value: {name: CONTAINER, value: "{{ to_upper(element.name) }}"}
    - name: host-folders
      match: {any: [{resources: {kinds: [Pod]}}]}
      mutate:
        foreach:
        - list: request.object.spec.volumes || `[]`
          order: Descending
          preconditions: {all: [{key: hostPath, operator: AnyIn, value: "{{ keys(element) }}"}]}
          patchesJson6902: |-
            - op: replace
              path: /spec/volumes/{{ elementIndex }}
              value: {name: "{{ element.name }}", emptyDir: {}}
---
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: one-rule-after-another}
  spec:
    rules:
    - name: mark
      match: {any: [{resources: {kinds: [Pod]}}]}
      context:
      - {name: count, variable: {jmesPath: "length(request.object.spec.containers)"}}
      mutate:
        patchStrategicMerge: {metadata: {labels: {size: "n{{ count }}"}}}
    - name: read-the-mark
      match: {any: [{resources: {kinds: [Pod]}}]}
      mutate:
        patchStrategicMerge: {metadata: {labels: {<(size): n1}}, spec: {+(priorityClassName): low}}
---
- apiVersion: policies.kyverno.io/v1
  kind: MutatingPolicy
  metadata: {name: label-in-cel}
  spec:
    autogen: {podControllers: {controllers: [none]}}
    matchConstraints:
      resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
    variables:
    - {name: team, expression: "object.metadata.?labels.?team.orValue('unowned').lowerAscii()"}
    mutations:
    - patchType: ApplyConfiguration
      applyConfiguration:
        expression: "Object{metadata: Object.metadata{labels: {'team': string(variables.team)}}}"
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: a-team-after-cel}
  spec:
    rules:
    - name: read
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate:
        pattern: {metadata: {labels: {team: "!Data* & !search & ?*"}}}
---
- apiVersion: policies.kyverno.io/v1
  kind: MutatingPolicy
  metadata: {name: containers-in-cel}
  spec:
    matchConstraints:
      resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}]
    mutations:
    - patchType: ApplyConfiguration
      applyConfiguration:
        expression: >-
          Object{spec: Object.spec{containers: object.spec.containers.map(c, Object.spec.containers{
            name: c.name, securityContext: Object.spec.containers.securityContext{readOnlyRootFilesystem: true},
            imagePullPolicy: 'Always'})}}
---
- apiVersion: policies.kyverno.io/v1beta1
  kind: MutatingPolicy
  metadata: {name: patch-in-cel}
  spec:
    autogen: {podControllers: {controllers: [none]}}
    matchConstraints:
      resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
    matchConditions:
    - {name: unranked, expression: "!has(object.spec.priorityClassName)"}
    mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          has(object.spec.tolerations)
          ? [JSONPatch{op: 'add', path: '/spec/tolerations/-', value: {'key': 'spot', 'operator': 'Exists'}}]
          : [JSONPatch{op: 'add', path: '/spec/tolerations', value: [{'key': 'spot', 'operator': 'Exists'}]}]
    - patchType: JSONPatch
      jsonPatch:
        expression: "[JSONPatch{op: 'add', path: '/spec/priorityClassName', value: 'low'}]"
