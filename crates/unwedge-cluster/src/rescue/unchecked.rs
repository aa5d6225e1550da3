//! What a loosened webhook or policy may not have seen.

use std::collections::{BTreeMap, BTreeSet};

use unwedge_core::Analysis;
use unwedge_core::admission::{Admission, Outcome};
use unwedge_core::cluster::{Cluster, Gate};
use unwedge_core::model::ObjectId;
use unwedge_core::value::Text;
use unwedge_core::write::{PodStep, Write};

use super::assess::without_exemptions;
use super::{Assessment, Exemption};
use crate::View;
use crate::journal;

/// A gate with an exemption.
struct Loosened {
    gate: Gate,
    /// Whether the exemption reaches only the namespaces of the blocked writes.
    is_local: bool,
}

/// What is in `after` and not in `before`, and was within reach of `exemptions`, or of one that was there already.
pub(super) fn objects(
    before: &View,
    after: &View,
    exemptions: &[Exemption],
    seen: &Assessment,
) -> Vec<ObjectId> {
    let analysis = Analysis::new(&without_exemptions(&after.input));
    let cluster = analysis.cluster();
    let own = exemptions.iter().map(|it| (&it.object.id, it.steps.clone()));
    let earlier = journal::of_each(&before.input.objects).map(|(id, journal)| (id, journal.steps));
    let mut gates = Vec::new();
    for (id, steps) in own.chain(earlier) {
        gates
            .extend(steps.iter().flat_map(|step| Loosened::at(cluster, id, step.webhook(), step.is_local())));
    }
    for object in before.input.objects.iter().filter(|object| !object.webhooks().is_empty()) {
        let marked = journal::marked_in(&object.body);
        gates.extend(marked.iter().flat_map(|name| Loosened::at(cluster, &object.id, Some(name), true)));
    }

    let was_exempt = |workload: &ObjectId| {
        let Some(id) = cluster.workload(workload) else { return true };
        let request = Write::Pod(id, PodStep::Create).request(cluster);
        let admission = Admission::new(cluster, &request);
        let mut reaching = gates.iter().filter(|it| !it.is_local || seen.reach.contains(&workload.namespace));
        reaching.any(|it| !matches!(admission.outcome(it.gate), Outcome::Skipped(_)))
    };
    let old: BTreeSet<&Text> = before.pods.iter().map(|pod| &pod.uid).collect();
    let mut verdicts = BTreeMap::new();
    let pods = after
        .pods
        .iter()
        .filter(|pod| !old.contains(&pod.uid))
        .filter(|pod| *verdicts.entry(&pod.workload).or_insert_with(|| was_exempt(&pod.workload)))
        .map(|pod| ObjectId::of("Pod", &pod.workload.namespace, &pod.name));
    let reapplied = seen.lost.iter().filter(|id| cluster.objects.contains_key(*id));
    reapplied.cloned().chain(pods).collect()
}

impl Loosened {
    /// The webhook of this name, or else the binding that `object` is, or each binding of that policy.
    fn at(cluster: &Cluster, object: &ObjectId, webhook: Option<&Text>, is_local: bool) -> Vec<Self> {
        let is_it = |gate: &Gate| {
            let name = cluster.name_of(*gate);
            (name.object() == object && name.webhook() == webhook)
                || matches!(gate, Gate::Policy(id) if cluster[*id].policy_object.id == *object)
        };
        cluster.gates().filter(is_it).map(|gate| Self { gate, is_local }).collect()
    }
}
