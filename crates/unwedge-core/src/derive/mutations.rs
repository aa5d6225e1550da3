//! Takes each workload through the mutating gates. All later readers see the pod that comes out.

use super::claim::{Claim, What};
use crate::admission::{Admission, Passage, Request};
use crate::cluster::{Basis, Cluster, Gate, PodMutation, Workload};
use crate::map;
use crate::model::{Controller, Operation, PodTemplate};
use crate::value::{Path, Value};
use crate::write::{Actor, PodStep, Write};

pub(super) fn read(cluster: &Cluster) -> Vec<Claim> {
    let mut claims = Vec::new();
    // A kubelet runs a static pod as it is written, whatever becomes of its mirror.
    let workloads = cluster.workloads().filter(|(_, it)| it.template.controller != Controller::Static);
    for (id, workload) in
        workloads.filter(|(_, it)| !cluster.mutators().is_empty() || !it.programs.is_empty())
    {
        let creation = Write::Pod(id, PodStep::Create);
        let mut request = creation.request(cluster);
        let stored = stored_template(cluster, workload, &request);
        if let Some(changed) = stored.as_ref().and_then(|body| cluster.with_template(workload, body)) {
            request = creation.request_for(cluster, &changed);
        }
        let stored = stored.unwrap_or_else(|| workload.template.body.clone());
        let (admitted, mutations) = admitted(cluster, &stored, &request, &|_| true);
        let admitted = with_platform_tolerations(cluster, workload, admitted);
        if !mutations.is_empty() || admitted != workload.template.body {
            claims.push(Claim::of_workload(
                cluster,
                id,
                What::IsMutated([stored, admitted], mutations),
                Basis::Enforced,
            ));
        }
    }
    claims
}

/// A platform's own webhook is in no manifest. On a live cluster, the pods show what it does.
fn with_platform_tolerations(cluster: &Cluster, workload: &Workload, template: Value) -> Value {
    let keys = workload
        .programs
        .iter()
        .flat_map(|it| &it.machinery.is_admitted_to)
        .filter(|_| cluster.observed.is_none());
    keys.fold(template, |template, key| {
        let path = Path::of("spec.tolerations");
        template.with_at(&path, template.at(&path).extended([map! { "key" => key, "operator" => "Exists" }]))
    })
}

/// The template after the gates that change the workload's own object, if any does. One that would change its pods too
/// does not count here, since the object may be older than the gate.
fn stored_template(cluster: &Cluster, workload: &Workload, pod: &Request) -> Option<Value> {
    let object = &workload.object;
    if object.is_from_server() || object.is_sketch() || object.id.is_core("Pod") {
        return None;
    }
    let at_pod = Admission::new(cluster, pod);
    let is_for_object = |gate| !at_pod.could_meet(gate);
    if !cluster.mutators().iter().any(|gate| is_for_object(*gate)) {
        return None;
    }
    let request = Write::to(object.id.clone(), Operation::Create, Actor::Person).request(cluster);
    let (passage, path) =
        (Passage::of(cluster, &request, &is_for_object), PodTemplate::path_in(&object.id.kind));
    let after = passage.last()?.object.at(&path);
    Some(PodTemplate::following(&workload.template.body, request.object.at(&path), after).0)
}

/// The pod that `request` makes of `template`, past the gates for which `is_up` holds.
pub(super) fn admitted(
    cluster: &Cluster,
    template: &Value,
    request: &Request,
    is_up: &dyn Fn(Gate) -> bool,
) -> (Value, Vec<PodMutation>) {
    let (passage, mut template) = (Passage::of(cluster, request, is_up), template.clone());
    let (mut before, mut mutations) = (&request.object, Vec::new());
    for mutation in &passage.mutations {
        let fields;
        (template, fields) = PodTemplate::following(&template, before, &mutation.request.object);
        mutations.push(PodMutation { gate: mutation.gate, fields });
        before = &mutation.request.object;
    }
    (template, mutations)
}
