# Storage drivers. A CSI driver's workloads have their roles from the sidecars that all drivers share.
apiVersion: unwedge/v1
kind: ProgramProfile
name: csi-provisioner
source: kubernetes-csi/external-provisioner
match: {images: [csi-provisioner, external-provisioner]}
bystander: true
facts:
  - storage: {roles: [provision]}
---
apiVersion: unwedge/v1
kind: ProgramProfile
name: csi-attacher
source: kubernetes-csi/external-attacher
match: {images: [csi-attacher, external-attacher]}
bystander: true
facts:
  - storage: {roles: [attach]}
---
apiVersion: unwedge/v1
kind: ProgramProfile
name: csi-node-driver-registrar
source: kubernetes-csi/node-driver-registrar
match: {images: [node-driver-registrar, k8scsi/driver-registrar]}
bystander: true
facts:
  - storage: {roles: [mount]}
---
apiVersion: unwedge/v1
kind: ProgramProfile
name: local-path-provisioner
source: rancher/local-path-provisioner main.go
match: {images: [local-path-provisioner]}
bystander: true
facts:
  - storage:
      roles: [provision]
      drivers: ["${flags[?'provisioner-name'].or(env.?PROVISIONER_NAME).orValue('rancher.io/local-path')}"]
---
apiVersion: unwedge/v1
kind: ProgramProfile
name: nfs-subdir-provisioner
source: kubernetes-sigs/nfs-subdir-external-provisioner cmd
match: {images: [nfs-subdir-external-provisioner, nfs-client-provisioner]}
bystander: true
facts:
  - storage:
      roles: [provision]
      drivers: ["${env.?PROVISIONER_NAME.orValue(null)}"]
---
apiVersion: unwedge/v1
kind: ProgramProfile
name: nfs-server-provisioner
source: kubernetes-sigs/nfs-ganesha-server-and-external-provisioner cmd
match: {images: [nfs-provisioner]}
bystander: true
facts:
  - storage:
      roles: [provision]
      drivers: ["${flags.?provisioner.orValue('example.com/nfs')}"]
---
apiVersion: unwedge/v1
kind: ProgramProfile
name: openebs-local-provisioner
source: openebs/dynamic-localpv-provisioner cmd/provisioner-localpv
match: {images: [provisioner-localpv]}
bystander: true
facts:
  - storage:
      roles: [provision]
      drivers: [openebs.io/local]
---
apiVersion: unwedge/v1
kind: ProgramProfile
name: mayastor-csi
source: openebs/mayastor-control-plane control-plane/csi-driver
match: {images: [mayastor-csi-controller, mayastor-csi-node]}
bystander: true
facts:
  - storage: {drivers: [io.openebs.csi-mayastor]}
---
apiVersion: unwedge/v1
kind: ProgramProfile
name: longhorn-csi
source: longhorn/longhorn-manager app/driver.go and csi/deployment.go, and longhorn/longhorn chart/templates/storageclass.yaml
match:
  images: [longhorn-manager]
  signs: [{labels: {app: longhorn-driver-deployer}, args: [deploy-driver]}]
reads:
  - {as: config, kind: ConfigMap, name: longhorn-storageclass}
facts:
  - when: "${'deploy-driver' in args}"
    registers:
      - apiVersion: apps/v1
        kind: DaemonSet
        metadata: {name: longhorn-csi-plugin}
        spec:
          selector: {matchLabels: {app: longhorn-csi-plugin}}
          template:
            metadata: {labels: {app: longhorn-csi-plugin}}
            spec:
              serviceAccountName: longhorn-service-account
              containers: [{name: node-driver-registrar, image: longhornio/csi-node-driver-registrar}]
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: csi-attacher}
        spec:
          selector: {matchLabels: {app: csi-attacher}}
          template:
            metadata: {labels: {app: csi-attacher}}
            spec:
              serviceAccountName: longhorn-service-account
              containers: [{name: csi-attacher, image: longhornio/csi-attacher}]
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: csi-provisioner}
        spec:
          selector: {matchLabels: {app: csi-provisioner}}
          template:
            metadata: {labels: {app: csi-provisioner}}
            spec:
              serviceAccountName: longhorn-service-account
              containers: [{name: csi-provisioner, image: longhornio/csi-provisioner}]
  - when: "${'deploy-driver' in args && has(config.data)}"
    registers: "${[fromYaml(config.data['storageclass.yaml'])]}"
---
apiVersion: unwedge/v1
kind: ProgramProfile
name: longhorn-sidecars
source: longhorn/longhorn-manager csi/deployment.go
match: {images: [longhornio/csi-attacher, longhornio/csi-provisioner, longhornio/csi-node-driver-registrar]}
bystander: true
facts:
  - storage: {drivers: [driver.longhorn.io]}
---
apiVersion: unwedge/v1
kind: ProgramProfile
name: rook-csi
source: rook/rook pkg/operator/ceph/csi, which starts the drivers in the operator's namespace
match:
  images: [rook/ceph]
  signs: [{labels: {app: rook-ceph-operator}, args: [operator]}]
reads:
  - {as: classes, group: storage.k8s.io, kind: StorageClass}
variables:
  drivers: "${['rbd', 'cephfs'].map(type, [type, classes.map(it, it.?provisioner.orValue('')).filter(it, it.endsWith('.' + type + '.csi.ceph.com'))]).filter(it, size(it[1]) > 0)}"
facts:
  - when: "${size(args) == 0 || 'operator' in args}"
    registers: >-
      ${drivers.map(driver, [
        ['DaemonSet', 'csi-' + driver[0] + 'plugin', ['csi-node-driver-registrar']],
        ['Deployment', 'csi-' + driver[0] + 'plugin-provisioner', ['csi-provisioner', 'csi-attacher']]
      ].map(part, {
        'apiVersion': 'apps/v1', 'kind': part[0], 'metadata': {'name': part[1]},
        'spec': {
          'selector': {'matchLabels': {'app': part[1]}},
          'template': {
            'metadata': {'labels': {'app': part[1]}},
            'spec': {'containers': part[2].map(name, {'name': name, 'image': name, 'args': ['--drivername=' + driver[1][0]]})}
          }
        }
      })).flatten()}
---
# Many drivers are installed by a platform or an operator, so that no manifest has their CSIDriver.
apiVersion: unwedge/v1
kind: ResourceProfile
name: storage-drivers
source: the CSIDriver object of each driver; those that keep a volume on one node keep its pods there too
match: {groups: ["", storage.k8s.io], kinds: [PersistentVolume, StorageClass]}
variables:
  driver: ${object.?provisioner.or(spec.?csi.?driver).orValue('')}
facts:
  - when: >-
      ${driver.endsWith('rbd.csi.ceph.com') || driver in [
        'ebs.csi.aws.com', 'ebs.csi.eks.amazonaws.com', 'pd.csi.storage.gke.io', 'disk.csi.azure.com', 'cinder.csi.openstack.org',
        'csi.vsphere.vmware.com', 'csi.hetzner.cloud', 'dobs.csi.digitalocean.com', 'driver.longhorn.io']}
    attaches: true
  - when: >-
      ${driver in [
        'efs.csi.aws.com', 'file.csi.azure.com', 'nfs.csi.k8s.io', 'smb.csi.k8s.io',
        'topolvm.io', 'local.csi.openebs.io', 'zfs.csi.openebs.io']}
    attaches: false
