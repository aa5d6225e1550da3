//! What the cluster's own machinery needs before it works: names looked up, a way to the API server, its operator.

use super::routes::{Routes, looks_up, split_address, uses_cluster_dns};
use super::{add_dependencies, running};
use crate::cluster::{Cluster, Dependency, Need, Workload};
use crate::model::{Container, Controller, ObjectId, Origin};
use crate::profile::Capability::{Dns, Network, NodeSetup, Nodes, ServiceRouting};
use crate::value::Path;

/// client-go's in-cluster configuration reads this, which the kubelet sets to the Service's address.
const HOST_VARIABLE: &str = "KUBERNETES_SERVICE_HOST";
/// Each of these flags gives a program another address, or a file that may hold one.
const ADDRESS_FLAGS: [&str; 5] =
    ["master", "k8s-api-server", "k8s-api-server-urls", "kubeconfig", "kubeconfig-file"];
/// These get the addresses for pods from their cloud.
const CLOUD_CLIENTS: [&str; 3] = ["amazon-k8s-cni", "cilium/operator-aws", "cilium/operator-azure"];
/// The first address of each usual range for Services.
const USUAL_ADDRESSES: [&str; 4] = ["10.96.0.1", "10.43.0.1", "10.100.0.1", "172.30.0.1"];

pub(super) fn find(cluster: &mut Cluster, _: &Routes) {
    let operator = running(cluster, "cilium-operator");
    add_dependencies(cluster, |cluster, _, workload| {
        let readies_nodes = workload
            .provides
            .iter()
            .any(|it| matches!(it, Network | ServiceRouting | Dns | NodeSetup | Nodes));
        let is_machinery =
            readies_nodes || workload.runs("cilium-operator") || workload.runs("tigera-operator");
        if !is_machinery
            || workload.object.origin == Origin::Platform
            || workload.template.controller == Controller::Static
        {
            return Vec::new();
        }
        let Some(main) = workload.main_container() else { return Vec::new() };
        let of_operator = operator.filter(|_| workload.runs("cilium")).map(|id| {
            let need = Need::Workload { id, once: !needs_operator_for_addresses(cluster, workload) };
            workload.depending(&main.path().key("image"), need)
        });
        [cloud_api(cluster, workload), api_server(cluster, workload, main), of_operator]
            .into_iter()
            .flatten()
            .collect()
    });
}

fn cloud_api(cluster: &Cluster, workload: &Workload) -> Option<Dependency> {
    let calls_cloud = workload.provides.iter().any(|it| matches!(it, NodeSetup | Nodes))
        || workload
            .template
            .all_containers()
            .any(|it| CLOUD_CLIENTS.iter().any(|name| it.image().contains(name)));
    (calls_cloud && uses_cluster_dns(cluster, workload))
        .then(|| workload.depending(&Path::of("spec.dnsPolicy"), Need::Lookup("its cloud's API".into())))
}

fn api_server(cluster: &Cluster, workload: &Workload, main: Container<'_>) -> Option<Dependency> {
    let by_service = || workload.depending(&main.path().key("env"), Need::ApiServer);
    let Some(address) = stated_address(cluster, workload, main) else {
        // kube-proxy always has a file that says where to go, even if the input does not show it.
        return (!workload.runs("kube-proxy")).then(by_service);
    };
    let host = split_address(address).0;
    if host.starts_with("kubernetes.default") || USUAL_ADDRESSES.contains(&host) {
        return Some(by_service());
    }
    (host.contains('.') && looks_up(cluster, workload, host)).then(|| {
        workload.depending(
            &Path::of("spec.dnsPolicy"),
            Need::Lookup(format!("the API server's name, {host}").into()),
        )
    })
}

/// The API server's address as `container` is given it: empty if the input does not show it, none if it is not given.
fn stated_address<'a>(
    cluster: &'a Cluster,
    workload: &'a Workload,
    container: Container<'a>,
) -> Option<&'a str> {
    let config_map =
        |name: &str| cluster.objects.get(&ObjectId::of("ConfigMap", &workload.object.id.namespace, name));
    let in_environment = || {
        container.body["envFrom"].items().iter().find_map(|source| {
            match config_map(source["configMapRef"]["name"].str()) {
                Some(found) if !found.body["data"].is_null() => found.body["data"][HOST_VARIABLE].as_str(),
                None if source["configMapRef"]["optional"] == true.into() => None,
                _ => Some(""),
            }
        })
    };
    let mounted = || {
        workload
            .template
            .mounts
            .iter()
            .filter_map(|id| cluster.objects.get(id))
            .flat_map(|it| it.body["data"].entries())
    };
    let in_kubeconfig = || {
        mounted()
            .flat_map(|(_, file)| file.str().lines())
            .find_map(|line| line.trim().strip_prefix("server: "))
    };
    let in_settings = || {
        mounted().find(|(key, it)| ADDRESS_FLAGS.contains(&key.as_str()) && !it.str().is_empty()).map(|_| "")
    };
    let flagged = ADDRESS_FLAGS.into_iter().flat_map(|flag| container.flags(flag)).next();
    match flagged {
        Some(address) if address.contains("://") => Some(address),
        Some(_) => in_kubeconfig().or(Some("")),
        None if workload.runs("kube-proxy") => in_kubeconfig(),
        None => container
            .variable(HOST_VARIABLE)
            .map(|it| it["value"].str())
            .or_else(in_environment)
            .or_else(in_settings),
    }
}

/// Cilium's operator creates the CRDs once. In most modes it also gives each new node its range of addresses:
/// <https://docs.cilium.io/en/stable/internals/cilium_operator/>
fn needs_operator_for_addresses(cluster: &Cluster, agent: &Workload) -> bool {
    let config = cluster.objects.get(&ObjectId::of("ConfigMap", &agent.object.id.namespace, "cilium-config"));
    config.is_some_and(|it| {
        matches!(
            it.body["data"]["ipam"].str(),
            "cluster-pool" | "multi-pool" | "eni" | "azure" | "alibabacloud"
        )
    })
}
