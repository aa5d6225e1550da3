# Meshes, whose proxy a pod waits for.
apiVersion: unwedge/v1
kind: ProgramProfile
name: istio
source: istio/istio pkg/webhooks and pilot/pkg/bootstrap/sidecarinjector.go
match:
  images: [pilot, istio/pilot]
  signs: [{env: [PILOT_CERT_PROVIDER], args: [discovery]}]
reads:
  - {as: configMaps, kind: ConfigMap}
variables:
  revision: "${env.?REVISION.orValue('') == '' ? 'default' : env.REVISION}"
  injector: "${'istio-sidecar-injector' + (revision == 'default' ? '' : '-' + revision)}"
  values: "${configMaps.filter(it, it.metadata.name == injector).map(it, fromYaml(it.?data.?values.orValue('{}')))[?0].orValue({})}"
  # Only the injector's values tell whether the plugin sets up a pod's network in the place of an init container.
  setsUpNetwork: >-
    ${has(values.global) && !values.?pilot.?cni.?enabled.orValue(false) && !values.?istio_cni.?enabled.orValue(false)}
  nativeSidecars: "${env.?ENABLE_NATIVE_SIDECARS.orValue(version == 0 || version >= 1027000 ? 'auto' : 'false')}"
  proxyImage: >-
    ${cel.bind(name, values.?global.?proxy.?image.orValue('proxyv2'), name.contains('/') ? name
    : values.?global.?hub.orValue(image.substring(0, image.lastIndexOf('/') < 0 ? 0 : image.lastIndexOf('/'))) + '/' + name
      + ':' + string(values.?global.?tag.orValue(container.image.substring(container.image.lastIndexOf(':') + 1))))}
  proxyResources: >-
    ${values.?global.?proxy.?resources.orValue({'requests': {'cpu': '100m', 'memory': '128Mi'}, 'limits': {'cpu': '2', 'memory': '1Gi'}})}
  sidecar:
    name: istio-proxy
    image: ${proxyImage}
    resources: ${proxyResources}
    ports: [{name: http-envoy-prom, containerPort: 15090, protocol: TCP}]
    securityContext:
      allowPrivilegeEscalation: false
      capabilities: {drop: [ALL]}
      privileged: false
      readOnlyRootFilesystem: true
      runAsNonRoot: true
      runAsUser: 1337
      runAsGroup: 1337
      seccompProfile: "${values.?global.?proxy.?seccompProfile.orValue({}) == {} ? null : values.global.proxy.seccompProfile}"
  networkSetup:
    name: istio-init
    image: ${proxyImage}
    resources: ${proxyResources}
    securityContext:
      allowPrivilegeEscalation: false
      capabilities: {add: [NET_ADMIN, NET_RAW], drop: [ALL]}
      privileged: false
      readOnlyRootFilesystem: false
      runAsNonRoot: false
      runAsUser: 0
      runAsGroup: 0
facts:
  - liftsTaints: [cni.istio.io/not-ready]
  # ztunnel mounts it. istiod writes it wherever it has a CA (shouldStartNsController in pilot/pkg/bootstrap).
  - when: "${env.?ENABLE_CA_SERVER.orValue('') != 'false'}"
    registers: [{apiVersion: v1, kind: ConfigMap, metadata: {name: "${env.?PILOT_CA_CERT_CONFIGMAP.orValue('istio-ca-root-cert')}"}}]
  # The webhook's selectors have the last word. A sidecar is ready once it has its certificate and its configuration.
  - when: ${size(shipped) > 0}
    proxy:
      injected: true
      when: >-
        ${!target.hostNetwork
        && !(target.namespace in ['kube-system', 'kube-public', 'kube-node-lease', 'local-path-storage'])
        && ![target.labels, target.annotations].exists(it, it[?'sidecar.istio.io/inject'].orValue('') == 'false')
        && (target.namespaceLabels[?'istio-injection'].orValue('') == 'enabled' || 'istio.io/rev' in target.namespaceLabels
          || 'istio.io/rev' in target.labels || target.labels[?'sidecar.istio.io/inject'].orValue('') == 'true')}
      # Under `auto` the proxy is a native sidecar once every kubelet is 1.33 (DetectNativeSidecar in pkg/kube/inject).
      containers:
        - >-
          ${target.annotations[?'sidecar.istio.io/nativeSidecar'].orValue(nativeSidecars == 'auto'
          ? string(target.kubeVersion >= 33) : nativeSidecars) == 'true' ? null : sidecar}
      initContainers:
        - >-
          ${setsUpNetwork && target.annotations[?'sidecar.istio.io/interceptionMode'].orValue('') != 'NONE' ? networkSetup : null}
        - >-
          ${target.annotations[?'sidecar.istio.io/nativeSidecar'].orValue(nativeSidecars == 'auto'
          ? string(target.kubeVersion >= 33) : nativeSidecars) == 'true' ? merged(sidecar, {'restartPolicy': 'Always'}) : null}
      endsWithPod: ${['quitquitquit', 'scuttle', 'ISTIO_QUIT_API', 'ENVOY_ADMIN_API', 'pilot-agent'].exists(it, target.commands.contains(it))}
      needsServices: ["${shipped[0].clientConfig.?service.?name.orValue('istiod') + '.' + ns + '.svc'}"]
      needsPrograms: ["${env.?ENABLE_CA_SERVER.orValue('') == 'false' ? 'istio-csr' : null}"]
      optOut: {in: labels, key: sidecar.istio.io/inject, value: "false"}
  - when: ${size(shipped) > 0 && env.?VALIDATION_WEBHOOK_CONFIG_NAME.orValue('default') != ''}
    revertsEdits: true
    rewrites:
      - when: >-
          ${configuration.kind.startsWith('Validating')
          && configuration.metadata.?labels[?'istio.io/rev'].orValue('') == revision}
        set: {failurePolicy: Fail}
  # Without it istiod starts, but serves no injection.
  - when: ${configMaps.exists(c, c.metadata.name == injector)}
    needs: ["${'ConfigMap/' + injector}"]
---
apiVersion: unwedge/v1
kind: ProgramProfile
name: ztunnel
source: istio/ztunnel src/config.rs, and istio/istio cni/pkg/util/podutil.go
match:
  images: [ztunnel]
  signs: [{labels: {app: ztunnel}, args: [ztunnel]}]
reads:
  - {as: pluginConfig, kind: ConfigMap, name: istio-cni-config, anyNamespace: true}
variables:
  excluded: ${pluginConfig.?data.?EXCLUDE_NAMESPACES.orValue('kube-system').split(',')}
facts:
  - needsServices: ["${env.?XDS_ADDRESS.orValue(null)}", "${env.?CA_ADDRESS.orValue(null)}"]
    proxy:
      when: >-
        ${target.labels[?'istio.io/dataplane-mode'].or(target.namespaceLabels[?'istio.io/dataplane-mode']).orValue('') == 'ambient'
        && !target.hostNetwork && !(target.namespace in excluded)}
      needsPrograms: [istio-cni]
      optOut: {in: labels, key: istio.io/dataplane-mode, value: none}
---
apiVersion: unwedge/v1
kind: ProgramProfile
name: istio-cni
source: istio/istio cni/pkg/plugin/plugin.go
match:
  images: [istio/install-cni, istio-release/install-cni]
  signs: [{labels: {k8s-app: istio-cni-node}, args: [install-cni]}]
facts:
  - when: ${mounts.networkConfig}
    provides: [network]
    chained: true
  - liftsTaints: [cni.istio.io/not-ready]
---
# Istio's sidecars get their certificates from it, where istiod's own authority is off.
apiVersion: unwedge/v1
kind: ProgramProfile
name: istio-csr
source: cert-manager/istio-csr pkg/server
match: {images: [cert-manager-istio-csr]}
facts:
  - provides: [certificates]
---
apiVersion: unwedge/v1
kind: ProgramProfile
name: linkerd
source: linkerd/linkerd2 charts/linkerd-control-plane
match:
  images: [linkerd/controller]
  signs: [{labels: {linkerd.io/control-plane-component: proxy-injector}, args: [proxy-injector]}]
reads:
  - {as: headless, kind: Service, name: linkerd-identity-headless}
  - {as: config, kind: ConfigMap, name: linkerd-config}
variables:
  values: ${fromYaml(config.?data.?values.orValue('{}'))}
  proxyImage: >-
    ${values.?proxy.?image.?name.orValue('cr.l5d.io/linkerd/proxy') + ':' + container.image.substring(container.image.lastIndexOf(':') + 1)}
  restrictions: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
  proxyResources: >-
    ${{'requests': 'request', 'limits': 'limit'}.transformMap(side, key, {'cpu': 0, 'memory': 0}.transformMap(
    name, unused, string(values.?proxy.?resources[?name][?key].orValue('')) != '', string(values.proxy.resources[name][key])))}
  sidecar:
    name: linkerd-proxy
    image: ${proxyImage}
    resources: ${proxyResources}
    securityContext: "${merged(restrictions, {'runAsUser': 2102, ?'capabilities': values.?proxy.?capabilities})}"
  networkSetup:
    name: linkerd-init
    image: ${proxyImage}
    resources: ${proxyResources}
    securityContext: "${merged(restrictions, {'runAsUser': 65534, 'capabilities': {'add': ['NET_ADMIN', 'NET_RAW']}})}"
facts:
  - when: "${'proxy-injector' in args}"
    needsServices: [linkerd-identity]
    needsCapabilities: [dns]
    proxy:
      injected: true
      when: >-
        ${!target.hostNetwork
        && target.annotations[?'linkerd.io/inject'].or(target.namespaceAnnotations[?'linkerd.io/inject']).orValue('') in ['enabled', 'ingress']}
      # Without its values it is not known what the containers are like.
      containers:
        - >-
          ${[target.annotations, target.namespaceAnnotations].map(all, all.filter(key, key.endsWith('linkerd.io/proxy-enable-native-sidecar'))
          .map(key, all[key])).flatten()[?0].orValue(string(values.?proxy.?nativeSidecar.orValue(false))) == 'true'
          || !has(values.proxy) ? null : sidecar}
      initContainers:
        - "${values.?cniEnabled.orValue(true) ? null : networkSetup}"
        - >-
          ${[target.annotations, target.namespaceAnnotations].map(all, all.filter(key, key.endsWith('linkerd.io/proxy-enable-native-sidecar'))
          .map(key, all[key])).flatten()[?0].orValue(string(values.?proxy.?nativeSidecar.orValue(false))) == 'true'
          && has(values.proxy) ? merged(sidecar, {'restartPolicy': 'Always'}) : null}
      endsWithPod: ${['linkerd-await', '4191/shutdown'].exists(it, target.commands.contains(it))}
      needsServices: ["${(size(headless) > 0 ? 'linkerd-identity-headless.' : 'linkerd-identity.') + ns + '.svc'}"]
      optOut: {in: annotations, key: linkerd.io/inject, value: disabled}
    settings:
      - {effect: skip-namespaces, webhooks: [linkerd-proxy-injector.linkerd.io], helmValue: proxyInjector.namespaceSelector}
      - {effect: fail-open, helmValue: webhookFailurePolicy=Ignore}
