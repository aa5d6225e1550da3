//! The cluster that an input would make: its objects once its programs run, indexed for the analysis.
//!
//! For an upgrade it also holds what runs now and differs. Its lists leave those [`Version::Previous`] parts
//! out, so only the upgrade's own state ever leads to them.

mod answers;
mod backend;
mod basis;
mod budget;
mod declared;
mod dependency;
mod essential;
mod finalizer;
mod gate;
mod hooks;
mod id;
mod index;
mod ingress;
mod input;
mod link;
mod mutation;
mod nodes;
mod pod_spec;
mod previous;
mod quota;
mod readiness;
mod refusal;
mod release;
mod rule;
mod selection;
mod shortage;
mod trust;
mod wait;
mod workload;

use std::cell::OnceCell;
use std::sync::Arc;

use index_vec::IndexVec;
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

pub use answers::{Answers, DeniedPod, outline_of, without_token};
pub(crate) use backend::service_port;
pub use backend::{Absence, Backend, Issuance, Way};
pub use basis::{Basis, BasisKind, Guess, Player};
pub use budget::{Budget, Scaler};
pub use declared::{Declaration, DeclaredAt, Misnomer, NEEDS_ANNOTATION, Stance};
pub use dependency::{
    Barrier, Defect, Dependency, DependencyId, Need, Outsider, PeerObstacle, Peers, Proxy, Route, Volume,
};
pub(crate) use dependency::{Driver, RouteRule};
pub use finalizer::Finalizer;
pub use gate::{ApiService, BoundPolicy, ConversionWebhook, Gate, GateName, Registration, Webhook};
pub use id::{
    ApiServiceId, BackendId, BudgetId, ConversionId, FinalizerId, NodePoolId, PolicyId, RuleId,
    StartupTaintId, WebhookId, WorkloadId,
};
pub(crate) use ingress::{IngressRule, PluginPolicies, Sources};
pub use input::{Input, Installed, ListFailure, NodeState, Observed, PodState, Settings};
pub use mutation::{Given, PodMutation};
pub(crate) use nodes::NodeClues;
pub use nodes::{Fit, NodePool, Remover, StartupTaint};
pub(crate) use pod_spec::with_container_defaults;
pub use previous::Version;
pub(crate) use quota::QuotaUse;
pub use readiness::{Judge, Prerequisite, Requisite};
pub use refusal::{Refusal, Room};
pub use release::{BootstrapStep, Caveat, CaveatKind, Conduct, Installer, Release};
pub use rule::{BackendRule, Denial, Exception, ExceptionEdit, Logic, Ruling};
pub use shortage::{Access, Obstacle, Occasion, Proviso, Shortage};
pub(crate) use trust::ca_bundle;
pub use trust::{Distrust, DistrustReason};
pub use wait::{Awaited, StoredWait, Wait};
pub use workload::{NODES, Workload};

use self::previous::Previous;
use crate::map;
use crate::model::resources::ADMISSION_GROUP;
use crate::model::{CustomResourceDefinition, KubeVersion, NAME_LABEL, Object, ObjectId, Spec, resources};
use crate::profile::{
    Capability, PlatformProfile, PodSecurityDefaults, ProfileError, Program, Request, Routing,
};
use crate::value::{Text, Value};

/// Objects by identity, in order.
pub type Objects = IndexMap<ObjectId, Arc<Object>, FxBuildHasher>;

/// The cluster that an input would make.
#[derive(Debug)]
pub struct Cluster {
    /// What it was made with.
    pub settings: Settings,
    /// How it was found, if it is a live one.
    pub observed: Option<Arc<Observed>>,
    /// The version whose behaviour is modelled.
    pub version: KubeVersion,
    /// The input as written.
    pub applied: Objects,
    /// All objects, once programs and platform have had their way.
    pub objects: Objects,
    /// Profiles that matched, but could not be applied.
    pub profile_errors: Vec<ProfileError>,
    /// Declared dependencies that name what is not there.
    pub misnomers: Vec<Misnomer>,
    pub(crate) previous: Option<Previous>,
    pub(crate) workloads: IndexVec<WorkloadId, Workload>,
    pub(crate) backends: IndexVec<BackendId, Backend>,
    pub(crate) providers: FxHashMap<Capability, Vec<WorkloadId>>,
    /// How each Secret that an operator makes is filled.
    pub(crate) issuances: FxHashMap<ObjectId, Issuance>,
    pub(crate) node_pools: IndexVec<NodePoolId, NodePool>,
    pub(crate) startup_taints: IndexVec<StartupTaintId, StartupTaint>,
    pub(crate) node_clues: NodeClues,
    /// The workload whose program registers or rewrites each object.
    pub(crate) written_by: FxHashMap<ObjectId, WorkloadId>,
    /// The namespaces of which it is only guessed that they have no labels of their own.
    pub(crate) doubted_namespaces: FxHashMap<Text, Basis>,
    /// The workloads that need an object from outside their own namespace.
    pub(crate) users_elsewhere: FxHashMap<ObjectId, Vec<WorkloadId>>,
    /// What each custom resource asks of its operator.
    pub(crate) requests: Vec<Request>,
    /// What to change in a custom resource, by that and by the kind and name of what is made of it.
    pub(crate) advice: FxHashMap<(ObjectId, [Text; 2]), Text>,
    /// What writes the `caBundle` of each webhook configuration.
    pub(crate) ca_injectors: FxHashMap<ObjectId, Player>,
    /// The objects that ask for a `caBundle`, even if what injects it is not in the input.
    pub(crate) asking_for_ca: FxHashSet<ObjectId>,
    /// The gates that have no `caBundle`, and get none from anything in the input.
    pub(crate) gates_without_ca: IndexSet<Gate>,
    /// What the policy kinds of network plugins say of each backend's pods.
    pub(crate) plugin_policies: FxHashMap<WorkloadId, PluginPolicies>,
    /// The rules of Ingresses and routes, by host name.
    pub(crate) routes: FxHashMap<Text, Vec<RouteRule>>,
    /// The workloads that carry the routes of each controller or class.
    pub(crate) route_carriers: FxHashMap<Text, Vec<WorkloadId>>,
    /// The storage drivers, by name.
    pub(crate) drivers: IndexMap<Text, Driver>,
    /// The address that an inline CSI volume is filled from, by its namespace and an attribute's key and value.
    pub(crate) volume_sources: FxHashMap<[Text; 3], (Text, Basis)>,
    /// The hooks that the running cluster would need or heed, and that their installer has deleted.
    pub(crate) deleted_hooks: FxHashSet<ObjectId>,
    /// What each object takes in order to be ready, if an installer waits.
    pub(crate) readiness: FxHashMap<ObjectId, Vec<Prerequisite>>,
    /// The namespaces in which other kinds may allow what no NetworkPolicy does; the empty one stands for all.
    pub(crate) open_namespaces: FxHashSet<Text>,
    pub(crate) finalizers: IndexVec<FinalizerId, Finalizer>,
    pub(crate) finalizers_by_object: FxHashMap<ObjectId, Vec<FinalizerId>>,
    webhooks: IndexVec<WebhookId, Webhook>,
    policies: IndexVec<PolicyId, BoundPolicy>,
    rules: IndexVec<RuleId, BackendRule>,
    /// The workloads whose policies are read into those rules.
    pub(crate) policy_engines: FxHashSet<WorkloadId>,
    /// The mutating policies and rules, in the order of their turns.
    mutators: Vec<Gate>,
    conversions: IndexVec<ConversionId, ConversionWebhook>,
    api_services: IndexVec<ApiServiceId, ApiService>,
    budgets: IndexVec<BudgetId, Budget>,
    crds: Vec<Arc<CustomResourceDefinition>>,
    by_kind: FxHashMap<Text, Vec<Arc<Object>>>,
    by_namespace: OnceCell<FxHashMap<Text, Vec<Arc<Object>>>>,
    limit_ranges: FxHashMap<Text, Vec<Arc<Object>>>,
    quotas: FxHashMap<Text, Vec<Arc<Object>>>,
    /// The PriorityClasses that are marked as `globalDefault`.
    pub(crate) default_priority_classes: Vec<Arc<Object>>,
    backends_by_service: FxHashMap<ObjectId, Vec<BackendId>>,
    workload_ids: FxHashMap<ObjectId, WorkloadId>,
    workloads_by_namespace: FxHashMap<Text, Vec<WorkloadId>>,
    workloads_by_label: selection::ByLabel,
    backends_by_workload: FxHashMap<WorkloadId, Vec<BackendId>>,
}

impl Cluster {
    /// An object as the input has it, or else as a program or the platform makes it, or else as it was.
    pub(crate) fn as_written(&self, id: &ObjectId) -> Option<&Arc<Object>> {
        self.applied.get(id).or_else(|| self.object_of_any_version(id))
    }

    /// An object, even if an upgrade drops it.
    pub(crate) fn object_of_any_version(&self, id: &ObjectId) -> Option<&Arc<Object>> {
        self.objects.get(id).or_else(|| self.previous_object(id))
    }

    /// Its workloads.
    pub fn workloads(&self) -> impl Iterator<Item = (WorkloadId, &Workload)> + Clone {
        self.workloads.iter_enumerated().filter(|(_, workload)| workload.version == Version::Current)
    }

    /// The Services that the API server calls.
    pub fn backends(&self) -> impl Iterator<Item = (BackendId, &Backend)> + Clone {
        self.backends.iter_enumerated().filter(|(_, backend)| backend.version == Version::Current)
    }

    /// Its CustomResourceDefinitions.
    pub fn crds(&self) -> impl Iterator<Item = &Arc<CustomResourceDefinition>> {
        self.crds.iter()
    }

    /// The recognised programs behind `backend`.
    pub fn programs_of(&self, backend: BackendId) -> impl Iterator<Item = (&Workload, &Program)> {
        let workloads = self[backend].workloads.iter().map(|id| &self[*id]);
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

    /// The objects of one namespace. They are indexed at the first call, so no reader may ask.
    pub(crate) fn objects_in(&self, namespace: &str) -> &[Arc<Object>] {
        let index = self.by_namespace.get_or_init(|| {
            let mut index: FxHashMap<Text, Vec<Arc<Object>>> = FxHashMap::default();
            for object in self.objects.values() {
                index.entry(object.id.namespace.clone()).or_default().push(object.clone());
            }
            index
        });
        index.get(namespace).map_or(&[], Vec::as_slice)
    }

    /// The finalizers of an object that a workload of the input has to take off.
    pub(crate) fn finalizers_of(&self, object: &ObjectId) -> &[FinalizerId] {
        self.finalizers_by_object.get(object).map_or(&[], Vec::as_slice)
    }

    /// Whether this is a Service that selects pods with these labels.
    pub(crate) fn service_selects(&self, id: &ObjectId, labels: &Value) -> bool {
        self.objects.get(id).is_some_and(|it| matches!(&it.spec, Spec::Service(spec) if spec.selects(labels)))
    }

    /// The workload that is this object.
    pub fn workload(&self, id: &ObjectId) -> Option<WorkloadId> {
        self.workload_ids.get(id).copied()
    }

    /// The workload that a user means by `id`, which names no API group.
    pub fn workload_called(&self, id: &ObjectId) -> Option<WorkloadId> {
        let is_it =
            |it: &WorkloadId| self[*it].object.id.name == id.name && self[*it].object.id.kind == id.kind;
        self.workload(id).or_else(|| self.workloads_in(&id.namespace).iter().copied().find(is_it))
    }

    /// The same for any object.
    pub fn object_called(&self, id: &ObjectId) -> Option<&ObjectId> {
        let mut of_kind = self.by_kind.get(&id.kind).into_iter().flatten().map(|object| &object.id);
        let exact = self.objects.get_key_value(id).map(|(id, _)| id);
        exact.or_else(|| of_kind.find(|it| it.name == id.name && it.namespace == id.namespace))
    }

    /// The platform, or all that are known if none is.
    pub(crate) fn possible_platforms(&self) -> impl Iterator<Item = &Arc<PlatformProfile>> {
        match &self.settings.platform {
            Some(platform) => std::slice::from_ref(platform).iter(),
            None => self.settings.profiles.platforms.iter(),
        }
    }

    /// Whether the input has this Namespace, or a workload in it.
    pub(crate) fn shows_namespace(&self, name: &str) -> bool {
        self.objects.contains_key(&ObjectId::namespace(name)) || !self.workloads_in(name).is_empty()
    }

    /// The workloads of one namespace.
    pub fn workloads_in(&self, namespace: &str) -> &[WorkloadId] {
        self.workloads_by_namespace.get(namespace).map_or(&[], Vec::as_slice)
    }

    /// The workloads from which the cluster gets `capability`.
    pub fn providers(&self, capability: Capability) -> &[WorkloadId] {
        self.providers.get(&capability).map_or(&[], Vec::as_slice)
    }

    /// How an operator fills `secret`, if the input shows that.
    pub fn issuance(&self, secret: &ObjectId) -> Option<&Issuance> {
        self.issuances.get(secret)
    }

    /// Whether the API server dials a Service's cluster IP, and does not pick an endpoint itself.
    pub(crate) fn dials_cluster_ip(&self) -> bool {
        self.settings.platform.as_ref().is_some_and(|platform| platform.routing == Routing::ClusterIp)
    }

    /// Whether what is absent from the input is known not to exist.
    pub fn is_whole(&self) -> bool {
        self.observed.as_ref().is_some_and(|observed| observed.unread.is_empty())
    }

    /// What Pod Security enforces where a Namespace names no level. On a live cluster, the pods that run show
    /// better what is allowed than a platform's usual settings do.
    pub(crate) fn pod_security_defaults(&self) -> Option<&PodSecurityDefaults> {
        let platform = self.settings.platform.as_ref().filter(|_| self.observed.is_none());
        self.settings.pod_security.as_ref().or(platform.and_then(|it| it.pod_security.as_ref()))
    }

    /// Whether Helm has rendered `object`, by its release or by the labels that charts give.
    pub(crate) fn is_from_chart(&self, object: &ObjectId) -> bool {
        let is_labelled = |labels: &Value| {
            labels["app.kubernetes.io/managed-by"].str() == "Helm" || !labels["helm.sh/chart"].is_null()
        };
        let mut releases = self.settings.releases.iter();
        self.settings.installer == Some(Installer::Helm)
            || releases.any(|release| release.is_rendered_by_helm && release.objects.contains(object))
            || self.applied.get(object).is_some_and(|it| is_labelled(it.labels()))
    }

    /// Whether the `dependsOn` of a release names `object`.
    pub(crate) fn is_depended_on(&self, object: &ObjectId) -> bool {
        self.settings.releases.iter().any(|release| release.depends_on.contains(object))
    }

    /// Whether there is evidence of how `object` fares. A dump has a server's objects, but none of that.
    pub fn has_evidence_of(&self, object: &Object) -> bool {
        self.observed.is_some() && object.is_from_server()
    }

    /// Whether the input shows which webhooks the programs of `workload` have registered. A dump may leave
    /// out either kind.
    pub fn shows_webhooks_of(&self, workload: &Workload) -> bool {
        let kinds = ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"];
        let is_dumped = |kind| self.of_kind(ADMISSION_GROUP, kind).any(|it| it.is_from_server());
        workload.object.is_from_server() && (self.observed.is_some() || kinds.into_iter().all(is_dumped))
    }

    /// Whether the input, the config or the platform says which labels a Namespace has.
    pub fn knows_labels_of(&self, namespace: &str) -> bool {
        self.is_whole()
            || self.objects.contains_key(&ObjectId::namespace(namespace))
            || self.settings.namespace_labels.contains_key(namespace)
            || self.settings.platform.as_ref().is_some_and(|it| it.namespaces.contains_key(namespace))
    }

    /// A Namespace's labels, with those that the server and the platform set.
    pub fn namespace_labels(&self, name: &str) -> Value {
        let declared = self.object_of_any_version(&ObjectId::namespace(name));
        let declared = declared.map_or(&Value::Null, |object| object.labels());
        let by_platform = self.settings.platform.as_ref().filter(|_| self.observed.is_none());
        let mut labels = by_platform.map(|platform| platform.namespace_labels(name)).unwrap_or_default();
        for more in self.settings.namespace_labels.get(name).into_iter().chain([declared]) {
            labels = if labels.is_null() { more.clone() } else { labels.merged(more) };
        }
        if self.version.sets_name_label() { labels.with(NAME_LABEL, name) } else { labels }
    }

    /// A Namespace as the server would show it.
    pub fn namespace_object(&self, name: &str) -> Value {
        let declared = self.object_of_any_version(&ObjectId::namespace(name));
        let declared = declared.map(|object| object.body["metadata"].clone());
        let labels = Some(self.namespace_labels(name)).filter(|labels| !labels.entries().is_empty());
        map! {
            "apiVersion" => "v1",
            "kind" => "Namespace",
            "metadata" => declared.unwrap_or_default().with("name", name).with("labels", labels),
            "spec" => map! { "finalizers" => crate::list!["kubernetes"] },
            "status" => map! { "phase" => "Active" },
        }
    }

    /// The CustomResourceDefinition of a kind.
    pub fn crd(&self, group: &str, kind: &str) -> Option<&Arc<CustomResourceDefinition>> {
        self.crds.iter().find(|crd| crd.kind == kind && crd.group == group)
    }

    /// The resource name of a kind.
    pub fn resource_of(&self, group: &str, kind: &str) -> Text {
        self.crd(group, kind).map_or_else(|| resources::plural(kind), |crd| crd.plural.clone())
    }
}
