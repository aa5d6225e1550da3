//! What drops the API server's calls to a backend: NetworkPolicies, or a platform's firewall.
//!
//! <https://kubernetes.io/docs/concepts/services-networking/network-policies/>

use crate::cluster::{Backend, Barrier, Cluster, Workload, WorkloadId, service_port};
use crate::model::{Call, Object, Selector, Truth};
use crate::profile::Capability;
use crate::value::{Path, Value};

/// These kinds can allow what no NetworkPolicy does.
const OTHER_POLICIES: [(&str, &str); 9] = [
    ("cilium.io", "CiliumNetworkPolicy"),
    ("cilium.io", "CiliumClusterwideNetworkPolicy"),
    ("projectcalico.org", "NetworkPolicy"),
    ("projectcalico.org", "GlobalNetworkPolicy"),
    ("crd.projectcalico.org", "NetworkPolicy"),
    ("crd.projectcalico.org", "GlobalNetworkPolicy"),
    ("crd.antrea.io", "ClusterNetworkPolicy"),
    ("policy.networking.k8s.io", "AdminNetworkPolicy"),
    ("policy.networking.k8s.io", "ClusterNetworkPolicy"),
];

/// A pod's port: its number and its name, as far as each is known.
struct Port<'a>(Option<i64>, Option<&'a str>);

pub(super) fn find(cluster: &mut Cluster) {
    for id in cluster.backends.indices() {
        let backend = &cluster[id];
        let barriers =
            backend.workloads.iter().map(|workload| barrier(cluster, backend, &cluster[*workload]));
        let for_all = barriers.collect::<Option<Vec<_>>>().and_then(|all| all.into_iter().next());
        // A live cluster may have rules that were not read, so there a call has to have failed too.
        let has_failed = || {
            let evidence = cluster.webhooks_of(id).filter_map(|it| {
                cluster.observed.as_ref()?.webhooks.get(&it.spec.key_in(&it.configuration.id))?.call.as_ref()
            });
            evidence.into_iter().any(|call| matches!(call, Call::Failed { .. }))
        };
        let is_live = cluster.objects.get(&backend.service).is_some_and(|it| cluster.has_evidence_of(it));
        cluster.backends[id].barrier = for_all.filter(|_| !is_live || has_failed());
    }
}

fn barrier(cluster: &Cluster, backend: &Backend, workload: &Workload) -> Option<Barrier> {
    let port = target_port(cluster.objects.get(&backend.service)?, backend.port, workload);
    let name = port.0.map(|number| number.to_string()).or(port.1.map(str::to_owned))?.into();
    let open = cluster.settings.platform.as_ref().map_or(&[][..], |platform| &platform.webhook_ports);
    if port.0.is_some_and(|number| !open.is_empty() && open.iter().all(|it| i64::from(*it) != number)) {
        return Some(Barrier { port: name, policy: None });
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
    let first =
        policies.first().filter(|_| !workload.template.host_network && is_enforced(cluster, namespace))?;
    let mut rules = policies.iter().flat_map(|policy| policy.body["spec"]["ingress"].items());
    let is_allowed = rules.any(|rule| {
        port.is_among(rule["ports"].items()) && may_be_api_server(cluster, namespace, rule["from"].items())
    });
    (!is_allowed).then(|| Barrier { port: name, policy: Some(first.site(Path::of("spec.podSelector"))) })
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

/// Flannel alone enforces no policy, and a plugin's own kinds may open what a NetworkPolicy closes.
fn is_enforced(cluster: &Cluster, namespace: &str) -> bool {
    let plugins = cluster.providers(Capability::Network);
    let is_flannel =
        |id: &WorkloadId| cluster[*id].template.all_containers().all(|it| it.image().contains("flannel"));
    let mut others = OTHER_POLICIES.iter().flat_map(|(group, kind)| cluster.of_kind(group, kind));
    (plugins.is_empty() || !plugins.iter().all(is_flannel))
        && !others.any(|it| {
            it.id.namespace == namespace || it.id.kind.contains("Global") || it.id.namespace.is_empty()
        })
}

/// The calls come from a node's address, or through a tunnel's pods. Plugins differ in which peers match those,
/// so only a rule for named applications certainly does not.
fn may_be_api_server(cluster: &Cluster, home: &str, peers: &[Value]) -> bool {
    let is_of_system = |peer: &Value| match Selector::read(peer, &Path::of("namespaceSelector")) {
        _ if peer["namespaceSelector"].is_null() => {
            home == "kube-system" && !cluster.providers(Capability::Tunnel).is_empty()
        }
        Ok(selector) => {
            let names_system =
                |text: &str| ["kube-system", "apiserver", "host-network"].iter().any(|it| text.contains(it));
            selector.matches(&cluster.namespace_labels("kube-system")) != Truth::No
                || selector.terms.iter().any(|term| !term.excludes() && names_system(&term.to_string()))
        }
        Err(_) => true,
    };
    peers.is_empty() || peers.iter().any(|peer| !peer["ipBlock"].is_null() || is_of_system(peer))
}
