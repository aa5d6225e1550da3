//! Recovery as an AND/OR graph: facts that need other facts.
//!
//! A [`Phase`] says which facts still hold. [`Recovery::attempt`] grows the graph down from what has to
//! come back, takes the least fixpoint for the best and the worst reading of what is unknown, and
//! explains what stays false. A new kind of deadlock is a new edge in `needs`.

mod bystander;
mod cause;
mod chain;
mod fact;
mod graph;
mod needs;
mod phase;
mod pod;
mod stored;
mod write;

use std::cell::{OnceCell, RefCell};
use std::hash::Hash;
use std::rc::Rc;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

pub use bystander::Fallout;
pub use cause::{Attempt, Block, Cause, CauseKind, Through};
pub use chain::Link;
pub(crate) use fact::Fact;
pub(crate) use needs::default_object_controller;
pub(crate) use phase::{Install, Phase, Pods, Wave};
pub(crate) use stored::ROOT_CA;
pub use write::{Actor, ObjectWrite, PodStep, Write};

use crate::admission::{Admission, Outcome, Request};
use crate::cluster::{Cluster, Gate};
use crate::model::{ObjectId, Operation};
use crate::value::Text;

/// Gives each distinct value a number, which keeps facts small.
struct Numbered<T>(RefCell<IndexSet<T, FxBuildHasher>>);

impl<T: Clone + Eq + Hash> Numbered<T> {
    fn new() -> Self {
        Self(RefCell::default())
    }

    fn number(&self, value: T) -> usize {
        self.0.borrow_mut().insert_full(value).0
    }

    fn value(&self, number: usize) -> T {
        self.0.borrow()[number].clone()
    }
}

/// A write's request, and the gates that do not skip it.
pub(crate) struct Meetings {
    pub request: Rc<Request>,
    pub gates: Vec<(Gate, Outcome)>,
}

/// Operation, group, version, resource, subresource and scope: all that a rule reads.
type RuleKey = (Operation, Text, Text, Text, Text, bool);

/// Kind and `apiVersion`.
type KindKey = (Text, Text);

/// Asks what comes back in one cluster, and remembers what admission answered.
pub struct Recovery<'a> {
    /// The cluster.
    pub cluster: &'a Cluster,
    writes: Numbered<Write>,
    objects: Numbered<ObjectId>,
    doubts: Numbered<Text>,
    meetings: RefCell<FxHashMap<usize, Rc<Meetings>>>,
    concerned: RefCell<FxHashMap<RuleKey, Rc<[Gate]>>>,
    concerned_by_kind: RefCell<FxHashMap<KindKey, Rc<[Gate]>>>,
    screening: OnceCell<bystander::Screening>,
}

impl<'a> Recovery<'a> {
    /// Starts with nothing asked yet.
    pub fn new(cluster: &'a Cluster) -> Self {
        Self {
            cluster,
            writes: Numbered::new(),
            objects: Numbered::new(),
            doubts: Numbered::new(),
            meetings: RefCell::default(),
            concerned: RefCell::default(),
            concerned_by_kind: RefCell::default(),
            screening: OnceCell::new(),
        }
    }

    pub(crate) fn admitted(&self, write: Write) -> Fact {
        Fact::Admitted(self.writes.number(write))
    }

    pub(crate) fn exists(&self, id: ObjectId) -> Fact {
        Fact::Exists(self.objects.number(id))
    }

    pub(crate) fn doubt(&self, what: impl Into<Text>) -> Fact {
        Fact::Doubt(self.doubts.number(what.into()))
    }

    /// The gates whose rules cover a request's operation and resource.
    pub(crate) fn concerned(&self, request: &Request) -> Rc<[Gate]> {
        let Request { operation, group, version, resource, subresource, .. } = request;
        let key = (
            *operation,
            group.clone(),
            version.clone(),
            resource.clone(),
            subresource.clone(),
            request.is_cluster_scoped(),
        );
        let find = || {
            let (cluster, admission) = (self.cluster, Admission::new(self.cluster, request));
            let conversions = (0..cluster.extensions.len()).map(Gate::Conversion);
            let webhooks = (0..cluster.webhooks.len()).map(Gate::Webhook);
            conversions
                .chain(webhooks)
                .chain((0..cluster.policies.len()).map(Gate::Policy))
                .filter(|gate| admission.could_meet(*gate))
                .collect()
        };
        self.concerned.borrow_mut().entry(key).or_insert_with(find).clone()
    }

    /// The same for the creation of `id`, without making a request for every object of a kind.
    pub(crate) fn concerned_with_kind(&self, id: &ObjectId, creation: &Write) -> Rc<[Gate]> {
        let version = self.cluster.applied.get(id).map_or("", |object| object.body["apiVersion"].str());
        let find = || self.concerned(&creation.request(self.cluster));
        self.concerned_by_kind
            .borrow_mut()
            .entry((id.kind.clone(), version.into()))
            .or_insert_with(find)
            .clone()
    }

    /// The gates that `write` meets, whether they are registered at the moment or not.
    pub(crate) fn meets(&self, write: Write) -> Rc<Meetings> {
        self.meetings_of(self.writes.number(write))
    }

    fn meetings_of(&self, write: usize) -> Rc<Meetings> {
        let find = || {
            let request = Rc::new(self.writes.value(write).request(self.cluster));
            let admission = Admission::new(self.cluster, &request);
            let outcomes = self
                .concerned(&request)
                .iter()
                .map(|gate| (*gate, admission.outcome(*gate)))
                .collect::<Vec<_>>();
            let gates =
                outcomes.into_iter().filter(|(_, outcome)| !matches!(outcome, Outcome::Skipped(_))).collect();
            Rc::new(Meetings { request: request.clone(), gates })
        };
        self.meetings.borrow_mut().entry(write).or_insert_with(find).clone()
    }

    /// Whether a call to `gate` that fails refuses the write.
    pub(crate) fn fails_closed(&self, gate: Gate) -> bool {
        match gate {
            Gate::Webhook(at) => self.cluster.webhooks[at].spec.fails_closed,
            Gate::Policy(_) | Gate::Conversion(_) => true,
        }
    }
}
