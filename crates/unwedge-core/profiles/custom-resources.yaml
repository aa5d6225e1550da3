# What operators make of their custom resources. A live cluster shows that by itself.
apiVersion: unwedge/v1
kind: ProgramProfile
name: cloudnative-pg
source: cloudnative-pg/cloudnative-pg 1.30 config/manager/manager.yaml and pkg/certs/k8s.go
match: {images: [cloudnative-pg/cloudnative-pg]}
bystander: true
---
apiVersion: unwedge/v1
kind: ResourceProfile
name: cloudnative-pg-clusters
source: cloudnative-pg/cloudnative-pg 1.30 pkg/specs, and cluster_create.go and replicas.go in internal/controller
match: {groups: [postgresql.cnpg.io], kinds: [Cluster]}
operator: {program: cloudnative-pg, namespace: cnpg-system, name: cnpg-controller-manager}
variables:
  isAsleep: ${object.metadata.?annotations[?'cnpg.io/hibernation'].orValue('') == 'on'}
  count: ${int(spec.?instances.orValue(1))}
  # Further replicas would behave like the third.
  instances: ${[1, 2, 3].filter(serial, serial <= count && !isAsleep).map(serial, name + '-' + string(serial))}
  disabledServices: ${spec.?managed.?services.?disabledDefaultServices.orValue([])}
  certificates: ${spec.?certificates.orValue({})}
  hasOwnAppSecret: ${spec.?bootstrap.orValue({}).exists(method, spec.bootstrap[method].?secret.?name.hasValue())}
  secrets:
    - "${hasOwnAppSecret ? null : 'app'}"
    - "${spec.?enableSuperuserAccess.orValue(false) && !has(spec.superuserSecret) ? 'superuser' : null}"
    - "${has(certificates.serverCASecret) && has(certificates.clientCASecret) ? null : 'ca'}"
    - "${has(certificates.serverTLSSecret) ? null : 'server'}"
    - "${has(certificates.replicationTLSSecret) ? null : 'replication'}"
  isInMaintenance: >-
    ${spec.?nodeMaintenanceWindow.?inProgress.orValue(false) && spec.nodeMaintenanceWindow.?reusePVC.orValue(true)}
facts:
  - makes: "${secrets.map(end, {'apiVersion': 'v1', 'kind': 'Secret', 'metadata': {'name': name + '-' + end}})}"
  - when: ${!has(spec.serviceAccountName)}
    makes: [{apiVersion: v1, kind: ServiceAccount, metadata: {name: "${name}"}}]
  - makes: >-
      ${[['rw', 'cnpg.io/instanceRole', 'primary'], ['ro', 'cnpg.io/instanceRole', 'replica'], ['r', 'cnpg.io/podRole', 'instance']]
      .filter(it, !(it[0] in disabledServices)).map(it, {
        'apiVersion': 'v1', 'kind': 'Service', 'metadata': {'name': name + '-' + it[0]},
        'spec': {'selector': {'cnpg.io/cluster': name, it[1]: it[2]}, 'ports': [{'name': 'postgres', 'port': 5432}]}
      })}
  - makes: >-
      ${instances.map(instance, {
        'apiVersion': 'v1', 'kind': 'PersistentVolumeClaim', 'metadata': {'name': instance},
        'spec': {'storageClassName': spec.?storage.?storageClass.or(spec.?storage.?pvcTemplate.?storageClassName).orValue(null)}
      })}
  # These are bare Pods, which only the operator makes again.
  - makes: >-
      ${instances.map(instance, {
        'apiVersion': 'v1', 'kind': 'Pod',
        'metadata': {
          'name': instance,
          'labels': spec.?inheritedMetadata.?labels.orValue({}).merged({
            'cnpg.io/cluster': name, 'cnpg.io/instanceName': instance, 'cnpg.io/podRole': 'instance',
            'cnpg.io/instanceRole': instance == instances[0] ? 'primary' : 'replica',
            'app.kubernetes.io/name': 'postgresql', 'app.kubernetes.io/instance': name,
            'app.kubernetes.io/component': 'database', 'app.kubernetes.io/managed-by': 'cloudnative-pg'
          }),
          'ownerReferences': [{'apiVersion': object.apiVersion, 'kind': 'Cluster', 'name': name, 'controller': true}]
        },
        'spec': {
          'serviceAccountName': spec.?serviceAccountName.orValue(name),
          'tolerations': spec.?affinity.?tolerations.orValue(null),
          'nodeSelector': spec.?affinity.?nodeSelector.orValue(null),
          'containers': [{'name': 'postgres', 'image': spec.?imageName.orValue('ghcr.io/cloudnative-pg/postgresql')}],
          'volumes': [{'name': 'pgdata', 'persistentVolumeClaim': {'claimName': instance}}]
        }
      })}
  # The primary is never evicted. With a replica, the operator switches over first, so only a lone one blocks a drain.
  - when: ${count == 1 && spec.?enablePDB.orValue(true) && !isInMaintenance}
    makes:
      - apiVersion: policy/v1
        kind: PodDisruptionBudget
        metadata: {name: "${name + '-primary'}"}
        spec:
          minAvailable: 1
          selector: {matchLabels: {cnpg.io/cluster: "${name}", cnpg.io/instanceRole: primary}}
    advice: "run two instances, or set enablePDB: false"
---
apiVersion: unwedge/v1
kind: ResourceProfile
name: cloudnative-pg-poolers
source: cloudnative-pg/cloudnative-pg 1.30 pkg/specs/pgbouncer
match: {groups: [postgresql.cnpg.io], kinds: [Pooler]}
operator: {program: cloudnative-pg, namespace: cnpg-system, name: cnpg-controller-manager}
variables:
  labels: {cnpg.io/poolerName: "${name}", cnpg.io/cluster: "${spec.?cluster.?name.orValue('')}", cnpg.io/podRole: pooler}
facts:
  - makes:
      - apiVersion: v1
        kind: Service
        metadata: {name: "${name}"}
        spec: {selector: {cnpg.io/poolerName: "${name}"}, ports: [{name: pgbouncer, port: 5432}]}
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: "${name}"}
        spec:
          replicas: ${spec.?instances.orValue(1)}
          template:
            metadata: {labels: "${spec.?template.?metadata.?labels.orValue({}).merged(labels)}"}
            spec: {containers: [{name: pgbouncer, image: ghcr.io/cloudnative-pg/pgbouncer}]}
---
apiVersion: unwedge/v1
kind: ResourceProfile
name: rook-clusters
source: rook/rook 1.20 pkg/operator/ceph/cluster, disruption/clusterdisruption and csi/secrets.go
match: {groups: [ceph.rook.io], kinds: [CephCluster]}
operator: {program: rook-csi, namespace: rook-ceph, name: rook-ceph-operator}
variables:
  isExternal: ${spec.?external.?enable.orValue(false)}
  monitors: ${int(spec.?mon.?count.orValue(3))}
  # Each is a Deployment of its own. How many OSDs there are depends on the disks, so one stands for all.
  daemons: >-
    ${['a', 'b', 'c', 'd', 'e'].slice(0, monitors > 5 ? 5 : monitors).map(id, ['mon', id, 'rook-ceph-default'])
    + [['mgr', 'a', 'rook-ceph-mgr'], ['osd', '0', 'rook-ceph-osd']]}
facts:
  - when: ${!isExternal && !spec.?csi.?skipUserCreation.orValue(false)}
    makes: >-
      ${['rbd-node', 'rbd-provisioner', 'cephfs-node', 'cephfs-provisioner']
      .map(user, {'apiVersion': 'v1', 'kind': 'Secret', 'metadata': {'name': 'rook-csi-' + user}})}
  - when: ${!isExternal}
    makes: >-
      ${daemons.map(daemon, {
        'apiVersion': 'apps/v1', 'kind': 'Deployment', 'metadata': {'name': 'rook-ceph-' + daemon[0] + '-' + daemon[1]},
        'spec': {'template': {
          'metadata': {'labels': {
            'app': 'rook-ceph-' + daemon[0], 'rook_cluster': ns, 'ceph_daemon_type': daemon[0], 'ceph_daemon_id': daemon[1]
          }},
          'spec': {
            'serviceAccountName': daemon[2],
            'containers': [{'name': daemon[0], 'image': spec.?cephVersion.?image.orValue('quay.io/ceph/ceph')}]
          }
        }}
      })}
  - when: ${!isExternal && !spec.?monitoring.?metricsDisabled.orValue(false)}
    makes:
      - apiVersion: v1
        kind: Service
        metadata: {name: rook-ceph-mgr}
        spec: {selector: {app: rook-ceph-mgr, rook_cluster: "${ns}"}, ports: [{name: http-metrics, port: 9283}]}
  - when: ${!isExternal && spec.?disruptionManagement.?managePodBudgets.orValue(false)}
    makes: >-
      ${[['rook-ceph-osd', 'rook-ceph-osd'], ['rook-ceph-mon-pdb', 'rook-ceph-mon']].slice(0, monitors >= 3 ? 2 : 1).map(budget, {
        'apiVersion': 'policy/v1', 'kind': 'PodDisruptionBudget', 'metadata': {'name': budget[0]},
        'spec': {'maxUnavailable': 1, 'selector': {'matchLabels': {'app': budget[1]}}}
      })}
---
apiVersion: unwedge/v1
kind: ResourceProfile
name: rook-object-stores
source: rook/rook 1.20 pkg/operator/ceph/object/rgw.go and spec.go
match: {groups: [ceph.rook.io], kinds: [CephObjectStore]}
operator: {program: rook-csi, namespace: rook-ceph, name: rook-ceph-operator}
variables:
  labels: {app: rook-ceph-rgw, rook_cluster: "${ns}", rgw: "${name}", rook_object_store: "${name}", ceph_daemon_id: "${name}"}
facts:
  - when: ${!spec.?gateway.?externalRgwEndpoints.hasValue()}
    makes:
      - apiVersion: v1
        kind: Service
        metadata: {name: "${'rook-ceph-rgw-' + name}"}
        spec: {selector: "${labels}"}
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: "${'rook-ceph-rgw-' + name + '-a'}"}
        spec:
          replicas: ${[int(spec.?gateway.?instances.orValue(1)), 1].max()}
          template:
            metadata: {labels: "${labels}"}
            spec: {serviceAccountName: rook-ceph-rgw, containers: [{name: rgw, image: quay.io/ceph/ceph}]}
---
apiVersion: unwedge/v1
kind: ResourceProfile
name: rook-object-users
source: rook/rook 1.20 pkg/operator/ceph/object/user
match: {groups: [ceph.rook.io], kinds: [CephObjectStoreUser]}
operator: {program: rook-csi, namespace: rook-ceph, name: rook-ceph-operator}
facts:
  - makes:
      - {apiVersion: v1, kind: Secret, metadata: {name: "${'rook-ceph-object-user-' + spec.?store.orValue('') + '-' + name}"}}
---
apiVersion: unwedge/v1
kind: ResourceProfile
name: object-bucket-claims
source: kube-object-storage/lib-bucket-provisioner pkg/provisioner/resourcehandlers.go
match: {groups: [objectbucket.io], kinds: [ObjectBucketClaim]}
operator: {program: rook-csi, namespace: rook-ceph, name: rook-ceph-operator}
facts:
  - makes:
      - {apiVersion: v1, kind: Secret, metadata: {name: "${name}"}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: "${name}"}}
---
apiVersion: unwedge/v1
kind: ProgramProfile
name: trust-manager
source: cert-manager/trust-manager 0.24 deploy/charts/trust-manager
match: {images: [jetstack/trust-manager]}
bystander: true
---
apiVersion: unwedge/v1
kind: ResourceProfile
name: trust-manager-bundles
source: cert-manager/trust-manager 0.24 pkg/bundle/bundle.go
match: {groups: [trust.cert-manager.io], kinds: [Bundle]}
operator: {program: trust-manager, namespace: cert-manager, name: trust-manager}
variables:
  target: ${spec.?target.orValue({})}
facts:
  - namespaces: {selectors: ["${target.?namespaceSelector.orValue({})}"]}
    makes:
      - "${has(target.configMap) ? {'apiVersion': 'v1', 'kind': 'ConfigMap', 'metadata': {'name': name}} : null}"
      - "${has(target.secret) ? {'apiVersion': 'v1', 'kind': 'Secret', 'metadata': {'name': name}} : null}"
---
apiVersion: unwedge/v1
kind: ProgramProfile
name: prometheus-operator
source: prometheus-operator/prometheus-operator 0.93 example/rbac
match: {images: [prometheus-operator/prometheus-operator, coreos/prometheus-operator]}
bystander: true
---
apiVersion: unwedge/v1
kind: ResourceProfile
name: prometheus-servers
source: prometheus-operator/prometheus-operator 0.93 pkg/prometheus, pkg/alertmanager and pkg/thanos
match: {groups: [monitoring.coreos.com], kinds: [Prometheus, PrometheusAgent, Alertmanager, ThanosRuler]}
operator: {program: prometheus-operator}
variables:
  kinds:
    Prometheus: {prefix: prometheus-, app: prometheus, port: 9090, secret: ""}
    PrometheusAgent: {prefix: prom-agent-, app: prometheus-agent, port: 9090, secret: ""}
    Alertmanager: {prefix: alertmanager-, app: alertmanager, port: 9093, secret: -generated}
    ThanosRuler: {prefix: thanos-ruler-, app: thanos-ruler, port: 10902, secret: -config}
  own: ${kinds[object.kind]}
  labels: >-
    ${{
      'app.kubernetes.io/name': own.app, 'app.kubernetes.io/instance': name,
      'app.kubernetes.io/managed-by': 'prometheus-operator', own.app: name,
      'operator.prometheus.io/name': object.kind.startsWith('Prometheus') ? name : null
    }}
  claim: ${spec.?storage.?volumeClaimTemplate.orValue(null)}
facts:
  - makes:
      - {apiVersion: v1, kind: Secret, metadata: {name: "${own.prefix + name + own.secret}"}}
      - apiVersion: apps/v1
        kind: "${spec.?mode.orValue('') == 'DaemonSet' ? 'DaemonSet' : 'StatefulSet'}"
        metadata: {name: "${own.prefix + name}"}
        spec:
          replicas: ${spec.?replicas.orValue(1)}
          volumeClaimTemplates: "${claim == null ? null : [{'metadata': {'name': own.prefix + name + '-db'}, 'spec': claim.?spec.orValue({})}]}"
          template:
            metadata: {labels: "${spec.?podMetadata.?labels.orValue({}).merged(labels)}"}
            spec:
              serviceAccountName: ${spec.?serviceAccountName.orValue(null)}
              tolerations: ${spec.?tolerations.orValue(null)}
              nodeSelector: ${spec.?nodeSelector.orValue(null)}
              containers: [{name: "${own.app}", image: "${spec.?image.orValue(own.app)}"}]
  # One Service governs all of a kind in its namespace, unless the user brings another.
  - when: ${!has(spec.serviceName)}
    makes:
      - apiVersion: v1
        kind: Service
        metadata: {name: "${own.app + '-operated'}"}
        spec:
          clusterIP: None
          publishNotReadyAddresses: ${object.kind == 'Alertmanager'}
          selector: {app.kubernetes.io/name: "${own.app}"}
          ports: [{name: web, port: "${own.port}"}]
---
apiVersion: unwedge/v1
kind: ProgramProfile
name: opentelemetry-operator
source: open-telemetry/opentelemetry-operator 0.158 config/manager
match: {images: [opentelemetry-operator]}
bystander: true
---
apiVersion: unwedge/v1
kind: ResourceProfile
name: opentelemetry-collectors
source: open-telemetry/opentelemetry-operator 0.158 internal/manifests/collector and internal/naming
match: {groups: [opentelemetry.io], kinds: [OpenTelemetryCollector]}
operator: {program: opentelemetry-operator}
variables:
  kinds: {deployment: Deployment, statefulset: StatefulSet, daemonset: DaemonSet}
  kind: ${kinds[?spec.?mode.orValue('deployment')].orValue('')}
  collector: ${name + '-collector'}
  labels:
    app.kubernetes.io/managed-by: opentelemetry-operator
    app.kubernetes.io/instance: ${ns + '.' + name}
    app.kubernetes.io/part-of: opentelemetry
    app.kubernetes.io/component: opentelemetry-collector
  budget: "${spec.?podDisruptionBudget.orValue({'maxUnavailable': 1})}"
facts:
  # As a sidecar it has no objects of its own.
  - when: ${kind != ''}
    makes:
      - {apiVersion: v1, kind: ServiceAccount, metadata: {name: "${spec.?serviceAccount.orValue(collector)}"}}
      - {apiVersion: v1, kind: Service, metadata: {name: "${collector}"}, spec: {selector: "${labels}"}}
      - {apiVersion: v1, kind: Service, metadata: {name: "${collector + '-headless'}"}, spec: {clusterIP: None, selector: "${labels}"}}
      - {apiVersion: v1, kind: Service, metadata: {name: "${collector + '-monitoring'}"}, spec: {selector: "${labels}"}}
      - apiVersion: apps/v1
        kind: ${kind}
        metadata: {name: "${collector}"}
        spec:
          replicas: ${spec.?autoscaler.?minReplicas.or(spec.?replicas).orValue(1)}
          template:
            metadata: {labels: "${object.metadata.?labels.orValue({}).merged(labels)}"}
            spec:
              serviceAccountName: ${spec.?serviceAccount.orValue(collector)}
              hostNetwork: ${spec.?hostNetwork.orValue(null)}
              tolerations: ${spec.?tolerations.orValue(null)}
              nodeSelector: ${spec.?nodeSelector.orValue(null)}
              containers: [{name: otc-container, image: "${spec.?image.orValue('opentelemetry-collector')}"}]
  - when: "${kind in ['Deployment', 'StatefulSet']}"
    makes:
      - apiVersion: policy/v1
        kind: PodDisruptionBudget
        metadata: {name: "${collector}"}
        spec:
          minAvailable: ${budget.?minAvailable.orValue(null)}
          maxUnavailable: ${budget.?maxUnavailable.orValue(null)}
          selector: {matchLabels: "${labels}"}
    advice: "set podDisruptionBudget to maxUnavailable: 1, or run more replicas"
---
# The same image also runs the catalog operator and the package server.
apiVersion: unwedge/v1
kind: ProgramProfile
name: operator-lifecycle-manager
source: operator-framework/operator-lifecycle-manager 0.46 deploy/upstream/quickstart/olm.yaml
match: {signs: [{args: [/bin/olm]}]}
bystander: true
---
apiVersion: unwedge/v1
kind: ResourceProfile
name: cluster-service-versions
source: operator-framework/operator-lifecycle-manager 0.46 pkg/controller/install
match: {groups: [operators.coreos.com], kinds: [ClusterServiceVersion]}
operator: {program: operator-lifecycle-manager, namespace: olm, name: olm-operator}
reads:
  - {as: operatorGroups, kinds: [OperatorGroup]}
variables:
  isCopy: "${'olm.copiedFrom' in object.metadata.?labels.orValue({})}"
  deployments: ${spec.?install.?spec.?deployments.orValue([])}
  apis: ${spec.?apiservicedefinitions.?owned.orValue([]).filter(it, has(it.deploymentName))}
  webhooks: ${spec.?webhookdefinitions.orValue([]).filter(it, has(it.deploymentName))}
  group: ${operatorGroups.filter(it, it.metadata.?namespace.orValue('') == ns)[?0].?spec.orValue({})}
  # The webhooks cover the namespaces of the group beside it. Their own is not exempt.
  covered: >-
    ${size(group.?targetNamespaces.orValue([])) == 0 ? group.?selector.orValue(null)
    : {'matchExpressions': [{'key': 'kubernetes.io/metadata.name', 'operator': 'In', 'values': group.targetNamespaces}]}}
facts:
  - when: ${!isCopy}
    makes: >-
      ${deployments.map(it, {'apiVersion': 'apps/v1', 'kind': 'Deployment', 'metadata': {'name': it.name}, 'spec': it.spec})
      + deployments.map(deployment, (apis + webhooks).filter(it, it.deploymentName == deployment.name).map(it, {
        'apiVersion': 'v1', 'kind': 'Service', 'metadata': {'name': deployment.name.replace('.', '-') + '-service'},
        'spec': {'selector': deployment.spec.?selector.?matchLabels.orValue({})}
      })).flatten()}
  - when: ${!isCopy}
    makes: >-
      ${apis.map(api, {
        'apiVersion': 'apiregistration.k8s.io/v1', 'kind': 'APIService', 'metadata': {'name': api.version + '.' + api.group},
        'spec': {'group': api.group, 'version': api.version, 'service': {
          'namespace': ns, 'name': api.deploymentName.replace('.', '-') + '-service', 'port': api.?containerPort.orValue(443)
        }}
      })}
    advice: delete it while the operator still runs
  - when: ${!isCopy}
    makes: >-
      ${webhooks.filter(it, it.type.endsWith('AdmissionWebhook')).map(it, {
        'apiVersion': 'admissionregistration.k8s.io/v1',
        'kind': it.type.replace('AdmissionWebhook', 'WebhookConfiguration'),
        'metadata': {'name': it.generateName},
        'webhooks': [{
          'name': it.generateName,
          'clientConfig': {'service': {
            'namespace': ns, 'name': it.deploymentName.replace('.', '-') + '-service', 'port': it.?containerPort.orValue(443)
          }},
          'namespaceSelector': covered,
          'objectSelector': it.?objectSelector.orValue(null),
          'rules': it.?rules.orValue(null),
          'failurePolicy': it.?failurePolicy.orValue(null),
          'matchPolicy': it.?matchPolicy.orValue(null),
          'timeoutSeconds': it.?timeoutSeconds.orValue(null),
          'sideEffects': it.?sideEffects.orValue('None'),
          'admissionReviewVersions': it.?admissionReviewVersions.orValue(['v1'])
        }]
      })}
    advice: narrow its webhookdefinitions, or the namespaces of its OperatorGroup
---
apiVersion: unwedge/v1
kind: ResourceProfile
name: keda-scaled-objects
source: kedacore/keda apis/keda/v1alpha1/scaledobject_types.go
match: {groups: [keda.sh], kinds: [ScaledObject]}
fields: {spec: {minReplicaCount maxReplicaCount: value, scaleTargetRef: {kind name: value}}}
facts:
  - scales:
      kind: ${spec.?scaleTargetRef.?kind.orValue('Deployment')}
      name: ${spec.?scaleTargetRef.?name.orValue('')}
      minimumField: minReplicaCount
      maximumField: maxReplicaCount
