//! Kinds of node, and which of them a pod fits.

use indexmap::{IndexMap, IndexSet};

use super::{Basis, Cluster, NodePoolId, Player, StartupTaintId};
use crate::model::{ObjectId, Taint};
use crate::value::Text;

/// Nodes that are alike to the scheduler.
#[derive(Clone, Debug, Default)]
pub struct NodePool {
    /// Its name, or that of one of its nodes; empty for nodes that nothing describes.
    pub name: Text,
    /// The object that asks for its nodes.
    pub object: Option<ObjectId>,
    /// Whether it has no node until an autoscaler in the cluster makes one.
    pub is_provisioned: bool,
    /// Whether that autoscaler has made as many as it may.
    pub is_full: bool,
    /// The values that each label may have.
    pub labels: IndexMap<Text, Vec<Text>>,
    /// Whether a label that is not listed is absent.
    pub has_all_labels: bool,
    /// The taints that its nodes keep.
    pub taints: Vec<Taint>,
    /// The taints that a new node has at first.
    pub startup_taints: Vec<Taint>,
    /// The names of the Node objects that are of this kind.
    pub nodes: Vec<Text>,
    /// Why it is believed to be there.
    pub basis: Basis,
}

impl NodePool {
    /// Whether it stands for nodes that nothing describes.
    pub fn is_assumed(&self) -> bool {
        self.name.is_empty()
    }

    /// Whether it has, or may get, nodes for which there is no Node object.
    pub fn has_unseen_nodes(&self) -> bool {
        self.nodes.is_empty() && !self.is_full
    }
}

/// What is known of nodes before their kinds are worked out.
#[derive(Debug, Default)]
pub(crate) struct NodeClues {
    /// The groups that programs and resources tell of.
    pub groups: Vec<NodePool>,
    /// The labels that only an autoscaler's nodes have. One that ends in `/` stands for a whole domain.
    pub own_labels: IndexSet<Text>,
    /// The keys of taints that a node has only on its way out.
    pub passing_taints: IndexSet<Text>,
    /// For the key of each start-up taint, the workloads that lift it together.
    pub lifters: IndexMap<Text, Vec<Player>>,
    /// The keys of the taints on Nodes of which it is only guessed that they ever go.
    pub doubted_taints: IndexMap<Text, Basis>,
}

impl NodeClues {
    pub fn is_own_label(&self, key: &str) -> bool {
        self.own_labels.iter().any(|own| key == own || (own.ends_with('/') && key.starts_with(own.as_str())))
    }
}

/// A taint that a new node has at first.
#[derive(Clone, Debug)]
pub struct StartupTaint {
    /// The taint.
    pub taint: Taint,
    /// What lifts it.
    pub remover: Remover,
}

/// What lifts a taint.
#[derive(Clone, Debug)]
pub enum Remover {
    /// The cloud controller.
    CloudController,
    /// The network plugin.
    Network,
    /// These workloads together.
    Plugin(Vec<Player>),
}

/// A kind of node that a pod may get.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fit {
    /// The kind.
    pub pool: NodePoolId,
    /// The taints that have to go first.
    pub awaits: Vec<StartupTaintId>,
}

impl Cluster {
    /// Whether a node that has `taint` keeps it.
    pub fn is_lasting(&self, taint: &Taint) -> bool {
        !self.is_passing(taint) && !self.is_for_startup(taint)
    }

    pub(crate) fn is_passing(&self, taint: &Taint) -> bool {
        taint.is_passing() || self.node_clues.passing_taints.contains(&taint.key)
    }

    pub(crate) fn is_for_startup(&self, taint: &Taint) -> bool {
        [Taint::UNINITIALIZED.key, Taint::NETWORK_UNAVAILABLE.key].contains(&taint.key)
            || self.node_clues.lifters.contains_key(&taint.key)
            || self.node_clues.doubted_taints.contains_key(&taint.key)
            || self.listed_startup_taints().any(|listed| listed.key == taint.key)
    }

    /// The start-up taints that the config or an autoscaler's pool lists as such.
    pub(crate) fn listed_startup_taints(&self) -> impl Iterator<Item = &Taint> {
        let of_groups = self.node_clues.groups.iter().flat_map(|group| &group.startup_taints);
        of_groups.chain(self.settings.node_pools.iter().flat_map(|pool| &pool.startup_taints))
    }
}
