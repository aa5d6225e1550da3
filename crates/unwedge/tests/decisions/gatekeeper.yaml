# Each document is a template with its constraints. The generator sets actions, and narrows matches.
- apiVersion: templates.gatekeeper.sh/v1
  kind: ConstraintTemplate
  metadata: {name: imageprefixes}
  spec:
    crd:
      spec:
        names: {kind: ImagePrefixes}
        validation:
          openAPIV3Schema: {type: object, properties: {prefixes: {type: array, items: {type: string}}}}
    targets:
    - target: admission.k8s.gatekeeper.sh
      libs:
      - |
        package lib.pods
        containers[c] { c := input.review.object.spec.containers[_] }
        containers[c] { c := input.review.object.spec.initContainers[_] }
      rego: |
        package imageprefixes
        import data.lib.pods
        violation[{"msg": msg}] {
          pods.containers[c]
          count([p | p := input.parameters.prefixes[_]; startswith(c.image, p)]) == 0
          msg := sprintf("%v takes %v from elsewhere", [c.name, c.image])
        }
- apiVersion: constraints.gatekeeper.sh/v1beta1
  kind: ImagePrefixes
  metadata: {name: our-registries}
  spec:
    match: {kinds: [{apiGroups: [""], kinds: [Pod]}]}
    parameters: {prefixes: [registry.example.com/, mirror.example.com/, registry.k8s.io/]}
---
- apiVersion: templates.gatekeeper.sh/v1
  kind: ConstraintTemplate
  metadata: {name: wantedlabels}
  spec:
    crd:
      spec:
        names: {kind: WantedLabels}
        validation:
          openAPIV3Schema: {type: object, properties: {labels: {type: object, additionalProperties: {type: string}}}}
    targets:
    - target: admission.k8s.gatekeeper.sh
      rego: |
        package wantedlabels
        violation[{"msg": msg, "details": {"absent": absent}}] {
          absent := {key | input.parameters.labels[key]} - {key | input.review.object.metadata.labels[key]}
          count(absent) > 0
          msg := concat(", ", sort(absent))
        }
        violation[{"msg": key}] {
          form := input.parameters.labels[key]
          value := input.review.object.metadata.labels[key]
          not regex.match(form, value)
        }
- apiVersion: constraints.gatekeeper.sh/v1beta1
  kind: WantedLabels
  metadata: {name: pods-have-a-team}
  spec:
    match: {kinds: [{apiGroups: ["*"], kinds: [Pod]}]}
    parameters: {labels: {team: "^[A-Za-z_0-9]{6,8}$"}}
- apiVersion: constraints.gatekeeper.sh/v1beta1
  kind: WantedLabels
  metadata: {name: controllers-have-a-tier}
  spec:
    match: {kinds: [{apiGroups: [apps], kinds: ["*"]}, {apiGroups: [batch], kinds: [CronJob]}]}
    parameters: {labels: {tier: "."}}
---
- apiVersion: templates.gatekeeper.sh/v1
  kind: ConstraintTemplate
  metadata: {name: memoryceiling}
  spec:
    crd:
      spec:
        names: {kind: MemoryCeiling}
        validation:
          openAPIV3Schema: {type: object, properties: {most: {type: string, default: 1Gi}}}
    targets:
    - target: admission.k8s.gatekeeper.sh
      code:
      - engine: Rego
        source:
          version: v1
          rego: |
            package memoryceiling
            pod := input.review.object.spec if input.review.kind.kind == "Pod"
            else := input.review.object.spec.jobTemplate.spec.template.spec if input.review.kind.kind == "CronJob"
            else := input.review.object.spec.template.spec
            violation contains {"msg": c.name} if {
              some c in pod.containers
              units.parse_bytes(object.get(c, ["resources", "limits", "memory"], "0")) > units.parse_bytes(input.parameters.most)
            }
- apiVersion: constraints.gatekeeper.sh/v1beta1
  kind: MemoryCeiling
  metadata: {name: default-ceiling}
  spec: {parameters: {}}
---
- apiVersion: templates.gatekeeper.sh/v1
  kind: ConstraintTemplate
  metadata: {name: nonroot}
  spec:
    crd: {spec: {names: {kind: NonRoot}}}
    targets:
    - target: admission.k8s.gatekeeper.sh
      code:
      - engine: Rego
        source:
          version: v1
          libs:
          - |
            package lib.context
            setting(container, name) := container.securityContext[name] if name in object.keys(container.securityContext)
            else := input.review.object.spec.securityContext[name]
          rego: |
            package nonroot
            import data.lib.context
            default is_safe := false
            is_safe if {
              every c in input.review.object.spec.containers { context.setting(c, "runAsNonRoot") == true }
            }
            violation contains {"msg": "a container may run as root"} if not is_safe
- apiVersion: constraints.gatekeeper.sh/v1beta1
  kind: NonRoot
  metadata: {name: nobody-is-root}
  spec:
    match: {kinds: [{apiGroups: [""], kinds: [Pod]}]}
---
- apiVersion: templates.gatekeeper.sh/v1beta1
  kind: ConstraintTemplate
  metadata: {name: hostaccess}
  spec:
    crd:
      spec:
        names: {kind: HostAccess}
        validation:
          openAPIV3Schema: {properties: {paths: {type: array, items: {type: string}}}}
    targets:
    - target: admission.k8s.gatekeeper.sh
      rego: |
        package policies.host
        import future.keywords.in
        spec := input.review.object.spec
        is_allowed(path) { glob.match(input.parameters.paths[_], ["/"], path) }
        violation[{"msg": field}] {
          some field in ["hostNetwork", "hostPID", "hostIPC"]
          spec[field]
        }
        violation[{"msg": path}] {
          path := spec.volumes[_].hostPath.path
          not is_allowed(path)
        }
- apiVersion: constraints.gatekeeper.sh/v1beta1
  kind: HostAccess
  metadata: {name: logs-only}
  spec:
    match: {kinds: [{apiGroups: [""], kinds: [Pod, Service]}]}
    parameters: {paths: ["/var/log/*"]}
---
- apiVersion: templates.gatekeeper.sh/v1
  kind: ConstraintTemplate
  metadata: {name: privileges}
  spec:
    crd:
      spec:
        names: {kind: Privileges}
        validation:
          openAPIV3Schema: {type: object, properties: {trustedGroup: {type: string}}}
    targets:
    - target: admission.k8s.gatekeeper.sh
      rego: |
        package privileges
        is_trusted { input.review.userInfo.groups[_] == input.parameters.trustedGroup }
        is_risky(path, value) { path[count(path) - 1] == "privileged"; value == true }
        is_risky(path, value) { path[count(path) - 2] == "add"; endswith(lower(value), "_admin") }
        violation[{"msg": msg}] {
          input.review.operation == "CREATE"
          not is_trusted
          walk(input.review.object.spec, [path, value])
          is_risky(path, value)
          msg := sprintf("%v in %s", [value, input.review.namespace])
        }
- apiVersion: constraints.gatekeeper.sh/v1beta1
  kind: Privileges
  metadata: {name: only-developers}
  spec:
    parameters: {trustedGroup: developers}
---
- apiVersion: templates.gatekeeper.sh/v1
  kind: ConstraintTemplate
  metadata: {name: cpubudget}
  spec:
    crd:
      spec:
        names: {kind: CpuBudget}
        validation:
          openAPIV3Schema: {type: object, properties: {millis: {type: integer}}}
    targets:
    - target: admission.k8s.gatekeeper.sh
      rego: |
        package cpubudget
        millis(text) = n { endswith(text, "m"); n := to_number(trim_suffix(text, "m")) }
        millis(text) = n { not endswith(text, "m"); n := to_number(text) * 1000 }
        violation[{"msg": sprintf("%v is too much", [total])}] {
          total := sum([millis(c.resources.limits.cpu) | c := input.review.object.spec.containers[_]])
          total > input.parameters.millis
        }
- apiVersion: constraints.gatekeeper.sh/v1beta1
  kind: CpuBudget
  metadata: {name: one-core}
  spec:
    match: {kinds: [{kinds: [Pod]}]}
    parameters: {millis: 1000}
---
- apiVersion: templates.gatekeeper.sh/v1
  kind: ConstraintTemplate
  metadata: {name: probed}
  spec:
    crd: {spec: {names: {kind: Probed}}}
    targets:
    - target: admission.k8s.gatekeeper.sh
      rego: |
        package probed
        import rego.v1
        violation contains {"msg": sprintf("%s lacks a %s", [c.name, probe])} if {
          some i, c in input.review.object.spec.containers
          i == 0
          some probe in {"readinessProbe", "livenessProbe"}
          count(object.keys(object.get(c, probe, {})) & {"httpGet", "tcpSocket"}) == 0
        }
- apiVersion: constraints.gatekeeper.sh/v1beta1
  kind: Probed
  metadata: {name: first-container-is-probed}
  spec:
    match: {kinds: [{apiGroups: [""], kinds: [Pod]}]}
