//! Matches each workload against the kinds of node.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use crate::cluster::{Backend, Basis, Cluster, Fit, Need, NodePool, NodePoolId, PodState, Workload};
use crate::derive::claim::{Claim, What};
use crate::model::{Controller, Origin, Taint};
use crate::profile::Capability;
use crate::scheduler::selection;
use crate::value::Path;

pub(in crate::derive) fn read(cluster: &Cluster) -> Vec<Claim> {
    // Like pods share one list.
    let mut known: FxHashSet<Rc<[Fit]>> = FxHashSet::default();
    let mut claims = Vec::new();
    for (id, workload) in
        cluster.workloads().filter(|(_, it)| it.is_scheduled() && !cluster.node_pools.is_empty())
    {
        let selected = selected_pools(cluster, workload);
        let fits = fits_among(cluster, workload, &selected);
        let (field, need) = if !fits.is_empty() {
            let fits = known.get(&fits[..]).cloned().unwrap_or_else(|| fits.into());
            known.insert(fits.clone());
            ("spec.tolerations", Need::Node(fits))
        } else if let Some(lack) = lack_of_node(cluster, workload) {
            lack
        } else {
            continue;
        };
        let basis = Basis::weakest(cluster.node_pools.iter().map(|pool| &pool.basis));
        claims.push(Claim::of_pod(cluster, id, &Path::of(field), What::Needs(need), basis));
    }
    claims
}

/// Why a workload that must run fits no kind of node, if that is so.
pub(in crate::derive) fn lack_of_node(
    cluster: &Cluster,
    workload: &Workload,
) -> Option<(&'static str, Need)> {
    let selected = selected_pools(cluster, workload);
    let lacks = workload.is_scheduled()
        && !cluster.node_pools.is_empty()
        && fits_among(cluster, workload, &selected).is_empty();
    (lacks && must_run(cluster, workload, &selected)).then(|| why_none_fits(cluster, workload, &selected))
}

/// The kinds of node that its selector and its affinity allow.
pub(in crate::derive) fn selected_pools(cluster: &Cluster, workload: &Workload) -> Vec<NodePoolId> {
    let alternatives = selection::alternatives(workload);
    let suits = |pool: &NodePool| {
        alternatives.iter().any(|all| all.iter().all(|requirement| requirement.allows(cluster, pool)))
            || is_seen_on(cluster, workload, pool)
    };
    cluster.node_pools.indices().filter(|id| suits(&cluster[*id])).collect()
}

/// Those of `pools` whose lasting taints it tolerates, each with the start-up taints that it has to wait out.
pub(in crate::derive) fn fits_among(
    cluster: &Cluster,
    workload: &Workload,
    pools: &[NodePoolId],
) -> Vec<Fit> {
    let fit = |pool: &NodePoolId| {
        let awaited = cluster[*pool].startup_taints.iter().filter(|taint| !workload.tolerates(taint));
        let awaits = awaited.filter_map(|taint| cluster.startup_taints.position(|it| it.taint == *taint));
        Fit { pool: *pool, awaits: awaits.collect() }
    };
    pools.iter().filter(|pool| untolerated(workload, &cluster[**pool]).is_empty()).map(fit).collect()
}

fn why_none_fits(cluster: &Cluster, workload: &Workload, selected: &[NodePoolId]) -> (&'static str, Need) {
    let fewest = selected.iter().map(|pool| untolerated(workload, &cluster[*pool])).min_by_key(Vec::len);
    let field = match fewest {
        Some(_) => "spec.tolerations",
        None if workload.pod_spec()["nodeSelector"].is_null() => "spec.affinity",
        None => "spec.nodeSelector",
    };
    (field, Need::NoNode { untolerated: fewest.unwrap_or_default() })
}

/// Whether a pod of `workload` was seen on a node of this kind, whatever labels the node had then.
fn is_seen_on(cluster: &Cluster, workload: &Workload, pool: &NodePool) -> bool {
    cluster.observed.as_ref().filter(|_| workload.object.is_from_server()).is_some_and(|observed| {
        let mut pods_by_node = pool.nodes.iter().filter_map(|node| observed.placement.get(node));
        pods_by_node.any(|pods| pods.contains_key(&workload.object.id))
    })
}

fn untolerated(workload: &Workload, pool: &NodePool) -> Vec<Taint> {
    pool.taints.iter().filter(|taint| !workload.tolerates(taint)).cloned().collect()
}

/// Whether it is an outage that no node takes the pods of `workload`.
fn must_run(cluster: &Cluster, workload: &Workload, selected: &[NodePoolId]) -> bool {
    // A cloud's own autoscaler may hold a group at zero, of which a live cluster shows nothing.
    let is_live = cluster.observed.is_some() && !workload.provides.contains(&Capability::Dns);
    if matches!(workload.object.origin, Origin::Program { .. }) || (is_live && !is_pending(cluster, workload))
    {
        return false;
    }
    if workload.template.controller != Controller::DaemonSet {
        return workload.is_essential;
    }
    // A DaemonSet is often meant for nodes that are not there.
    let is_only_provider = |it: &Capability| {
        matches!(it, Capability::Network | Capability::ServiceRouting | Capability::NodeSetup)
            && cluster.providers(*it).len() == 1
    };
    let is_its_only = |backend: &Backend| matches!(backend.workloads[..], [only] if cluster[only].object.id == workload.object.id);
    (!selected.is_empty() && workload.provides.iter().any(is_only_provider))
        || cluster.backends().any(|(_, it)| is_its_only(it))
}

fn is_pending(cluster: &Cluster, workload: &Workload) -> bool {
    let furthest = cluster.observed.as_ref().and_then(|it| it.pods.get(&workload.object.id));
    !cluster.has_evidence_of(&workload.object) || furthest == Some(&PodState::Created)
}
