//! A snapshot holds no policy, since a rule may read any field and a mutation may hold a secret. It holds what the policies
//! made of each pod when it was taken.

use std::collections::BTreeMap;

use super::Reads;
use crate::admission::{Admission, Outcome};
use crate::cluster::{DeniedPod, Gate, Workload};
use crate::model::{ObjectId, PodTemplate};
use crate::value::{Value, text};
use crate::write::{PodStep, Write};

impl Reads<'_> {
    /// The denials of each workload's pods. A backend's own message may quote a value, so only the rule is named.
    pub fn denials(&self) -> BTreeMap<ObjectId, Vec<DeniedPod>> {
        let (cluster, mut found) = (self.cluster, BTreeMap::<_, Vec<_>>::new());
        for (id, workload) in cluster.workloads().filter(|_| cluster.rules().next().is_some()) {
            let request = Write::Pod(id, PodStep::Create).request(cluster);
            let admission = Admission::new(cluster, &request);
            for (id, rule) in cluster
                .rules()
                .filter(|(id, _)| matches!(admission.outcome(Gate::Rule(*id)), Outcome::Rejected(_)))
            {
                let Some(webhook) = cluster.webhook(cluster.caller_of(Gate::Rule(id))) else { continue };
                let message = match rule.is_of_webhook() {
                    true => "it did when the snapshot was taken".into(),
                    false => text!("it did by {:#} when the snapshot was taken", rule.policy.id),
                };
                found
                    .entry(workload.object.id.clone())
                    .or_default()
                    .push(DeniedPod { webhook: webhook.spec.name.clone(), message });
            }
        }
        found
    }

    /// The pod template that admission makes of each workload that it changes, cut down like the workload's own.
    pub fn mutated_templates(&self) -> BTreeMap<ObjectId, Value> {
        let mutated = self
            .cluster
            .workloads()
            .filter(|(_, it)| !it.mutations.is_empty() && !it.object.id.is_core("Pod"));
        let cut_down = |workload: &Workload| {
            let (object, path) = (&workload.object, PodTemplate::path_in(&workload.object.id.kind));
            let changed = object.with_body(object.body.with_at(&path, &workload.template.body)).ok()?;
            Some((object.id.clone(), self.for_snapshot(&changed).at(&path).clone()))
        };
        mutated.filter_map(|(_, workload)| cut_down(workload)).collect()
    }
}
