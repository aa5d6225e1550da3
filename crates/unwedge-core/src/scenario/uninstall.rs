//! A backend's namespace is deleted, pods first. It recovers if the namespace finishes terminating.

use indexmap::IndexMap;

use super::outage::is_deletion_refused;
use super::{Scenario, Trial};
use crate::cluster::Cluster;
use crate::model::{Controller, ObjectId, Operation, Origin, Spec};
use crate::recovery::{Actor, Fact, Phase, PodStep, ROOT_CA, Recovery, Write};
use crate::value::Text;

/// The API server refuses to delete these.
const IMMORTAL: [&str; 3] = ["default", "kube-system", "kube-public"];

pub(super) fn uninstall(recovery: &Recovery<'_>) -> Vec<Trial> {
    let cluster = recovery.cluster;
    let homes = cluster
        .backends
        .iter()
        .filter(|backend| backend.absence.is_none())
        .map(|backend| &backend.service.namespace);
    let mut contents: IndexMap<&Text, Vec<ObjectId>> =
        homes.filter(|name| !IMMORTAL.contains(&name.as_str())).map(|name| (name, Vec::new())).collect();
    for object in cluster.objects.values().filter(|object| object.origin != Origin::Platform) {
        if let Some(content) = contents.get_mut(&object.id.namespace) {
            content.extend(with_dependents(cluster, &object.id, &object.spec));
        }
    }
    let trial = |(name, mut content): (&Text, Vec<ObjectId>)| {
        let namespace = ObjectId::namespace(name);
        let controller = || Actor::Controller("namespace-controller");
        content.push(ObjectId::of("ServiceAccount", name, "default"));
        content.extend((cluster.version.0 >= 20).then(|| ObjectId::of("ConfigMap", name, ROOT_CA)));
        let running =
            cluster.workloads_in(name).iter().filter(|id| cluster.workloads[**id].template.replicas > 0);
        let pods =
            running.flat_map(|id| [PodStep::Collect, PodStep::Delete].map(|step| Write::Pod(*id, step)));
        let deletions =
            pods.chain(content.into_iter().map(|id| Write::to(id, Operation::Delete, controller())));
        let writes =
            deletions.chain([Write::to_part(namespace.clone(), "finalize", Operation::Update, controller())]);
        // The controller first asks every API what it holds, and an APIService that does not answer stops it.
        let apis = cluster
            .extensions
            .iter()
            .filter(|it| it.converts.is_none() && cluster.backends[it.backend].service.namespace == *name);
        let targets: Vec<Fact> = writes
            .map(|write| recovery.admitted(write))
            .chain(apis.map(|it| Fact::Serves(it.backend)))
            .collect();
        let phase = Phase { terminating: Some(name.clone()), ..Phase::healthy() };
        let begins = !is_deletion_refused(recovery, &namespace, Actor::Person);
        begins.then(|| Trial::new(Scenario::Uninstall, Some(namespace), recovery.attempt(&phase, &targets)))
    };
    contents.into_iter().filter_map(trial).collect()
}

/// An object, and what controllers and its own pods have added beside it.
fn with_dependents(cluster: &Cluster, id: &ObjectId, spec: &Spec) -> Vec<ObjectId> {
    let beside = |kind, name| ObjectId::of(kind, &id.namespace, name);
    let mut all = match spec {
        _ if id.is_core("Pod") => return Vec::new(),
        // The API server removes a Service's Endpoints together with it, past admission.
        _ if id.is_core("Endpoints") && cluster.objects.contains_key(&beside("Service", &id.name)) => {
            return Vec::new();
        }
        Spec::Service(service) if !service.selector.is_empty() => {
            vec![beside("EndpointSlice", "")]
        }
        Spec::Workload(template) => {
            let revisions = match template.controller {
                Controller::Deployment => Some("ReplicaSet"),
                Controller::StatefulSet | Controller::DaemonSet => Some("ControllerRevision"),
                _ => None,
            };
            let needs =
                cluster.workload(id).map(|workload| cluster.workloads[workload].needs()).unwrap_or_default();
            needs.into_iter().chain(revisions.map(|kind| beside(kind, ""))).collect()
        }
        _ => Vec::new(),
    };
    all.insert(0, id.clone());
    all
}
