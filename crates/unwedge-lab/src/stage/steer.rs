//! Sends a surge pod to another node than the one that holds its volume, if the scheduler can put it there.
//!
//! The lab only changes which nodes the scheduler prefers. What a pod requires is left to its filters.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::{Value, json};

use crate::api::Patch;
use crate::error::Result;
use crate::object::Fields;
use crate::plane::users::PREFERRED_LABEL;
use crate::world::{State, is_for_one_node};
use crate::{Lab, ObjectId};

/// The scheduler learns of nodes and of pods through separate watches, and gives no sign of having seen a label.
const SCHEDULER_LAG: Duration = Duration::from_millis(500);

impl Lab {
    /// Has each new pod that landed beside an old one, whose volume it shares, made and scheduled again.
    /// No pod may start meanwhile.
    pub(super) async fn steer_pods_from_their_volumes(&mut self) -> Result<()> {
        let workloads = self.world.lock().surging_workloads();
        for workload in workloads {
            let pods = beside_holder(&self.world.lock(), &workload);
            let Some(node) = pods.first().map(|pod| pod.text("/spec/nodeName")) else { continue };
            if !self.trial.steered.insert(workload.clone()) {
                continue;
            }
            if !self.prefer_nodes_other_than(node).await {
                let reason = "a Node could not be labelled, so its new pod was not sent away from its volume";
                self.baseline.leave_out(format!("the worst rollout of {workload}"), reason.into());
                self.baseline.proves_no_recovery = true;
                continue;
            }
            self.note(format!("for the new pods of {workload}, the scheduler prefers any node to {node}"));
            let uids: BTreeSet<&str> = pods.iter().map(Fields::uid).collect();
            self.remove_chosen_pods(|pod| uids.contains(pod.uid())).await?;
            self.wait_for_rest().await?;
        }
        Ok(())
    }

    /// A surge pod that shares a volume of an unknown driver starts anywhere here, which proves nothing.
    pub(super) fn leave_out_unknown_attachments(&mut self) {
        let state = self.world.lock();
        if state.input.fleet.nodes.len() == 1 {
            return;
        }
        for workload in state.surging_workloads().iter().filter(|id| state.has_outdated_pod(id)) {
            let mut volumes = state.pods_of(workload).flat_map(|pod| state.volumes_of(pod));
            let is_unknown = |it: &&Value| it["spec"]["hostPath"]["path"] == super::provide::NOWHERE;
            if let Some(volume) = volumes.find(|it| is_unknown(it) && is_for_one_node(it)) {
                let claim = format!(
                    "PersistentVolumeClaim/{}/{}",
                    workload.namespace,
                    volume.text("/spec/claimRef/name")
                );
                let reason =
                    "the input shows no CSI driver for it, so nothing says whether a second node can have it";
                self.baseline.leave_out(format!("the attachment of {claim}"), reason.into());
                self.baseline.proves_no_recovery = true;
            }
        }
    }

    /// Says whether every node took its label.
    async fn prefer_nodes_other_than(&self, avoided: &str) -> bool {
        let input = self.world.lock().input.clone();
        for node in &input.fleet.nodes {
            let label = (node.name != avoided).then_some("true");
            let patch = json!({"metadata": {"labels": {PREFERRED_LABEL: label}}});
            if self.api.patch(&format!("/api/v1/nodes/{}", node.name), Patch::Merge, &patch).await.is_err() {
                return false;
            }
        }
        tokio::time::sleep(SCHEDULER_LAG).await;
        true
    }
}

/// The pods of a workload that have not started, and are on the node where another of its pods runs with their volume.
fn beside_holder(state: &State, workload: &ObjectId) -> Vec<Value> {
    let is_beside_holder = |pod: &&Value| {
        state.holders_of_volumes(pod).into_iter().any(|holder| {
            holder["spec"]["nodeName"] == pod["spec"]["nodeName"]
                && ObjectId::owner_of(holder) == *workload
                && state.running.contains_key(holder.uid())
        })
    };
    let new =
        state.pods_of(workload).filter(|pod| !state.running.contains_key(pod.uid()) && !pod.is_terminating());
    new.filter(is_beside_holder).cloned().collect()
}
