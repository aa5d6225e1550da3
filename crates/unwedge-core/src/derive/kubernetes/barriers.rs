//! What drops the API server's calls to a backend: NetworkPolicies, or a platform's firewall.
//!
//! <https://kubernetes.io/docs/concepts/services-networking/network-policies/>

use std::cell::LazyCell;
use std::net::IpAddr;
use std::sync::Arc;

use ipnet::IpNet;

use crate::cluster::{Backend, BackendId, Basis, Cluster, Sources, Way, Workload, WorkloadId, service_port};
use crate::derive::claim::{About, Claim, What};
use crate::model::{Call, Object, Selector, Site, Term, Truth};
use crate::profile::Capability;
use crate::scheduler::Scheduler;
use crate::value::{Path, Text, Value};

const CONTROL_PLANE_LABELS: [&str; 2] =
    ["node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master"];

/// A pod's port: its number and its name, as far as each is known.
struct Port<'a>(Option<i64>, Option<&'a str>);

/// Where the API server's calls come from.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::derive) enum Caller {
    /// A node of the cluster.
    Node,
    /// That, or an address outside the cluster, or the pods of a tunnel.
    Any,
}

pub(in crate::derive) fn read(cluster: &Cluster) -> Vec<Claim> {
    let is_on_nodes = cluster
        .settings
        .platform
        .as_ref()
        .map_or(!control_plane_nodes(cluster).is_empty(), |it| it.api_server_is_on_nodes);
    barriers(
        cluster,
        if is_on_nodes && cluster.providers(Capability::Tunnel).is_empty() {
            Caller::Node
        } else {
            Caller::Any
        },
    )
}

pub(in crate::derive) fn barriers(cluster: &Cluster, caller: Caller) -> Vec<Claim> {
    let scheduler = LazyCell::new(|| Scheduler::new(cluster));
    // A pod's own node always gets through, which helps only if every API server is there.
    let is_beside_api_server = |id: WorkloadId| {
        let only = || scheduler.as_ref()?.only_node_of(id);
        let is_alone = || cluster.of_kind("", "Node").count() == 1;
        caller == Caller::Node
            && only().is_some_and(|node| {
                is_alone() || control_plane_nodes(cluster).iter().map(|it| &it.id.name).eq([node])
            })
    };
    let of_backend = |(id, backend): (BackendId, &Backend)| {
        let barriers = backend
            .workloads
            .iter()
            .map(|id| barrier(cluster, backend, *id, caller).filter(|_| !is_beside_api_server(*id)));
        let (port, policy) = barriers.collect::<Option<Vec<_>>>()?.into_iter().next()?;
        let is_live = cluster.objects.get(&backend.service).is_some_and(|it| cluster.has_evidence_of(it));
        let basis = match (&policy, &cluster.settings.platform) {
            // A live cluster may have rules that were not read, so there a call has to have failed too.
            _ if is_live => has_failed_call(cluster, id).then_some(Basis::Observed)?,
            (None, Some(platform)) => Basis::Profile(platform.name.clone()),
            _ => Basis::Stated,
        };
        Some(Claim { about: About::Backend(id), what: What::IsBarred(port), site: policy, basis })
    };
    cluster.backends().filter(|(_, backend)| backend.way == Way::Service).filter_map(of_backend).collect()
}

fn control_plane_nodes(cluster: &Cluster) -> Vec<&Arc<Object>> {
    let nodes = cluster
        .of_kind("", "Node")
        .filter(|it| CONTROL_PLANE_LABELS.iter().any(|key| it.labels().get(key).is_some()));
    nodes.collect()
}

fn has_failed_call(cluster: &Cluster, id: BackendId) -> bool {
    let mut calls = cluster.webhooks_of(id).filter_map(|it| {
        cluster.observed.as_ref()?.webhooks.get(&it.spec.key_in(&it.configuration.id))?.call.as_ref()
    });
    calls.any(|call| matches!(call, Call::Failed { .. }))
}

/// The port that calls do not get to, and the policy that sees to that; none if it is the platform's firewall.
fn barrier(
    cluster: &Cluster,
    backend: &Backend,
    id: WorkloadId,
    caller: Caller,
) -> Option<(Text, Option<Site>)> {
    let workload = &cluster[id];
    let port = target_port(cluster.objects.get(&backend.service)?, backend.port, workload);
    let name = port.0.map(|number| number.to_string()).or(port.1.map(str::to_owned))?.into();
    let open = cluster.settings.platform.as_ref().map_or(&[][..], |platform| &platform.webhook_ports);
    if port.0.is_some_and(|number| !open.is_empty() && open.iter().all(|it| i64::from(*it) != number)) {
        return Some((name, None));
    }
    let (namespace, labels) = (&workload.object.id.namespace, workload.pod_labels());
    let isolates = |policy: &&Object| {
        let (spec, types) = (&policy.body["spec"], policy.body["spec"]["policyTypes"].items());
        policy.id.namespace == *namespace
            && (types.is_empty() || types.contains(&"Ingress".into()))
            && selects(spec, "podSelector", &labels)
    };
    let policies: Vec<&Object> =
        cluster.of_kind("networking.k8s.io", "NetworkPolicy").map(|it| &**it).filter(isolates).collect();
    let of_plugin = cluster.plugin_policies.get(&id);
    let first = policies
        .first()
        .map(|it| it.site(Path::of("spec.podSelector")))
        .or_else(|| of_plugin?.isolated_by.clone());
    let first = first.filter(|_| !workload.template.host_network && may_be_enforced(cluster, namespace))?;
    // Most plugins see a node's address as any other, and may see it as a pod's.
    let has_own_identity = caller == Caller::Node && !ip_blocks_match_nodes(cluster);
    let mut rules = policies.iter().flat_map(|policy| policy.body["spec"]["ingress"].items());
    let is_allowed = rules.any(|rule| {
        let peers = rule["from"].items();
        port.is_among(rule["ports"].items())
            && (peers.is_empty()
                || (!has_own_identity && may_be_api_server(cluster, caller, namespace, peers)))
    });
    let is_allowed_by_plugin = of_plugin.iter().flat_map(|it| &it.rules).any(|rule| {
        let is_among_sources = match rule.from {
            Sources::Any => true,
            Sources::Addresses => !has_own_identity,
            Sources::Outside => caller == Caller::Any,
            Sources::Pods => !cluster.providers(Capability::Tunnel).is_empty(),
        };
        is_among_sources && port.is_among(rule.ports.items())
    });
    (!is_allowed && !is_allowed_by_plugin).then_some((name, Some(first)))
}

fn ip_blocks_match_nodes(cluster: &Cluster) -> bool {
    let mut programs = cluster.providers(Capability::Network).iter().flat_map(|id| &cluster[*id].programs);
    programs.all(|program| program.machinery.ip_blocks_match_nodes != Some(false))
}

fn selects(parent: &Value, field: &str, labels: &Value) -> bool {
    Selector::read(parent, &Path::of(field)).is_ok_and(|selector| selector.matches(labels) != Truth::No)
}

fn target_port<'a>(service: &'a Object, port: i64, workload: &'a Workload) -> Port<'a> {
    let entry = service_port(service, port);
    let target = entry.map_or(&Value::Null, |entry| &entry["targetPort"]);
    let number = target.as_int().or(target.str().parse().ok()).or(target.is_null().then_some(port));
    let mut declared =
        workload.template.all_containers().flat_map(|container| container.body["ports"].items());
    match number {
        Some(_) => Port(
            number,
            declared.find(|it| it["containerPort"].as_int() == number).and_then(|it| it["name"].as_str()),
        ),
        None => Port(
            declared.find(|it| it["name"] == *target).and_then(|it| it["containerPort"].as_int()),
            target.as_str(),
        ),
    }
}

impl Port<'_> {
    fn is_among(&self, ports: &[Value]) -> bool {
        let is_it =
            |entry: &Value| match (entry["port"].as_int().or(entry["port"].str().parse().ok()), self.0) {
                _ if !matches!(entry["protocol"].str(), "" | "TCP") => false,
                (Some(first), Some(own)) => {
                    (first..=entry["endPort"].as_int().unwrap_or(first)).contains(&own)
                }
                (Some(_), None) => true,
                (None, _) => entry["port"].is_null() || entry["port"].as_str() == self.1,
            };
        ports.is_empty() || ports.iter().any(is_it)
    }
}

/// Some plugins enforce no policy, and a kind that a profile describes may open what a NetworkPolicy closes.
fn may_be_enforced(cluster: &Cluster, namespace: &str) -> bool {
    let is_opened = [namespace, ""].iter().any(|it| cluster.open_namespaces.contains(*it));
    !is_opened && is_enforced(cluster) != Some(false)
}

/// Whether the input's programs enforce NetworkPolicies; none if their profiles do not settle that.
pub(in crate::derive) fn is_enforced(cluster: &Cluster) -> Option<bool> {
    if let Some(declared) = cluster.settings.enforces_network_policies {
        return Some(declared);
    }
    let of = |workload: &Workload| {
        workload.programs.iter().filter_map(|it| it.machinery.enforces_network_policy).max()
    };
    if cluster.workloads().any(|(_, workload)| of(workload) == Some(true)) {
        return Some(true);
    }
    let plugins = cluster.providers(Capability::Network).iter().map(|id| &cluster[*id]);
    let answers: Option<Vec<bool>> = plugins.filter(|plugin| !plugin.is_chained()).map(of).collect();
    answers?.first().copied()
}

/// The calls come from a node's address, or through a tunnel's pods. Plugins differ in which peers match those,
/// so only a rule for named applications, or for other addresses, certainly does not.
fn may_be_api_server(cluster: &Cluster, caller: Caller, home: &str, peers: &[Value]) -> bool {
    let is_of_system = |peer: &Value| match Selector::read(peer, &Path::of("namespaceSelector")) {
        _ if peer["namespaceSelector"].is_null() => {
            home == "kube-system" && !cluster.providers(Capability::Tunnel).is_empty()
        }
        Ok(selector) => {
            selector.matches(&cluster.namespace_labels("kube-system")) != Truth::No
                || selector.terms.iter().any(|term| names_api_server(cluster, term))
        }
        Err(_) => true,
    };
    peers.iter().any(|peer| match peer.get("ipBlock") {
        Some(block) => caller == Caller::Any || may_hold_control_plane(cluster, block),
        None => is_of_system(peer),
    })
}

/// A node's calls carry its own address, or with an overlay its address in the pod network.
fn may_hold_control_plane(cluster: &Cluster, block: &Value) -> bool {
    let network = |text: &Value| text.str().parse::<IpNet>().ok();
    let Some(range) = network(&block["cidr"]) else { return true };
    let holes = Vec::from_iter(block["except"].items().iter().filter_map(network));
    let may_hold = |node: &Arc<Object>| {
        let addresses = Vec::from_iter(node.node_addresses().filter_map(|it| it.parse::<IpAddr>().ok()));
        let mut within = addresses.iter().filter(|it| range.contains(*it)).peekable();
        let may_be_pod_network = match network(&node.body["spec"]["podCIDR"]) {
            Some(own) if own.contains(&range) || range.contains(&own) => {
                !holes.iter().any(|it| it.contains(&own))
            }
            // Some plugins hand out addresses from a private range of their own.
            _ => {
                within.peek().is_none()
                    && !matches!(range.addr(), IpAddr::V4(first) if !first.is_private() && first.octets()[0] != 100)
            }
        };
        addresses.is_empty()
            || may_be_pod_network
            || within.any(|address| !holes.iter().any(|it| it.contains(address)))
    };
    let nodes = control_plane_nodes(cluster);
    nodes.is_empty() || nodes.into_iter().any(may_hold)
}

/// Whether `term` asks for a label by which some platform means its API server.
fn names_api_server(cluster: &Cluster, term: &Term) -> bool {
    let mut labels = cluster.possible_platforms().flat_map(|platform| &platform.api_server_labels);
    let is_asked_for = |label: &Text| match label.split_once('=') {
        Some((key, value)) => term.key == key && term.values.iter().any(|it| it == value),
        None => term.key == *label,
    };
    !term.excludes() && labels.any(is_asked_for)
}
