//! Which volumes a pod needs attached, and where they are attached now.

use std::collections::BTreeSet;

use serde_json::Value;

use super::State;
use crate::object::Fields;

/// The access modes with which a volume may be attached to several nodes.
const SHARED_MODES: [&str; 2] = ["ReadWriteMany", "ReadOnlyMany"];

impl State {
    /// The PersistentVolumes that are bound to a pod's claims.
    pub(crate) fn volumes_of<'a>(&'a self, pod: &'a Value) -> impl Iterator<Item = &'a Value> {
        pod.items("/spec/volumes").iter().filter_map(|volume| {
            let claim =
                (pod.namespace().into(), volume["persistentVolumeClaim"]["claimName"].as_str()?.into());
            let name = self.claims.get(&claim)?.text("/spec/volumeName");
            self.volumes.get(&(String::new(), name.into())).map(AsRef::as_ref)
        })
    }

    /// Whether a pod has claims, and each is stored and either names a stored volume or leaves that to a provisioner.
    pub(crate) fn can_bind_claims_of(&self, pod: &Value) -> bool {
        let names = pod
            .items("/spec/volumes")
            .iter()
            .filter_map(|it| it["persistentVolumeClaim"]["claimName"].as_str());
        let mut claims = names.map(|name| self.claims.get(&(pod.namespace().into(), name.into()))).peekable();
        let has_volume =
            |name: &str| name.is_empty() || self.volumes.contains_key(&(String::new(), name.into()));
        claims.peek().is_some()
            && claims.all(|claim| claim.is_some_and(|it| has_volume(it.text("/spec/volumeName"))))
    }

    /// The name by which a Node's status lists a volume, if that has to be attached. Only a CSIDriver can say it need not.
    fn attached_name(&self, volume: &Value) -> Option<String> {
        let driver = volume["spec"]["csi"]["driver"].as_str()?;
        let registered = self.drivers.get(&(String::new(), driver.into()));
        if registered.is_some_and(|it| it["spec"]["attachRequired"] == false) {
            return None;
        }
        Some(format!("kubernetes.io/csi/{driver}^{}", volume.text("/spec/csi/volumeHandle")))
    }

    fn is_attached(&self, name: &str, node: &str) -> bool {
        let node = self.nodes.get(&(String::new(), node.into()));
        node.is_some_and(|node| node.items("/status/volumesAttached").iter().any(|it| it["name"] == name))
    }

    /// Whether the controller has reported each volume of a pod as attached to the pod's node.
    pub(crate) fn has_attachments(&self, pod: &Value) -> bool {
        let mut names = self.volumes_of(pod).filter_map(|volume| self.attached_name(volume));
        names.all(|name| self.is_attached(&name, pod.text("/spec/nodeName")))
    }

    /// The volumes that the running pods of a node have mounted.
    pub(crate) fn volumes_in_use(&self, node: &str) -> BTreeSet<String> {
        let running =
            self.pods.values().filter(|pod| self.running.get(pod.uid()).is_some_and(|it| it.node == node));
        running.flat_map(|pod| self.volumes_of(pod)).filter_map(|volume| self.attached_name(volume)).collect()
    }

    /// The other pods that keep a volume of `pod` attached to their node, where only one node can have it.
    pub(crate) fn holders_of_volumes<'a>(&'a self, pod: &'a Value) -> Vec<&'a Value> {
        let mut holders = Vec::new();
        for volume in self.volumes_of(pod).filter(|volume| is_for_one_node(volume)) {
            let Some(name) = self.attached_name(volume) else { continue };
            holders.extend(self.pods.values().map(AsRef::as_ref).filter(|other: &&Value| {
                other.uid() != pod.uid()
                    && !other.is_terminating()
                    && !self.ended.contains(other.uid())
                    && self.is_attached(&name, other.text("/spec/nodeName"))
                    && self.volumes_of(other).any(|it| it.name() == volume.name())
            }));
        }
        holders
    }

    /// Whether a pod on another node holds a volume that `pod` needs.
    pub(crate) fn is_volume_held_elsewhere(&self, pod: &Value) -> bool {
        self.holders_of_volumes(pod)
            .iter()
            .any(|holder| holder["spec"]["nodeName"] != pod["spec"]["nodeName"])
    }
}

pub(crate) fn is_for_one_node(volume: &Value) -> bool {
    !volume.items("/spec/accessModes").iter().any(|mode| SHARED_MODES.iter().any(|shared| mode == shared))
}
