//! Waits for a Service whose pods the input does not show, and for a host whose name it does not show.

use std::cell::LazyCell;

use rustc_hash::FxHashMap;

use super::guessed;
use crate::cluster::{Awaited, Cluster, Guess, Need, Workload, WorkloadId};
use crate::derive::claim::{About, Claim, What};
use crate::derive::routing::{self, behind_aliases, external_name, has_alias, service_named};
use crate::model::{Address, Object, ObjectId, Spec};

pub(in crate::derive) fn read(cluster: &Cluster) -> Vec<Claim> {
    let services = LazyCell::new(|| services_by_port(cluster));
    let mut claims = Vec::new();
    for (id, workload) in cluster.workloads() {
        for wait in &workload.waits {
            let guesses = match &wait.awaited {
                Awaited::Answer { address } => {
                    Vec::from_iter(unseen(cluster, workload, address).map(|service| {
                        (Need::UnseenService(service.clone()), Guess::UnseenService { workload: id, service })
                    }))
                }
                // Only what recovery starts from is worth a guess at each Service.
                Awaited::HiddenHost { port } if !cluster.serves_no_one(id) => {
                    let candidates = services.get(port).into_iter().flatten();
                    candidates.filter_map(|service| on_port(cluster, id, service, *port)).collect()
                }
                _ => Vec::new(),
            };
            for (need, guess) in guesses {
                let site = Some(workload.object.site(wait.field.clone()));
                claims.push(Claim {
                    about: About::Workload(id),
                    what: What::Needs(need),
                    site,
                    basis: guessed(guess),
                });
            }
        }
    }
    claims
}

/// The Service that `address` names for `client`, if nothing in the input is behind it.
fn unseen(cluster: &Cluster, client: &Workload, address: &str) -> Option<ObjectId> {
    let (address, home) = (Address::parse(address), &client.object.id.namespace);
    if cluster.is_whole() || address.is_literal() || has_alias(client, address.host) {
        return None;
    }
    let named = service_named(cluster, address.host, home).map(|service| behind_aliases(cluster, service));
    let host = named.and_then(external_name).unwrap_or(address.host);
    match named.filter(|service| external_name(service).is_none()) {
        Some(service) => {
            (has_selector(service) && cluster.behind(&service.id).is_empty()).then(|| service.id.clone())
        }
        None => named_like_a_service(cluster, host, home),
    }
}

fn has_selector(service: &Object) -> bool {
    matches!(&service.spec, Spec::Service(spec) if !spec.selector.is_empty())
}

/// `db`, `db.data.svc`, or `db.data` where `data` is a namespace. The API server's own Service has no pods.
fn named_like_a_service(cluster: &Cluster, host: &str, home: &str) -> Option<ObjectId> {
    let labels: Vec<&str> = host.split('.').take_while(|label| *label != "svc").collect();
    let has_svc_label = labels.len() < host.split('.').count();
    let is_namespace = |name: &str| has_svc_label || cluster.shows_namespace(name);
    let (name, namespace) = match labels[..] {
        [name] => (name, home),
        [name, namespace] | [_, name, namespace] if is_namespace(namespace) => (name, namespace),
        _ => return None,
    };
    (name != "kubernetes").then(|| ObjectId::of("Service", namespace, name))
}

/// Every Service is also listed under no port.
fn services_by_port(cluster: &Cluster) -> FxHashMap<Option<i64>, Vec<&ObjectId>> {
    let mut services: FxHashMap<Option<i64>, Vec<&ObjectId>> = FxHashMap::default();
    for service in cluster.of_kind("", "Service").filter(|it| !cluster.behind(&it.id).is_empty()) {
        let ports = service.body["spec"]["ports"].items().iter().filter_map(|entry| entry["port"].as_int());
        for port in ports.map(Some).chain([None]) {
            services.entry(port).or_default().push(&service.id);
        }
    }
    services
}

/// No pod that ever ran waits for its own Service.
fn on_port(
    cluster: &Cluster,
    id: WorkloadId,
    service: &ObjectId,
    port: Option<i64>,
) -> Option<(Need, Guess)> {
    let (route, _) = routing::for_pod(cluster, &cluster[id], &routing::host_of(service))?;
    let guess = Guess::HiddenHost { workload: id, service: service.clone(), port };
    (!cluster.behind(service).contains(&id)).then_some((Need::Service(route), guess))
}
