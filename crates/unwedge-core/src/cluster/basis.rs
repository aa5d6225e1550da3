//! Why a claim is believed.

use std::fmt;
use std::rc::Rc;

use schemars::JsonSchema;
use serde::Serialize;

use super::{FinalizerId, WorkloadId};
use crate::model::ObjectId;
use crate::profile::Program;
use crate::value::Text;

/// Where a claim comes from.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Basis {
    /// Kubernetes or an installer sees to it.
    #[default]
    Enforced,
    /// A live cluster shows it.
    Observed,
    /// The manifest says it beyond doubt.
    Stated,
    /// The user says it, in the config or an annotation.
    Declared,
    /// The profile of this name says it.
    Profile(Text),
    /// Something only suggests it. Such a claim holds in the worst reading alone, and so is never an error.
    Guessed(Rc<Guess>),
}

/// The same without its details, from the strongest to the weakest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "Basis")]
pub enum BasisKind {
    /// Kubernetes or an installer sees to it.
    #[default]
    Enforced,
    /// A live cluster shows it.
    Observed,
    /// The manifest says it beyond doubt.
    Stated,
    /// The user says it, in the config or an annotation.
    Declared,
    /// A profile says it, and cites the program's source.
    Profile,
    /// A name or a resemblance suggests it, or the absence of something from an input that is not whole.
    Guessed,
}

/// What is guessed, with its clue.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the variants say what their fields are")]
pub enum Guess {
    /// A workload waits for a Service whose pods are not in the input, and they may be in that Service's namespace.
    UnseenService { workload: WorkloadId, service: ObjectId },
    /// A workload waits for a host that is not shown, and a Service has the same port, or no port is shown.
    HiddenHost { workload: WorkloadId, service: ObjectId, port: Option<i64> },
    /// A workload is named like a storage driver.
    DriverPart { workload: WorkloadId, driver: Text },
    /// A workload looks like a cloud controller.
    CloudController(WorkloadId),
    /// A start-up taint is named like one, or like this workload.
    TaintRemover { workload: Option<WorkloadId>, key: Text },
    /// A network plugin with no profile dials the API server as most programs do.
    InClusterClient(WorkloadId),
    /// A workload that fits an autoscaler's nodes gets none of those that nothing describes.
    NewNode(WorkloadId),
    /// A Job names a Secret or a webhook configuration, and so may write it.
    CertificateJob { job: WorkloadId, object: ObjectId },
    /// A workload may write the status of an object's kind, and so may be its controller.
    Controller { workload: WorkloadId, object: ObjectId },
    /// An object names another, and so may not be ready without it.
    Reference { object: ObjectId, target: ObjectId },
    /// A workload may create Namespaces, and so may be what makes one that is used and not declared.
    NamespaceMaker { workload: WorkloadId, namespace: Text },
    /// The workloads that seem to take a finalizer off are the only ones that do.
    Finalizer(FinalizerId),
    /// What was not read holds no object of this kind that would help.
    Unread(&'static str),
    /// Nothing outside the input makes the RuntimeClass of this name.
    NoRuntimeClass(Text),
    /// The platform has been set to enforce NetworkPolicies.
    PolicyEnforced,
    /// The API server runs on a node of the cluster.
    ApiServerOnNodes,
}

impl Basis {
    /// That of what a program's profile says.
    pub(crate) fn of_program(program: &Program) -> Self {
        Self::Profile(program.profile.name.clone())
    }

    /// Its kind.
    pub fn kind(&self) -> BasisKind {
        match self {
            Self::Enforced => BasisKind::Enforced,
            Self::Observed => BasisKind::Observed,
            Self::Stated => BasisKind::Stated,
            Self::Declared => BasisKind::Declared,
            Self::Profile(_) => BasisKind::Profile,
            Self::Guessed(_) => BasisKind::Guessed,
        }
    }

    /// What is guessed, if it is a guess.
    pub fn guess(&self) -> Option<&Rc<Guess>> {
        if let Self::Guessed(guess) = self { Some(guess) } else { None }
    }

    /// That of a claim which rests on all of `bases`.
    pub fn weakest<'a>(bases: impl IntoIterator<Item = &'a Self>) -> Self {
        bases.into_iter().max_by_key(|basis| basis.kind()).cloned().unwrap_or_default()
    }
}

impl fmt::Display for BasisKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// A workload that has some part to play, and why that is believed.
#[derive(Clone, Debug, PartialEq)]
pub struct Player {
    /// The workload.
    pub workload: WorkloadId,
    /// Why.
    pub basis: Basis,
}
