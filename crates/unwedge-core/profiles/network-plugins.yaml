# Network plugins. One with no profile is known by writing the CNI configuration of a node that is not ready yet.
apiVersion: unwedge/v1
kind: ProgramProfile
name: cilium
source: cilium/cilium install/kubernetes/cilium and pkg/nodediscovery/nodediscovery.go
match:
  images: [cilium/cilium]
  signs: [{labels: {k8s-app: cilium}, args: [cilium-agent]}]
reads:
  - {as: config, kind: ConfigMap, name: cilium-config}
facts:
  - when: ${mounts.networkConfig}
    provides: [network]
    apiServerHelmValues: [k8sServiceHost, k8sServicePort]
  # Its operator creates the definitions once. In most modes it also gives each new node its range of addresses.
  - when: ${pod.spec.?hostNetwork.orValue(false)}
    needsPrograms:
      - program: cilium-operator
        once: "${!(config.?data.?ipam.orValue('') in ['cluster-pool', 'multi-pool', 'eni', 'azure', 'alibabacloud'])}"
    liftsTaints: [node.cilium.io/agent-not-ready]
    enforcesNetworkPolicy: >-
      ${config.?data[?'enable-policy'].orValue('') != 'never' && config.?data[?'enable-k8s-networkpolicy'].orValue('') != 'false'
        && config.?data[?'policy-audit-mode'].orValue('') != 'true'}
    ipBlocksMatchNodes: ${config.?data[?'policy-cidr-match-mode'].orValue('').contains('nodes')}
  - when: ${config.?data[?'kube-proxy-replacement'].orValue('') in ['true', 'strict']}
    provides: [service-routing]
  # The agent exits after ten failures. Its operator makes the definition, which so is in no manifest.
  - when: >-
      ${pod.spec.?hostNetwork.orValue(false) && config.?data[?'auto-create-cilium-node-resource'].orValue('') != 'false'}
    writes:
      - {operation: CREATE, apiVersion: cilium.io/v2, kind: CiliumNode, namespace: ""}
      - {operation: UPDATE, apiVersion: cilium.io/v2, kind: CiliumNode, namespace: ""}
---
apiVersion: unwedge/v1
kind: ProgramProfile
name: cilium-operator
source: cilium/cilium operator/cmd and pkg/k8s/apis
match:
  images: [cilium/operator, cilium/operator-generic, cilium/operator-aws, cilium/operator-azure, cilium/operator-alibabacloud, cilium-operator]
  signs: [{labels: {io.cilium/app: operator}}]
facts:
  - callsApiServer: in-cluster
    apiServerHelmValues: [k8sServiceHost, k8sServicePort]
    callsCloud: ${image.contains('operator-aws') || image.contains('operator-azure')}
    liftsTaints: [node.cilium.io/agent-not-ready]
---
apiVersion: unwedge/v1
kind: ProgramProfile
name: calico-node
source: projectcalico/calico v3.32 node/pkg/lifecycle/startup, node/pkg/allocateip, libcalico-go/lib/ipam and charts/calico
match:
  images: [calico/node, hardened-calico]
  signs: [{env: [DATASTORE_TYPE, CALICO_NETWORKING_BACKEND]}]
reads:
  - {as: config, kind: ConfigMap, name: "${mounts.configMaps.filter(name, name.endsWith('-config'))[?0].orValue('')}"}
  - {as: installs, group: operator.tigera.io, kind: Installation}
  - {as: pluginAccount, kind: ServiceAccount, name: calico-cni-plugin}
variables:
  pluginConfig: ${config.?data.?cni_network_config.orValue('')}
  # Calico's own address management is the default, unless it runs only for its policies.
  givesAddresses: >-
    ${pluginConfig != '' ? pluginConfig.contains('calico-ipam')
      : size(installs) > 0 ? installs.exists(it,
        it.?spec.?cni.?type.orValue(it.?spec.?kubernetesProvider.orValue('') in ['EKS', 'GKE', 'AKS'] ? '' : 'Calico') == 'Calico'
        && it.?spec.?cni.?ipam.?type.orValue('Calico') == 'Calico')
      : mounts.networkConfig && env.?USE_POD_CIDR.orValue('') != 'true' && env.?CALICO_NETWORKING_BACKEND.orValue('') != 'none'}
  # The agent takes an address for its node's tunnel. From 3.26 the plugin, which takes those of pods, has an account of its own.
  accounts: "${size(pluginAccount) > 0 || size(installs) > 0 || version >= 3026000 ? ['calico-cni-plugin', ''] : ['']}"
  storesInKubernetes: ${env.?DATASTORE_TYPE.orValue('kubernetes') == 'kubernetes'}
facts:
  - when: ${mounts.networkConfig}
    provides: [network]
  - enforcesNetworkPolicy: true
  # On a new node it records its address.
  - when: ${storesInKubernetes}
    writesToProvide:
      - {operation: UPDATE, apiVersion: v1, kind: Node, status: true}
  # At each start it creates the default tiers, and exits on any error but that they exist or that RBAC forbids it.
  - when: ${storesInKubernetes && version >= 3029000}
    writes:
      - {operation: CREATE, apiVersion: crd.projectcalico.org/v1, kind: Tier, name: default, namespace: ""}
  # It claims a block for each node, and records each address in that and in a handle.
  - when: ${storesInKubernetes && givesAddresses}
    writesToProvide: >-
      ${accounts.map(account,
        [['CREATE', 'BlockAffinity'], ['UPDATE', 'BlockAffinity'], ['CREATE', 'IPAMBlock'], ['UPDATE', 'IPAMBlock'],
          ['CREATE', 'IPAMHandle'], ['UPDATE', 'IPAMHandle']]
        .map(it, {'operation': it[0], 'apiVersion': 'crd.projectcalico.org/v1', 'kind': it[1], 'namespace': '',
          'serviceAccount': account == '' ? null : account})).flatten()}
  - when: ${env.?FELIX_BPFENABLED.orValue('') == 'true'}
    provides: [service-routing]
---
# The webhooks of optional parts, on Calico's own kinds and on pods that opt in, are left out.
apiVersion: unwedge/v1
kind: ProgramProfile
name: tigera-operator
source: tigera/operator pkg/render/node.go
match:
  images: [tigera/operator]
  signs: [{env: [OPERATOR_NAME=tigera-operator]}]
reads:
  - {as: installs, group: operator.tigera.io, kind: Installation}
  - {as: endpoint, kind: ConfigMap, name: kubernetes-services-endpoint}
variables:
  networks: "${installs.map(it, it.?spec.?calicoNetwork.orValue({}))}"
  # With bpfNetworkBootstrap, the operator finds the API server's address by itself.
  routesAlone: "${networks.exists(it, it.?linuxDataplane.orValue('') == 'BPF' && it.?bpfNetworkBootstrap.orValue('') != 'Enabled') && size(endpoint) == 0}"
facts:
  - callsApiServer: in-cluster
    apiServerHelmValues: [kubernetesServiceEndpoint.host, kubernetesServiceEndpoint.port]
    registers:
      - apiVersion: apps/v1
        kind: DaemonSet
        metadata: {name: calico-node, namespace: calico-system}
        spec:
          selector:
            matchLabels: {k8s-app: calico-node}
          template:
            metadata:
              labels: {k8s-app: calico-node, app.kubernetes.io/name: calico-node}
            spec:
              hostNetwork: true
              tolerations: [{operator: Exists}]
              containers:
                - name: calico-node
                  image: calico/node
                  env: [{name: FELIX_BPFENABLED, value: "${routesAlone ? 'true' : 'false'}"}]
              volumes: [{name: cni-net-dir, hostPath: {path: /etc/cni/net.d}}]
---
apiVersion: unwedge/v1
kind: ProgramProfile
name: kube-router
source: cloudnativelabs/kube-router pkg/options/options.go
match:
  images: [kube-router]
  signs: [{labels: {k8s-app: kube-router}, args: [--run-]}]
facts:
  - when: ${mounts.networkConfig}
    provides: [network]
  - enforcesNetworkPolicy: ${flags[?'run-firewall'].orValue('true') != 'false'}
  - when: ${pod.spec.?hostNetwork.orValue(false) && flags[?'run-service-proxy'].orValue('true') != 'false'}
    provides: [service-routing]
---
apiVersion: unwedge/v1
kind: ProgramProfile
name: antrea
source: antrea-io/antrea docs/antrea-proxy.md
match: {images: [antrea-agent-ubuntu, antrea-agent-ubi]}
reads:
  - {as: config, kind: ConfigMap, name: antrea-config}
variables:
  agent: "${fromYaml(config.?data[?'antrea-agent.conf'].orValue('{}'))}"
facts:
  - when: ${mounts.networkConfig}
    provides: [network]
  - enforcesNetworkPolicy: true
  # With kubeAPIServerOverride it does not dial the address that it routes.
  - when: ${agent.?antreaProxy.?proxyAll.orValue(false) == true && agent.?kubeAPIServerOverride.orValue('') == ''}
    provides: [service-routing]
---
apiVersion: unwedge/v1
kind: ProgramProfile
name: kube-ovn
source: "projectcapsule/capsule#787: it annotates its Node at start, and exits if that is refused"
match:
  images: [kube-ovn]
  signs: [{args: [start-cniserver]}]
facts:
  - when: ${mounts.networkConfig}
    provides: [network]
  - when: ${args.exists(argument, argument.contains('start-cniserver'))}
    writes:
      - {operation: UPDATE, apiVersion: v1, kind: Node}
---
# It only calls other plugins, and so does not take the place of a platform's own.
apiVersion: unwedge/v1
kind: ProgramProfile
name: multus
source: k8snetworkplumbingwg/multus-cni deployments
match:
  images: [multus-cni, multus]
  signs: [{args: [multus-daemon]}, {args: [--multus-conf-file]}]
facts:
  - when: ${mounts.networkConfig}
    provides: [network]
    chained: true
---
apiVersion: unwedge/v1
kind: ProgramProfile
name: flannel
source: flannel-io/flannel chart/kube-flannel and README.md
match: {images: [flannel/flannel, flannel-io/flannel, coreos/flannel, flannelcni/flannel, hardened-flannel]}
facts:
  - when: ${mounts.networkConfig}
    provides: [network]
    enforcesNetworkPolicy: false
---
apiVersion: unwedge/v1
kind: ProgramProfile
name: amazon-vpc-cni
source: aws/amazon-vpc-cni-k8s config/master/aws-k8s-cni.yaml
match: {images: [amazon-k8s-cni]}
facts:
  - when: ${mounts.networkConfig}
    provides: [network]
    callsCloud: true
    enforcesNetworkPolicy: false
---
apiVersion: unwedge/v1
kind: ProgramProfile
name: amazon-network-policy-agent
source: aws/amazon-vpc-cni-k8s config/master/aws-k8s-cni.yaml
match: {images: [aws-network-policy-agent]}
bystander: true
facts:
  - enforcesNetworkPolicy: ${flags[?'enable-network-policy'].orValue('false') == 'true'}
---
apiVersion: unwedge/v1
kind: ProgramProfile
name: weave-net
source: weaveworks/weave prog/weave-kube
match: {images: [weave-kube]}
facts:
  - when: ${mounts.networkConfig}
    provides: [network]
---
# Agents that do nothing but enforce NetworkPolicies, beside a plugin that does not.
apiVersion: unwedge/v1
kind: ProgramProfile
name: network-policy-agent
source: kubernetes-sigs/kube-network-policies, Azure/azure-container-networking npm and weaveworks/weave npc
match: {images: [kube-network-policies, azure-npm, weave-npc]}
bystander: true
facts:
  - enforcesNetworkPolicy: true
