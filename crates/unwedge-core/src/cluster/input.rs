//! What an analysis is given.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{Declaration, Installer, Release, StoredWait};
use crate::model::{
    Evidence, GroupResource, KubeVersion, NodePoolSpec, Object, ObjectId, Origin, WebhookKey,
};
use crate::profile::{PlatformProfile, PodSecurityDefaults, Profiles};
use crate::value::{Text, Value};

/// Objects in the order in which they are applied, and what is known about their cluster.
#[derive(Clone, Debug, Default)]
pub struct Input {
    /// A later object replaces an earlier one of the same identity.
    pub objects: Vec<Arc<Object>>,
    /// What runs now, if `objects` are to replace it.
    pub previous: Option<Arc<[Arc<Object>]>>,
    /// Set if the objects are a whole live cluster's, so that what is absent does not exist.
    pub observed: Option<Arc<Observed>>,
    /// Everything else.
    pub settings: Settings,
}

impl Input {
    /// Manifests, with no cluster and no earlier version beside them.
    pub fn new(objects: Vec<Arc<Object>>, settings: Settings) -> Self {
        Self { objects, previous: None, observed: None, settings }
    }

    /// Makes this the next version of `old`. Findings point into the input's text, where what it replaces has no place.
    pub fn replace(&mut self, old: Self) {
        let unplaced = |object: Arc<Object>| {
            let mut object = Arc::unwrap_or_clone(object);
            object.origin = Origin::Previous;
            Arc::new(object)
        };
        self.previous = Some(old.objects.into_iter().map(unplaced).collect());
        let Settings { releases, in_crds_folder, .. } = old.settings;
        self.settings.before = Arc::new(Installed { releases, in_crds_folder });
    }

    /// The same input with other objects.
    #[must_use]
    pub fn with_objects(&self, objects: Vec<Arc<Object>>) -> Self {
        let Self { previous, observed, settings, .. } = self;
        Self { objects, previous: previous.clone(), observed: observed.clone(), settings: settings.clone() }
    }
}

/// What is known about a cluster besides its objects.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The server's version, if known.
    pub version: Option<KubeVersion>,
    /// The platform, if known.
    pub platform: Option<Arc<PlatformProfile>>,
    /// Whether somebody has named the platform. With no `platform`, they have said that there is none.
    pub is_platform_stated: bool,
    /// The profiles by which programs are recognised.
    pub profiles: Profiles,
    /// Labels of namespaces that are made elsewhere.
    pub namespace_labels: BTreeMap<Text, Value>,
    /// The kinds of node, where no Node objects show them.
    pub node_pools: Vec<NodePoolSpec>,
    /// The tool that applies the input, if the order of an install is known.
    pub installer: Option<Installer>,
    /// Whether somebody has named that tool. A stream is otherwise only taken to be applied in its own order.
    pub is_installer_stated: bool,
    /// Parts of the input that each have an order of their own.
    pub releases: Vec<Release>,
    /// Whether Helm is run with `--wait`, where no GitOps object says.
    pub helm_waits: bool,
    /// Whether an installer that was not read may have put the first Secrets into the cluster.
    pub has_unread_installer: bool,
    /// The definitions and Namespaces that something which was not read may store before the releases need them.
    pub may_be_seeded: Vec<ObjectId>,
    /// What the user says that people put into an empty cluster by hand.
    pub seeded: Vec<ObjectId>,
    /// Whether the user says that nothing else installs into the cluster, and all of it was read.
    pub is_declared_whole: bool,
    /// The Pod Security level of a Namespace that names none, if the user gives one in place of the platform's.
    pub pod_security: Option<PodSecurityDefaults>,
    /// Whether NetworkPolicies are enforced, if the user says.
    pub enforces_network_policies: Option<bool>,
    /// Whether any part of the input could not be read, so that what is absent may be there.
    pub has_unread_parts: bool,
    /// What the user declares that workloads need, or do without.
    pub dependencies: Vec<Declaration>,
    /// The CustomResourceDefinitions that are known to come from a chart's templates, and not from its `crds`.
    pub templated_definitions: Vec<ObjectId>,
    /// The objects that are known to come from a chart's `crds`.
    pub in_crds_folder: Vec<ObjectId>,
    /// The objects of each chart that goes by `.Release.IsUpgrade`, so that an upgrade applies others than these.
    pub rendered_otherwise_in_upgrade: BTreeSet<ObjectId>,
    /// The kinds for which Argo CD has been given a health check, as `group/Kind` with `*` for any part.
    pub argo_cd_health_checks: Vec<Text>,
    /// The ConfigMaps and workloads in which a repair has changed a setting, so that a server no longer shows its effect.
    pub reconfigured: Vec<ObjectId>,
    /// How what runs now was installed.
    pub before: Arc<Installed>,
}

/// How the version that an upgrade replaces was installed.
#[derive(Debug, Default)]
pub struct Installed {
    /// Its releases.
    pub releases: Vec<Release>,
    /// Its objects from a chart's `crds`.
    pub in_crds_folder: Vec<ObjectId>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            version: None,
            platform: None,
            is_platform_stated: false,
            profiles: Profiles::built_in(),
            namespace_labels: BTreeMap::new(),
            node_pools: Vec::new(),
            installer: None,
            is_installer_stated: false,
            releases: Vec::new(),
            helm_waits: false,
            has_unread_installer: false,
            may_be_seeded: Vec::new(),
            seeded: Vec::new(),
            is_declared_whole: false,
            pod_security: None,
            enforces_network_policies: None,
            has_unread_parts: false,
            dependencies: Vec::new(),
            templated_definitions: Vec::new(),
            in_crds_folder: Vec::new(),
            rendered_otherwise_in_upgrade: BTreeSet::new(),
            argo_cd_health_checks: Vec::new(),
            reconfigured: Vec::new(),
            before: Arc::default(),
        }
    }
}

impl Settings {
    /// Takes the platform that a user has named, if they have; `none` is the input and a control plane alone.
    pub fn on_platform(self, name: Option<&str>) -> Result<Self, String> {
        let platform = match name.map(|name| self.profiles.platform(name)) {
            None => return Ok(self),
            Some(Err(_)) if name == Some("none") => None,
            Some(found) => Some(found.map_err(|message| format!("{message}, and none"))?),
        };
        Ok(Self { platform, is_platform_stated: true, ..self })
    }
}

impl Settings {
    /// The releases that controllers install, by the object that asks for each.
    pub(crate) fn releases_by_owner(&self) -> FxHashMap<&ObjectId, &Release> {
        self.releases.iter().filter_map(|release| Some((release.owner.as_ref()?, release))).collect()
    }

    /// Whether any installer may wait for more than its hooks.
    pub(crate) fn has_waiting_installer(&self) -> bool {
        self.helm_waits || self.installer == Some(Installer::Argocd) || !self.releases.is_empty()
    }

    /// Whether a controller installs any of the releases.
    pub fn is_gitops(&self) -> bool {
        self.releases.iter().any(|release| release.owner.is_some())
    }
}

/// How far the furthest node has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum NodeState {
    /// There is no node.
    #[default]
    Absent,
    /// Its object exists.
    Registered,
    /// It reports that it is ready.
    Ready,
    /// Its start-up taints are gone.
    Schedulable,
}

/// How far the furthest pod of a workload has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum PodState {
    /// There is no pod.
    #[default]
    Absent,
    /// Its object exists.
    Created,
    /// It has a node.
    Bound,
    /// Its containers have been started.
    Started,
    /// Its kubelet has been able to report on it, if only that it crashes.
    Reported,
    /// It is ready, which no admission can hold up once it is reported on.
    Ready,
}

/// Why a resource could not be listed.
#[derive(Clone, Debug, PartialEq)]
pub enum ListFailure {
    /// RBAC does not allow it.
    Forbidden,
    /// Another error, with its message.
    Error(String),
}

/// The state of a live cluster at one moment.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Observed {
    /// Its nodes.
    pub nodes: NodeState,
    /// Whether kube-controller-manager holds its lease.
    pub controllers_lead: bool,
    /// Whether kube-scheduler holds its lease.
    pub scheduler_leads: bool,
    /// Its workloads' pods; a workload that is not listed has none.
    pub pods: BTreeMap<ObjectId, PodState>,
    /// The Services that have a ready endpoint.
    pub serving: BTreeSet<ObjectId>,
    /// The resources that could not be listed, in the order in which they were tried.
    pub unread: IndexMap<GroupResource, ListFailure>,
    /// Why a workload's furthest pod is not ready.
    pub troubles: BTreeMap<ObjectId, String>,
    /// The Deployments that want pods, and have no ReplicaSet that does.
    pub unrevised: BTreeSet<ObjectId>,
    /// When a `caBundle` expired, for each webhook whose bundle has.
    pub expired: BTreeMap<WebhookKey, String>,
    /// Whether Secrets may not be listed, so that those which pods mount are taken to exist.
    pub secrets_assumed: bool,
    /// Whether nodes, volumes, quotas, routes and network policies were read, as they are in no older snapshot.
    pub has_machinery: bool,
    /// For every node, by its name, how many ready pods each workload has there.
    pub placement: BTreeMap<Text, BTreeMap<ObjectId, u32>>,
    /// The same for the pods that run and are not ready.
    pub unready: BTreeMap<Text, BTreeMap<ObjectId, u32>>,
    /// What shows of the calls to each webhook.
    pub webhooks: BTreeMap<WebhookKey, Evidence>,
    /// The waits of each workload, in a snapshot, which holds no scripts.
    pub waits: BTreeMap<ObjectId, Vec<StoredWait>>,
    /// What backends have made of each workload's pods.
    pub answers: super::Answers,
    /// Whether all this is read from a snapshot.
    pub is_from_snapshot: bool,
}

impl Observed {
    /// The resources that RBAC does not allow to be listed.
    pub fn forbidden(&self) -> impl Iterator<Item = &GroupResource> {
        let forbidden = self.unread.iter().filter(|(_, failure)| **failure == ListFailure::Forbidden);
        forbidden.map(|(resource, _)| resource)
    }
}
