//! A pod that gets no place, in words.

use crate::cluster::{Cluster, Obstacle, Occasion, Proviso, Shortage, WorkloadId};
use crate::model::{Controller, Site};

impl Obstacle {
    /// Follows "because", in a sentence about one pod.
    pub(crate) fn describe(&self) -> String {
        match self {
            Self::Selection => "no other node suits its selector, its affinity and its tolerations".into(),
            Self::Topology(source) => format!("{source:#} is for no node that it could get"),
            Self::Affinity(key) => format!("its pod affinity over {key} leaves it no node"),
            Self::HostPort(port) => format!("host port {port} is taken on each node that it could get"),
            Self::Disk(name) => format!("another pod holds the disk of its volume {name}"),
            Self::AntiAffinity(key) => format!("a required anti-affinity over {key} leaves it no node"),
            Self::Room(resource) if resource == "pods" => {
                "no node that it could get takes one more pod".into()
            }
            Self::Room(resource) => format!("no node that it could get has enough {resource} left"),
            Self::Spread(key) => format!("its DoNotSchedule spread over {key} leaves it no node"),
            Self::Claim { id, is_for_one_pod: true } => {
                format!("another pod holds {id:#}, which is ReadWriteOncePod")
            }
            Self::Claim { id, .. } => {
                format!("{id:#} is ReadWriteOnce, and stays attached to an old pod's node")
            }
            Self::Quota(quota, resource) => {
                format!("{quota:#} has too little {resource} left")
            }
        }
    }

    /// What a person can do so that the pod gets a place.
    pub(crate) fn instruction(&self) -> String {
        match self {
            Self::Selection => "let it run on a second node".into(),
            Self::Topology(_) => "give it a volume that another of its nodes can reach".into(),
            Self::Affinity(_) | Self::AntiAffinity(_) => {
                "add a node, or make that affinity a preferred one".into()
            }
            Self::HostPort(port) => format!("add a node, or do without host port {port}"),
            Self::Room(resource) => format!("add a node, or request less {resource}"),
            Self::Spread(_) => "give the constraint nodeTaintsPolicy: Honor, or a greater maxSkew".into(),
            Self::Claim { .. } | Self::Disk(_) => {
                "run one replica, or give each its own claim in a StatefulSet".into()
            }
            Self::Quota(quota, resource) => format!("raise {resource} in {quota:#}"),
        }
    }
}

impl Cluster {
    /// Says which pod gets no place, and why.
    pub(crate) fn describe_shortage(&self, id: WorkloadId, shortage: &Shortage) -> String {
        let (workload, reason) = (&self[id].object.id, shortage.obstacle.describe());
        match &shortage.occasion {
            Occasion::Surge => {
                format!("{workload:#} keeps its old pods until a new one is ready, but {reason}")
            }
            Occasion::Rollout => format!("{workload:#} does not get all of its new pods, because {reason}"),
            Occasion::Drain(node) => {
                format!("a pod of {workload:#} has nowhere to go while {node} is cordoned, because {reason}")
            }
        }
    }

    /// The field that a shortage comes of.
    pub(crate) fn site_of_shortage(&self, id: WorkloadId, shortage: &Shortage) -> Site {
        self[id].site(&shortage.obstacle.field())
    }

    /// What a person can do about it.
    pub(crate) fn instruction_for_shortage(&self, id: WorkloadId, shortage: &Shortage) -> String {
        let workload = &self[id];
        match (&shortage.occasion, &shortage.obstacle) {
            (Occasion::Surge, Obstacle::Claim { .. } | Obstacle::Disk(_))
                if workload.template.controller == Controller::Deployment =>
            {
                format!("set the strategy of {:#} to Recreate", workload.object.id)
            }
            (_, Obstacle::Claim { .. }) | (Occasion::Rollout | Occasion::Drain(_), _) => {
                shortage.obstacle.instruction()
            }
            (Occasion::Surge, obstacle) => {
                format!(
                    "update {:#} with maxSurge: 0 and maxUnavailable: 1; or {}",
                    workload.object.id,
                    obstacle.instruction()
                )
            }
        }
    }
}

impl Proviso {
    /// Follows "recovery depends on".
    pub(crate) fn question(self) -> &'static str {
        match self {
            Self::Placement => "where the scheduler puts the pods",
            Self::MoreNodes => "whether there are, or will be, more nodes than those that are shown",
            Self::Attachment => "whether the claim's driver attaches it to a node",
        }
    }

    /// What the user can add so that it is no question.
    pub(crate) fn how_to_settle(self) -> &'static str {
        match self {
            Self::Placement => "check the change against the live cluster, with --cluster",
            Self::MoreNodes => "if an autoscaler adds nodes, describe them under `nodePools` in unwedge.yaml",
            Self::Attachment => {
                "if nothing is attached, add the claim's StorageClass and CSIDriver to the input"
            }
        }
    }
}
