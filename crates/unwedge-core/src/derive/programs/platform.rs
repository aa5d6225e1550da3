//! The system workloads of the platform.

use std::sync::Arc;

use crate::cluster::{Basis, Cluster};
use crate::derive::claim::{About, Claim, What};
use crate::model::ObjectId;
use crate::profile::Capability;

/// The input's own provider of one of these takes the place of the platform's.
const REPLACEABLE: [Capability; 4] =
    [Capability::Network, Capability::ServiceRouting, Capability::Dns, Capability::Tunnel];

/// A live cluster shows its own.
pub(in crate::derive) fn workloads(cluster: &Cluster) -> Vec<Claim> {
    let Some(platform) = cluster.settings.platform.as_ref().filter(|_| cluster.observed.is_none()) else {
        return Vec::new();
    };
    let is_replaced = |capability: &Capability| {
        REPLACEABLE.contains(capability)
            && cluster.providers(*capability).iter().any(|id| !cluster[*id].is_chained())
    };
    let kept = platform.workloads.iter().filter(|system| !system.provides.first().is_some_and(is_replaced));
    let absent =
        kept.filter_map(|system| system.object()).filter(|object| !cluster.objects.contains_key(&object.id));
    let basis = Basis::Profile(platform.name.clone());
    absent
        .map(|it| Claim {
            about: About::Cluster,
            what: What::Has(Arc::new(it)),
            site: None,
            basis: basis.clone(),
        })
        .collect()
}

/// What those provide, or the workloads with their names.
pub(in crate::derive) fn providers(cluster: &Cluster) -> Vec<Claim> {
    let Some(platform) = &cluster.settings.platform else { return Vec::new() };
    let mut claims = Vec::new();
    for system in &platform.workloads {
        let Some(id) = cluster.workload(&ObjectId::of(&system.kind, &system.namespace, &system.name)) else {
            continue;
        };
        for capability in &system.provides {
            claims.push(Claim::of_workload(
                cluster,
                id,
                What::Provides(*capability),
                Basis::Profile(platform.name.clone()),
            ));
        }
    }
    claims
}
