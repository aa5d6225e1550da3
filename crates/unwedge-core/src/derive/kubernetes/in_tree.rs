//! The volume plugins that Kubernetes once had in its own tree: <https://kubernetes.io/docs/concepts/storage/volumes/>

use crate::value::Value;

/// A plugin whose volumes a CSI driver now serves.
pub(super) struct Migrated {
    /// Its field in a volume.
    source: &'static str,
    /// Its name in a StorageClass.
    provisioner: &'static str,
    pub driver: &'static str,
    pub attaches: bool,
}

const fn migrated(
    source: &'static str,
    provisioner: &'static str,
    driver: &'static str,
    attaches: bool,
) -> Migrated {
    Migrated { source, provisioner, driver, attaches }
}

const MIGRATED: [Migrated; 7] = [
    migrated("awsElasticBlockStore", "kubernetes.io/aws-ebs", "ebs.csi.aws.com", true),
    migrated("azureDisk", "kubernetes.io/azure-disk", "disk.csi.azure.com", true),
    migrated("azureFile", "kubernetes.io/azure-file", "file.csi.azure.com", false),
    migrated("cinder", "kubernetes.io/cinder", "cinder.csi.openstack.org", true),
    migrated("gcePersistentDisk", "kubernetes.io/gce-pd", "pd.csi.storage.gke.io", true),
    migrated("portworxVolume", "kubernetes.io/portworx-volume", "pxd.portworx.com", false),
    migrated("vsphereVolume", "kubernetes.io/vsphere-volume", "csi.vsphere.vmware.com", true),
];

/// The plugins that have no successor, each with the minor version from which a kubelet no longer mounts its volumes.
const REMOVED: [(&str, u16); 9] = [
    ("photonPersistentDisk", 16),
    ("scaleIO", 22),
    ("flocker", 25),
    ("quobyte", 25),
    ("storageos", 25),
    ("glusterfs", 26),
    ("cephfs", 31),
    ("rbd", 31),
    ("gitRepo", 33),
];

/// The plugin of a pod's volume, or of the `spec` of a PersistentVolume.
pub(super) fn of_volume(volume: &Value) -> Option<&'static Migrated> {
    MIGRATED.iter().find(|it| !volume[it.source].is_null())
}

pub(super) fn of_provisioner(name: &str) -> Option<&'static Migrated> {
    MIGRATED.iter().find(|it| it.provisioner == name)
}

pub(super) fn removed(volume: &Value) -> Option<(&'static str, u16)> {
    REMOVED.into_iter().find(|(source, _)| !volume[*source].is_null())
}
