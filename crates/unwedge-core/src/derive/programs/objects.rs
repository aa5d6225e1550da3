//! The objects that programs make once they run. A server's own copy is newer knowledge than a profile's sketch.

use std::cell::LazyCell;
use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::programs;
use super::requests::{basis_of, is_for_namespace, with_operators};
use crate::cluster::{Basis, Cluster};
use crate::derive::claim::{About, Claim, What, name_of};
use crate::derive::declared;
use crate::model::Origin;
use crate::profile::sketch;
use crate::value::Text;

/// What programs make whatever else is there.
pub(in crate::derive) fn registered(cluster: &Cluster) -> Vec<Claim> {
    let mut claims = Vec::new();
    for (id, program) in programs(cluster) {
        let reconfigured = &cluster.settings.reconfigured;
        let is_as_observed = program.is_as_observed
            && !program.read.iter().chain([&cluster[id].object.id]).any(|it| reconfigured.contains(it));
        for object in &program.registers {
            // A policy or a setting that is laid over a cluster changes the webhooks that the server has now.
            let changes_webhooks = !is_as_observed && !object.webhooks().is_empty();
            if changes_webhooks || !cluster.objects.get(&object.id).is_some_and(|it| it.is_from_server()) {
                claims.push(Claim::of_workload(
                    cluster,
                    id,
                    What::Writes(object.clone()),
                    Basis::of_program(program),
                ));
            }
        }
    }
    claims
}

/// What operators make of custom resources.
pub(in crate::derive) fn made(cluster: &Cluster) -> Vec<Claim> {
    let definitions: Vec<_> = cluster.crds().map(Arc::as_ref).collect();
    let (needed, mut claims) = (LazyCell::new(|| namespaces_in_need(cluster)), Vec::new());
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
        for body in request.makes.items() {
            // A bundle may go to thousands of namespaces. Only the copies that something needs can matter.
            let namespaces: Vec<&Text> = match request.namespaces {
                None => vec![&asking.id.namespace],
                Some(_) => {
                    let users =
                        needed.get(&(body["kind"].str().into(), body["metadata"]["name"].str().into()));
                    users
                        .into_iter()
                        .flatten()
                        .filter(|name| is_for_namespace(cluster, request, name))
                        .collect()
                }
            };
            for namespace in namespaces {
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

/// For the kind and name of each object that a workload needs, the namespaces in which one does.
fn namespaces_in_need(cluster: &Cluster) -> FxHashMap<(Text, Text), IndexSet<Text>> {
    let mounted = cluster.workloads().flat_map(|(_, workload)| workload.needs()).cloned();
    let mut namespaces: FxHashMap<(Text, Text), IndexSet<Text>> = FxHashMap::default();
    for id in mounted.chain(declared::targets(cluster)) {
        namespaces.entry((id.kind, id.name)).or_default().insert(id.namespace);
    }
    namespaces
}
