//! Start-up taints of which no profile says who lifts them.

use indexmap::IndexSet;

use super::guessed;
use super::resemblance::shares_all_words;
use crate::cluster::{Cluster, Guess, WorkloadId};
use crate::derive::claim::{About, Claim, What};
use crate::model::{Controller, Taint};
use crate::value::Text;

/// How the key of a taint ends that goes once something has seen to the node.
const ENDINGS: [&str; 3] = ["notready", "uninitialized", "unregistered"];

pub(in crate::derive) fn read(cluster: &Cluster) -> Vec<Claim> {
    let is_new = |taint: &Taint| is_named_for_startup(taint) && cluster.is_lasting(taint);
    let by_name: IndexSet<Text> = on_nodes(cluster).filter(is_new).map(|taint| taint.key).collect();
    let has_known_remover = |key: &Text| {
        cluster.node_clues.lifters.contains_key(key)
            || *key == Taint::UNINITIALIZED.key
            || Taint::tells_of_condition(key)
    };
    let listed =
        cluster.listed_startup_taints().map(|taint| &taint.key).filter(|key| !has_known_remover(key));
    let mut claims = Vec::new();
    for key in by_name.iter().chain(listed).collect::<IndexSet<_>>() {
        let workload = agent_named_like(cluster, key);
        let basis = guessed(Guess::TaintRemover { workload, key: key.clone() });
        claims.extend(
            workload.map(|id| Claim::of_workload(cluster, id, What::Lifts(key.clone()), basis.clone())),
        );
        if by_name.contains(key) {
            claims.push(Claim {
                about: About::Cluster,
                what: What::LosesTaint(key.clone()),
                site: None,
                basis,
            });
        }
    }
    claims
}

pub(super) fn on_nodes(cluster: &Cluster) -> impl Iterator<Item = Taint> {
    cluster.of_kind("", "Node").flat_map(|node| Taint::all_in(&node.body["spec"]["taints"]))
}

fn is_named_for_startup(taint: &Taint) -> bool {
    let key = taint.key.to_lowercase().replace('-', "");
    ENDINGS.iter().any(|ending| key.ends_with(ending))
}

/// A plugin's taint has the plugin's own domain in its key.
fn agent_named_like(cluster: &Cluster, key: &str) -> Option<WorkloadId> {
    let domain = key.split('/').next().unwrap_or_default();
    let agents =
        cluster.essential_workloads().filter(|(_, it)| it.template.controller == Controller::DaemonSet);
    let named: Vec<WorkloadId> =
        agents.filter(|(_, it)| shares_all_words(it, domain)).map(|(id, _)| id).collect();
    if let [only] = named[..] { Some(only) } else { None }
}
