//! Why one of the API server's own admission plugins keeps a pod from starting.

use super::WorkloadId;
use crate::model::{ObjectId, Quantity};
use crate::value::Text;

/// Why one of the API server's own admission plugins refuses a pod, or something that the pod needs.
#[derive(Clone, Debug, PartialEq)]
#[expect(missing_docs, reason = "the variants say what their fields are")]
pub enum Refusal {
    /// Its Namespace enforces this Pod Security level, by a label or as the cluster's default, which forbids what it uses.
    PodSecurity { level: Text, uses: &'static str, is_default: bool },
    /// A ResourceQuota counts a resource that it does not state.
    Unstated { quota: ObjectId, resource: Text },
    /// A ResourceQuota has no room even for one pod.
    Exceeded { quota: ObjectId, resource: Text },
    /// A ResourceQuota has no room for one if the pods of the namespace's other workloads come first.
    UsedUp { quota: ObjectId, resource: Text, rivals: Vec<WorkloadId> },
    /// A LimitRange does not allow what it states.
    OutOfRange { range: ObjectId, resource: Text },
    /// Its requests and limits do not agree once it has the server's defaults, or those of a LimitRange.
    Inconsistent { range: Option<ObjectId>, resource: Text },
    /// A quota or a LimitRange refuses a claim that is made for it: with each pod, or else only with the first.
    Claim { by: ObjectId, resource: Text, is_ephemeral: bool },
    /// One refuses to create an object that it needs: always, or else once the room is used up.
    Object { id: ObjectId, by: ObjectId, resource: Text, room: Option<Room> },
    /// Its priority class is a critical one, which its namespace may use only under a quota for it.
    CriticalWithoutQuota(Text),
    /// Its priority class is a critical one, which the server keeps for `kube-system`.
    CriticalElsewhere(Text),
    /// Its PriorityClass does not exist.
    NoPriorityClass(Text),
    /// Its PriorityClass is one of several global defaults, of which the server stores only the first.
    SecondDefaultClass(Text),
    /// Its RuntimeClass does not exist.
    NoRuntimeClass(Text),
    /// A field of its own says something else than its class of this kind does.
    Contradicts { field: &'static str, kind: &'static str },
    /// Its ServiceAccount allows only the Secrets in this list.
    UnlistedSecret { account: ObjectId, list: &'static str, secret: Text },
}

/// What a quota leaves to the other objects of a namespace, if one object is to fit.
#[derive(Clone, Debug, PartialEq)]
pub struct Room {
    /// How much that is.
    pub left: Quantity,
    /// What each of them takes.
    pub others: Vec<(ObjectId, Quantity)>,
}

impl Refusal {
    /// The quota or LimitRange without which there would be none.
    pub(crate) fn rule(&self) -> Option<&ObjectId> {
        match self {
            Self::Unstated { quota, .. } | Self::Exceeded { quota, .. } | Self::UsedUp { quota, .. } => {
                Some(quota)
            }
            Self::OutOfRange { range, .. } => Some(range),
            Self::Inconsistent { range, .. } => range.as_ref(),
            Self::Claim { by, .. } | Self::Object { by, .. } => Some(by),
            _ => None,
        }
    }
}

impl Room {
    /// Whether the objects that are stored take more than is left to them.
    pub(crate) fn is_used_up(&self, is_stored: impl Fn(&ObjectId) -> bool) -> bool {
        let stored = self.others.iter().filter(|(id, _)| is_stored(id));
        stored.map(|(_, amount)| *amount).sum::<Quantity>() > self.left
    }
}
