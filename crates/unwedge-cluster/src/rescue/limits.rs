//! What a rescue may do when nobody is watching.

use std::collections::BTreeSet;

use unwedge_core::cluster::{Cluster, Gate, GateName, Input};
use unwedge_core::graph::Cause;
use unwedge_core::model::ObjectId;
use unwedge_core::remedy::{Goal, Strategy};
use unwedge_core::value::Text;

/// On a configuration: the names of the webhooks that the guard must leave alone, with commas, or `*`.
pub const OPT_OUT_ANNOTATION: &str = "unwedge/no-auto-rescue";

/// The bounds of an unattended rescue.
#[derive(Clone, Debug, Default)]
pub struct Limits {
    /// Namespaces that may be exempted besides the backends' and the platform's.
    pub namespaces: Vec<Text>,
}

impl Limits {
    /// A workload's own claim to be a network plugin earns its namespace nothing here.
    pub(super) fn goal(&self, cluster: &Cluster, causes: &[&Cause]) -> Goal {
        let backends =
            causes.iter().flat_map(|cause| &cause.backends).map(|id| &cluster[*id].service.namespace);
        let platform = cluster.settings.platform.iter().flat_map(|platform| platform.namespaces.keys());
        let system = ["kube-system", "kube-node-lease"].map(Text::from);
        Goal {
            strategies: vec![Strategy::MatchCondition, Strategy::SkipNamespace],
            namespaces: Some(
                backends.chain(platform).chain(&self.namespaces).cloned().chain(system).collect(),
            ),
            ..Goal::rescue()
        }
        .allowing(|remedy| remedy.gate().is_some_and(|gate| gate.webhook().is_some()))
    }

    /// `input` without the system workloads that `goal` may not exempt, lest a false one keep the backend from its exemption.
    pub(super) fn without_outsiders(input: &Input, cluster: &Cluster, goal: &Goal) -> Input {
        let is_outside =
            |id: &ObjectId| goal.namespaces.as_ref().is_some_and(|allowed| !allowed.contains(&id.namespace));
        let claims = |id: &ObjectId| cluster.workload(id).is_some_and(|at| !cluster[at].provides.is_empty());
        let kept = input.objects.iter().filter(|object| !(is_outside(&object.id) && claims(&object.id)));
        input.with_objects(kept.cloned().collect())
    }

    /// The webhooks that an unattended rescue must leave alone.
    pub(super) fn opted_out(cluster: &Cluster) -> BTreeSet<GateName> {
        let opted_out = cluster.running_webhooks().filter(|(_, webhook)| {
            let names = webhook.configuration.annotation(OPT_OUT_ANNOTATION).unwrap_or_default().split(',');
            names.map(str::trim).any(|name| ["*", "true", &webhook.spec.name].contains(&name))
        });
        opted_out.map(|(id, _)| cluster.name_of(Gate::Webhook(id))).collect()
    }
}
