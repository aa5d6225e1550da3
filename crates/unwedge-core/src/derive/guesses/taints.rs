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
    let on_nodes = cluster.of_kind("", "Node").flat_map(|node| Taint::all_in(&node.body["spec"]["taints"]));
    let of_groups = cluster.node_clues.groups.iter().flat_map(|group| &group.startup_taints);
    let of_config = cluster.settings.node_pools.iter().flat_map(|pool| &pool.startup_taints);
    let taints: IndexSet<Taint> =
        on_nodes.filter(is_named_for_startup).chain(of_groups.chain(of_config).cloned()).collect();
    let keys: IndexSet<Text> =
        taints.into_iter().filter(|it| cluster.is_lasting(it)).map(|it| it.key).collect();
    let claim = |key: Text| {
        let workload = agent_named_like(cluster, &key);
        let basis = guessed(Guess::TaintRemover { workload, key: key.clone() });
        match workload {
            Some(id) => Claim::of_workload(cluster, id, What::Lifts(key), basis),
            None => Claim { about: About::Cluster, what: What::HasStartupTaintKey(key), site: None, basis },
        }
    };
    keys.into_iter().map(claim).collect()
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
