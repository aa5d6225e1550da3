//! A pod in a mesh, or with an injected agent, needs what its proxy needs.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{programs, running};
use crate::cluster::{Basis, Cluster, Need, Proxy, Workload, WorkloadId};
use crate::derive::claim::{Claim, What};
use crate::derive::routing::{self, cannot_resolve};
use crate::map;
use crate::model::{Address, ObjectId};
use crate::profile::{MetadataField, OptOut, Program, ProxyFacts};
use crate::value::{Path, Text, Value};

pub(in crate::derive) fn read(cluster: &Cluster) -> Vec<Claim> {
    // Of several workloads that run one program, the first stands for all.
    let mut seen = FxHashSet::default();
    let meshes = programs(cluster).filter(|(id, program)| {
        program.machinery.proxy.is_some() && cluster[*id].pods > 0 && seen.insert(&program.profile.name)
    });
    let claims_of = |(id, program): (WorkloadId, &Program)| {
        of_mesh(cluster, id, program)
            .unwrap_or_else(|reason| vec![super::failure(&cluster[id].object, &program.profile.name, reason)])
    };
    meshes.flat_map(claims_of).collect()
}

fn of_mesh(cluster: &Cluster, own: WorkloadId, program: &Program) -> Result<Vec<Claim>, String> {
    let mut agents_by_name: FxHashMap<Text, Option<WorkloadId>> = FxHashMap::default();
    let mut claims = Vec::new();
    for (id, workload) in cluster.workloads().filter(|(id, _)| *id != own) {
        let Some(facts) = program.proxy_for(&target(cluster, workload))? else { continue };
        let agent =
            |name: &Text| *agents_by_name.entry(name.clone()).or_insert_with(|| running(cluster, name));
        let mut agents: Vec<WorkloadId> = facts.needs_programs.iter().filter_map(agent).collect();
        let injector = facts.injected.then_some(own);
        if !facts.injected {
            // The parts of a node's proxy are not behind it.
            if agents.contains(&id) {
                continue;
            }
            agents.push(own);
        }
        let routes =
            facts.needs_services.iter().filter_map(|address| routing::for_pod(cluster, workload, address));
        let proxy = Proxy {
            injector,
            agents,
            routes: routes.map(|(route, _)| route).collect(),
            opt_out: facts.opt_out.as_ref().map(opt_out),
        };
        let claim = |field, need| {
            Claim::of_pod(cluster, id, &Path::of(field), What::Needs(need), Basis::of_program(program))
        };
        claims.push(claim("metadata.labels", Need::Proxy(proxy)));
        if let Some(host) = unresolved_host(cluster, workload, &facts) {
            claims.push(claim("spec.dnsPolicy", Need::UnknownName { host, injector }));
        }
    }
    Ok(claims)
}

/// What a profile sees of a pod that may get its proxy.
fn target(cluster: &Cluster, workload: &Workload) -> Value {
    let (namespace, metadata) = (&workload.object.id.namespace, &workload.template.body["metadata"]);
    let declared = cluster.objects.get(&ObjectId::namespace(namespace));
    map! {
        "namespace" => namespace,
        "labels" => metadata["labels"].or(map! {}),
        "annotations" => metadata["annotations"].or(map! {}),
        "hostNetwork" => workload.template.host_network,
        "namespaceLabels" => cluster.namespace_labels(namespace).or(map! {}),
        "namespaceAnnotations" => declared.map_or(&Value::Null, |it| &it.body["metadata"]["annotations"]).or(map! {}),
    }
}

fn opt_out(entry: &OptOut) -> (Path, Text) {
    let field = match entry.field {
        MetadataField::Labels => "labels",
        MetadataField::Annotations => "annotations",
    };
    (Path::of(field).key(&entry.key), entry.value.clone())
}

/// A sidecar uses its pod's resolver, and holds the pod back if that does not know its control plane:
/// <https://github.com/linkerd/linkerd2/issues/10373>
fn unresolved_host(cluster: &Cluster, workload: &Workload, facts: &ProxyFacts) -> Option<Text> {
    let mut hosts = facts.needs_services.iter().map(|address| Address::parse(address).host);
    hosts.find(|host| facts.injected && cannot_resolve(cluster, workload, host)).map(Text::from)
}
