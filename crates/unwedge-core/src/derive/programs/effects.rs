//! What custom resources do to replicas, nodes, volumes and traffic.

use super::requests::basis_of;
use crate::cluster::{Cluster, NodePool};
use crate::derive::claim::{Claim, What};
use crate::derive::kubernetes::autoscalers::scaling;
use crate::derive::kubernetes::nodes::pools::labels_of;
use crate::model::{ObjectId, Taint, amounts};
use crate::profile::{NodeFacts, NodeGroup, Reach};
use crate::value::Text;

pub(in crate::derive) fn read(cluster: &Cluster) -> Vec<Claim> {
    let mut claims = Vec::new();
    for request in &cluster.requests {
        let (object, id) = (&request.object, &request.object.id);
        claims.extend(
            request.scales.as_ref().and_then(|facts| scaling(cluster, object, facts, basis_of(request))),
        );
        let mut effects = request.nodes.as_ref().map(|facts| on_nodes(facts, Some(id))).unwrap_or_default();
        match request.allows_traffic {
            Some(Reach::Namespace) => effects.push(What::OpensNamespace(id.namespace.clone())),
            Some(Reach::Cluster) => effects.push(What::OpensNamespace(Text::default())),
            None => {}
        }
        if let Some(volumes) = &request.fills_volumes {
            let key = [id.namespace.clone(), volumes.attribute.clone(), id.name.clone()];
            effects.push(What::FillsVolumes(key, volumes.address.clone()));
        }
        claims.extend(effects.into_iter().map(|what| Claim::of_cluster(object, what, basis_of(request))));
    }
    claims
}

/// What `facts` say. The groups among them have no node without `object`.
pub(super) fn on_nodes(facts: &NodeFacts, object: Option<&ObjectId>) -> Vec<What> {
    let groups = facts.pools.iter().map(|group| What::HasNodeGroup(Box::new(pool(group, object))));
    let labels = facts.own_labels.iter().cloned().map(What::HasOwnNodeLabel);
    groups.chain(labels).chain(facts.passing_taints.iter().cloned().map(What::HasPassingTaint)).collect()
}

fn pool(group: &NodeGroup, object: Option<&ObjectId>) -> NodePool {
    let mut labels = labels_of(&group.labels);
    for requirement in group.requirements.iter().filter(|it| it["operator"].str() == "In") {
        let values = requirement["values"].items().iter().map(|value| value.str().into());
        labels.insert(requirement["key"].str().into(), values.collect());
    }
    NodePool {
        name: group.name.clone(),
        object: object.cloned(),
        is_provisioned: group.scales_to_zero,
        is_full: amounts(&group.limits)
            .iter()
            .any(|(name, most)| amounts(&group.usage).get(name) >= Some(most)),
        labels,
        taints: Taint::all_in(&group.taints),
        startup_taints: Taint::all_in(&group.startup_taints),
        ..NodePool::default()
    }
}
