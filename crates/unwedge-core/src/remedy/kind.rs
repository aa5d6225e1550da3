//! The remedies that there are.

use std::fmt;

use serde::Serialize;

use super::Exemption;
use crate::cluster::GateName;
use crate::model::{ObjectId, Taint};
use crate::profile::Effect;
use crate::value::Text;

/// What to do, whoever carries it out on whatever.
#[derive(Clone, Debug, PartialEq)]
#[expect(missing_docs, reason = "the variants say what their fields are")]
pub enum Remedy {
    /// Remove these webhooks, whose integrations are off.
    RemoveWebhooks(Vec<GateName>),
    /// Apply some objects before all others, and some after.
    Reorder { first: Vec<ObjectId>, last: Vec<ObjectId> },
    /// Replace a CEL expression with one that does not fail on an absent field.
    GuardExpression { gate: GateName, expression: String },
    /// Give a Namespace the label that a webhook's selector looks for.
    LabelNamespace { gate: GateName, namespace: Text, key: Text, value: Text },
    /// Have a workload's pods look names up through their node, or through cluster DNS.
    SetDnsPolicy { workload: ObjectId, policy: &'static str },
    /// Let a workload's pods onto nodes with these taints.
    Tolerate { workload: ObjectId, taints: Vec<Taint> },
    /// Take this workload's pods out of the mesh.
    LeaveMesh(ObjectId),
    /// Have a NetworkPolicy allow calls to a backend's port.
    OpenPort { policy: ObjectId, port: Text },
    /// Have this StatefulSet make all of its pods at once.
    StartInParallel(ObjectId),
    /// Have this headless Service give a name to pods that are not ready.
    PublishNotReady(ObjectId),
    /// Have this Deployment stop all old pods before it starts a new one.
    Recreate(ObjectId),
    /// Have this workload stop one old pod before it starts each new one.
    RollInPlace(ObjectId),
    /// Add a policy that refuses to delete this object.
    RefuseDeletion(ObjectId),
    /// Add a disruption budget that lets one pod of this workload go at a time.
    AddBudget(ObjectId),
    /// Spread the pods of this workload over nodes.
    KeepApart(ObjectId),
    /// Have this disruption budget let one pod go.
    RelaxBudget(ObjectId),
    /// Take these pods out of a backend's rule, in its engine's own terms.
    ExceptPods { gate: GateName, pods: Vec<Text> },
    /// Let exactly these writes past a gate.
    ExemptWrites { gate: GateName, writes: Exemption },
    /// Keep a gate out of namespaces. Those that are `unlabelled` get the name label, which their server does not set.
    SkipNamespaces { gate: GateName, namespaces: Vec<Text>, unlabelled: Vec<Text>, is_forgeable: bool },
    /// Give a workload a second replica, in this object: the workload itself, or its autoscaler.
    AddReplica {
        /// The workload, or its autoscaler.
        object: ObjectId,
        /// The autoscaler's field for its fewest replicas.
        field: Option<Text>,
    },
    /// Have this Deployment start a new pod before it stops an old one.
    RollGradually(ObjectId),
    /// Shorten the timeout of a fail-open webhook.
    ShortenTimeout { gate: GateName, seconds: u32 },
    /// Move a part of what a webhook covers to a copy that fails open.
    FailOpenInPart { gate: GateName, part: Part },
    /// Let all that a webhook covers through while its backend is down.
    FailOpen(GateName),
    /// Let a binding do without its parameter.
    AllowMissingParameter(GateName),
    /// Let a request through whenever a policy cannot be evaluated.
    IgnorePolicyErrors(GateName),
    /// Have a binding audit, and not deny.
    AuditOnly(GateName),
    /// Point a binding at a policy that does not exist.
    DetachBinding(GateName),
    /// Change a setting of the program that writes a webhook, with an effect on these namespaces.
    Setting {
        gate: GateName,
        effect: Effect,
        namespaces: Vec<Text>,
        object: ObjectId,
        place: SettingPlace,
        value: Text,
    },
}

/// A part of what a webhook covers.
#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    /// Exactly these writes.
    Writes(Exemption),
    /// These resources.
    Resources(Vec<Text>),
    /// All cluster-scoped resources.
    ClusterScoped,
}

/// Where a program reads a setting.
#[derive(Clone, Debug, PartialEq)]
pub enum SettingPlace {
    /// A flag of its container.
    Flag(Text),
    /// An environment variable.
    Variable(Text),
    /// A key of a ConfigMap.
    Key(Text),
}

/// A kind of edit. They are listed by what they give up, least first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Strategy {
    /// Remove webhooks whose integration is switched off.
    RemoveUnused,
    /// Apply objects in another order.
    Reorder,
    /// Keep a CEL expression from failing on an absent field.
    GuardExpression,
    /// Label a Namespace so that the author's own exclusion works.
    LabelNamespace,
    /// Give a pod the resolver that it can start with.
    SetDnsPolicy,
    /// Let a pod onto nodes with a taint.
    TolerateTaint,
    /// Take a pod out of a mesh that needs it.
    LeaveMesh,
    /// Let calls to a backend's port through a NetworkPolicy.
    OpenPort,
    /// Let the pods of a set find one another before they are ready.
    FindPeers,
    /// Let old pods go before the new ones that need their place.
    MakeRoom,
    /// Add a policy that refuses to delete a needed object.
    RefuseDeletion,
    /// Add a disruption budget, so that a drain leaves a backend one pod.
    AddBudget,
    /// Spread a backend's pods over nodes.
    KeepApart,
    /// Have a disruption budget let one pod go.
    RelaxBudget,
    /// Take the pods that recovery needs out of a policy engine's rule.
    PolicyException,
    /// Exempt exactly the blocked writes.
    MatchCondition,
    /// Exempt whole namespaces.
    SkipNamespace,
    /// Give a backend a second replica.
    AddReplica,
    /// Start a backend's new pod before its old one stops.
    RollGradually,
    /// Shorten the timeout of a fail-open webhook.
    ShortenTimeout,
    /// Let writes through while the backend, or a policy's parameter, is missing.
    FailOpen,
}

impl Remedy {
    /// Its kind.
    pub fn strategy(&self) -> Strategy {
        match self {
            Self::RemoveWebhooks(_) => Strategy::RemoveUnused,
            Self::Reorder { .. } => Strategy::Reorder,
            Self::GuardExpression { .. } => Strategy::GuardExpression,
            Self::LabelNamespace { .. } => Strategy::LabelNamespace,
            Self::SetDnsPolicy { .. } => Strategy::SetDnsPolicy,
            Self::Tolerate { .. } => Strategy::TolerateTaint,
            Self::LeaveMesh(_) => Strategy::LeaveMesh,
            Self::OpenPort { .. } => Strategy::OpenPort,
            Self::StartInParallel(_) | Self::PublishNotReady(_) => Strategy::FindPeers,
            Self::Recreate(_) | Self::RollInPlace(_) => Strategy::MakeRoom,
            Self::RefuseDeletion(_) => Strategy::RefuseDeletion,
            Self::AddBudget(_) => Strategy::AddBudget,
            Self::KeepApart(_) => Strategy::KeepApart,
            Self::RelaxBudget(_) => Strategy::RelaxBudget,
            Self::ExceptPods { .. } => Strategy::PolicyException,
            Self::ExemptWrites { .. } | Self::Setting { effect: Effect::SkipNodes, .. } => {
                Strategy::MatchCondition
            }
            Self::SkipNamespaces { .. }
            | Self::Setting { effect: Effect::SkipNamespaces | Effect::OptIn, .. } => Strategy::SkipNamespace,
            Self::AddReplica { .. } => Strategy::AddReplica,
            Self::RollGradually(_) => Strategy::RollGradually,
            Self::ShortenTimeout { .. } | Self::Setting { effect: Effect::Timeout, .. } => {
                Strategy::ShortenTimeout
            }
            Self::FailOpenInPart { .. }
            | Self::FailOpen(_)
            | Self::AllowMissingParameter(_)
            | Self::IgnorePolicyErrors(_)
            | Self::AuditOnly(_)
            | Self::DetachBinding(_)
            | Self::Setting { .. } => Strategy::FailOpen,
        }
    }

    /// The one gate that it loosens, if that is what it does.
    pub fn gate(&self) -> Option<&GateName> {
        match self {
            Self::GuardExpression { gate, .. }
            | Self::LabelNamespace { gate, .. }
            | Self::ExceptPods { gate, .. }
            | Self::ExemptWrites { gate, .. }
            | Self::SkipNamespaces { gate, .. }
            | Self::ShortenTimeout { gate, .. }
            | Self::FailOpenInPart { gate, .. }
            | Self::Setting { gate, .. }
            | Self::FailOpen(gate)
            | Self::AllowMissingParameter(gate)
            | Self::IgnorePolicyErrors(gate)
            | Self::AuditOnly(gate)
            | Self::DetachBinding(gate) => Some(gate),
            _ => None,
        }
    }
}

impl Strategy {
    /// All of them, in order of preference.
    pub const ALL: [Self; 21] = [
        Self::RemoveUnused,
        Self::Reorder,
        Self::GuardExpression,
        Self::LabelNamespace,
        Self::SetDnsPolicy,
        Self::TolerateTaint,
        Self::LeaveMesh,
        Self::OpenPort,
        Self::FindPeers,
        Self::MakeRoom,
        Self::RefuseDeletion,
        Self::AddBudget,
        Self::KeepApart,
        Self::RelaxBudget,
        Self::PolicyException,
        Self::MatchCondition,
        Self::SkipNamespace,
        Self::AddReplica,
        Self::RollGradually,
        Self::ShortenTimeout,
        Self::FailOpen,
    ];

    /// Whether patches to the input's objects are enough for it, with none added or moved.
    pub fn is_a_patch(self) -> bool {
        !matches!(self, Self::Reorder | Self::RefuseDeletion | Self::AddBudget | Self::PolicyException)
    }
}

impl fmt::Display for Strategy {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}
