//! An edit that exempts nothing: a policy that keeps a needed object from being deleted.

use super::{Change, Edit, Strategy};
use crate::cel::quote;
use crate::cluster::Cluster;
use crate::model::{NAME_LABEL, ObjectId};
use crate::recovery::{Actor, Block, Recovery, Through, Write};
use crate::scenario::{Scenario, Trial, is_deletion_refused};
use crate::value::{Value, text};
use crate::{list, map};

/// An uninstall must still go through.
const BY_NAMESPACE_CONTROLLER: &str = "request.userInfo.username in \
    ['system:serviceaccount:kube-system:namespace-controller', 'system:kube-controller-manager']";

/// The object that a trial has lost, if the trial fails because that cannot be put back.
pub(super) fn kept_out(trial: &Trial) -> Option<&ObjectId> {
    let lost = trial.subject.as_ref().filter(|_| trial.scenario == Scenario::LostObject)?;
    let restores_it = |block: &Block| matches!(&block.write, Write::Object(write) if write.id == *lost);
    let hinges_on_it = trial.causes.iter().any(|cause| {
        matches!(&cause.through, Through::Object(id) if id == lost)
            || cause.cuts.iter().flatten().any(restores_it)
    });
    hinges_on_it.then_some(lost)
}

pub(super) fn refuse_deletion(cluster: &Cluster, trial: &Trial) -> Option<Edit> {
    let object = kept_out(trial).filter(|_| cluster.version.has_policies())?;
    if is_deletion_refused(&Recovery::new(cluster), object, Actor::Person) {
        return None;
    }
    let name = text!("keep-{}.{}.{}", object.kind.to_lowercase(), object.name, object.namespace);
    let add = |kind: &str, spec| Change::Add {
        object: ObjectId::of(kind, "", &name),
        value: map! {
            "apiVersion" => "admissionregistration.k8s.io/v1",
            "kind" => kind,
            "metadata" => map! { "name" => &name },
            "spec" => spec,
        },
    };
    let binding = map! { "policyName" => &name, "validationActions" => list!["Deny"] };
    let blocks = trial.causes.iter().flat_map(|cause| &cause.blocks);
    Some(Edit {
        strategy: Strategy::RefuseDeletion,
        summary: format!("add a ValidatingAdmissionPolicy that refuses to delete {object:#}"),
        gives_up: "nothing; the object now goes only with its namespace, or after the policy's binding"
            .into(),
        gates: blocks.map(|block| cluster.gate_name(block.gate).into()).collect(),
        helm_value: None,
        changes: vec![
            add("ValidatingAdmissionPolicy", policy(cluster, object, &name)),
            add("ValidatingAdmissionPolicyBinding", binding),
        ],
    })
}

fn policy(cluster: &Cluster, object: &ObjectId, binding: &str) -> Value {
    let rule = map! {
        "apiGroups" => list![&object.group],
        "apiVersions" => list!["*"],
        "operations" => list!["DELETE"],
        "resources" => list![cluster.resource_of(&object.group, &object.kind)],
    };
    // A collection delete has no request.name, so the name is read from the stored object.
    let is_it = format!("oldObject.metadata.name == {}", quote(&object.name));
    let message = format!(
        "A webhook cannot start without {object:#}, and would refuse to let it back in. \
         Delete binding {binding} first."
    );
    map! {
        "matchConstraints" => map! {
            "resourceRules" => list![rule],
            "namespaceSelector" => map! { "matchLabels" => map! { NAME_LABEL => &object.namespace } },
        },
        "matchConditions" => list![map! { "name" => "needed-object", "expression" => is_it }],
        "validations" => list![map! { "expression" => BY_NAMESPACE_CONTROLLER, "message" => message }],
    }
}
