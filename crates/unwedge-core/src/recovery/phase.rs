//! A phase fixes what exists and what is registered; one fixpoint then tells what comes back.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Fact, Recovery};
use crate::cluster::{BackendId, Cluster, Gate, Life, NodeState, PodState, WorkloadId};
use crate::model::{ObjectId, Origin};
use crate::profile::Capability;
use crate::value::Text;

/// Which pods there are.
#[derive(Clone, Debug)]
pub(crate) enum Pods {
    /// All are up, but for those of these workloads.
    AllBut(Vec<WorkloadId>),
    /// Only these, and only this far.
    Only(FxHashMap<WorkloadId, PodState>),
}

/// Objects that an installer applies together.
#[derive(Clone, Debug, Default)]
pub(crate) struct Wave {
    /// Those that have to be applied again.
    pub refused: Vec<ObjectId>,
    /// The workloads that the installer waits for before it goes on.
    pub awaited: Vec<WorkloadId>,
}

/// An install that is under way.
#[derive(Clone, Debug, Default)]
pub(crate) struct Install {
    /// Whether the webhook configurations are there from before, as running programs left them.
    pub over_leftovers: bool,
    /// What has been stored so far.
    pub present: FxHashSet<ObjectId>,
    /// The wave of every object that the installer will apply.
    pub wave_of: FxHashMap<ObjectId, usize>,
    /// The waves begun so far.
    pub waves: Vec<Wave>,
}

/// The state from which recovery starts.
#[derive(Clone, Debug)]
pub(crate) struct Phase {
    pub controllers: bool,
    /// Whether kube-controller-manager holds its lease, even if its controllers may lack their tokens.
    pub controller_lease: bool,
    pub scheduler: bool,
    pub nodes: NodeState,
    pub pods: Pods,
    /// Objects that are gone, and that someone keeps applying.
    pub lost: Vec<ObjectId>,
    /// An object that is broken, and that someone keeps updating.
    pub corrupted: Option<ObjectId>,
    /// Backends whose endpoints do not show their running pods.
    pub unpublished: Vec<BackendId>,
    /// A backend whose certificate has to be issued again.
    pub uncertified: Option<BackendId>,
    /// A namespace whose workloads are gone for good.
    pub terminating: Option<Text>,
    /// Whether calls to a dead backend hang.
    pub hanging: bool,
    pub install: Option<Install>,
}

impl Phase {
    pub fn healthy() -> Self {
        Self {
            controllers: true,
            controller_lease: true,
            scheduler: true,
            nodes: NodeState::Schedulable,
            pods: Pods::AllBut(Vec::new()),
            lost: Vec::new(),
            corrupted: None,
            unpublished: Vec::new(),
            uncertified: None,
            terminating: None,
            hanging: false,
            install: None,
        }
    }

    pub fn cold() -> Self {
        Self {
            controllers: false,
            controller_lease: false,
            scheduler: false,
            nodes: NodeState::Absent,
            pods: Pods::Only(FxHashMap::default()),
            ..Self::healthy()
        }
    }

    pub fn pod_state(&self, workload: WorkloadId) -> PodState {
        match &self.pods {
            Pods::AllBut(lost) if lost.contains(&workload) => PodState::Absent,
            Pods::AllBut(_) => PodState::Reported,
            Pods::Only(states) => states.get(&workload).copied().unwrap_or_default(),
        }
    }

    pub fn has_pod(&self, cluster: &Cluster, backend: BackendId) -> bool {
        cluster.backends[backend]
            .workloads
            .iter()
            .any(|workload| self.pod_state(*workload) == PodState::Reported)
    }

    /// Whether a workload is being installed, and so has no revision or claim yet.
    pub fn is_new(&self, cluster: &Cluster, workload: WorkloadId) -> bool {
        self.install.is_some() && cluster.workloads[workload].object.origin != Origin::Platform
    }

    pub fn has_object(&self, cluster: &Cluster, id: &ObjectId) -> bool {
        match &self.install {
            Some(install) => {
                install.present.contains(id)
                    || cluster.objects.get(id).is_some_and(|it| it.origin == Origin::Platform)
            }
            None => !self.lost.contains(id) && self.corrupted.as_ref() != Some(id),
        }
    }

    pub fn is_registered(&self, cluster: &Cluster, gate: Gate) -> bool {
        match (gate, self.install.as_ref().filter(|install| !install.over_leftovers)) {
            (Gate::Webhook(at), None) => {
                let webhook = &cluster.webhooks[at];
                webhook.life != Life::Shipped && !self.lost.contains(&webhook.configuration.id)
            }
            // A program writes its own rules only once it runs, and so can answer.
            (Gate::Webhook(at), Some(install)) => {
                let webhook = &cluster.webhooks[at];
                !matches!(webhook.life, Life::RunTime(_))
                    && install.present.contains(&webhook.configuration.id)
            }
            (Gate::Policy(at), _) => {
                let bound = &cluster.policies[at];
                self.has_object(cluster, &bound.policy_object.id)
                    && self.has_object(cluster, &bound.binding_object.id)
            }
            (Gate::Conversion(at), _) => self.has_object(cluster, &cluster.extensions[at].site.object),
        }
    }
}

impl Recovery<'_> {
    /// Whether `phase` leaves a fact standing, so that it needs nothing.
    pub(super) fn is_given(&self, fact: Fact, phase: &Phase) -> bool {
        match fact {
            Fact::Pod(workload, state) => state <= phase.pod_state(workload),
            Fact::Published(backend) => {
                phase.has_pod(self.cluster, backend) && !phase.unpublished.contains(&backend)
            }
            Fact::Certified(backend) if phase.install.is_some() => phase.has_pod(self.cluster, backend),
            Fact::Certified(backend) => phase.uncertified != Some(backend),
            Fact::Controllers => phase.controllers,
            Fact::Scheduler => phase.scheduler,
            Fact::Node(state) => state <= phase.nodes,
            Fact::Provided(Capability::Nodes) => phase.nodes > NodeState::Absent,
            Fact::Exists(object) => phase.has_object(self.cluster, &self.objects.value(object)),
            _ => false,
        }
    }
}
