//! The order in which each installer applies objects, and what it waits for on the way. A file for each.

mod argocd;
mod bootstrap;
mod flux;
mod health;
mod helm;
mod order;
mod removal;
mod task;
mod velero;

use std::fmt;
use std::sync::Arc;

use rustc_hash::FxHashSet;
use serde::Serialize;

pub(crate) use bootstrap::{before_controllers, of_bootstrap, stored_for_takeover};
pub(crate) use order::{Runner, order};
pub(crate) use removal::Removals;
use task::{Occasion, Task};

use crate::cluster::{Cluster, Installer, Release};
use crate::model::{Object, ObjectId};
pub use crate::state::{Action, Awaited};
use crate::value::Text;

impl Installer {
    /// All of them.
    pub const ALL: [Self; 5] = [Self::Kubectl, Self::Helm, Self::Argocd, Self::Flux, Self::Velero];
}

impl fmt::Display for Installer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// What an installer does, from first to last.
#[derive(Clone, Debug)]
pub struct Procedure {
    /// Its steps.
    pub steps: Vec<Step>,
    /// Whether a refused object is applied again, by the installer or by running it once more.
    pub retries: bool,
    /// The namespace of the Secret that it creates before the first step and updates after the last, if it does.
    pub record_namespace: Option<Text>,
}

/// What an installer does in one go.
#[derive(Clone, Debug, Default)]
pub struct Step {
    /// The part of the procedure that it belongs to.
    pub phase: Phase,
    /// Its writes, in order.
    pub writes: Vec<(Action, Arc<Object>)>,
    /// The objects whose refusal keeps out all that come after them. After any other, the step goes on.
    pub(crate) halts_at: FxHashSet<ObjectId>,
    /// What it then waits for.
    pub awaited: Awaited,
}

/// The parts of a procedure.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    /// Hooks that run first, and what comes ahead of those.
    Before,
    /// The manifests themselves.
    #[default]
    Main,
    /// Hooks that run last.
    After,
}

impl Step {
    fn new(phase: Phase, writes: impl IntoIterator<Item = (Action, Arc<Object>)>) -> Self {
        Self { phase, writes: writes.into_iter().collect(), ..Self::default() }
    }

    fn deleting<'a>(phase: Phase, objects: impl IntoIterator<Item = &'a Arc<Object>>) -> Self {
        Self::new(phase, objects.into_iter().map(|object| (Action::Delete, object.clone())))
    }

    /// The objects that it stores.
    pub fn applied(&self) -> impl Iterator<Item = &Arc<Object>> + Clone {
        self.writes.iter().filter(|(action, _)| action.stores()).map(|(_, object)| object)
    }
}

impl Procedure {
    fn of(task: &Task<'_>) -> Self {
        let is_restore = task.release.installer == Installer::Velero && task.occasion == Occasion::Install;
        let in_order = |objects: &[Arc<Object>]| {
            vec![Step::new(Phase::Main, task.writes(objects)), Step::deleting(Phase::Main, &task.dropped)]
        };
        let mut steps = match task.release.installer {
            _ if is_restore => in_order(&velero::ordered(task.cluster, task.objects.clone())),
            Installer::Kubectl | Installer::Velero => in_order(&task.objects),
            Installer::Helm => helm::steps(task),
            Installer::Argocd => argocd::steps(task),
            Installer::Flux => flux::steps(task),
        };
        steps.insert(0, Step::new(Phase::Before, task.writes(&task.first)));
        steps.retain(|step| !step.writes.is_empty() || !step.awaited.is_empty());
        Self { steps, retries: !is_restore, record_namespace: task.record_namespace() }
    }

    /// How a person puts `release` into a cluster that lacks it.
    pub(crate) fn install(cluster: &Cluster, release: &Release) -> Self {
        let mut release = release.clone();
        release.wait_if(cluster.settings.helm_waits);
        Self::of(&Task::install(cluster, &release, &Default::default()))
    }

    /// How the whole input is put into an empty cluster.
    pub(crate) fn install_all(cluster: &Cluster) -> Self {
        Self::install(cluster, &task::whole_input(cluster))
    }

    /// How the input replaces what runs. Of a GitOps repository, that is only what no controller manages.
    pub(crate) fn upgrade(cluster: &Cluster, removals: &Removals<'_>) -> Self {
        let mut release = task::whole_input(cluster);
        if cluster.settings.is_gitops() {
            let releases = cluster.settings.releases.iter().filter(|it| it.bootstrap.is_none());
            let managed: FxHashSet<_> = releases.flat_map(|it| &it.objects).collect();
            release.objects.retain(|id| !managed.contains(id));
            (release.installer, release.first) = (Installer::Kubectl, Vec::new());
        }
        release.wait_if(cluster.settings.helm_waits);
        Self::of(&Task::upgrade(cluster, &release, &Default::default(), removals))
    }

    /// The objects that it stores.
    pub fn applied(&self) -> impl Iterator<Item = &Arc<Object>> {
        self.steps.iter().flat_map(Step::applied)
    }

    /// The same as Helm 3 has it, if this is Helm's and that makes a difference.
    pub(crate) fn under_helm_3(&self) -> Option<Self> {
        self.record_namespace.as_ref()?;
        let mut older = self.clone();
        let main = older.steps.iter_mut().find(|step| step.phase == Phase::Main)?;
        helm::reorder_for_helm_3(&mut main.writes).then_some(older)
    }
}
