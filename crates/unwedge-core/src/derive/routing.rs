//! Where in the cluster an address leads: to a Service, by its name, its IP or a node port, or through an ingress;
//! or to a workload, by its host port.

use std::rc::Rc;

use crate::cluster::{Basis, Cluster, Route, Workload};
use crate::model::{Address, Object, ObjectId};
use crate::value::{Text, text};

/// A longer chain of ExternalNames is taken for a loop.
const MOST_ALIASES: usize = 8;

/// Whether a workload's pods look names up in cluster DNS, and not through their node:
/// <https://kubernetes.io/docs/concepts/services-networking/dns-pod-service/#pod-s-dns-policy>
pub(super) fn uses_cluster_dns(cluster: &Cluster, workload: &Workload) -> bool {
    let spec = &workload.template.body["spec"];
    match spec["dnsPolicy"].str() {
        "Default" => false,
        "ClusterFirstWithHostNet" => true,
        "None" => {
            let servers = spec["dnsConfig"]["nameservers"].items();
            !servers.is_empty() && servers.iter().all(|it| cluster.service_at(it.str(), 53).is_some())
        }
        _ => !workload.template.host_network,
    }
}

/// Whether a workload's pods ask their node for `host`, although it is a Service's name.
pub(super) fn cannot_resolve(cluster: &Cluster, workload: &Workload, host: &str) -> bool {
    let has_own_servers = !workload.template.body["spec"]["dnsConfig"]["nameservers"].items().is_empty();
    !uses_cluster_dns(cluster, workload)
        && !has_own_servers
        && !has_alias(workload, host)
        && service_named(cluster, host, &workload.object.id.namespace).is_some()
}

/// Whether a workload's pods have to ask cluster DNS for the host of `address`.
pub(super) fn looks_up(cluster: &Cluster, workload: &Workload, address: &Address<'_>) -> bool {
    !address.is_literal() && uses_cluster_dns(cluster, workload) && !has_alias(workload, address.host)
}

pub(super) fn has_alias(workload: &Workload, host: &str) -> bool {
    let aliases = workload.template.body["spec"]["hostAliases"].items();
    aliases.iter().flat_map(|it| it["hostnames"].items()).any(|alias| alias.str() == host)
}

/// The Service that `host` names for a pod in `namespace`, also by way of one of its pods.
pub(super) fn service_named<'a>(cluster: &'a Cluster, host: &str, namespace: &str) -> Option<&'a Object> {
    let find =
        |name, namespace| cluster.objects.get(&ObjectId::of("Service", namespace, name)).map(|it| &**it);
    let labels: Vec<&str> = host.split('.').take_while(|label| *label != "svc").collect();
    match labels[..] {
        [name] => find(name, namespace),
        [first, second] => {
            find(first, second).or_else(|| find(second, namespace).filter(|it| is_headless(it)))
        }
        [_, name, namespace] => find(name, namespace).filter(|it| is_headless(it)),
        _ => None,
    }
}

/// The name by which a pod in any namespace finds `service`.
pub(super) fn host_of(service: &ObjectId) -> Text {
    text!("{}.{}.svc", service.name, service.namespace)
}

pub(super) fn is_headless(service: &Object) -> bool {
    service.body["spec"]["clusterIP"].str() == "None"
}

/// The name that `service` is an alias of, if it is an ExternalName.
pub(super) fn external_name(service: &Object) -> Option<&str> {
    let spec = &service.body["spec"];
    spec["externalName"]
        .as_str()
        .filter(|_| spec["type"].str() == "ExternalName")
        .map(|it| it.trim_end_matches('.'))
}

/// The last Service of the input that `service` leads to by ExternalNames, or `service` itself.
pub(super) fn behind_aliases<'a>(cluster: &'a Cluster, service: &'a Object) -> &'a Object {
    let aliased = |service: &&'a Object| service_named(cluster, external_name(service)?, "");
    std::iter::successors(Some(service), aliased).take(MOST_ALIASES).last().unwrap_or(service)
}

/// Where `address` leads for the pods of `client`, and the basis of the rule that leads it there.
pub(super) fn for_pod(cluster: &Cluster, client: &Workload, address: &str) -> Option<(Route, Basis)> {
    let address = Address::parse(address);
    let (route, basis) = match service_named(cluster, address.host, &client.object.id.namespace) {
        _ if address.is_loopback() || has_alias(client, address.host) => return None,
        Some(service) => (direct(behind_aliases(cluster, service)), Basis::Enforced),
        None => by_address(cluster, &address)?,
    };
    Some((Route { is_looked_up: looks_up(cluster, client, &address), ..route }, basis))
}

/// Where `address` leads for a kubelet, which does not use cluster DNS unless its node is set up so.
pub(super) fn for_node(cluster: &Cluster, address: &str) -> Option<(Route, Basis)> {
    let address = Address::parse(address);
    match service_named(cluster, address.host, "").filter(|_| address.host.split('.').any(|it| it == "svc")) {
        Some(service) => Some((direct(service), Basis::Enforced)),
        None => by_address(cluster, &address),
    }
}

fn by_address(cluster: &Cluster, address: &Address<'_>) -> Option<(Route, Basis)> {
    if address.is_literal() {
        let port = address.effective_port().unwrap_or(443);
        let by_service =
            cluster.service_at(address.host, port).or_else(|| cluster.service_at("localhost", port));
        let route = match by_service {
            Some((service, _)) => direct(&cluster.objects[&service]),
            None => {
                let workload = cluster.at_host_port(port).filter(|_| address.is_loopback())?;
                Route { is_routed: false, ..direct(&cluster.objects[&workload]) }
            }
        };
        return Some((route, Basis::Stated));
    }
    let rule = cluster.route_rule(address)?;
    let proxies = cluster.carriers_of(&rule.controller);
    let route = Route { is_routed: false, proxies, ..direct(cluster.objects.get(&rule.service)?) };
    Some((route, rule.basis.clone()))
}

fn direct(service: &Object) -> Route {
    Route {
        service: service.id.clone(),
        is_looked_up: false,
        is_routed: !is_headless(service),
        proxies: Rc::default(),
    }
}
