# What makes nodes, and sets them up.
apiVersion: unwedge/v1
kind: ProgramProfile
name: cloud-controller-manager
source: kubernetes/cloud-provider controllers/node, and the images that kOps, KubeOne and each provider's manifests deploy
match:
  images:
    - cloud-controller-manager
    - azure-cloud-node-manager
    - cloud-provider-equinix-metal
    - cloud-provider-nutanix/controller
    - cloud-provider-oci
    - cloud-provider-vsphere
    - cloud-provider-vsphere/cpi/release/manager
    - harvester-cloud-provider
bystander: true
variables:
  leavesNodes: "${flags[?'controllers'].orValue('').split(',').exists(it, it in ['-cloud-node', '-cloud-node-controller'])}"
  # Any one of these tells it from an application whose image merely ends alike.
  isOne: >-
    ${'cloud-provider' in flags || ns == 'kube-system'
    || pod.spec.?tolerations.orValue([]).exists(it, it.?key.orValue('') == 'node.cloudprovider.kubernetes.io/uninitialized')}
facts:
  # Oracle's image also runs its storage driver.
  - when: "${isOne && !leavesNodes && !('endpoint' in flags)}"
    provides: [node-setup]
    writes:
      - {operation: UPDATE, apiVersion: v1, kind: Node}
---
apiVersion: unwedge/v1
kind: ProgramProfile
name: cluster-autoscaler
source: kubernetes/autoscaler cluster-autoscaler
match:
  images: [cluster-autoscaler]
  signs: [{args: [/cluster-autoscaler, --cloud-provider]}]
bystander: true
facts:
  # Its flags or its namespace tell it from an application whose image merely ends alike.
  - when: >-
      ${ns == 'kube-system' || ns.contains('autoscaler')
      || ['cloud-provider', 'nodes', 'node-group-auto-discovery'].exists(flag, flag in flags)}
    provides: [nodes]
    admittedTo: [eks.amazonaws.com/compute-type]
    nodes:
      # Each is given as --nodes=MIN:MAX:…:NAME, where the name may end a URL.
      pools: >-
        ${repeatedFlags.?nodes.orValue([]).filter(group, group.find('[^:/]*$') != '')
        .map(group, {'name': group.find('[^:/]*$'), 'scalesToZero': group.startsWith('0:')})}
---
apiVersion: unwedge/v1
kind: ProgramProfile
name: karpenter
source: kubernetes-sigs/karpenter pkg/webhooks, pkg/operator/injection, pkg/controllers/provisioning and pkg/controllers/nodeclaim/lifecycle
match:
  images: [karpenter/controller]
  signs: [{env: [KARPENTER_SERVICE]}]
reads:
  - {as: settings, kind: ConfigMap, name: karpenter-global-settings}
releases:
  - {version: 1.1.0, when: "${size(settings) == 0}"}
  - {version: 0.32.0, when: "${size(settings) > 0}"}
variables:
  claims: "${version >= 1000000 ? 'karpenter.sh/v1' : 'karpenter.sh/v1beta1'}"
facts:
  - provides: [nodes]
    liftsTaints: [karpenter.sh/unregistered]
    # Fargate's own webhook picks its pods, and gives them the toleration.
    admittedTo: [eks.amazonaws.com/compute-type]
    nodes:
      ownLabels:
        - karpenter.sh/nodepool
        - karpenter.sh/provisioner-name
        - karpenter.sh/capacity-type
        - karpenter.sh/registered
        - karpenter.sh/initialized
        - karpenter.k8s.aws/
        - karpenter.azure.com/
  # It asks for each node with a NodeClaim, and lifts its own taint once the node has joined.
  - when: ${version >= 32000}
    writesToProvide:
      - {operation: CREATE, apiVersion: "${claims}", kind: NodeClaim, namespace: ""}
      - {operation: UPDATE, apiVersion: "${claims}", kind: NodeClaim, namespace: ""}
      - {operation: UPDATE, apiVersion: "${claims}", kind: NodeClaim, namespace: "", status: true}
      - {operation: UPDATE, apiVersion: v1, kind: Node}
  - when: ${version >= 19000 && version < 33000}
    needs: [ConfigMap/karpenter-global-settings]
  - when: ${size(shipped) > 0}
    needs: ["${'Secret/' + env.?KARPENTER_SERVICE.orValue('karpenter') + '-cert'}"]
    certificateSecret: ${env.?KARPENTER_SERVICE.orValue('karpenter') + '-cert'}
  - when: ${size(shipped) > 0 && oldestVersion >= 32000 && version < 1001000}
    settings:
      - {effect: fail-open, helmValue: webhook.enabled=false}
---
apiVersion: unwedge/v1
kind: ResourceProfile
name: karpenter-pools
source: kubernetes-sigs/karpenter pkg/apis/v1/nodepool.go
match: {groups: [karpenter.sh], kinds: [NodePool, Provisioner]}
operator: {program: karpenter}
fields:
  spec:
    labels requirements taints startupTaints limits: whole
    template: {metadata: {labels: whole}, spec: {requirements taints startupTaints: whole}}
  status: {resources: whole}
variables:
  # A Provisioner has in its spec what a NodePool has in its template.
  node: ${spec.?template.?spec.orValue(spec)}
  nameLabel: "${object.kind == 'NodePool' ? 'karpenter.sh/nodepool' : 'karpenter.sh/provisioner-name'}"
facts:
  - nodes:
      ownLabels: [karpenter.sh/nodepool, karpenter.sh/provisioner-name]
      pools:
        - name: ${name}
          scalesToZero: true
          labels: ${spec.?template.?metadata.?labels.orValue(spec.?labels.orValue({}))}
          requirements: "${node.?requirements.orValue([]) + [{'key': nameLabel, 'operator': 'In', 'values': [name]}]}"
          taints: ${node.?taints.orValue([])}
          startupTaints: ${node.?startupTaints.orValue([])}
          limits: ${spec.?limits.?resources.or(spec.?limits).orValue({})}
          usage: ${object.?status.?resources.orValue({})}
---
# An autoscaler may run outside the cluster, so its taints are known wherever they stand.
apiVersion: unwedge/v1
kind: ResourceProfile
name: autoscaler-taints
source: kubernetes/autoscaler cluster-autoscaler/utils/taints and kubernetes-sigs/karpenter pkg/apis/v1/taints.go
match: {groups: [""], kinds: [Node]}
facts:
  - when: ${has(spec.taints)}
    nodes:
      passingTaints:
        - ToBeDeletedByClusterAutoscaler
        - DeletionCandidateOfClusterAutoscaler
        - karpenter.sh/disrupted
        - karpenter.sh/disruption
