//! An autoscaler runs on a fixed node group that manifests do not show. Perhaps only system pods fit there, so that
//! any other pod needs a node from the autoscaler.

use super::guessed;
use crate::cluster::{Cluster, Guess, Need, NodePool, NodePoolId, Workload};
use crate::derive::claim::{Claim, What};
use crate::derive::kubernetes::nodes::placement::{fits_among, selected_pools};
use crate::derive::programs::api_server::access_of;
use crate::model::Controller;
use crate::profile::Capability;
use crate::scheduler::selection::{Requirement, alternatives};
use crate::value::Path;

pub(in crate::derive) fn read(cluster: &Cluster) -> Vec<Claim> {
    let is_undescribed = |pool: &NodePool| pool.is_assumed() && !pool.is_provisioned;
    if cluster.providers(Capability::Nodes).is_empty() || !cluster.node_pools.iter().any(is_undescribed) {
        return Vec::new();
    }
    let mut claims = Vec::new();
    for (id, workload) in cluster.essential_workloads().filter(|(_, it)| it.is_scheduled()) {
        let (undescribed, mut made): (Vec<NodePoolId>, Vec<NodePoolId>) =
            selected_pools(cluster, workload).into_iter().partition(|pool| is_undescribed(&cluster[*pool]));
        made.retain(|pool| is_meant_for(workload, &cluster[*pool]));
        let fits = fits_among(cluster, workload, &made);
        if !undescribed.is_empty() && !fits.is_empty() {
            let what = What::Needs(Need::Node(fits.into()));
            claims.push(Claim::of_pod(
                cluster,
                id,
                &Path::of("spec.tolerations"),
                what,
                guessed(Guess::NewNode(id)),
            ));
        }
    }
    claims
}

/// A pod that asks for a label of its own goes where that label is. Of the others, system pods stay on the fixed group.
fn is_meant_for(workload: &Workload, pool: &NodePool) -> bool {
    let is_own =
        |it: &Requirement<'_>| matches!(it.operator, "In" | "Exists") && !it.is_on_well_known_label();
    let own: Vec<Requirement<'_>> = alternatives(workload).into_iter().flatten().filter(is_own).collect();
    if own.is_empty() {
        return !is_system(workload);
    }
    own.iter().any(|requirement| pool.labels.contains_key(requirement.key) || requirement.lists(&pool.name))
}

fn is_system(workload: &Workload) -> bool {
    let mut tolerations = workload.template.body["spec"]["tolerations"].items().iter();
    workload.template.controller == Controller::DaemonSet
        || workload
            .provides
            .iter()
            .any(|it| !matches!(it, Capability::Certificates | Capability::CaInjection))
        || workload.programs.iter().any(|program| access_of(program).is_some())
        || tolerations.any(|it| it["key"].str() == "CriticalAddonsOnly")
}
