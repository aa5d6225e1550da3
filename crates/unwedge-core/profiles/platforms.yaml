apiVersion: unwedge/v1
kind: PlatformProfile
name: aks
source: "Azure/AKS#4002 and #2452, and the AKS FAQ"
networkPolicyIsOptional: true
mayAddNodes: true
routing: endpoints
routesServices: true
nodesRequestCertificates: true
namespaces:
  kube-system: {control-plane: "true", kubernetes.azure.com/managedby: aks, addonmanager.kubernetes.io/mode: Reconcile}
workloads:
  - {kind: DaemonSet, namespace: kube-system, name: azure-cns, provides: [network], hostNetwork: true, labels: {k8s-app: azure-cns}}
  - {kind: DaemonSet, namespace: kube-system, name: kube-proxy, provides: [service-routing], hostNetwork: true, labels: {component: kube-proxy}}
  - {kind: Deployment, namespace: kube-system, name: konnectivity-agent, provides: [tunnel], labels: {app: konnectivity-agent}}
  - {kind: Deployment, namespace: kube-system, name: coredns, provides: [dns], labels: {k8s-app: kube-dns}}
enforcer:
  optOut: admissions.enforcer/disabled
  namespaceExpressions:
    - {key: control-plane, operator: NotIn, values: ["true"]}
    - {key: kubernetes.azure.com/managedby, operator: NotIn, values: [aks]}
---
apiVersion: unwedge/v1
kind: PlatformProfile
name: eks
source: "aws/amazon-vpc-cni-k8s#1444"
networkPolicyIsOptional: true
routing: endpoints
routesServices: true
namespaces:
  kube-system: {}
workloads:
  - {kind: DaemonSet, namespace: kube-system, name: aws-node, provides: [network], hostNetwork: true, labels: {k8s-app: aws-node}}
  # aws-node reaches the API server by its cluster IP, so the pod network needs kube-proxy.
  - {kind: DaemonSet, namespace: kube-system, name: kube-proxy, provides: [service-routing, network], hostNetwork: true, labels: {k8s-app: kube-proxy}}
  - {kind: Deployment, namespace: kube-system, name: coredns, provides: [dns], labels: {k8s-app: kube-dns}}
---
apiVersion: unwedge/v1
kind: PlatformProfile
name: gke
source: "cilium/cilium#41037 and GoogleCloudPlatform/pubsec-declarative-toolkit#539"
networkPolicyIsOptional: true
limitsCriticalPods: true
mayAddNodes: true
schedulers: [gke.io/optimize-utilization-scheduler]
routing: endpoints
routesServices: true
nodesRequestCertificates: true
namespaces:
  kube-system: {}
  kube-node-lease: {}
workloads:
  - {kind: DaemonSet, namespace: kube-system, name: netd, provides: [network], hostNetwork: true, labels: {k8s-app: netd}}
  - {kind: Deployment, namespace: kube-system, name: konnectivity-agent, provides: [tunnel], labels: {k8s-app: konnectivity-agent}}
  - {kind: Deployment, namespace: kube-system, name: kube-dns, provides: [dns], labels: {k8s-app: kube-dns}}
---
# A private cluster whose control plane is peered with its network, and so dials pods through the default firewall rule.
apiVersion: unwedge/v1
kind: PlatformProfile
name: gke-private
source: sighupio/module-policy#28, and GKE's guide to firewall rules for private clusters
networkPolicyIsOptional: true
mayAddNodes: true
schedulers: [gke.io/optimize-utilization-scheduler]
routing: endpoints
routesServices: true
limitsCriticalPods: true
webhookPorts: [443, 10250]
nodesRequestCertificates: true
namespaces:
  kube-system: {}
  kube-node-lease: {}
workloads:
  - {kind: DaemonSet, namespace: kube-system, name: netd, provides: [network], hostNetwork: true, labels: {k8s-app: netd}}
  - {kind: Deployment, namespace: kube-system, name: kube-dns, provides: [dns], labels: {k8s-app: kube-dns}}
---
apiVersion: unwedge/v1
kind: PlatformProfile
name: k3s
source: k3s-io/k3s, where Flannel, kube-proxy and the tunnel are part of the agent and not pods
apiServerIsOnNodes: true
defaultVolumesAreLocal: true
routing: endpoints
routesServices: true
namespaces:
  kube-system: {}
workloads:
  - {kind: Deployment, namespace: kube-system, name: coredns, provides: [dns], labels: {k8s-app: kube-dns}}
---
apiVersion: unwedge/v1
kind: PlatformProfile
name: kubeadm
source: kubernetes/kubernetes cmd/kubeadm/app/phases
apiServerIsOnNodes: true
routing: cluster-ip
nodesRequestCertificates: true
namespaces:
  kube-system: {}
workloads:
  # kubeadm brings no network plugin. This one stands in until the input holds the real one.
  - {kind: DaemonSet, namespace: kube-system, name: network-plugin, provides: [network], hostNetwork: true}
  - {kind: DaemonSet, namespace: kube-system, name: kube-proxy, provides: [service-routing], hostNetwork: true, labels: {k8s-app: kube-proxy}}
  - {kind: Deployment, namespace: kube-system, name: coredns, provides: [dns], labels: {k8s-app: kube-dns}}
---
apiVersion: unwedge/v1
kind: PlatformProfile
name: openshift
source: "openshift/microshift assets/ and kubernetes-sigs/kueue#4074"
fillsSecurityContexts: true
priorityClasses: [openshift-user-critical]
apiServerLabels:
  - policy-group.network.openshift.io/host-network
  - kubernetes.io/metadata.name=openshift-kube-apiserver
  - kubernetes.io/metadata.name=openshift-host-network
apiServerIsOnNodes: true
routing: endpoints
routesServices: true
nodesRequestCertificates: true
namespaces:
  kube-system: {}
  openshift-ovn-kubernetes: {openshift.io/run-level: "0", openshift.io/cluster-monitoring: "true"}
  openshift-multus: {openshift.io/run-level: "0", openshift.io/cluster-monitoring: "true"}
  openshift-dns: {openshift.io/run-level: "0", openshift.io/cluster-monitoring: "true"}
  openshift-service-ca: {}
workloads:
  - {kind: DaemonSet, namespace: openshift-ovn-kubernetes, name: ovnkube-node, provides: [network], hostNetwork: true, labels: {app: ovnkube-node}}
  - {kind: DaemonSet, namespace: openshift-multus, name: multus, provides: [network], hostNetwork: true, labels: {app: multus}}
  - {kind: DaemonSet, namespace: openshift-dns, name: dns-default, provides: [dns], labels: {dns.operator.openshift.io/daemonset-dns: default}}
  - {kind: Deployment, namespace: openshift-service-ca, name: service-ca, provides: [certificates, ca-injection], labels: {app: service-ca}}
---
# Talos does not set --enable-aggregator-routing. A machine config can, in the API server's extraArgs; then routing is `endpoints`.
# Its Flannel enforces NetworkPolicies only with kubeNetworkPoliciesEnabled.
apiVersion: unwedge/v1
kind: PlatformProfile
name: talos
source: >-
  siderolabs/talos internal/app/machined/pkg/controllers/k8s: control_plane.go, control_plane_final.go, kubelet_spec.go
  and internal/k8stemplates
networkPolicyIsOptional: true
apiServerIsOnNodes: true
routing: cluster-ip
nodesRequestCertificates: true
# As in a generated machine config (pkg/machinery/config/generate).
podSecurity: {enforce: baseline, exemptNamespaces: [kube-system]}
namespaces:
  kube-system: {}
workloads:
  # With KubePrism, Flannel reaches the API server on 127.0.0.1, and so does not need kube-proxy.
  - {kind: DaemonSet, namespace: kube-system, name: kube-flannel, provides: [network], hostNetwork: true, labels: {k8s-app: flannel, tier: node}}
  - {kind: DaemonSet, namespace: kube-system, name: kube-proxy, provides: [service-routing], hostNetwork: true, labels: {k8s-app: kube-proxy, tier: node}}
  - {kind: Deployment, namespace: kube-system, name: coredns, provides: [dns], labels: {k8s-app: kube-dns}}
---
# kube-proxy is a static pod, which starts whatever admission says, and the tunnel is part of the agent.
# With `egress-selector-mode: disabled` routing is `cluster-ip`. A kubelet gets its certificate from the server, not by a request.
apiVersion: unwedge/v1
kind: PlatformProfile
name: rke2
source: >-
  rancher/rke2 pkg/cli/cmds/server.go, pkg/rke2/psa.go and pkg/executor/staticpod, rancher/rke2-charts assets/rke2-canal and assets/rke2-coredns,
  and k3s-io/k3s, whose agent and tunnel it shares
apiServerIsOnNodes: true
routing: endpoints
routesServices: true
# pkg/rke2/psa.go. Only `profile: cis` makes it `restricted`.
podSecurity: {enforce: privileged}
namespaces:
  kube-system: {}
workloads:
  - {kind: DaemonSet, namespace: kube-system, name: rke2-canal, provides: [network], hostNetwork: true, labels: {k8s-app: canal}}
  - kind: Deployment
    namespace: kube-system
    name: rke2-coredns-rke2-coredns
    provides: [dns]
    labels: {k8s-app: kube-dns, app.kubernetes.io/name: rke2-coredns, app.kubernetes.io/instance: rke2-coredns}
---
# None of its machinery is a pod: not the network plugin, kube-proxy or DNS, nor Karpenter and the controllers for load
# balancers and EBS, which run outside the cluster. The EBS driver is ebs.csi.eks.amazonaws.com, and comes with no StorageClass.
# `routing` is taken over from `eks`. Either pool can be switched off.
apiVersion: unwedge/v1
kind: PlatformProfile
name: eks-auto
source: awsdocs/amazon-eks-user-guide latest/ug/automode, and aws/aws-eks-best-practices latest/bpg/autoscaling/auto-mode.adoc
networkPolicyIsOptional: true
mayAddNodes: true
routing: endpoints
routesServices: true
namespaces:
  kube-system: {}
# They start empty, but what fills them is not in the cluster, so they do not count as scaling to zero.
nodePools:
  - name: system
    labels: {karpenter.sh/nodepool: system, karpenter.sh/capacity-type: on-demand, eks.amazonaws.com/compute-type: auto}
    taints: [{key: CriticalAddonsOnly, effect: NoSchedule}]
  - name: general-purpose
    labels:
      karpenter.sh/nodepool: general-purpose
      karpenter.sh/capacity-type: on-demand
      eks.amazonaws.com/compute-type: auto
      kubernetes.io/arch: amd64
