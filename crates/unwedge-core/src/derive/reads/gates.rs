//! What the webhooks and policies of a cluster read.

use crate::cel::Vocabulary;
use crate::cluster::Cluster;
use crate::model::{Object, Truth};

/// The words by which their expressions pick out data.
pub(super) fn vocabulary(cluster: &Cluster) -> Vocabulary {
    let of_webhooks = cluster.all_webhooks().flat_map(|(_, webhook)| &webhook.spec.conditions);
    let policies = cluster.policies().map(|(_, bound)| &bound.policy);
    let patches = policies.clone().flat_map(|it| &it.mutations).map(|mutation| &mutation.patch);
    let of_policies = policies
        .flat_map(|it| [&it.conditions, &it.variables, &it.validations, &it.audit_annotations])
        .flatten()
        .chain(patches);
    let mut vocabulary = Vocabulary::default();
    of_webhooks.chain(of_policies).for_each(|condition| condition.expression.add_to(&mut vocabulary));
    vocabulary
}

/// Whether one of their selectors looks at the label with this key.
pub(super) fn selects_by(cluster: &Cluster, key: &str) -> bool {
    let of_webhooks =
        cluster.all_webhooks().flat_map(|(_, it)| [&it.spec.namespace_selector, &it.spec.object_selector]);
    let constraints =
        cluster.policies().flat_map(|(_, bound)| [&bound.policy.constraints, &bound.binding.resources]);
    let of_policies = constraints.flat_map(|it| [&it.namespace_selector, &it.object_selector]);
    of_webhooks.chain(of_policies).flat_map(|selector| &selector.terms).any(|term| term.key == key)
}

/// Whether a policy gets `object` as its parameter.
pub(super) fn is_parameter(cluster: &Cluster, object: &Object) -> bool {
    cluster.policies().any(|(_, bound)| {
        let (Some((group, kind)), Some(reference)) = (&bound.policy.param_kind, &bound.binding.param_ref)
        else {
            return false;
        };
        let is_selected = match reference.name.as_str() {
            "" => reference.selector.matches(object.labels()) == Truth::Yes,
            name => object.id.name == name,
        };
        object.id.group == *group && object.id.kind == *kind && is_selected
    })
}
