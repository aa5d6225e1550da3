//! A pod in a mesh, or with an injected agent, needs what its proxy needs.

use rustc_hash::{FxHashMap, FxHashSet};

use super::injectors::target;
use super::{programs, running};
use crate::cluster::{Basis, Cluster, Gate, Need, Proxy, Workload, WorkloadId};
use crate::derive::claim::{Claim, What};
use crate::derive::routing::{self, cannot_resolve};
use crate::model::Address;
use crate::profile::{MetadataField, OptOut, Program, ProxyFacts};
use crate::value::{Path, Text};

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
        let target = target(cluster, &workload.object.id.namespace, &workload.as_submitted().template.body);
        let Some(facts) = program.proxy_for(&target)? else { continue };
        let injector = injector_of(cluster, workload, program);
        if facts.injected && injector.is_none() {
            continue;
        }
        let agent =
            |name: &Text| *agents_by_name.entry(name.clone()).or_insert_with(|| running(cluster, name));
        let mut agents: Vec<WorkloadId> = facts.needs_programs.iter().filter_map(agent).collect();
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
            agents,
            routes: routes.map(|(route, _)| route).collect(),
            opt_out: facts.opt_out.as_ref().map(opt_out),
        };
        let claim = |field, need| {
            let what = match injector.filter(|_| facts.injected) {
                Some(gate) => What::NeedsIfMutatedBy(gate, need),
                None => What::Needs(need),
            };
            Claim::of_pod(cluster, id, &Path::of(field), what, Basis::of_program(program))
        };
        if let Some(container) = facts
            .containers
            .first()
            .filter(|_| !facts.ends_with_pod && workload.template.runs_to_completion())
        {
            let (container, opt_out) = (container["name"].str().into(), proxy.opt_out.clone());
            claims.push(claim("metadata", Need::Ending { container, opt_out }));
        }
        claims.push(claim("metadata.labels", Need::Proxy(proxy)));
        if let Some(host) = unresolved_host(cluster, workload, &facts) {
            claims.push(claim("spec.dnsPolicy", Need::UnknownName { host }));
        }
    }
    Ok(claims)
}

/// The rule by which `program` changes the pods of `workload`.
fn injector_of(cluster: &Cluster, workload: &Workload, program: &Program) -> Option<Gate> {
    let mut gates = workload.mutations.iter().map(|mutation| mutation.gate);
    gates.find(|gate| cluster.basis_of_mutator(*gate) == Basis::of_program(program))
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
