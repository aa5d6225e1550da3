//! The objects that programs make once they run. A server's own copy is newer knowledge than a profile's sketch.

use std::sync::Arc;

use super::requests::{basis_of, namespaces_of, with_operators};
use super::{by_profile_of, programs};
use crate::cluster::Cluster;
use crate::derive::claim::{About, Claim, What, name_of};
use crate::model::Origin;
use crate::profile::sketch;

/// What programs make whatever else is there.
pub(in crate::derive) fn registered(cluster: &Cluster) -> Vec<Claim> {
    let mut claims = Vec::new();
    for (id, program) in programs(cluster) {
        for object in &program.registers {
            // A policy or a setting that is laid over a cluster changes the webhooks that the server has now.
            let changes_webhooks = !program.is_as_observed && !object.webhooks().is_empty();
            if changes_webhooks || !cluster.objects.get(&object.id).is_some_and(|it| it.is_from_server()) {
                claims.push(Claim::of_workload(
                    cluster,
                    id,
                    What::Writes(object.clone()),
                    by_profile_of(program),
                ));
            }
        }
    }
    claims
}

/// What operators make of custom resources.
pub(in crate::derive) fn made(cluster: &Cluster) -> Vec<Claim> {
    let definitions: Vec<_> = cluster.crds().map(Arc::as_ref).collect();
    let mut claims = Vec::new();
    for (request, operator) in with_operators(cluster) {
        let asking = &request.object;
        if request.makes.items().is_empty() || cluster.has_evidence_of(asking) {
            continue;
        }
        let origin = Origin::Program {
            profile: request.profile.name.clone(),
            workload: operator.map(|id| cluster[id].object.id.clone()),
            request: Some(asking.id.clone()),
        };
        for namespace in namespaces_of(cluster, request) {
            for body in request.makes.items() {
                let (about, what) = match (sketch(body, origin.clone(), namespace, &definitions), operator) {
                    (Ok(object), _) if cluster.objects.contains_key(&object.id) => continue,
                    (Ok(object), Some(id)) => (About::Workload(id), What::Writes(object)),
                    (Ok(object), None) => (About::Cluster, What::Has(object)),
                    (Err(reason), _) => {
                        claims.push(super::failure(asking, &request.profile.name, reason));
                        continue;
                    }
                };
                claims.push(Claim { about, what, site: Some(name_of(asking)), basis: basis_of(request) });
            }
        }
    }
    claims
}
