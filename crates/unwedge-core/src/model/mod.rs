//! Kubernetes objects, and the few fields of each that matter here, after the server's defaults.

mod address;
pub(crate) mod amounts;
mod budget;
mod command_line;
mod container;
mod crd;
mod evidence;
mod hook;
mod id;
mod image;
mod merge_key;
mod node;
mod object;
pub(crate) mod pod_security;
mod policy;
mod quantity;
pub(crate) mod quota;
pub mod resources;
mod rollout;
mod rule;
mod selector;
mod service;
mod validation;
mod version;
mod webhook;
mod workload;

pub use address::Address;
pub use amounts::{Amounts, amounts, pod_limits, pod_requests};
pub use budget::{DisruptionBudget, Limit, Share};
pub use command_line::{CommandLine, expand_references};
pub use container::Container;
pub use crd::CustomResourceDefinition;
pub use evidence::{Call, CallMetrics, Evidence, EvidenceSource, Expiry};
pub use hook::{ARGO_CD_DELETE_POLICY, ARGO_CD_HOOK, DeletePolicy, HELM_DELETE_POLICY, HELM_HOOK, Hook};
pub use id::{GroupResource, ObjectId, WebhookKey};
pub use image::Image;
pub(crate) use merge_key::merge_key;
pub use node::{Effect as TaintEffect, NodePoolSpec, Taint};
pub use object::{Document, Invalid, Object, Origin, Place, Site, Spec, read_objects};
pub use policy::{Binding, MatchResources, Mutation, ParamRef, PatchType, Policy};
pub use quantity::Quantity;
pub use rollout::Rollout;
pub use rule::{Operation, Rule, Scope};
pub use selector::{Operator, Selector, Term, label_key_problem, label_value_problem};
pub use service::Service;
pub use version::KubeVersion;
pub use webhook::{Condition, Endpoint, Stage, WebhookSpec};
pub use workload::{Controller, PodTemplate};

use crate::value::Text;

/// The label that servers put on every Namespace from 1.21.
pub const NAME_LABEL: &str = "kubernetes.io/metadata.name";

/// How the text starts that the loader puts in the place of a secret value.
pub const STAND_IN_MARK: &str = "unwedge-unknown";

/// An answer that the input may be unable to give.
#[derive(Clone, Debug, PartialEq)]
pub enum Truth {
    /// It holds.
    Yes,
    /// It does not.
    No,
    /// It depends on what is named here.
    Unknown(Text),
}

impl From<bool> for Truth {
    fn from(holds: bool) -> Self {
        if holds { Self::Yes } else { Self::No }
    }
}

impl Truth {
    /// Doubt waits for a definite no.
    #[must_use]
    pub fn and(self, other: impl FnOnce() -> Self) -> Self {
        match self {
            Self::No => Self::No,
            Self::Yes => other(),
            doubt => {
                if other() == Self::No {
                    Self::No
                } else {
                    doubt
                }
            }
        }
    }

    /// Doubt waits for a definite yes.
    #[must_use]
    pub fn or(self, other: impl FnOnce() -> Self) -> Self {
        self.negated().and(|| other().negated()).negated()
    }

    /// Swaps yes and no.
    #[must_use]
    pub fn negated(self) -> Self {
        match self {
            Self::Yes => Self::No,
            Self::No => Self::Yes,
            doubt => doubt,
        }
    }
}
