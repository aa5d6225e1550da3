//! One run of an installer: its release, its occasion, and the objects in question.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Action, Removals};
use crate::cluster::{Cluster, Conduct, Installer, Release};
use crate::model::{Object, ObjectId};
use crate::value::Text;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Occasion {
    Install,
    Upgrade,
}

/// The position of each release that a controller installs, by its owner.
pub(super) type Owners<'a> = FxHashMap<&'a ObjectId, usize>;

pub(super) struct Task<'a> {
    pub cluster: &'a Cluster,
    pub release: &'a Release,
    /// The same release in the version before, if a controller installed that.
    pub earlier: Option<&'a Release>,
    pub owners: &'a Owners<'a>,
    /// A release that is new in an upgrade of the input is installed.
    pub occasion: Occasion,
    /// Whether an earlier version of the input runs.
    replaces_another: bool,
    /// What is applied ahead of all else.
    pub first: Vec<Arc<Object>>,
    /// The rest of its objects.
    pub objects: Vec<Arc<Object>>,
    /// What it deletes of the version before.
    pub dropped: Vec<Arc<Object>>,
    /// What has left its manifests since that version, whether or not it is deleted.
    pub extraneous: Vec<Arc<Object>>,
}

/// The input as one release of the installer that the settings name.
pub(super) fn whole_input(cluster: &Cluster) -> Release {
    let (settings, installer) = (&cluster.settings, cluster.settings.installer.unwrap_or_default());
    Release {
        installer,
        objects: cluster.applied.keys().cloned().collect(),
        first: if installer == Installer::Helm { settings.in_crds_folder.clone() } else { Vec::new() },
        ..Release::default()
    }
}

impl<'a> Task<'a> {
    pub fn install(cluster: &'a Cluster, release: &'a Release, owners: &'a Owners<'a>) -> Self {
        let is_first: FxHashSet<&ObjectId> = release.first.iter().collect();
        let all = release.objects.iter().filter_map(|id| cluster.applied.get(id)).cloned();
        let (first, objects) = all.partition(|object| is_first.contains(&object.id));
        let (occasion, dropped, extraneous) = (Occasion::Install, Vec::new(), Vec::new());
        Self {
            cluster,
            release,
            earlier: None,
            owners,
            occasion,
            replaces_another: false,
            first,
            objects,
            dropped,
            extraneous,
        }
    }

    pub fn upgrade(
        cluster: &'a Cluster,
        release: &'a Release,
        owners: &'a Owners<'a>,
        removals: &Removals<'a>,
    ) -> Self {
        let extraneous = removals.extraneous(release);
        let mut task = Self {
            replaces_another: true,
            earlier: removals.earlier(release),
            dropped: removals.by(release, &extraneous),
            extraneous,
            ..Self::install(cluster, release, owners)
        };
        // With a live cluster, the input also holds all that runs there.
        task.objects.retain(|object| !object.is_from_server() || cluster.is_written_by_upgrade(&object.id));
        let was_there = |object: &Arc<Object>| !task.is_added(&object.id) && !object.id.is_core("Namespace");
        if !task.dropped.is_empty() || task.objects.iter().any(was_there) {
            task.occasion = Occasion::Upgrade;
        }
        if task.occasion == Occasion::Upgrade && !task.conduct().upgrades_crds {
            task.first.retain(|object| object.id.is_core("Namespace"));
        }
        task
    }

    pub fn conduct(&self) -> Conduct {
        if self.occasion == Occasion::Install { self.release.install } else { self.release.upgrade }
    }

    /// Whether the version before lacks the object, if there is one.
    pub fn is_added(&self, id: &ObjectId) -> bool {
        !self.replaces_another || self.cluster.previous.as_ref().is_some_and(|it| it.added.contains(id))
    }

    /// Whether applying the object changes anything.
    pub fn is_changed(&self, id: &ObjectId) -> bool {
        !self.replaces_another || self.cluster.is_written_by_upgrade(id)
    }

    /// The writes for those of `objects` that have changed.
    pub fn writes(&self, objects: &[Arc<Object>]) -> Vec<(Action, Arc<Object>)> {
        objects.iter().filter(|it| self.is_changed(&it.id)).map(|it| (Action::Apply, it.clone())).collect()
    }

    /// What becomes of an object that is sent whether or not it has changed.
    pub fn sent(&self, object: &Arc<Object>) -> (Action, Arc<Object>) {
        let is_gone =
            || self.cluster.previous.as_ref().is_some_and(|it| it.deleted_hooks.contains(&object.id));
        (
            if self.is_changed(&object.id) || is_gone() { Action::Apply } else { Action::Repeat },
            object.clone(),
        )
    }

    /// Whether the object has a field changed that the server does not let change.
    pub fn is_immutable(&self, id: &ObjectId) -> bool {
        self.replaces_another && self.cluster.immutable_change(id).is_some()
    }

    pub fn record_namespace(&self) -> Option<Text> {
        if self.release.installer != Installer::Helm {
            return None;
        }
        let of_chart = self.objects.iter().chain(&self.first).find(|object| !object.is_from_server());
        self.release.record_namespace.clone().or(of_chart.map(|object| object.default_namespace.clone()))
    }
}
