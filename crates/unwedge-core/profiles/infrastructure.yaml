# What carries calls within a cluster.
apiVersion: unwedge/v1
kind: ProgramProfile
name: kube-proxy
source: kubernetes/kubernetes cmd/kubeadm/app/phases/addons/proxy
match:
  images: [kube-proxy]
  signs: [{labels: {k8s-app: kube-proxy}, args: [kube-proxy]}]
facts:
  # It programs its node's own network, so an application's pod outside that network is something else.
  - when: ${pod.spec.?hostNetwork.orValue(false) || ns == 'kube-system'}
    provides: [service-routing]
    callsApiServer: kubeconfig
---
apiVersion: unwedge/v1
kind: ProgramProfile
name: cluster-dns
source: coredns/deployment, coredns/helm and kubernetes/dns
match:
  images: [coredns, coredns/coredns, k8s-dns-kube-dns]
  signs: [{labels: {k8s-app: kube-dns}, args: [Corefile]}, {labels: {k8s-app: coredns}, args: [Corefile]}]
bystander: true
reads:
  - {as: config, kind: ConfigMap, name: "${mounts.configMaps[?0].orValue('')}"}
variables:
  corefile: ${config.?data.?Corefile.orValue('')}
facts:
  # People also run CoreDNS for zones of their own, without the plugin that knows Services.
  - when: >-
      ${(ns == 'kube-system' || pod.?metadata.?labels[?'k8s-app'].orValue('') in ['kube-dns', 'coredns'])
      && (corefile == '' || corefile.contains('kubernetes'))}
    provides: [dns]
---
apiVersion: unwedge/v1
kind: ProgramProfile
name: konnectivity
source: kubernetes-sigs/apiserver-network-proxy
match:
  images: [kas-network-proxy/proxy-agent, gke.gcr.io/proxy-agent, gke-release/proxy-agent, apiserver-network-proxy/agent]
  signs: [{args: [--proxy-server-host]}, {labels: {k8s-app: konnectivity-agent}}]
facts:
  - provides: [tunnel]
