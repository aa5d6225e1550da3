//! The cluster that an input would make: its objects once its programs run, indexed for the analysis.

mod build;
mod essential;
mod input;
mod issuer;
mod link;
mod programs;

use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

pub use input::{Input, Installer, NodeState, Observed, PodState, Settings};
pub use issuer::Issuer;

use crate::map;
use crate::model::{
    Binding, Definition, KubeVersion, NAME_LABEL, Object, ObjectId, PodTemplate, Policy, Service, Site, Spec,
    WebhookSpec, resources,
};
use crate::profile::{Capability, ProfileError, Program, Routing};
use crate::value::{Path, Text, Value};

/// A position in [`Cluster::workloads`].
pub type WorkloadId = usize;
/// A position in [`Cluster::backends`].
pub type BackendId = usize;

/// Objects by identity, in order.
pub type Objects = IndexMap<ObjectId, Arc<Object>, FxBuildHasher>;

/// Something that runs pods.
#[derive(Clone, Debug)]
pub struct Workload {
    /// Its object.
    pub object: Arc<Object>,
    /// Its pods.
    pub template: PodTemplate,
    /// The programs recognised in them.
    pub programs: Vec<Program>,
    /// What the cluster gets from it.
    pub provides: Vec<Capability>,
}

/// A Service that the API server calls.
#[derive(Clone, Debug)]
pub struct Backend {
    /// The Service.
    pub service: ObjectId,
    /// The workloads behind it.
    pub workloads: Vec<WorkloadId>,
    /// Why nothing in the input answers, if nothing does.
    pub absence: Option<Absence>,
}

/// The link that is missing between a webhook and a pod.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Absence {
    /// There is no such Service.
    Service,
    /// The Service does not offer this port, or it leads nowhere.
    Port(i64),
    /// The Service selects no workload.
    Workload,
}

/// When a webhook is as it is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Life {
    /// From the moment it is applied.
    Always,
    /// Only until its program rewrites it.
    Shipped,
    /// Once the program in this workload has registered or rewritten it.
    RunTime(WorkloadId),
}

/// A registered webhook.
#[derive(Clone, Debug)]
pub struct Webhook {
    /// What it matches, and how it fails.
    pub spec: Arc<WebhookSpec>,
    /// The configuration that holds it.
    pub configuration: Arc<Object>,
    /// Its backend, unless that is outside the cluster.
    pub backend: Option<BackendId>,
    /// When it is like this.
    pub life: Life,
}

/// A policy, together with one of its bindings.
#[derive(Clone, Debug)]
pub struct BoundPolicy {
    /// The policy.
    pub policy: Arc<Policy>,
    /// The policy's object.
    pub policy_object: Arc<Object>,
    /// The binding.
    pub binding: Arc<Binding>,
    /// The binding's object.
    pub binding_object: Arc<Object>,
}

/// A conversion webhook or an APIService.
#[derive(Clone, Debug)]
pub struct Extension {
    /// The CustomResourceDefinition or APIService, at the field that names the Service.
    pub site: Site,
    /// The resource converted; none for an APIService.
    pub converts: Option<Arc<Definition>>,
    /// Its backend.
    pub backend: BackendId,
}

/// Something that stands between a write and etcd. They are ordered as a write comes to them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Gate {
    /// A position in [`Cluster::extensions`].
    Conversion(usize),
    /// A position in [`Cluster::webhooks`].
    Webhook(usize),
    /// A position in [`Cluster::policies`].
    Policy(usize),
}

/// The cluster that an input would make.
#[derive(Debug)]
pub struct Cluster {
    /// What it was made with.
    pub settings: Settings,
    /// The version whose behaviour is modelled.
    pub version: KubeVersion,
    /// The input as written.
    pub applied: Objects,
    /// All objects, once programs and platform have had their way.
    pub objects: Objects,
    /// Its workloads.
    pub workloads: Vec<Workload>,
    /// The Services that the API server calls.
    pub backends: Vec<Backend>,
    /// Its webhooks in calling order, those that are only [`Life::Shipped`] too.
    pub webhooks: Vec<Webhook>,
    /// The policies in force.
    pub policies: Vec<BoundPolicy>,
    /// Its conversion webhooks and APIServices.
    pub extensions: Vec<Extension>,
    /// Its custom resources.
    pub definitions: Vec<Arc<Definition>>,
    /// Profiles that matched, but could not be applied.
    pub profile_errors: Vec<ProfileError>,
    by_kind: FxHashMap<Text, Vec<Arc<Object>>>,
    workload_ids: FxHashMap<ObjectId, WorkloadId>,
    workloads_by_namespace: FxHashMap<Text, Vec<WorkloadId>>,
    providers: FxHashMap<Capability, Vec<WorkloadId>>,
}

impl Webhook {
    /// One of its fields, given with dots; itself if `field` is empty.
    pub fn site(&self, field: &str) -> Site {
        self.configuration.site(if field.is_empty() {
            self.spec.path.clone()
        } else {
            self.spec.path.keys(field)
        })
    }
}

impl Workload {
    /// The labels of a running pod, with those that its program adds.
    pub fn pod_labels(&self) -> Value {
        let added =
            self.programs.iter().map(|program| &program.pod_labels).filter(|labels| !labels.is_null());
        added.fold(self.template.labels().clone(), |labels, more| labels.merged(more))
    }

    /// One of its pod template's fields.
    pub fn site(&self, field: &Path) -> Site {
        self.object.site(PodTemplate::path_in(&self.object.id.kind).join(field))
    }

    /// The objects without which its pods do not start, other than those that every namespace has.
    pub fn needs(&self) -> Vec<ObjectId> {
        let account = &self.template.service_account;
        let account = (account != "default")
            .then(|| ObjectId::of("ServiceAccount", &self.object.id.namespace, account));
        let by_profile = self.programs.iter().flat_map(|program| &program.needs);
        let all: indexmap::IndexSet<_> =
            self.template.mounts.iter().chain(by_profile).cloned().chain(account).collect();
        all.into_iter().collect()
    }
}

impl Cluster {
    /// Every gate, in order.
    pub fn gates(&self) -> impl Iterator<Item = Gate> + use<> {
        let conversions = (0..self.extensions.len()).map(Gate::Conversion);
        let webhooks = (0..self.webhooks.len()).map(Gate::Webhook);
        conversions.chain(webhooks).chain((0..self.policies.len()).map(Gate::Policy))
    }

    /// An object as the input has it, or else as a program or the platform makes it.
    pub(crate) fn as_written(&self, id: &ObjectId) -> Option<&Object> {
        self.applied.get(id).or_else(|| self.objects.get(id)).map(Arc::as_ref)
    }

    /// The webhooks of the healthy cluster.
    pub fn running_webhooks(&self) -> impl Iterator<Item = (usize, &Webhook)> {
        self.webhooks.iter().enumerate().filter(|(_, webhook)| webhook.life != Life::Shipped)
    }

    /// The healthy cluster's webhooks that call `backend`.
    pub fn webhooks_of(&self, backend: BackendId) -> impl Iterator<Item = &Webhook> {
        self.running_webhooks()
            .map(|(_, webhook)| webhook)
            .filter(move |webhook| webhook.backend == Some(backend))
    }

    /// The recognised programs behind `backend`.
    pub fn programs_of(&self, backend: BackendId) -> impl Iterator<Item = (&Workload, &Program)> {
        let workloads = self.backends[backend].workloads.iter().map(|id| &self.workloads[*id]);
        workloads.flat_map(|workload| workload.programs.iter().map(move |program| (workload, program)))
    }

    /// The objects of one kind.
    pub fn of_kind<'a, 'g>(
        &'a self,
        group: &'g str,
        kind: &str,
    ) -> impl Iterator<Item = &'a Arc<Object>> + use<'a, 'g> {
        self.by_kind.get(kind).into_iter().flatten().filter(move |object| object.id.group == group)
    }

    /// The Service of this identity.
    fn service(&self, id: &ObjectId) -> Option<&Service> {
        match &self.objects.get(id)?.spec {
            Spec::Service(service) => Some(service),
            _ => None,
        }
    }

    /// The workload that is this object.
    pub fn workload(&self, id: &ObjectId) -> Option<WorkloadId> {
        self.workload_ids.get(id).copied()
    }

    /// The workloads of one namespace.
    pub fn workloads_in(&self, namespace: &str) -> &[WorkloadId] {
        self.workloads_by_namespace.get(namespace).map_or(&[], Vec::as_slice)
    }

    /// The workloads from which the cluster gets `capability`.
    pub fn providers(&self, capability: Capability) -> &[WorkloadId] {
        self.providers.get(&capability).map_or(&[], Vec::as_slice)
    }

    /// Whether the API server dials a Service's cluster IP, and does not pick an endpoint itself.
    pub(crate) fn dials_cluster_ip(&self) -> bool {
        self.settings.platform.as_ref().is_some_and(|platform| platform.routing == Routing::ClusterIp)
    }

    /// Whether what is absent from the input is known not to exist.
    pub fn is_whole(&self) -> bool {
        self.settings.observed.as_ref().is_some_and(|observed| observed.unread.is_empty())
    }

    /// A Namespace's labels, with those that the server and the platform set.
    pub fn namespace_labels(&self, name: &str) -> Value {
        let declared =
            self.objects.get(&ObjectId::namespace(name)).map_or(&Value::Null, |object| object.labels());
        let by_platform = self.settings.platform.as_ref().filter(|_| self.settings.observed.is_none());
        let mut labels = by_platform.map(|platform| platform.namespace_labels(name)).unwrap_or_default();
        for more in self.settings.namespace_labels.get(name).into_iter().chain([declared]) {
            labels = if labels.is_null() { more.clone() } else { labels.merged(more) };
        }
        if self.version.sets_name_label() { labels.with(NAME_LABEL, name) } else { labels }
    }

    /// A Namespace as the server would show it.
    pub fn namespace_object(&self, name: &str) -> Value {
        let declared =
            self.objects.get(&ObjectId::namespace(name)).map(|object| object.body["metadata"].clone());
        let labels = Some(self.namespace_labels(name)).filter(|labels| !labels.entries().is_empty());
        map! {
            "apiVersion" => "v1",
            "kind" => "Namespace",
            "metadata" => declared.unwrap_or_default().with("name", name).with("labels", labels),
            "spec" => map! { "finalizers" => crate::list!["kubernetes"] },
            "status" => map! { "phase" => "Active" },
        }
    }

    /// The definition of a custom kind.
    pub fn definition(&self, group: &str, kind: &str) -> Option<&Arc<Definition>> {
        self.definitions.iter().find(|definition| definition.kind == kind && definition.group == group)
    }

    /// The resource name of a kind.
    pub fn resource_of(&self, group: &str, kind: &str) -> Text {
        self.definition(group, kind)
            .map_or_else(|| resources::plural(kind), |definition| definition.plural.clone())
    }

    /// The backend that a gate calls.
    pub fn backend_of(&self, gate: Gate) -> Option<BackendId> {
        match gate {
            Gate::Webhook(at) => self.webhooks[at].backend,
            Gate::Conversion(at) => Some(self.extensions[at].backend),
            Gate::Policy(_) => None,
        }
    }

    /// Names a gate in a sentence.
    pub fn gate_name(&self, gate: Gate) -> String {
        match gate {
            Gate::Webhook(at) => format!("webhook {}", self.webhooks[at].spec.name),
            Gate::Policy(at) => format!("policy {}", self.policies[at].policy_object.id.name),
            Gate::Conversion(at) if self.extensions[at].converts.is_some() => {
                format!("the conversion webhook of {}", self.extensions[at].site.object.name)
            }
            Gate::Conversion(at) => format!("APIService {}", self.extensions[at].site.object.name),
        }
    }

    /// The first gate that calls `backend`.
    pub fn gate_of(&self, backend: BackendId) -> Option<Gate> {
        let webhook =
            self.webhooks.iter().position(|webhook| webhook.backend == Some(backend)).map(Gate::Webhook);
        webhook.or_else(|| self.extensions.iter().position(|it| it.backend == backend).map(Gate::Conversion))
    }
}

impl Backend {
    /// Says which link is missing.
    pub fn describe_absence(&self, whole_cluster: bool) -> Option<String> {
        let service = &self.service;
        let place = if whole_cluster { "the cluster" } else { "the input" };
        Some(match self.absence? {
            Absence::Service => format!("{service:#} is not in {place}"),
            Absence::Port(port) => format!("port {port} of {service:#} leads to no container"),
            Absence::Workload => format!("{service:#} selects no workload in {place}"),
        })
    }
}
