//! A remedy that exempts nothing: a policy that keeps a needed object from being deleted.

use super::{Change, Concern, Proposal, Remedy};
use crate::cel::quote;
use crate::cluster::Cluster;
use crate::graph::{Block, Engine, Needed};
use crate::model::{NAME_LABEL, ObjectId};
use crate::scenario::{Scenario, Trial, is_deletion_refused};
use crate::value::{Value, text};
use crate::write::Write;
use crate::{list, map};

/// An uninstall must still go through.
const BY_NAMESPACE_CONTROLLER: &str = "request.userInfo.username in \
    ['system:serviceaccount:kube-system:namespace-controller', 'system:kube-controller-manager']";

/// The object that a trial has lost, if the trial fails because that cannot be put back.
pub(super) fn kept_out(trial: &Trial) -> Option<&ObjectId> {
    let lost = trial.subject.as_ref().filter(|_| trial.scenario == Scenario::LostObject)?;
    let restores_it = |block: &Block| matches!(&block.write, Write::Object(write) if write.id == *lost);
    let hinges_on_it = trial.causes.iter().filter(|cause| !cause.rests_on_guess()).any(|cause| {
        matches!(&cause.needed, Needed::Object(id) if id == lost)
            || cause.cuts.iter().flatten().any(restores_it)
    });
    hinges_on_it.then_some(lost)
}

pub(super) fn refuse_deletion(engine: &Engine, trial: &Trial) -> Option<Proposal> {
    let cluster = &engine.cluster;
    let object =
        kept_out(trial).filter(|it| cluster.version.has_policies() && !is_deletion_refused(engine, it))?;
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
    let changes = vec![
        add("ValidatingAdmissionPolicy", policy(cluster, object, &name)),
        add("ValidatingAdmissionPolicyBinding", binding),
    ];
    let concerns =
        trial.causes.iter().flat_map(|cause| &cause.blocks).map(|block| Concern::of_block(cluster, block));
    Some(Proposal::new(Remedy::RefuseDeletion(object.clone()), changes, concerns))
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
