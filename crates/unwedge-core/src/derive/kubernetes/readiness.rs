//! What Kubernetes' own kinds take until they are ready: a claim is bound, an APIService is available.

use rustc_hash::FxHashMap;

use super::ingresses::controller_of;
use super::volumes::Storage;
use crate::cluster::{Basis, Cluster, Need, Requisite, WorkloadId};
use crate::derive::claim::Claim;
use crate::model::{Object, ObjectId, resources};
use crate::profile::health;
use crate::value::Path;

pub(in crate::derive) fn read(cluster: &Cluster) -> Vec<Claim> {
    if cluster.awaitable().next().is_none() {
        return Vec::new();
    }
    let (storage, consumers, mut claims) = (Storage::of(cluster), consumers(cluster), Vec::new());
    for object in cluster.awaitable() {
        let requisites = match (object.id.group.as_str(), object.id.kind.as_str()) {
            ("", "PersistentVolumeClaim") => {
                of_claim(cluster, &storage, object, consumers.get(&object.id).map_or(&[], Vec::as_slice))
            }
            ("apiregistration.k8s.io", "APIService") => {
                let own = cluster.api_services().filter(|it| it.site.object == object.id);
                own.map(|it| ("spec.service", Requisite::Backend(it.backend), Basis::Enforced)).collect()
            }
            ("autoscaling", "HorizontalPodAutoscaler") => {
                let target = named_by(object, "scaleTargetRef");
                Vec::from_iter(
                    target.map(|id| ("spec.scaleTargetRef", Requisite::Object(id), Basis::Enforced)),
                )
            }
            ("networking.k8s.io", "Ingress") => {
                let carriers = cluster.route_carriers.get(controller_of(cluster, object));
                let basis = || Basis::Profile(health::NAME.into());
                Vec::from_iter(carriers.map(|it| ("kind", Requisite::Controller(it[..].into()), basis())))
            }
            _ => continue,
        };
        let claim =
            |(field, requisite, basis)| Claim::of_readiness(object, Path::of(field), requisite, basis);
        claims.extend(requisites.into_iter().map(claim));
    }
    claims
}

/// The workloads whose pods mount each claim.
fn consumers(cluster: &Cluster) -> FxHashMap<&ObjectId, Vec<WorkloadId>> {
    let mut consumers: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for (id, _) in cluster.workloads().filter(|(_, workload)| workload.pods > 0) {
        for (_, need) in cluster.dependencies(id) {
            if let Need::Volume(volume) = need
                && let Some(claim) = &volume.claim
            {
                consumers.entry(claim).or_default().push(id);
            }
        }
    }
    consumers
}

/// The object that a field of `spec` names with its kind and its group or API version.
fn named_by(object: &Object, field: &str) -> Option<ObjectId> {
    let reference = &object.body["spec"][field];
    let id = ObjectId::of(reference["kind"].as_str()?, &object.id.namespace, reference["name"].as_str()?);
    let of_version = reference["apiVersion"].as_str().map(|it| resources::split_api_version(it).0);
    let group = reference["apiGroup"].as_str().or(of_version).map_or(id.group.clone(), Into::into);
    Some(ObjectId { group, ..id })
}

/// <https://kubernetes.io/docs/concepts/storage/storage-classes/#volume-binding-mode>
fn of_claim<'a>(
    cluster: &Cluster,
    storage: &Storage<'a>,
    claim: &'a Object,
    consumers: &[WorkloadId],
) -> Vec<(&'static str, Requisite, Basis)> {
    const CLASS: &str = "spec.storageClassName";
    let (mut requisites, mut provisioner) = (Vec::new(), None);
    for (need, basis) in storage.needs_of(&claim.id) {
        let Need::Volume(volume) = need else { continue };
        let source = volume.source.filter(|id| cluster.objects.contains_key(id) && basis.guess().is_none());
        requisites.extend(source.map(|id| (CLASS, Requisite::Object(id), Basis::Enforced)));
        if let Some(first) = volume.provisioners.first() {
            provisioner = provisioner.or(basis.guess().is_none().then_some(*first));
            requisites.push((CLASS, Requisite::Workload(volume.provisioners), basis));
        }
    }
    let waits_for_pod = |class: &Object| class.body["volumeBindingMode"].str() == "WaitForFirstConsumer";
    let consumer = match storage.binding_class(claim).map(|class| cluster.objects.get(&class)) {
        Some(Some(class)) if waits_for_pod(class) => Some(Requisite::FirstConsumer(consumers.into())),
        Some(None) if !consumers.is_empty() => Some(Requisite::PerhapsFirstConsumer(consumers.into())),
        _ => None,
    };
    requisites.extend(consumer.map(|it| (CLASS, it, Basis::Enforced)));
    let content = named_by(claim, "dataSourceRef").or(named_by(claim, "dataSource"));
    let content = content.filter(|id| cluster.objects.contains_key(id));
    requisites.extend(content.map(|id| ("spec", Requisite::Object(id), Basis::Enforced)));
    requisites.push(("kind", Requisite::Binding(provisioner), Basis::Enforced));
    requisites
}
