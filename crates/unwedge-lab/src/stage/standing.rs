//! Workloads that get no pod or no node even in the control. Where the cluster needs one, that is the outage.

use std::collections::BTreeSet;

use serde_json::Value;

use super::unfinished::controllers_of;
use crate::fleet::{HOSTNAME, Knowledge};
use crate::object::Fields;
use crate::plane::users;
use crate::world::{State, wanted_pods};
use crate::{Input, Lab, ObjectId, Refuser, Write};

impl Lab {
    /// The essential ones among `down` that the server's own plugins refuse, or that suit none of the input's nodes.
    pub(super) fn never_started<'a>(
        &self,
        input: &Input,
        down: impl Iterator<Item = &'a ObjectId>,
    ) -> BTreeSet<ObjectId> {
        let essential = input.essential_workloads();
        let is_turned_away =
            |id: &&ObjectId| self.standing_refusal(id).is_some() || fits_no_node(&self.world.lock(), id);
        down.filter(|id| essential.contains(id)).filter(is_turned_away).cloned().collect()
    }

    /// The workloads that lack a pod because the server's own plugins refuse it, or the input's nodes have no place for it.
    pub(super) fn short_of_pods(&self, input: &Input) -> BTreeSet<ObjectId> {
        let is_short = |id: &ObjectId| {
            let state = self.world.lock();
            let lacks_place = state.pods_of(id).any(Fields::is_unschedulable);
            let is_uncreated = state.stored(id).and_then(wanted_pods) > Some(state.pods_of(id).count());
            (lacks_place && input.fleet.knowledge == Knowledge::Nodes)
                || (is_uncreated && self.standing_refusal(id).is_some())
        };
        input.workloads().into_keys().filter(is_short).collect()
    }

    /// What one of the server's own plugins last said against a pod of `workload`.
    pub(super) fn standing_refusal(&self, workload: &ObjectId) -> Option<String> {
        let (creators, opening) = (controllers_of(workload), format!("pods \"{}-", workload.name));
        let is_its = |write: &Write| {
            matches!(write.refused_by, Some(Refuser::Plugin(_)))
                && write.namespace == workload.namespace
                && write.message.starts_with(&opening)
                && creators.iter().any(|creator| write.user == users::controller(creator))
        };
        Some(self.audit_log().ok()?.into_iter().rfind(is_its)?.message)
    }
}

fn fits_no_node(state: &State, id: &ObjectId) -> bool {
    let knowledge = state.input.fleet.knowledge;
    let Some(workload) = state.stored(id).filter(|_| knowledge != Knowledge::Nothing) else { return false };
    // Nothing says to which pool a named node belongs.
    let spec = &workload["spec"]["template"]["spec"];
    let names_node = knowledge == Knowledge::Kinds
        && [&spec["nodeSelector"], &spec["affinity"]["nodeAffinity"]]
            .iter()
            .any(|it| it.to_string().contains(HOSTNAME));
    let is_turned_away = |pod: &Value| {
        let message = pod.condition("PodScheduled").map_or("", |it| it.text("/message"));
        pod.is_unschedulable()
            && ["taint", "node affinity", "node selector", "Insufficient"]
                .iter()
                .any(|it| message.contains(it))
    };
    let is_wanted_nowhere = id.kind == "DaemonSet" && wanted_pods(workload) == Some(0);
    !names_node && (is_wanted_nowhere || state.pods_of(id).any(is_turned_away))
}
