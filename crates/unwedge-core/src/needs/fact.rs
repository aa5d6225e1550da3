//! The nodes of the graph.

use std::rc::Rc;

use crate::cluster::{
    BackendId, Basis, DependencyId, FinalizerId, Fit, Gate, Guess, Judge, NodeState, PodState, Proviso,
    Shortage, StartupTaintId, WorkloadId,
};
use crate::model::{ObjectId, Operation, Stage};
use crate::profile::Capability;
use crate::state::{Departure, EarlyLookup, Milestone};
use crate::value::Text;
use crate::write::{Actor, Write};

/// Something that is true in a healthy cluster, or that a change has to make true.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Fact {
    /// The API server's calls to a backend succeed.
    Serves(BackendId),
    /// Some workload behind a backend has a pod that is reported on.
    HasPod(BackendId),
    /// That pod's address is published.
    Published(BackendId),
    /// A backend has a valid certificate that the API server trusts.
    Certified(BackendId),
    /// A call to a backend ends at once: it serves, or its dead pods are no longer listed.
    Responds(BackendId),
    /// The dead pods of a backend have been taken off its endpoints.
    Delisted(BackendId),
    /// The pod of a backend that is not in the input gets past that backend's own webhooks.
    AdmitsOwnPod(BackendId),
    /// Some pod of a workload has come this far.
    Pod(WorkloadId, PodState),
    /// One more pod of a workload comes this far, whatever pods it has.
    NewPod(WorkloadId, PodState),
    /// Admission lets a pod of a workload start.
    PodAdmitted(WorkloadId),
    /// A pod has one thing that it depends on.
    Has(DependencyId),
    /// There is a node of one of these kinds.
    Placed(Rc<[Fit]>),
    /// There is a node of one kind, without the taints that keep the pod off.
    Fits(Rc<Fit>),
    /// A new node has lost a start-up taint.
    Lifted(StartupTaintId),
    /// A Service has a ready pod.
    Answers(Rc<ObjectId>),
    /// One of these workloads runs.
    OneRuns(Rc<[WorkloadId]>),
    /// Something routes the API server's Service address.
    ApiRouted,
    /// Nothing drops the API server's calls to a backend.
    Reachable(BackendId),
    /// The API server can verify a backend's certificate.
    Trusted(BackendId),
    /// There is a place for one more pod of a workload, which this shortage denies it.
    Room(WorkloadId, Rc<Shortage>),
    /// The pods of a workload that have to go are gone.
    Removed(WorkloadId),
    /// A workload's disruption budgets let a pod of it go.
    Evictable(WorkloadId),
    /// The pods of a workload's new template have taken the place of the old ones.
    RolledOut(WorkloadId),
    /// A new API server gets through its start.
    ApiServer,
    /// kube-controller-manager leads, and its controllers have their tokens.
    Controllers,
    /// kube-scheduler leads.
    Scheduler,
    /// A node has come this far.
    Node(NodeState),
    /// The cluster has this capability.
    Provided(Capability),
    /// An object exists.
    Exists(Rc<ObjectId>),
    /// The input's version of an object has replaced the previous one.
    Updated(Rc<ObjectId>),
    /// An object exists, or a workload turns out to start without it.
    Perhaps(WorkloadId, Rc<ObjectId>),
    /// A fact holds, or a doubt turns out to make it needless: a guess is wrong, or a bootstrap has stored a Secret.
    Unless(Rc<Doubt>, Rc<Fact>),
    /// The server knows the kind that Helm looks up.
    KindFound(Rc<EarlyLookup>),
    /// An object that is no workload has all that it takes to count as ready.
    Healthy(Rc<ObjectId>, Judge),
    /// One of these workloads has a pod on a node, for which a claim is bound.
    OneIsBound(Rc<[WorkloadId]>),
    /// A deleted namespace, named here, finishes terminating.
    Finalized(Text),
    /// A finalizer is taken off an object of a deleted namespace.
    TakenOff(FinalizerId),
    /// The installer has finished its wave.
    Wave,
    /// One of several installers has come this far.
    Order(Milestone),
    /// A write gets past all of admission.
    Admitted(Write),
    /// A write gets past one gate.
    Passes(Write, Gate),
    /// The calls that a write leaves hanging end before its maker gives up.
    InTime(Write),
    /// True in the best reading, false in the worst.
    Doubt(Rc<Doubt>),
}

/// Something that the input does not show.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Doubt {
    /// Whether anything answers for a backend that is not in the input.
    Backend(BackendId),
    /// A value that a gate reads, by the name that admission gives it.
    Value(Text, Gate),
    /// Whether a backend that is at zero replicas is scaled up again.
    ScaledUp(WorkloadId),
    /// Whether a controller that is not Kubernetes' own makes a pod again.
    ForeignController(WorkloadId),
    /// Whether a workload starts without an object.
    StartsWithout(WorkloadId, ObjectId),
    /// Who makes an object that nothing in the input does.
    Maker(ObjectId),
    /// Whether an installer that was not read stores an object before the GitOps controllers start.
    Bootstrap(ObjectId),
    /// Whether the platform still routes cluster IPs, beside what the input brings for that.
    ServiceRouting,
    /// Whether the nodes' own resolver passes this Service's name on to cluster DNS.
    NodeResolver(Text),
    /// What lifts the taint that waits for a cloud controller, where none is in the input.
    CloudController,
    /// Whether a pod gets a place after all.
    Shortage(Proviso),
    /// Whether a program that the input does not point out comes back, and does what a pod waits for.
    Outsider(DependencyId),
    /// Whether somebody deletes an object first, of which the installer cannot change a field.
    Replaced(ObjectId),
    /// What a health check or an expression of the user's own makes of an object.
    OwnCheck(ObjectId),
    /// Whether a claim is bound although no pod of the input has asked for it yet.
    Binding(ObjectId),
    /// Who makes the PersistentVolume for a claim of a workload, which no class does.
    StaticVolume(WorkloadId),
    /// Whether a sync goes on while the garbage collector cannot finish with a workload that is pruned.
    Pruning(ObjectId),
    /// Whether a person confirms the deletion of an object.
    Confirmation(ObjectId),
    /// How the real upgrade goes of the release that this object owns, or is part of.
    OtherUpgrade(ObjectId, Departure),
    /// What comes of the caveat of a release, both by their positions.
    Caveat(usize, usize),
    /// Whether a backend loads a new certificate while it runs.
    Reloads(BackendId),
    /// Who issues a backend's certificate.
    Issuer(BackendId),
    /// Whether somebody does to a workload what it needs after each start.
    Person(WorkloadId, Text),
    /// Whether a guess is wrong.
    Guess(Rc<Guess>),
}

/// A call to a fail-open webhook, which costs its timeout while the backend hangs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Call {
    pub gate: Gate,
    pub stage: Stage,
    pub seconds: u32,
    pub is_certain: bool,
    /// Whether it is for the write that the maker sends first, under the same deadline.
    pub is_earlier: bool,
}

/// How a fact follows from the facts that it needs.
#[derive(Debug)]
pub(crate) enum Rule {
    All,
    /// With nothing to choose from, the fact never holds.
    Any,
    /// The calls, one for each needed fact, take less than this many seconds.
    Within(u32, Vec<Call>),
}

/// What one fact needs.
#[derive(Debug)]
pub(crate) struct Edges {
    pub rule: Rule,
    pub facts: Vec<Fact>,
}

impl Edges {
    pub const GIVEN: Self = Self { rule: Rule::All, facts: Vec::new() };
    pub const NEVER: Self = Self { rule: Rule::Any, facts: Vec::new() };

    pub fn all(facts: impl IntoIterator<Item = Fact>) -> Self {
        Self { rule: Rule::All, facts: facts.into_iter().collect() }
    }

    pub fn any(facts: impl IntoIterator<Item = Fact>) -> Self {
        Self { rule: Rule::Any, facts: facts.into_iter().collect() }
    }
}

impl Fact {
    pub(crate) fn exists(id: ObjectId) -> Self {
        Self::Exists(Rc::new(id))
    }

    /// The place that a shortage denies a pod. One with a proviso counts in the worst reading alone.
    pub(crate) fn room(id: WorkloadId, shortage: &Rc<Shortage>) -> Self {
        let room = Self::Room(id, shortage.clone());
        match shortage.proviso {
            Some(proviso) => Self::Unless(Rc::new(Doubt::Shortage(proviso)), Rc::new(room)),
            None => room,
        }
    }

    /// The installer's deletion of an object is admitted.
    pub(crate) fn deletion(id: &ObjectId) -> Self {
        Write::to(id.clone(), Operation::Delete, Actor::Person).into()
    }

    /// An update by the installer is admitted that changes nothing in the model.
    pub(crate) fn repetition(id: &ObjectId) -> Self {
        Write::to(id.clone(), Operation::Update, Actor::Person).into()
    }

    /// This fact as a need that is believed on `basis`. A guessed one counts in the worst reading alone.
    pub(crate) fn on(self, basis: &Basis) -> Self {
        match basis.guess() {
            Some(guess) => Self::Unless(Rc::new(Doubt::Guess(guess.clone())), Rc::new(self)),
            None => self,
        }
    }

    /// Whether it takes a controller, a kubelet or a retry to make it true. The others follow at once.
    pub(crate) fn takes_time(&self) -> bool {
        use Fact::*;
        !matches!(
            self,
            Serves(_)
                | HasPod(_)
                | Responds(_)
                | Provided(_)
                | Has(_)
                | Placed(_)
                | Fits(_)
                | Answers(_)
                | OneRuns(_)
                | ApiRouted
                | Reachable(_)
                | Trusted(_)
                | Room(..)
                | Evictable(_)
                | Perhaps(..)
                | Unless(..)
                | KindFound(_)
                | Healthy(..)
                | OneIsBound(_)
                | Admitted(_)
                | Passes(..)
                | InTime(_)
                | Doubt(_)
        )
    }

    /// The workload whose pods it is about.
    pub fn workload(&self) -> Option<WorkloadId> {
        use Fact::*;
        match self {
            Pod(id, _) | NewPod(id, _) | PodAdmitted(id) | Removed(id) | Evictable(id) | RolledOut(id) => {
                Some(*id)
            }
            Room(id, _) => Some(*id),
            Has(dependency) => Some(dependency.workload),
            _ => None,
        }
    }
}

impl From<Write> for Fact {
    fn from(write: Write) -> Self {
        Self::Admitted(write)
    }
}

impl From<Doubt> for Fact {
    fn from(doubt: Doubt) -> Self {
        Self::Doubt(Rc::new(doubt))
    }
}

impl Call {
    /// Mutating calls are made one after another, validating ones all at once:
    /// <https://kubernetes.io/docs/reference/access-authn-authz/extensible-admission-controllers/>
    pub fn total<'a>(calls: impl Iterator<Item = &'a Call> + Clone) -> u32 {
        let of_write = |is_earlier| {
            let of = |stage| {
                calls
                    .clone()
                    .filter(move |it| (it.stage, it.is_earlier) == (stage, is_earlier))
                    .map(|it| it.seconds)
            };
            of(Stage::Mutating).sum::<u32>() + of(Stage::Validating).max().unwrap_or(0)
        };
        of_write(true) + of_write(false)
    }
}
