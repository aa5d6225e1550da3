//! A kubelet's writes about its node: the Node, its CSINode, its status, its volumes and its lease.

use std::collections::BTreeSet;
use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};
use tokio::time::sleep;

use super::{Kubelet, RETRY, TICK, now};
use crate::api::{Failure, Patch};
use crate::fleet::HOSTNAME;
use crate::object::Fields;
use crate::plane::users::{ADMIN, PREFERRED_LABEL};

const ATTACHED_BY_CONTROLLER: &str = "volumes.kubernetes.io/controller-managed-attach-detach";
const LEASES: &str = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases";
/// The deadline of the client that a kubelet uses for its status and its lease.
const HEARTBEAT: &str = "?timeout=10s";

impl Kubelet {
    /// NodeRestriction lets no kubelet set labels such as a role, so somebody else does.
    pub(super) async fn take_on_labels(&self) {
        let (path, labels) = (format!("/api/v1/nodes/{}", self.node.name), self.node.labels());
        let patch = json!({"metadata": {"labels": labels}});
        while !labels.is_empty()
            && self
                .impersonator
                .impersonating(ADMIN, &["system:masters"])
                .patch(&path, Patch::Merge, &patch)
                .await
                .is_err()
        {
            sleep(RETRY).await;
        }
    }

    /// Creates the Node, not yet ready, and returns its UID.
    pub(super) async fn register(&self) -> String {
        let capacity = self.node.allocatable();
        let mut node = json!({
            "apiVersion": "v1", "kind": "Node",
            "metadata": {"name": self.node.name, "annotations": {ATTACHED_BY_CONTROLLER: "true"}, "labels": {
                HOSTNAME: self.node.hostname(),
                "kubernetes.io/os": "linux", "beta.kubernetes.io/os": "linux",
                "kubernetes.io/arch": "amd64", "beta.kubernetes.io/arch": "amd64",
            }},
            "spec": {"taints": self.node.taints(), "unschedulable": self.node.is_cordoned()},
            "status": {
                "capacity": capacity, "allocatable": capacity, "conditions": [ready_condition(false)],
                "addresses": [{"type": "InternalIP", "address": self.address}],
            },
        });
        if self.node.is_invented {
            node["metadata"]["labels"]["topology.kubernetes.io/zone"] = self.node.name.as_str().into();
        }
        if self.world.lock().crowded_node.as_ref() == Some(&self.node.name) {
            node["metadata"]["labels"][PREFERRED_LABEL] = "true".into();
        }
        loop {
            let answer = match self.api.create("/api/v1/nodes", &node).await {
                Err(Failure { code: 409, .. }) => {
                    self.api.get(&format!("/api/v1/nodes/{}", self.node.name)).await
                }
                answer => answer,
            };
            match answer {
                Ok(node) => return node.uid().into(),
                Err(_) => sleep(RETRY).await,
            }
        }
    }

    /// Reports the node ready once it has a CSINode and a network configuration.
    pub(super) async fn report_status(&self, uid: &str) {
        let csi_node = json!({
            "apiVersion": "storage.k8s.io/v1", "kind": "CSINode",
            "metadata": self.owned_metadata(uid), "spec": {"drivers": []},
        });
        while self
            .api
            .create("/apis/storage.k8s.io/v1/csinodes", &csi_node)
            .await
            .is_err_and(|f| f.code != 409)
        {
            sleep(RETRY).await;
        }
        // The plugin's configuration file outlives its pod, so a node that was ready stays so.
        while !self.world.lock().has_network(&self.node.name) {
            sleep(TICK).await;
        }
        let (key, path) =
            ((String::new(), self.node.name.clone()), format!("/api/v1/nodes/{}/status", self.node.name));
        loop {
            if !self.world.lock().nodes.get(&key).is_some_and(|node| node.is_ready()) {
                let status = json!({"status": {"conditions": [ready_condition(true)]}});
                let _ = self.api.patch(&format!("{path}{HEARTBEAT}"), Patch::Strategic, &status).await;
            }
            sleep(RETRY).await;
        }
    }

    /// The controller detaches no volume that is listed as in use.
    pub(super) async fn report_volumes(&self) {
        let path = format!("/api/v1/nodes/{}/status{HEARTBEAT}", self.node.name);
        let mut reported = BTreeSet::new();
        loop {
            let in_use = self.world.lock().volumes_in_use(&self.node.name);
            let status = json!({"status": {"volumesInUse": in_use}});
            if in_use != reported && self.api.patch(&path, Patch::Merge, &status).await.is_ok() {
                reported = in_use;
            }
            sleep(RETRY / 2).await;
        }
    }

    pub(super) async fn renew_lease(&self, uid: &str) {
        let path = format!("{LEASES}/{}{HEARTBEAT}", self.node.name);
        loop {
            let renewed = format!("{:.6}", Timestamp::now());
            let lease = json!({
                "apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": self.owned_metadata(uid),
                "spec": {"holderIdentity": self.node.name, "leaseDurationSeconds": 40, "renewTime": renewed},
            });
            let answer = match self.api.get(&path).await {
                Ok(_) => self.api.patch(&path, Patch::Merge, &lease).await,
                Err(_) => self.api.create(&format!("{LEASES}{HEARTBEAT}"), &lease).await,
            };
            sleep(Duration::from_secs(if answer.is_ok() { 10 } else { 2 })).await;
        }
    }

    fn owned_metadata(&self, uid: &str) -> Value {
        let owner = json!({"apiVersion": "v1", "kind": "Node", "name": self.node.name, "uid": uid});
        json!({"name": self.node.name, "ownerReferences": [owner]})
    }
}

fn ready_condition(ready: bool) -> Value {
    let (status, reason) = if ready { ("True", "KubeletReady") } else { ("False", "KubeletNotReady") };
    json!({"type": "Ready", "status": status, "reason": reason, "lastHeartbeatTime": now(), "lastTransitionTime": now()})
}
