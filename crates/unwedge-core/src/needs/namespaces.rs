//! What a deleted namespace needs in order to finish terminating.

use super::{Edges, Fact, Needs};
use crate::cluster::Cluster;
use crate::model::{Controller, ObjectId, Operation, Origin, Spec};
use crate::write::{Actor, PodStep, ROOT_CA, Write};

impl Needs<'_> {
    /// What the namespace controller has to get done:
    /// <https://github.com/kubernetes/kubernetes/blob/v1.34.0/pkg/controller/namespace/deletion/namespaced_resources_deleter.go>
    pub(super) fn to_finalize(&self, name: &str) -> Edges {
        let cluster = self.cluster;
        let controller = || Actor::Controller("namespace-controller");
        let running = cluster.workloads_in(name).iter().filter(|id| cluster[**id].pods > 0);
        let pods =
            running.flat_map(|id| [PodStep::Collect, PodStep::Delete].map(|step| Write::Pod(*id, step)));
        let objects =
            content(cluster, name).into_iter().map(|id| Write::to(id, Operation::Delete, controller()));
        let finalize = Write::to_part(ObjectId::namespace(name), "finalize", Operation::Update, controller());
        let writes = pods.chain(objects).chain([finalize]).map(Fact::from);
        // It first asks every API what it holds, and an APIService that does not answer stops it.
        let apis = cluster.api_services().filter(|it| cluster[it.backend].service.namespace == name);
        Edges::all(writes.chain(apis.map(|it| Fact::Serves(it.backend))))
    }
}

/// All that a namespace holds besides pods.
fn content(cluster: &Cluster, name: &str) -> Vec<ObjectId> {
    let objects =
        cluster.objects.values().filter(|it| it.id.namespace == name && it.origin != Origin::Platform);
    let mut content: Vec<ObjectId> =
        objects.flat_map(|it| with_dependents(cluster, &it.id, &it.spec)).collect();
    content.push(ObjectId::of("ServiceAccount", name, "default"));
    if cluster.version.0 >= 20 {
        content.push(ObjectId::of("ConfigMap", name, ROOT_CA));
    }
    content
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
            let needs = cluster.workload(id).into_iter().flat_map(|workload| cluster[workload].needs());
            needs.cloned().chain(revisions.map(|kind| beside(kind, ""))).collect()
        }
        _ => Vec::new(),
    };
    all.insert(0, id.clone());
    all
}
