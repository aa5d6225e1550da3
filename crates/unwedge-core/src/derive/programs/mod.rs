//! What profiles say, and what takes real logic: Kyverno's webhooks, and the policies of network plugins.

pub(super) mod api_server;
pub(super) mod certificates;
pub(super) mod draft;
pub(super) mod effects;
pub(super) mod injectors;
mod kyverno;
pub(super) mod labels;
pub(super) mod needs;
pub(super) mod network_policies;
pub(super) mod objects;
pub(super) mod platform;
pub(super) mod policies;
pub(super) mod proxies;
pub(super) mod readiness;
pub(super) mod recognition;
pub(super) mod requests;
pub(super) mod rewrites;
pub(super) mod roles;
pub(super) mod routes;
pub(super) mod secrets;
pub(super) mod storage;

use super::claim::{Claim, What};
use crate::cluster::{Basis, Cluster, WorkloadId};
use crate::model::Object;
use crate::profile::{ProfileError, Program};
use crate::value::Text;

/// Every recognised program, with its workload.
fn programs(cluster: &Cluster) -> impl Iterator<Item = (WorkloadId, &Program)> {
    cluster.workloads().flat_map(|(id, workload)| workload.programs.iter().map(move |program| (id, program)))
}

/// The first workload that runs the program of this profile.
fn running(cluster: &Cluster, profile: &str) -> Option<WorkloadId> {
    cluster.workloads().find(|(_, it)| it.pods > 0 && it.runs(profile)).map(|(id, _)| id)
}

/// The claim that a profile cannot be applied to `object`.
fn failure(object: &Object, profile: &Text, reason: String) -> Claim {
    let error = ProfileError { profile: profile.clone(), workload: object.id.clone().into(), reason };
    Claim::of_cluster(object, What::ProfileFails(error), Basis::Profile(profile.clone()))
}
