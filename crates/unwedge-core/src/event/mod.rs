//! What can happen to a [`State`]. A scenario is a list of these events, and any may follow any other.
//!
//! A write is judged in the moment in which it is made. Time passes only in [`Event::Await`] and
//! [`Event::Converge`].

mod apply;
mod converge;
mod rollout;
mod settle;

use crate::cluster::{BackendId, WorkloadId};
use crate::graph::{Block, Cause, Engine, Fallout};
use crate::model::ObjectId;
use crate::needs::Fact;
use crate::state::{Action, Awaited, Calls, Pending, State, Stored};
use crate::write::{Write, default_object_controller};

/// Something that happens to a cluster.
#[derive(Clone, Debug)]
pub(crate) enum Event {
    /// Every node, pod and leader lease is lost.
    LoseNodes,
    /// A workload loses its pods.
    LosePods(WorkloadId),
    /// An object is lost, and someone keeps applying it.
    LoseObject(ObjectId),
    /// An object is broken, and someone keeps updating it.
    Corrupt(ObjectId),
    /// A workload loses its pods, and gets no new ones.
    HoldDown(WorkloadId),
    /// A backend stops answering for good.
    HoldDownBackend(BackendId),
    /// A backend's certificate expires.
    Expire(BackendId),
    /// From now on, this becomes of calls to a backend that is down.
    Hang(Calls),
    /// An installer does this with an object, again and again until it is done.
    Write(Action, ObjectId),
    /// The input's version of an object is applied, but only once.
    ApplyOnce(ObjectId),
    /// A write that changes nothing in the model is made once.
    WriteOnce(Write),
    /// An object that has been deleted is going to be applied again, in a later step.
    Defer(ObjectId),
    /// If a write has been refused, the installer fails and makes this write once. Time then passes until it gets through.
    Finish(Option<Write>),
    /// The same, but only for the write of this object.
    HaltAt(ObjectId, Option<Write>),
    /// So many pods of each workload are evicted at once, again and again until they are gone.
    Evict(Vec<(WorkloadId, u32)>),
    /// Controllers act on what has been written, and no pod has the time to start.
    Reconcile,
    /// The controllers install their releases, in the order that the state holds.
    Converge(Pace),
    /// Time passes, until what was refused is through, a wait is over and these facts hold.
    Await(Awaited, Vec<Fact>),
}

/// When the cluster's own controllers act on what an installer writes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Pace {
    AfterEachObject,
    WhenItWaits,
}

/// A write that fails at first.
#[derive(Clone, Debug)]
pub struct Retry {
    /// The object, or the workload whose pod is evicted.
    pub object: ObjectId,
    /// What refuses it; nothing, if it merely comes before its Namespace or its definition.
    pub block: Option<Block>,
    /// The definition of its kind, if it comes before that.
    pub definition: Option<ObjectId>,
}

impl Retry {
    /// What it comes before, if no gate refuses it.
    pub(crate) fn awaited(&self) -> ObjectId {
        self.definition.clone().unwrap_or_else(|| ObjectId::namespace(&self.object.namespace))
    }
}

/// What comes of a list of events.
#[derive(Clone, Debug, Default)]
pub(crate) struct Aftermath {
    pub causes: Vec<Cause>,
    pub fallout: Fallout,
    pub retries: Vec<Retry>,
}

/// A state, and the work that is under way in it.
struct Run<'a> {
    engine: &'a Engine,
    state: State,
    aftermath: Aftermath,
    pace: Pace,
    /// The objects that have to be applied again.
    refused: Vec<ObjectId>,
    /// The workloads with pods that have to go.
    leaving: Vec<WorkloadId>,
    /// How many pods of a workload would have stopped by now, had that not been refused.
    stalled: Vec<(WorkloadId, u32)>,
    /// The writes that were refused, and that nobody makes again; each with whether that is certain.
    abandoned: Vec<(Block, bool)>,
}

impl Engine {
    /// Lets `events` happen, up to the first wait that never ends.
    pub fn play(&self, state: State, events: impl IntoIterator<Item = Event>) -> Aftermath {
        let mut run = Run::new(self, state);
        events.into_iter().all(|event| run.happen(event));
        run.finish()
    }

    /// The state after events in which no time passes.
    pub fn after(&self, state: State, events: impl IntoIterator<Item = Event>) -> State {
        let mut run = Run::new(self, state);
        events.into_iter().all(|event| run.happen(event));
        run.state
    }
}

impl<'a> Run<'a> {
    fn new(engine: &'a Engine, state: State) -> Self {
        let (aftermath, refused, leaving, stalled, abandoned) = Default::default();
        Self { engine, state, aftermath, pace: Pace::WhenItWaits, refused, leaving, stalled, abandoned }
    }

    /// Says whether the next event ever comes.
    fn happen(&mut self, event: Event) -> bool {
        match event {
            Event::LoseNodes => self.state.lose_nodes(),
            Event::LosePods(workload) => self.lose_pods(workload, u32::MAX),
            Event::LoseObject(id) => self.spoil(id, Stored::Absent),
            Event::Corrupt(id) => self.spoil(id, Stored::Corrupted),
            Event::HoldDown(workload) => {
                self.lose_pods(workload, u32::MAX);
                self.state.workloads_held_down.insert(workload);
            }
            Event::HoldDownBackend(backend) => _ = self.state.backends_held_down.insert(backend),
            Event::Expire(backend) => _ = self.state.expired.insert(backend),
            Event::Hang(calls) => self.state.calls = calls,
            Event::Write(action, id) => self.write(action, id),
            Event::Defer(id) => _ = self.state.pending.insert(id, Pending::Later),
            Event::Finish(on_failure) => return self.finish_writes(on_failure),
            Event::HaltAt(id, on_failure) => return self.finish_write(&id, on_failure),
            Event::ApplyOnce(id) => self.apply(id, false),
            Event::WriteOnce(write) => self.abandon_if_refused(vec![write.into()]),
            Event::Evict(pods) => self.evict(&pods),
            Event::Reconcile => self.reconcile(),
            Event::Converge(pace) => return self.converge(pace),
            Event::Await(awaited, facts) => return self.settle(&awaited, &facts),
        }
        true
    }

    fn lose_pods(&mut self, workload: WorkloadId, count: u32) {
        self.state.set_pods(workload, self.state.pods(&self.engine.cluster, workload).less(count));
    }

    fn spoil(&mut self, id: ObjectId, stored: Stored) {
        if default_object_controller(&id).is_none() {
            self.state.pending.insert(id.clone(), Pending::Due);
        }
        self.state.store(id, stored);
    }
}
