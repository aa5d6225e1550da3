//! What a workload is to the rest of the cluster, by the profiles of its programs.

use rustc_hash::{FxHashMap, FxHashSet};

use super::requests::operator_of;
use super::{effects, programs};
use crate::cluster::{Basis, Cluster};
use crate::derive::claim::{Claim, What};
use crate::model::{Controller, resources};

/// What the cluster gets from each program.
pub(in crate::derive) fn providers(cluster: &Cluster) -> Vec<Claim> {
    let mut claims = Vec::new();
    for (id, program) in programs(cluster) {
        let provides = |capability: &_| {
            Claim::of_workload(cluster, id, What::Provides(*capability), Basis::of_program(program))
        };
        claims.extend(program.provides.iter().map(provides));
    }
    claims
}

/// Who makes the pods that a custom resource owns.
pub(in crate::derive) fn operators(cluster: &Cluster) -> Vec<Claim> {
    let (mut by_kind, mut claims) = (FxHashMap::default(), Vec::new());
    for (id, workload) in cluster.workloads().filter(|(_, it)| it.template.controller == Controller::Foreign)
    {
        for owner in workload.object.body["metadata"]["ownerReferences"].items() {
            let (group, kind) =
                (resources::split_api_version(owner["apiVersion"].str()).0, owner["kind"].str());
            let found = by_kind.entry((group, kind)).or_insert_with(|| {
                let mut profiles = cluster
                    .settings
                    .profiles
                    .resources(|it| it.each_kind().any(|it| it.0 == group && it.1 == kind));
                profiles.find_map(|profile| Some((operator_of(cluster, profile)?, profile.name.clone())))
            });
            if let Some((operator, profile)) = found.clone() {
                claims.push(Claim::of_workload(
                    cluster,
                    id,
                    What::IsMadeBy(operator),
                    Basis::Profile(profile),
                ));
            }
        }
    }
    claims
}

/// The routes that each program carries, the taints that it lifts, and what it shows of nodes.
pub(in crate::derive) fn machinery(cluster: &Cluster) -> Vec<Claim> {
    let (mut lifted, mut claims) = (FxHashSet::default(), Vec::new());
    for (id, program) in programs(cluster).filter(|(id, _)| cluster[*id].pods > 0) {
        let (machinery, basis) = (&program.machinery, Basis::of_program(program));
        // Of several workloads that run one program, any one will do.
        let keys = machinery.lifts_taints.iter().filter(|key| lifted.insert((&program.profile.name, *key)));
        let own =
            keys.cloned().map(What::Lifts).chain(machinery.carries_routes.iter().cloned().map(What::Carries));
        claims.extend(own.map(|what| Claim::of_workload(cluster, id, what, basis.clone())));
        let of_nodes = machinery.nodes.iter().flat_map(|facts| effects::on_nodes(facts, None));
        claims.extend(of_nodes.map(|what| Claim::of_cluster(&cluster[id].object, what, basis.clone())));
    }
    claims
}
