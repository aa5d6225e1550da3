//! Tells the lab of the nodes, of storage drivers, and of the workloads that a cluster cannot do without.

use serde_json::{Value, json};
use unwedge_core::cluster::{Cluster, Need, WorkloadId};
use unwedge_core::model::{NodePoolSpec, Taint};
use unwedge_core::profile::Capability;
use unwedge_lab as lab;

use super::stage::lab_id;

/// The input's Nodes, and a nameless one for each pool of the config. None beside an autoscaler, which could
/// make others.
pub(super) fn nodes(cluster: &Cluster) -> Vec<Value> {
    let node = |labels: Value, taints: Vec<Taint>| -> Value {
        let lasting = taints.iter().filter(|taint| cluster.is_lasting(taint));
        let taints: Vec<_> =
            lasting.map(|it| json!({"key": it.key, "value": it.value, "effect": it.effect})).collect();
        json!({"apiVersion": "v1", "kind": "Node", "metadata": {"labels": labels}, "spec": {"taints": taints}})
    };
    let of_objects = cluster.of_kind("", "Node").map(|it| {
        let mut node = node(it.labels().to_json(), Taint::all_in(&it.body["spec"]["taints"]));
        node["metadata"]["name"] = it.id.name.as_str().into();
        node["spec"]["unschedulable"] = it.body["spec"]["unschedulable"].to_json();
        node["status"] = it.body["status"].to_json();
        node
    });
    let of_pool = |pool: &NodePoolSpec| node(json!(pool.labels), pool.taints.clone());
    let all = of_objects.chain(cluster.settings.node_pools.iter().map(of_pool));
    all.filter(|_| cluster.providers(Capability::Nodes).is_empty()).collect()
}

pub(super) fn describe(cluster: &Cluster, input: &mut lab::Input) {
    let id_of = |id: &WorkloadId| lab_id(&cluster[*id].object.id);
    for (id, workload) in cluster.workloads() {
        if workload.is_essential && workload.is_kept_running() {
            input.program(id_of(&id)).is_essential = true;
        }
        for (_, need) in cluster.dependencies(id) {
            if let Need::Peers(peers) = need {
                input.program(id_of(&id)).quorum = peers.needed as usize + 1;
            }
            let Need::Volume(volume) = need else { continue };
            let class = volume.source.as_ref().filter(|source| source.kind == "StorageClass");
            for (provisioner, class) in volume.provisioners.iter().filter_map(|it| Some((it, class?))) {
                input.program(id_of(provisioner)).provisions.insert(class.name.to_string());
            }
            for part in [&volume.attachers, &volume.node_plugins].into_iter().filter(|it| !it.is_empty()) {
                input.program(id_of(&id)).mounted_by.push(part.iter().map(id_of).collect());
            }
        }
    }
}
