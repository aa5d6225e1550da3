//! What a deleted namespace needs in order to finish terminating.

use indexmap::IndexSet;

use super::{Doubt, Edges, Fact, Needs};
use crate::cluster::{BackendId, Cluster, FinalizerId};
use crate::model::{Controller, Object, ObjectId, Operation, Origin, Spec};
use crate::value::text;
use crate::write::{Actor, PodStep, ROOT_CA, Write};

impl Needs<'_> {
    /// What the namespace controller has to get done:
    /// <https://github.com/kubernetes/kubernetes/blob/v1.34.0/pkg/controller/namespace/deletion/namespaced_resources_deleter.go>
    pub(super) fn to_finalize(&self, name: &str) -> Edges {
        let cluster = self.cluster;
        let running = cluster.workloads_in(name).iter().filter(|id| cluster[**id].pods > 0);
        let pods =
            running.flat_map(|id| [PodStep::Collect, PodStep::Purge].map(|step| Write::Pod(*id, step)));
        let mut needs: Vec<Fact> = pods.map(Fact::from).collect();
        for id in content(cluster, name) {
            needs.push(Write::to(id.clone(), Operation::Delete, Actor::NAMESPACE_CONTROLLER).into());
            needs.extend(self.to_lose_finalizers(&id));
        }
        let namespace = ObjectId::namespace(name);
        needs.extend(self.to_lose_finalizers(&namespace));
        needs.push(
            Write::to_part(namespace, "finalize", Operation::Update, Actor::NAMESPACE_CONTROLLER).into(),
        );
        // It first asks every API what it holds, and an APIService that does not answer stops it. One whose backend
        // is merely not in the input is taken to answer.
        let is_shown = |id: &BackendId| cluster[*id].absence.is_none() || cluster.is_whole();
        for backend in cluster.api_services().map(|it| it.backend).filter(is_shown) {
            needs.push(Fact::Serves(backend));
            needs.extend(cluster.scaled_to_zero(backend).map(|id| Fact::from(Doubt::ScaledUp(id))));
        }
        Edges::all(needs)
    }

    /// Admission gives every claim a finalizer, which a controller takes off by an update:
    /// <https://kubernetes.io/docs/concepts/storage/persistent-volumes/#storage-object-in-use-protection>
    fn to_lose_finalizers(&self, id: &ObjectId) -> Vec<Fact> {
        let foreign = self.cluster.finalizers_of(id).iter();
        let mut needs: Vec<Fact> =
            foreign.map(|it| Fact::TakenOff(*it).on(&self.cluster[*it].basis)).collect();
        if id.is_core("PersistentVolumeClaim") {
            let by = Actor::Controller("pvc-protection-controller");
            needs.push(Write::taking_off("kubernetes.io/pvc-protection".into(), id.clone(), by).into());
        }
        needs
    }

    pub(super) fn to_take_off(&self, id: FinalizerId) -> Edges {
        let (cluster, finalizer) = (self.cluster, &self.cluster[id]);
        let object = &finalizer.object;
        Edges::any(finalizer.outlasting.iter().map(|it| {
            match cluster[*it].pods {
                0 => Doubt::ScaledUp(*it).into(),
                _ => Write::taking_off(
                    finalizer.name.clone(),
                    object.clone(),
                    Actor::of_workload(cluster, *it),
                )
                .into(),
            }
        }))
    }
}

/// All that a namespace holds besides pods.
fn content(cluster: &Cluster, name: &str) -> IndexSet<ObjectId> {
    let objects = cluster.objects_in(name).iter().filter(|it| it.origin != Origin::Platform);
    let mut content: IndexSet<ObjectId> = objects.flat_map(|it| with_dependents(cluster, it)).collect();
    content.insert(ObjectId::of("ServiceAccount", name, "default"));
    if cluster.version.0 >= 20 {
        content.insert(ObjectId::of("ConfigMap", name, ROOT_CA));
    }
    content
}

/// An object, and what controllers and its own pods have added beside it.
fn with_dependents(cluster: &Cluster, object: &Object) -> Vec<ObjectId> {
    let id = &object.id;
    let beside = |kind, name: &str| ObjectId::of(kind, &id.namespace, name);
    let mut all = match &object.spec {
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
            let templates = object.body["spec"]["volumeClaimTemplates"].items().iter();
            let claims = templates.map(|it| {
                beside("PersistentVolumeClaim", &text!("{}-{}-0", it["metadata"]["name"].str(), id.name))
            });
            let needs = cluster.workload(id).into_iter().flat_map(|workload| cluster[workload].needs());
            let local = needs.filter(|it| it.namespace == id.namespace).cloned();
            local.chain(claims).chain(revisions.map(|kind| beside(kind, ""))).collect()
        }
        _ => Vec::new(),
    };
    all.insert(0, id.clone());
    all
}
