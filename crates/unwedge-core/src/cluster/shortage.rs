//! Why a pod gets no place, although a kind of node suits it.

use crate::model::ObjectId;
use crate::value::{Path, Text};

/// What keeps a pod off a node. They are ordered by how near the pod has come to running there.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[expect(missing_docs, reason = "the variants say what their fields are")]
pub enum Obstacle {
    /// Its selector, its node affinity or a taint; or the node is cordoned.
    Selection,
    /// This PersistentVolume, or this StorageClass, is not for that node.
    Topology(ObjectId),
    /// Its required pod affinity, over this topology key.
    Affinity(Text),
    /// Another pod has this port of the node.
    HostPort(i64),
    /// Another pod has the disk that is behind its volume of this name.
    Disk(Text),
    /// A required anti-affinity, its own or another pod's, over this topology key.
    AntiAffinity(Text),
    /// The node has too little left of this resource.
    Room(Text),
    /// Its `DoNotSchedule` constraint over this topology key.
    Spread(Text),
    /// Another of the workload's pods holds this claim, which is for one node or for one pod at a time.
    Claim { id: ObjectId, is_for_one_pod: bool },
    /// This ResourceQuota has too little left of this resource, so that the pod is not even created.
    Quota(ObjectId, Text),
}

impl Obstacle {
    /// The field of the pod template that it comes of.
    pub(crate) fn field(&self) -> Path {
        Path::of(match self {
            Self::Selection => "spec.nodeSelector",
            Self::Topology(_) | Self::Disk(_) | Self::Claim { .. } => "spec.volumes",
            Self::Affinity(_) | Self::AntiAffinity(_) => "spec.affinity",
            Self::HostPort(_) | Self::Room(_) | Self::Quota(..) => "spec.containers",
            Self::Spread(_) => "spec.topologySpreadConstraints",
        })
    }
}

/// A rollout or a drain that waits for a pod which gets no place.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Shortage {
    /// What is in the way on the node that comes nearest.
    pub obstacle: Obstacle,
    /// What waits for the pod.
    pub occasion: Occasion,
    /// What it depends on, if it may not be so.
    pub proviso: Option<Proviso>,
}

/// What waits for a new pod.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Occasion {
    /// A rollout, which would end if old pods went first.
    Surge,
    /// A rollout, whose new pods do not fit even on their own.
    Rollout,
    /// The drain of the node with this name.
    Drain(Text),
}

/// What the input does not show about a shortage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Proviso {
    /// It is so for some of the ways in which the scheduler may place the pods, and not for others.
    Placement,
    /// There may be more nodes: the platform can add some, or those that are shown cannot hold what runs now.
    MoreNodes,
    /// The claim's driver may be one that attaches nothing.
    Attachment,
}

/// How many nodes and pods can use a volume at once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    /// Any number; or its node is the only one that its pods get.
    #[default]
    Shared,
    /// It is `ReadWriteOnce`, which Kubernetes enforces only if the driver attaches it.
    PerhapsOneNode,
    /// It is `ReadWriteOnce`, and is attached.
    OneNode,
    /// It is `ReadWriteOncePod`.
    OnePod,
}
