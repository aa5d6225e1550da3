//! Finds the kinds of node, in Node objects, the config, the platform and what programs tell, and their start-up taints.

use std::cell::LazyCell;

use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use crate::cluster::{Basis, Cluster, NodePool, Remover, StartupTaint};
use crate::derive::claim::{About, Claim, What, as_written};
use crate::model::{NodePoolSpec, Object, Taint};
use crate::profile::Capability;
use crate::scheduler::selection::{self, HOSTNAME};
use crate::value::{Text, Value};

/// No claim at all if the nodes are the assumed ones, which take any pod.
pub(in crate::derive) fn read(cluster: &Cluster) -> Vec<Claim> {
    let mut pools = [standing(cluster), provisioned(cluster)].concat();
    let has_cloud_controller = !cluster.providers(Capability::NodeSetup).is_empty()
        || cluster.node_clues.lifters.contains_key(&Taint::UNINITIALIZED.key);
    for pool in pools.iter_mut().filter(|_| has_cloud_controller) {
        if pool.startup_taints.iter().all(|taint| taint.key != Taint::UNINITIALIZED.key) {
            pool.startup_taints.push(Taint::UNINITIALIZED);
        }
    }
    if matches!(&pools[..], [only] if only.is_assumed() && only.startup_taints.is_empty()) {
        return Vec::new();
    }
    let claim = |what, basis| Claim { about: About::Cluster, what, site: None, basis };
    let taints: indexmap::IndexSet<&Taint> = pools.iter().flat_map(|pool| &pool.startup_taints).collect();
    let mut claims = Vec::new();
    for taint in taints {
        let what =
            What::HasStartupTaint(StartupTaint { taint: taint.clone(), remover: remover(cluster, taint) });
        claims.push(claim(what, Basis::Enforced));
    }
    for pool in pools {
        let basis = pool.basis.clone();
        claims.push(claim(What::HasNodePool(Box::new(pool)), basis));
    }
    claims
}

fn remover(cluster: &Cluster, taint: &Taint) -> Remover {
    match cluster.node_clues.lifters.get(&taint.key) {
        Some(lifters) if !lifters.is_empty() => Remover::Plugin(lifters.clone()),
        _ if taint.key == Taint::UNINITIALIZED.key => Remover::CloudController,
        _ if Taint::tells_of_condition(&taint.key) => Remover::Network,
        _ => Remover::Plugin(Vec::new()),
    }
}

/// The nodes that an input or the config describes, or else those that are assumed.
fn standing(cluster: &Cluster) -> Vec<NodePool> {
    let mut pools = of_nodes(cluster);
    pools.extend(cluster.settings.node_pools.iter().map(|spec| described(spec, Basis::Declared)));
    if let Some(platform) = cluster.settings.platform.as_ref().filter(|_| pools.is_empty()) {
        pools.extend(
            platform.node_pools.iter().map(|spec| described(spec, Basis::Profile(platform.name.clone()))),
        );
    }
    if pools.is_empty() {
        return vec![NodePool::default()];
    }
    let is_described = |group: &NodePool| {
        pools
            .iter()
            .any(|pool| pool.name == group.name || pool.labels.values().flatten().any(|it| *it == group.name))
    };
    let groups =
        cluster.node_clues.groups.iter().filter(|group| !group.is_provisioned && cluster.observed.is_none());
    let unseen: Vec<NodePool> = groups.filter(|group| !is_described(group)).cloned().collect();
    [pools, unseen].concat()
}

/// The nodes that an autoscaler can make.
fn provisioned(cluster: &Cluster) -> Vec<NodePool> {
    let groups: Vec<NodePool> =
        cluster.node_clues.groups.iter().filter(|it| it.is_provisioned).cloned().collect();
    let is_undescribed = groups.is_empty() && cluster.settings.node_pools.is_empty();
    if is_undescribed && !cluster.providers(Capability::Nodes).is_empty() {
        return vec![NodePool { is_provisioned: true, ..NodePool::default() }];
    }
    groups
}

fn described(spec: &NodePoolSpec, basis: Basis) -> NodePool {
    NodePool {
        name: if spec.name.is_empty() { "unnamed".into() } else { spec.name.clone() },
        is_provisioned: spec.scales_to_zero,
        labels: labels_of(&Value::from(&spec.labels)),
        has_all_labels: true,
        taints: spec.taints.clone(),
        startup_taints: spec.startup_taints.clone(),
        basis,
        ..NodePool::default()
    }
}

pub(in crate::derive) fn labels_of(labels: &Value) -> IndexMap<Text, Vec<Text>> {
    labels.entries().iter().map(|(key, value)| (key.clone(), vec![value.str().into()])).collect()
}

/// Nodes that differ only in their name, and in labels that no pod asks for, are of one kind.
fn of_nodes(cluster: &Cluster) -> Vec<NodePool> {
    let asked_for = LazyCell::new(|| {
        let requirements = cluster.workloads.iter().flat_map(selection::alternatives).flatten();
        requirements.map(|it| it.key).filter(|key| *key != HOSTNAME).collect::<FxHashSet<_>>()
    });
    let mut pools = IndexMap::new();
    for node in cluster.of_kind("", "Node") {
        let (labels, is_provisioned) = (node.labels(), is_made_by_autoscaler(cluster, node));
        let mut taints = Taint::all_in(&node.body["spec"]["taints"]);
        taints.retain(|taint| !cluster.is_passing(taint));
        let asked = labels.entries().iter().filter(|(key, _)| asked_for.contains(key.as_str()));
        let asked: Vec<(&Text, &str)> = asked.map(|(key, value)| (key, value.str())).collect();
        let pool = pools.entry((asked, taints.clone(), is_provisioned)).or_insert_with(|| {
            let (startup_taints, taints) =
                taints.into_iter().partition(|taint| cluster.is_for_startup(taint));
            NodePool {
                name: node.id.name.clone(),
                is_provisioned,
                labels: labels_of(labels),
                has_all_labels: true,
                taints,
                startup_taints,
                basis: as_written(node),
                ..NodePool::default()
            }
        });
        let hostname = labels[HOSTNAME].as_str().unwrap_or(&node.id.name);
        pool.labels.entry(HOSTNAME.into()).or_default().push(hostname.into());
        pool.nodes.push(node.id.name.clone());
    }
    pools.into_values().collect()
}

/// It has one of an autoscaler's own labels, or a label with the name of a group that no object stands for.
fn is_made_by_autoscaler(cluster: &Cluster, node: &Object) -> bool {
    let clues = &cluster.node_clues;
    let names_group = |value: &Value| {
        clues.groups.iter().any(|it| it.is_provisioned && it.object.is_none() && it.name == value.str())
    };
    !cluster.providers(Capability::Nodes).is_empty()
        && node.labels().entries().iter().any(|(key, value)| clues.is_own_label(key) || names_group(value))
}
