//! What the policy kinds of network plugins do to the calls to a backend's pods. Each counts only for the pods that it selects.
//!
//! <https://docs.cilium.io/en/stable/security/policy/language/>, <https://docs.tigera.io/calico/latest/reference/resources/networkpolicy>,
//! <https://antrea.io/docs/main/docs/antrea-network-policy/>, <https://network-policy-api.sigs.k8s.io/reference/spec/>

use crate::cluster::{Basis, Cluster, IngressRule, Sources, Workload};
use crate::derive::claim::{About, Claim, What};
use crate::map;
use crate::model::{Object, Selector, Truth};
use crate::value::{Path, Text, Value, text};

const CILIUM: [&str; 2] = ["CiliumNetworkPolicy", "CiliumClusterwideNetworkPolicy"];

/// The other kinds, by API group. Of these it is read only whom they select.
const OTHERS: [(&str, &[&str]); 4] = [
    ("projectcalico.org", &["NetworkPolicy", "GlobalNetworkPolicy"]),
    ("crd.projectcalico.org", &["NetworkPolicy", "GlobalNetworkPolicy"]),
    ("crd.antrea.io", &["NetworkPolicy", "ClusterNetworkPolicy"]),
    ("policy.networking.k8s.io", &["AdminNetworkPolicy", "ClusterNetworkPolicy"]),
];

pub(in crate::derive) fn read(cluster: &Cluster) -> Vec<Claim> {
    let of_cilium: Vec<&Object> =
        CILIUM.iter().flat_map(|kind| cluster.of_kind("cilium.io", kind)).map(|it| &**it).collect();
    let of_others: Vec<&Object> = OTHERS
        .iter()
        .flat_map(|(group, kinds)| kinds.iter().flat_map(|kind| cluster.of_kind(group, kind)))
        .map(|it| &**it)
        .collect();
    let mut claims = Vec::new();
    for id in cluster.backend_workloads() {
        let workload = &cluster[id];
        let reaches = |policy: &&&Object| {
            let is_for_all = policy.id.kind != "NetworkPolicy" && policy.id.kind != CILIUM[0];
            is_for_all || policy.id.namespace == workload.object.id.namespace
        };
        let mut claim = |policy: &Object, field: Path, what| {
            claims.push(Claim {
                about: About::Workload(id),
                what,
                site: Some(policy.site(field)),
                basis: Basis::Stated,
            });
        };
        for policy in of_cilium.iter().filter(reaches) {
            let listed = (0..policy.body["specs"].items().len()).map(|at| Path::of("specs").index(at));
            for field in listed.chain([Path::of("spec")]) {
                for what in under_cilium(cluster, workload, policy.body.at(&field)) {
                    claim(policy, field.key("endpointSelector"), what);
                }
            }
        }
        for policy in
            of_others.iter().filter(reaches).filter(|it| may_open(cluster, workload, &it.body["spec"]))
        {
            claim(
                policy,
                Path::of("spec"),
                What::TakesCalls(IngressRule { from: Sources::Any, ports: Value::Null }),
            );
        }
    }
    claims
}

/// What one rule of a policy says about the pods of `workload`.
fn under_cilium(cluster: &Cluster, workload: &Workload, rule: &Value) -> Vec<What> {
    let selector = &rule["endpointSelector"];
    if selector.is_null() || !selects(&without_sources(selector), &identity(cluster, workload)) {
        return Vec::new();
    }
    let mut found: Vec<What> =
        rule["ingress"].items().iter().flat_map(ingress_rules).map(What::TakesCalls).collect();
    let has_ingress = ["ingress", "ingressDeny"].iter().any(|list| !rule[*list].items().is_empty());
    if has_ingress && rule["enableDefaultDeny"]["ingress"] != false.into() {
        found.push(What::IsIsolated);
    }
    found
}

/// The labels by which Cilium knows a pod.
fn identity(cluster: &Cluster, workload: &Workload) -> Value {
    let namespace = &workload.object.id.namespace;
    let of_namespace = cluster.namespace_labels(namespace);
    let of_namespace = of_namespace
        .entries()
        .iter()
        .map(|(key, value)| (text!("io.cilium.k8s.namespace.labels.{key}"), value.clone()));
    let own = map! {
        "io.kubernetes.pod.namespace" => namespace,
        "io.cilium.k8s.policy.serviceaccount" => &workload.template.service_account,
    };
    Value::map(of_namespace).merged(&workload.pod_labels()).merged(&own)
}

/// `k8s:app` and `any:app` both mean the pod's label `app`.
fn without_sources(selector: &Value) -> Value {
    let plain = |key: &str| {
        Text::from(key.strip_prefix("k8s:").or(key.strip_prefix("any:")).unwrap_or(key).replace(':', "."))
    };
    let labels =
        Value::map(selector["matchLabels"].entries().iter().map(|(key, value)| (plain(key), value.clone())));
    let terms: Value = selector["matchExpressions"]
        .items()
        .iter()
        .map(|it| it.with("key", plain(it["key"].str())))
        .collect();
    map! { "matchLabels" => labels, "matchExpressions" => terms }
}

/// One that cannot be read may select anything.
fn selects(selector: &Value, labels: &Value) -> bool {
    Selector::read(selector, &Path::default()).map_or(true, |it| it.matches(labels) != Truth::No)
}

/// Unlike in a NetworkPolicy, an empty rule allows nothing.
fn ingress_rules(rule: &Value) -> Vec<IngressRule> {
    let has = |field: &str| !rule[field].items().is_empty();
    let mut sources: Vec<Sources> =
        rule["fromEntities"].items().iter().filter_map(|it| of_entity(it.str())).collect();
    if has("fromCIDR") || has("fromCIDRSet") || has("fromGroups") {
        sources.push(Sources::Addresses);
    }
    if has("fromEndpoints") {
        sources.push(Sources::Pods);
    }
    let names_reserved =
        rule["fromEndpoints"].items().iter().any(|it| it.to_json().to_string().contains("reserved:"));
    let names_no_source = rule.entries().iter().all(|(field, _)| !field.starts_with("from"));
    if has("fromNodes") || names_reserved || (names_no_source && has("toPorts")) {
        sources.push(Sources::Any);
    }
    let ports: Value =
        rule["toPorts"].items().iter().flat_map(|it| it["ports"].items()).map(as_in_network_policy).collect();
    sources.into_iter().map(|from| IngressRule { from, ports: ports.clone() }).collect()
}

/// `host` is the pod's own node, from which calls get through anyway.
fn of_entity(entity: &str) -> Option<Sources> {
    match entity {
        "all" | "cluster" | "cluster-mesh" | "kube-apiserver" | "remote-node" => Some(Sources::Any),
        "world" | "world-ipv4" | "world-ipv6" => Some(Sources::Outside),
        _ => None,
    }
}

/// Port 0 stands for all, and `ANY` for every protocol.
fn as_in_network_policy(port: &Value) -> Value {
    let is_any = port["port"].str() == "0" || port["port"].as_int() == Some(0);
    let protocol = port["protocol"].as_str().filter(|it| *it != "ANY");
    map! { "port" => (!is_any).then(|| port["port"].clone()), "endPort" => &port["endPort"], "protocol" => protocol }
}

/// Whether a policy of Calico, of Antrea or of the admin API has a rule that lets something in, for the pods of `workload`.
fn may_open(cluster: &Cluster, workload: &Workload, spec: &Value) -> bool {
    let (labels, of_namespace) =
        (workload.pod_labels(), cluster.namespace_labels(&workload.object.id.namespace));
    let picks = |peer: &Value| {
        selects(&peer["podSelector"], &labels) && selects(&peer["namespaceSelector"], &of_namespace)
    };
    let (subject, applied_to) = (&spec["subject"], spec["appliedTo"].items());
    spec["ingress"].items().iter().any(|rule| matches!(rule["action"].str(), "Allow" | "Accept"))
        && may_select(spec["selector"].str(), &labels)
        && selects(&subject["namespaces"], &of_namespace)
        && picks(&subject["pods"])
        && (applied_to.is_empty() || applied_to.iter().any(picks))
}

/// Reads the parts of a Calico selector that are like `app == 'web'` or `has(app)`, and takes all else to hold.
fn may_select(selector: &str, labels: &Value) -> bool {
    let is_synthetic = |key: &str| key.starts_with("projectcalico.org/");
    let may_hold = |term: &str| match (
        term.split_once("=="),
        term.strip_prefix("has(").and_then(|it| it.strip_suffix(')')),
    ) {
        (Some((key, value)), _) => {
            is_synthetic(key.trim())
                || labels[key.trim()].as_str() == Some(value.trim().trim_matches(['\'', '"']))
        }
        (_, Some(key)) => is_synthetic(key) || labels.get(key.trim()).is_some(),
        _ => true,
    };
    let is_nested = selector.replace("has(", "").replace("all(", "").contains(['(', '!']);
    is_nested || selector.split("||").any(|all| all.split("&&").map(str::trim).all(may_hold))
}
