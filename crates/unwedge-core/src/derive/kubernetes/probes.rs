//! Probes and hooks for which the kubelet itself dials another host.

use crate::cluster::{Cluster, Need};
use crate::derive::claim::{Claim, What};
use crate::derive::routing;

pub(in crate::derive) fn read(cluster: &Cluster) -> Vec<Claim> {
    let mut claims = Vec::new();
    for (id, workload) in cluster.workloads() {
        for (field, handler) in workload.template.all_containers().flat_map(|it| it.handlers_before_ready()) {
            let action = handler.get("httpGet").unwrap_or(&handler["tcpSocket"]);
            let Some((host, port)) = action["host"].as_str().zip(action["port"].as_int()) else { continue };
            let found = routing::for_node(cluster, &format!("{host}:{port}"));
            // A pod in the node's network is often probed at the node's own address.
            if let Some((route, basis)) =
                found.filter(|(route, _)| !cluster.behind(&route.service).contains(&id))
            {
                claims.push(Claim::of_pod(cluster, id, &field, What::Needs(Need::Service(route)), basis));
            }
        }
    }
    claims
}
