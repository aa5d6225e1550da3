//! The steps of releases that are installed side by side, and how far each has come.

use std::rc::Rc;

use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::cluster::{Conduct, Judge, WorkloadId};
use crate::model::ObjectId;
use crate::value::Text;

/// The annotation that puts an object into one of Argo CD's waves.
pub(crate) const SYNC_WAVE: &str = "argocd.argoproj.io/sync-wave";

/// A point in the install of a release, which is named by its position among the releases of the settings.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Milestone {
    /// The installer of a release begins its step of this number.
    Step(usize, usize),
    /// A release is ready, for those that wait for it.
    Ready(usize),
    /// An Application is healthy, for the wave that waits for it. It may still lack objects.
    Healthy(usize),
    /// Some installer gets as far as this object.
    Reached(Rc<ObjectId>),
    /// An object is stored, or turns out to have been there from the start.
    Seeded(Rc<ObjectId>),
}

/// What an installer does with one object.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    /// It creates or changes it.
    Apply,
    /// It deletes it if it is there, and creates it.
    Recreate,
    /// It sends it although nothing in it has changed, which admission is asked about all the same.
    Repeat,
    /// It deletes it.
    Delete,
}

impl Action {
    /// Whether the input's version of the object is stored by it.
    pub fn stores(self) -> bool {
        matches!(self, Self::Apply | Self::Recreate)
    }
}

/// What an installer waits for, besides its own writes.
#[derive(Clone, Debug, Default)]
pub struct Awaited {
    /// The workloads that have to be up.
    pub workloads: Vec<WorkloadId>,
    /// All else.
    pub(crate) waits: Vec<Wait>,
}

impl Awaited {
    pub(crate) fn is_empty(&self) -> bool {
        self.workloads.is_empty() && self.waits.is_empty()
    }

    /// The claims that are bound once the wait is over.
    pub(crate) fn claims(&self) -> impl Iterator<Item = &ObjectId> {
        self.waits.iter().filter_map(|wait| match wait {
            Wait::Healthy(id, _) if id.is_core("PersistentVolumeClaim") => Some(id),
            _ => None,
        })
    }
}

/// One wait of an installer for something other than a workload.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Wait {
    /// That an object is ready.
    Healthy(ObjectId, Judge),
    /// The same, if a check of the user's own comes down to that.
    PerhapsHealthy(ObjectId, Judge),
    /// That an object is there.
    Stored(ObjectId),
    /// That the input's version of an object has replaced the previous one.
    Replaced(ObjectId),
    /// That a person confirms the deletion of an object.
    Confirmation(ObjectId),
    /// That the garbage collector may delete the objects of this kind that a pruned workload owns.
    Collection(ObjectId, &'static str),
    /// That an upgrade of the release with this object succeeds, although it is not the one that is analysed.
    OtherUpgrade(ObjectId, Departure),
    /// That the release of an owner is ready or healthy.
    Release(Milestone),
    /// That the release of this owner is ready, if a check or an expression comes down to that.
    PerhapsReady(ObjectId, usize),
    /// That a release gets past its caveat of this number.
    Caveat(usize, usize),
}

/// What one installer does in one go.
#[derive(Debug, Default)]
pub(crate) struct Turn {
    pub writes: Vec<(Action, ObjectId)>,
    /// The definitions without which none of it is applied.
    pub definitions: Vec<ObjectId>,
    /// Whether one object that fails a dry run keeps out all.
    pub has_dry_run: bool,
    /// The writes that have to get through before the next turn.
    pub required: Vec<(Action, ObjectId)>,
    /// What it waits for afterwards.
    pub awaited: Awaited,
}

impl Turn {
    /// The objects that it stores.
    pub fn applied(&self) -> impl Iterator<Item = &ObjectId> {
        self.writes.iter().filter(|(action, _)| action.stores()).map(|(_, id)| id)
    }
}

/// The install of one release.
#[derive(Debug, Default)]
pub(crate) struct Course {
    /// What has to be stored before it starts.
    pub objects: Vec<ObjectId>,
    /// What else it waits for before it starts.
    pub waits: Vec<Wait>,
    pub turns: Vec<Turn>,
    /// The first turn that stores an object of its own. An Application is not healthy before that.
    pub first_own_turn: Option<usize>,
    /// What counts for an Application's health.
    pub health: Awaited,
    /// How the release is to be tried again.
    pub conduct: Conduct,
    /// Where Helm updates its record with no wait before that.
    pub hasty_record: Option<Text>,
}

impl Milestone {
    /// The position of the release that it is a point of.
    pub(crate) fn release(&self) -> Option<usize> {
        match self {
            Self::Step(release, _) | Self::Ready(release) | Self::Healthy(release) => Some(*release),
            Self::Reached(_) | Self::Seeded(_) => None,
        }
    }
}

/// The installs of all releases.
#[derive(Debug, Default)]
pub(crate) struct Order {
    /// One for each release of the settings.
    pub courses: Vec<Course>,
    /// The steps that apply each object.
    pub steps_of: FxHashMap<ObjectId, Vec<Milestone>>,
}

/// An installer looks up the kind of an object before it applies the definition of that kind.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct EarlyLookup {
    /// The object.
    pub object: ObjectId,
    /// The definition.
    pub definition: ObjectId,
}

/// How far they have come.
#[derive(Clone, Debug, Default)]
pub(crate) struct Progress {
    pub order: Rc<Order>,
    pub passed: FxHashSet<Milestone>,
    /// The objects that have to be deleted again.
    pub undeleted: IndexSet<ObjectId>,
    /// The unchanged objects that have to be sent again.
    pub unrepeated: IndexSet<ObjectId>,
    /// The lookup that a Helm run by hand has to get past.
    pub lookup: Option<Rc<EarlyLookup>>,
}

/// How a real upgrade departs from applying the input over what runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Departure {
    /// The chart renders other objects for it.
    Rendering,
    /// The release has another name, namespace or chart, so Flux uninstalls it first.
    Reinstall,
    /// Argo CD's first server-side apply leaves in an object what an earlier apply has written.
    LeftoverFields,
}
