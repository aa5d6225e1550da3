//! What the cluster's own machinery needs before it works: a way to the API server, and to its cloud.

use super::programs;
use crate::cluster::{Basis, Cluster, Need, Workload, WorkloadId};
use crate::derive::claim::{Claim, What};
use crate::derive::routing::{looks_up, uses_cluster_dns};
use crate::model::{Address, Container, Controller, ObjectId};
use crate::profile::Capability::{Dns, Network, NodeSetup, Nodes, ServiceRouting};
use crate::profile::{ApiAccess, Program};
use crate::value::{Path, Value, text};

/// client-go's in-cluster configuration reads this, which the kubelet sets to the Service's address.
const HOST_VARIABLE: &str = "KUBERNETES_SERVICE_HOST";
/// Each of these flags gives a program another address, or a file that may hold one.
const ADDRESS_FLAGS: [&str; 5] =
    ["master", "k8s-api-server", "k8s-api-server-urls", "kubeconfig", "kubeconfig-file"];
/// The first address of each usual range for Services.
const USUAL_ADDRESSES: [&str; 4] = ["10.96.0.1", "10.43.0.1", "10.100.0.1", "172.30.0.1"];

/// What a container is told of the API server's address.
enum Told {
    Nothing,
    /// Something that the input does not show.
    Hidden,
    Address(String),
}

pub(in crate::derive) fn read(cluster: &Cluster) -> Vec<Claim> {
    let (mut claims, mut last) = (Vec::new(), None);
    for (id, program) in
        programs(cluster).filter(|(id, _)| cluster[*id].template.controller != Controller::Static)
    {
        if program.machinery.calls_cloud || program.provides.iter().any(|it| matches!(it, NodeSetup | Nodes))
        {
            claims.extend(cloud_lookup(cluster, id, Basis::of_program(program)));
        }
        // Several profiles may describe one program.
        if let Some(access) = access_of(program).filter(|_| last != Some(id)) {
            last = Some(id);
            let container = cluster[id]
                .template
                .all_containers()
                .find(|it| !it.is_init && it.position == program.container);
            claims.extend(
                container.and_then(|it| api_server(cluster, id, it, access, Basis::of_program(program))),
            );
        }
    }
    claims
}

/// How `program` finds the API server, if it runs before the cluster's network, DNS or nodes do.
pub(in crate::derive) fn access_of(program: &Program) -> Option<ApiAccess> {
    let readies_nodes =
        program.provides.iter().any(|it| matches!(it, Network | ServiceRouting | Dns | NodeSetup | Nodes));
    program.machinery.calls_api_server.or(readies_nodes.then_some(ApiAccess::InCluster))
}

/// The claim that a workload looks up its cloud's API in cluster DNS, if it would.
pub(in crate::derive) fn cloud_lookup(cluster: &Cluster, id: WorkloadId, basis: Basis) -> Option<Claim> {
    let what = What::Needs(Need::Lookup("its cloud's API".into()));
    uses_cluster_dns(cluster, &cluster[id])
        .then(|| Claim::of_pod(cluster, id, &Path::of("spec.dnsPolicy"), what, basis))
}

/// The claim of what `container` needs in order to reach the API server, if it needs anything.
pub(in crate::derive) fn api_server(
    cluster: &Cluster,
    id: WorkloadId,
    container: Container<'_>,
    access: ApiAccess,
    basis: Basis,
) -> Option<Claim> {
    let by_service = (container.path().key("env"), Need::ApiServer);
    let (field, need) = match told(cluster, &cluster[id], container, access) {
        Told::Hidden => return None,
        Told::Nothing => by_service,
        Told::Address(text) => match Address::parse(&text) {
            address
                if address.host.starts_with("kubernetes.default")
                    || USUAL_ADDRESSES.contains(&address.host) =>
            {
                by_service
            }
            address if address.host.contains('.') && looks_up(cluster, &cluster[id], &address) => {
                (Path::of("spec.dnsPolicy"), Need::Lookup(text!("the API server's name, {}", address.host)))
            }
            _ => return None,
        },
    };
    Some(Claim::of_pod(cluster, id, &field, What::Needs(need), basis))
}

fn told(cluster: &Cluster, workload: &Workload, container: Container<'_>, access: ApiAccess) -> Told {
    let mounted = workload.template.mounts.iter().filter_map(|id| cluster.objects.get(id));
    let mut entries = mounted.flat_map(|object| object.body["data"].entries());
    let line = container.command_line();
    let flagged = ADDRESS_FLAGS.into_iter().find_map(|flag| line.flag(flag));
    if let Some(address) = flagged.filter(|it| it.contains("://")) {
        return Told::Address(address.to_owned());
    }
    if flagged.is_some() || access == ApiAccess::Kubeconfig {
        let server = entries.find_map(|(_, file)| kubeconfig_server(file.str()));
        return server.map_or(Told::Hidden, |address| Told::Address(address.to_owned()));
    }
    match in_environment(cluster, workload, container) {
        Told::Nothing
            if entries.any(|(key, it)| ADDRESS_FLAGS.contains(&key.as_str()) && !it.str().is_empty()) =>
        {
            Told::Hidden
        }
        told => told,
    }
}

/// The address in a kubeconfig. A snapshot keeps just this line of it.
pub(in crate::derive) fn kubeconfig_server(file: &str) -> Option<&str> {
    file.lines().find_map(|line| line.trim().strip_prefix("server: "))
}

fn in_environment(cluster: &Cluster, workload: &Workload, container: Container<'_>) -> Told {
    let shown =
        |value: &Value| value.as_str().map_or(Told::Hidden, |address| Told::Address(address.to_owned()));
    if let Some(variable) = container.variable(HOST_VARIABLE) {
        return shown(&variable["value"]);
    }
    for source in container.body["envFrom"].items().iter().map(|source| &source["configMapRef"]) {
        let id = ObjectId::of("ConfigMap", &workload.object.id.namespace, source["name"].str());
        match cluster.objects.get(&id).map(|object| &object.body["data"]) {
            Some(data) if let Some(address) = data.get(HOST_VARIABLE) => return shown(address),
            Some(data) if !data.is_null() => {}
            None if source["optional"] == true.into() => {}
            _ => return Told::Hidden,
        }
    }
    Told::Nothing
}
