//! What it takes until a wait ends, whether a command, a profile or the user has told of it.

use super::claim::{About, Claim, What};
use super::routing::{self, cannot_resolve, is_headless, looks_up};
use crate::cluster::{Awaited, Basis, Cluster, Need, Route, Wait, WorkloadId};
use crate::model::{Address, Controller, ObjectId, Origin};
use crate::value::Text;

pub(super) fn read(cluster: &Cluster) -> Vec<Claim> {
    let mut claims = Vec::new();
    for (id, workload) in cluster.workloads() {
        for wait in &workload.waits {
            for (need, basis) in needs(cluster, id, wait) {
                claims.push(Claim {
                    about: About::Workload(id),
                    what: What::Needs(need),
                    site: Some(workload.object.site(wait.field.clone())),
                    basis: Basis::weakest([&wait.basis, &basis]),
                });
            }
        }
    }
    claims
}

/// What one wait of the workload `id` needs, each with the basis of the way there.
pub(super) fn needs(cluster: &Cluster, id: WorkloadId, wait: &Wait) -> Vec<(Need, Basis)> {
    let plain = |needs: Vec<Need>| needs.into_iter().map(|need| (need, Basis::Enforced)).collect();
    match &wait.awaited {
        Awaited::Answer { address } => at_address(cluster, id, wait, address),
        Awaited::Lookup { host } => at_address(cluster, id, wait, host),
        Awaited::Object { kind, namespace, name } => {
            plain(of_object(cluster, id, &ObjectId::of(kind, namespace, name)))
        }
        Awaited::Selection { kind, namespace, selector } => {
            let local = cluster.workloads_in(namespace).iter().copied();
            let selected = local.filter(|other| *other != id && is_selected(cluster, *other, kind, selector));
            plain(selected.map(|other| of_workload(cluster, other)).collect())
        }
        Awaited::HiddenHost { .. } => Vec::new(),
    }
}

fn at_address(cluster: &Cluster, id: WorkloadId, wait: &Wait, text: &str) -> Vec<(Need, Basis)> {
    let (workload, address) = (&cluster[id], Address::parse(text));
    let host = Text::from(address.host);
    let mut needs = Vec::new();
    // Only a command shows the very name that is dialled, and how peers go about their wait.
    let is_stated = wait.basis == Basis::Stated;
    if is_stated && cannot_resolve(cluster, workload, &host) {
        needs.push((Need::UnknownName { host: host.clone() }, Basis::Enforced));
    }
    let is_needed = |route: &Route| {
        let is_found_anyway =
            matches!(wait.awaited, Awaited::Lookup { .. }) && !lists_only_ready_pods(cluster, route);
        let is_own_set = is_stated && is_among_peers(cluster, id, route);
        !(is_found_anyway || is_own_set || cluster.behind(&route.service).is_empty())
    };
    match routing::for_pod(cluster, workload, text) {
        Some((route, basis)) if is_needed(&route) => needs.push((Need::Service(route), basis)),
        _ if looks_up(cluster, workload, &address) => needs.push((Need::Lookup(host), Basis::Enforced)),
        _ => {}
    }
    needs
}

/// A headless Service's name is found only once it has an address to give.
fn lists_only_ready_pods(cluster: &Cluster, route: &Route) -> bool {
    is_headless(&cluster.objects[&route.service]) && !publishes_unready_pods(cluster, route)
}

fn publishes_unready_pods(cluster: &Cluster, route: &Route) -> bool {
    cluster.objects[&route.service].body["spec"]["publishNotReadyAddresses"] == true.into()
}

/// A member of a set that waits for its peers tells the first one apart, perhaps in a way that is not read here.
fn is_among_peers(cluster: &Cluster, id: WorkloadId, route: &Route) -> bool {
    let is_set = cluster[id].template.controller == Controller::StatefulSet && cluster[id].pods > 1;
    cluster.behind(&route.service).contains(&id) && (is_set || publishes_unready_pods(cluster, route))
}

fn of_object(cluster: &Cluster, own: WorkloadId, target: &ObjectId) -> Vec<Need> {
    if let Some(id) = cluster.workload_called(target) {
        return vec![of_workload(cluster, id)];
    }
    if target.is_core("Service") {
        let route =
            Route { service: target.clone(), is_looked_up: false, is_routed: false, proxies: [].into() };
        let is_needed = !cluster.behind(target).is_empty() && !is_among_peers(cluster, own, &route);
        return if is_needed { vec![Need::Service(route)] } else { Vec::new() };
    }
    let Some(object) = cluster.object_called(target) else { return Vec::new() };
    // To need a database's custom resource is to need the pods that its operator makes of it.
    let is_made_of_it = |id: &&WorkloadId| matches!(&cluster[**id].object.origin, Origin::Program { request: Some(it), .. } if it == object);
    let made = cluster.workloads_in(&object.namespace).iter().filter(is_made_of_it);
    made.map(|id| of_workload(cluster, *id)).chain([Need::Object(object.clone())]).collect()
}

fn of_workload(cluster: &Cluster, id: WorkloadId) -> Need {
    Need::Workload { id, once: cluster[id].template.controller == Controller::Job }
}

fn is_selected(cluster: &Cluster, id: WorkloadId, kind: &str, selector: &str) -> bool {
    let workload = &cluster[id];
    let labels = match kind {
        "Pod" => workload.template.labels(),
        _ if workload.object.id.kind == kind => workload.object.labels(),
        _ => return false,
    };
    let holds = |term: &str| {
        term.split_once('=').is_some_and(|(key, it)| labels[key].as_str() == Some(it.trim_start_matches('=')))
    };
    workload.pods > 0 && selector.split(',').all(holds)
}
