//! Fields of a pod that make it wait for a program which Kubernetes does not name.

use crate::cluster::{Basis, Cluster, Need, Outsider, Workload};
use crate::derive::claim::{Claim, What};
use crate::model::{Controller, ObjectId, pod_requests};
use crate::value::{Path, Text};

/// The kubelet has these without any device plugin.
const NATIVE_RESOURCES: [&str; 3] = ["cpu", "memory", "ephemeral-storage"];

pub(in crate::derive) fn read(cluster: &Cluster) -> Vec<Claim> {
    let mut claims = Vec::new();
    for (id, workload) in cluster.workloads() {
        // What a webhook has added to a running pod is not in the template that its next pod is made from.
        if workload.object.id.kind == "Pod" && workload.object.is_from_server() {
            continue;
        }
        let claim = |(field, need): (Path, Need)| {
            Claim::of_pod(cluster, id, &field, What::Needs(need), Basis::Enforced)
        };
        let needs = [gates(workload), devices(cluster, workload), projections(workload), manager(workload)];
        claims.extend(needs.into_iter().flatten().map(claim));
    }
    claims
}

fn gates(workload: &Workload) -> Vec<(Path, Need)> {
    let spec = workload.pod_spec();
    let each = |list: &'static str, key: &'static str, outsider: fn(Text) -> Outsider| {
        let gates = spec[list].items().iter().enumerate();
        gates.map(move |(at, gate)| {
            (Path::of("spec").key(list).index(at), Need::Outsider(outsider(gate[key].str().into())))
        })
    };
    each("schedulingGates", "name", Outsider::SchedulingGate)
        .chain(each("readinessGates", "conditionType", Outsider::ReadinessGate))
        .collect()
}

/// <https://kubernetes.io/docs/concepts/scheduling-eviction/dynamic-resource-allocation/>
fn devices(cluster: &Cluster, workload: &Workload) -> Vec<(Path, Need)> {
    let (spec, namespace) = (workload.pod_spec(), &workload.object.id.namespace);
    let mut needs = Vec::new();
    for (at, claim) in spec["resourceClaims"].items().iter().enumerate() {
        let field = Path::of("spec.resourceClaims").index(at);
        for (kind, key) in
            [("ResourceClaim", "resourceClaimName"), ("ResourceClaimTemplate", "resourceClaimTemplateName")]
        {
            let name = claim[key].as_str().or(claim["source"][key].as_str());
            needs.extend(name.map(|name| (field.clone(), Need::Object(ObjectId::of(kind, namespace, name)))));
        }
        needs.push((field, Need::Outsider(Outsider::Device(claim["name"].str().into()))));
    }
    let is_extended = |name: &str| !NATIVE_RESOURCES.contains(&name) && !name.starts_with("hugepages-");
    let mut asked = workload.template.all_containers().flat_map(|it| {
        ["requests", "limits"].into_iter().flat_map(move |side| it.body["resources"][side].entries())
    });
    if asked.any(|(name, _)| is_extended(name)) && !cluster.has_evidence_of(&workload.object) {
        let extended = pod_requests(spec).into_keys().filter(|name| is_extended(name));
        needs.extend(
            extended.map(|name| (Path::of("spec.containers"), Need::Outsider(Outsider::Device(name)))),
        );
    }
    needs
}

/// <https://kubernetes.io/docs/concepts/storage/projected-volumes/>
fn projections(workload: &Workload) -> Vec<(Path, Need)> {
    let mut needs = Vec::new();
    for (at, volume) in workload.pod_spec()["volumes"].items().iter().enumerate() {
        for source in volume["projected"]["sources"].items() {
            let bundle = Some(&source["clusterTrustBundle"]).filter(|it| it["optional"] != true.into());
            let by_name = bundle.and_then(|it| it["name"].as_str());
            let signer = bundle
                .and_then(|it| it["signerName"].as_str())
                .or(source["podCertificate"]["signerName"].as_str());
            let by_name = by_name.map(|name| Need::Object(ObjectId::of("ClusterTrustBundle", "", name)));
            let by_signer = signer.map(|name| Need::Outsider(Outsider::Signer(name.into())));
            needs.extend(by_name.or(by_signer).map(|need| (Path::of("spec.volumes").index(at), need)));
        }
    }
    needs
}

/// <https://kubernetes.io/docs/concepts/workloads/controllers/job/#suspending-a-job>
fn manager(workload: &Workload) -> Vec<(Path, Need)> {
    let spec = &workload.object.body["spec"];
    let is_left_alone = spec["suspend"] == true.into()
        || spec["managedBy"].as_str().is_some_and(|name| name != "kubernetes.io/job-controller");
    if workload.template.controller == Controller::Job && is_left_alone {
        return vec![(Path::of("spec"), Need::Outsider(Outsider::JobManager))];
    }
    if workload.template.controller == Controller::Deployment && spec["paused"] == true.into() {
        return vec![(Path::of("spec"), Need::Outsider(Outsider::Resumption))];
    }
    Vec::new()
}
