# Network plugins have no profile: they are recognised by what they mount.
apiVersion: unwedge/v1
kind: ProgramProfile
name: kube-proxy
source: kubernetes/kubernetes cmd/kubeadm/app/phases/addons/proxy
match: {images: [kube-proxy, kube-proxy-amd64, kube-proxy-arm64]}
facts:
  - provides: [service-routing]
---
apiVersion: unwedge/v1
kind: ProgramProfile
name: cilium
source: cilium/cilium install/kubernetes/cilium
match: {images: [cilium/cilium]}
reads:
  - {as: config, kind: ConfigMap, name: cilium-config}
facts:
  - when: ${config.?data[?'kube-proxy-replacement'].orValue('') == 'true'}
    provides: [service-routing]
---
apiVersion: unwedge/v1
kind: ProgramProfile
name: tigera-operator
source: tigera/operator pkg/render/node.go
match: {images: [tigera/operator]}
facts:
  - registers:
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
              containers: [{name: calico-node, image: calico/node}]
              volumes: [{name: cni-net-dir, hostPath: {path: /etc/cni/net.d}}]
---
apiVersion: unwedge/v1
kind: ProgramProfile
name: kube-ovn
source: "projectcapsule/capsule#787: it annotates its Node at start, and exits if that is refused"
match: {images: [kubeovn/kube-ovn]}
facts:
  - when: ${args.exists(argument, argument.contains('start-cniserver'))}
    writes:
      - {operation: UPDATE, apiVersion: v1, kind: Node}
---
apiVersion: unwedge/v1
kind: ProgramProfile
name: cluster-dns
source: coredns/deployment and kubernetes/dns
match: {images: [coredns, k8s-dns-kube-dns]}
facts:
  - provides: [dns]
---
apiVersion: unwedge/v1
kind: ProgramProfile
name: konnectivity
source: kubernetes-sigs/apiserver-network-proxy
match: {images: [proxy-agent, apiserver-network-proxy-agent, apiserver-network-proxy/agent]}
facts:
  - provides: [tunnel]
---
apiVersion: unwedge/v1
kind: ProgramProfile
name: cloud-controller-manager
source: kubernetes/cloud-provider controllers/node
match: {images: [cloud-controller-manager, openstack-cloud-controller-manager, hcloud-cloud-controller-manager]}
facts:
  - provides: [node-setup]
    writes:
      - {operation: UPDATE, apiVersion: v1, kind: Node}
---
apiVersion: unwedge/v1
kind: ProgramProfile
name: cluster-autoscaler
source: kubernetes/autoscaler cluster-autoscaler
match: {images: [cluster-autoscaler]}
facts:
  - provides: [nodes]
---
apiVersion: unwedge/v1
kind: ProgramProfile
name: karpenter
source: kubernetes-sigs/karpenter v0.32.1 pkg/webhooks/webhooks.go and pkg/operator/injection/injection.go
match: {images: [karpenter/controller]}
facts:
  - provides: [nodes]
  - when: ${version > 0 && version < 33000}
    needs: [ConfigMap/karpenter-global-settings]
  - when: ${size(shipped) > 0}
    needs: ["${'Secret/' + env.?KARPENTER_SERVICE.orValue('karpenter') + '-cert'}"]
    certificateSecret: ${env.?KARPENTER_SERVICE.orValue('karpenter') + '-cert'}
    settings:
      - {effect: fail-open, helmValue: webhook.enabled=false}
---
apiVersion: unwedge/v1
kind: ProgramProfile
name: cert-manager
source: cert-manager/cert-manager pkg/apis/certmanager/v1
match: {images: [cert-manager-controller]}
facts:
  - provides: [certificates]
---
apiVersion: unwedge/v1
kind: ProgramProfile
name: cert-manager-cainjector
source: cert-manager/cert-manager pkg/apis/certmanager/v1
match: {images: [cert-manager-cainjector]}
facts:
  - provides: [ca-injection]
---
apiVersion: unwedge/v1
kind: ProgramProfile
name: cert-manager-webhook
source: cert-manager/cert-manager pkg/server/tls/authority
match: {images: [cert-manager-webhook]}
facts:
  - certificateSecret: ${flags[?'dynamic-serving-ca-secret-name'].orValue(null)}
