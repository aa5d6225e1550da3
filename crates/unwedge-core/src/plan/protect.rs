//! Edits that exempt nothing: a better order for an install, and a policy that keeps a needed object.

use indexmap::IndexSet;

use super::{Change, Edit, Goal, Strategy};
use crate::cel::quote;
use crate::cluster::{Cluster, Gate, Installer};
use crate::model::{ObjectId, Origin};
use crate::recovery::{Actor, Recovery, Through, Write};
use crate::scenario::{SYNC_WAVE, Scenario, Trial, is_deletion_refused};
use crate::value::{Path, text};
use crate::{list, map};

pub(super) fn propose(goal: &Goal, cluster: &Cluster, trials: &[Trial]) -> Vec<Edit> {
    let allowed = |strategy| {
        goal.strategies.contains(&strategy)
            && goal.preferred.is_none_or(|it| it <= strategy || strategy == Strategy::Reorder)
    };
    let mut edits = Vec::new();
    if allowed(Strategy::Reorder) {
        edits.extend(reorder(cluster, trials));
    }
    if allowed(Strategy::RefuseDeletion) && cluster.version.has_policies() {
        let lost =
            trials.iter().filter(|trial| trial.scenario == Scenario::LostObject && hinges_on_subject(trial));
        edits.extend(lost.filter_map(|trial| refuse_deletion(cluster, trial)));
    }
    edits
}

/// Whether a trial fails because its own lost object cannot be put back.
pub(super) fn hinges_on_subject(trial: &Trial) -> bool {
    let blocked = trial.causes.iter().flat_map(|cause| cause.cuts.iter().flatten());
    let recreated = blocked
        .filter_map(|block| if let Write::Object(write) = &block.write { Some(&write.id) } else { None });
    let on_chain = trial
        .causes
        .iter()
        .filter_map(|cause| if let Through::Object(id) = &cause.through { Some(id) } else { None });
    recreated.chain(on_chain).any(|id| Some(id) == trial.subject.as_ref())
}

fn reorder(cluster: &Cluster, trials: &[Trial]) -> Option<Edit> {
    let installs =
        || trials.iter().filter(|trial| matches!(trial.scenario, Scenario::Install | Scenario::Reinstall));
    let retries =
        || installs().flat_map(|trial| trial.retries.iter().map(move |retry| (trial.scenario, retry)));
    let early_namespaces = retries()
        .filter(|(_, retry)| retry.block.is_none())
        .map(|(_, retry)| ObjectId::namespace(&retry.object.namespace));
    let was_refused = |id: &ObjectId| retries().any(|(_, retry)| retry.object == *id);
    let late_namespaces: IndexSet<ObjectId> = early_namespaces.filter(|id| !was_refused(id)).collect();

    // Left-over configurations are there from the start, so only a first install can gain from their order.
    let first = || installs().filter(|trial| trial.scenario == Scenario::Install);
    let by_default_objects = first()
        .flat_map(|trial| &trial.causes)
        .filter(|it| matches!(it.through, Through::Object(_)))
        .flat_map(|it| &it.blocks);
    let blocks = first()
        .flat_map(|trial| &trial.retries)
        .filter_map(|retry| retry.block.as_ref())
        .chain(by_default_objects);
    let gates: IndexSet<Gate> = blocks.map(|block| block.gate).collect();
    let early: IndexSet<ObjectId> = gates
        .iter()
        .filter_map(|gate| match *gate {
            Gate::Webhook(at) => Some(cluster.webhooks[at].configuration.id.clone()),
            Gate::Policy(at) => Some(cluster.policies[at].binding_object.id.clone()),
            Gate::Conversion(_) => None,
        })
        .collect();

    let sources = cluster
        .applied
        .values()
        .filter_map(|it| if let Origin::File(place) = &it.origin { Some(place.source) } else { None });
    let sources: IndexSet<usize> = sources.collect();
    let is_movable =
        |id: &ObjectId| cluster.applied.get(id).is_some_and(|it| matches!(it.origin, Origin::File(_)));
    let is_last =
        |id: &ObjectId| cluster.applied.keys().rev().take_while(|it| it.group == id.group).any(|it| it == id);
    let changes: Vec<Change> = match cluster.settings.installer.unwrap_or(Installer::Kubectl) {
        // Across files, the order is the caller's.
        Installer::Kubectl if sources.len() > 1 => Vec::new(),
        Installer::Kubectl => {
            let firsts = late_namespaces.into_iter().map(|object| Change::MoveFirst { object });
            let lasts = early.into_iter().filter(|id| !is_last(id)).map(|object| Change::MoveLast { object });
            firsts.chain(lasts).filter(|change| is_movable(change.object())).collect()
        }
        Installer::Argocd => {
            let waves = cluster
                .applied
                .values()
                .filter(|it| !early.contains(&it.id))
                .filter_map(|it| it.annotation(SYNC_WAVE)?.parse::<i64>().ok());
            let last = waves.max().unwrap_or(0).max(0).saturating_add(1).to_string();
            let moved = early
                .into_iter()
                .filter(|id| is_movable(id) && cluster.applied[id].annotation(SYNC_WAVE) != Some(&last));
            moved
                .map(|object| Change::Set {
                    object,
                    path: Path::of("metadata.annotations").key(SYNC_WAVE),
                    value: last.as_str().into(),
                })
                .collect()
        }
        Installer::Helm | Installer::Flux => Vec::new(),
    };
    let moves = changes.iter().map(|it| {
        format!("{:#} {}", it.object(), if matches!(it, Change::MoveFirst { .. }) { "first" } else { "last" })
    });
    (!changes.is_empty()).then(|| Edit {
        strategy: Strategy::Reorder,
        summary: format!("apply {}", moves.collect::<Vec<_>>().join(", and ")),
        gives_up:
            "on a first install, the manifest's own objects go in unchecked; nobody else gains anything"
                .into(),
        gates: gates.iter().map(|gate| cluster.gate_name(*gate).into()).collect(),
        helm_value: None,
        changes: changes.clone(),
    })
}

fn refuse_deletion(cluster: &Cluster, trial: &Trial) -> Option<Edit> {
    let object = trial
        .subject
        .as_ref()
        .filter(|it| !is_deletion_refused(&Recovery::new(cluster), it, Actor::Person))?;
    let name = text!("keep-{}.{}.{}", object.kind.to_lowercase(), object.name, object.namespace);
    // A collection delete has no request.name, so the name is read from the stored object.
    let is_it = format!("oldObject.metadata.name == {}", quote(&object.name));
    let rule = map! {
        "apiGroups" => list![&object.group],
        "apiVersions" => list!["*"],
        "operations" => list!["DELETE"],
        "resources" => list![cluster.resource_of(&object.group, &object.kind)],
    };
    let spec = map! {
        "matchConstraints" => map! {
            "resourceRules" => list![rule],
            "namespaceSelector" => map! { "matchLabels" => map! { crate::model::NAME_LABEL => &object.namespace } },
        },
        "matchConditions" => list![map! { "name" => "needed-object", "expression" => is_it }],
        "validations" => list![map! {
            "expression" => "request.userInfo.username in ['system:serviceaccount:kube-system:namespace-controller', 'system:kube-controller-manager']",
            "message" => format!("A webhook cannot start without {object:#}, and would refuse to let it back in. Delete binding {name} first."),
        }],
    };
    let add = |kind: &str, spec| Change::Add {
        object: ObjectId::of(kind, "", &name),
        value: map! { "apiVersion" => "admissionregistration.k8s.io/v1", "kind" => kind, "metadata" => map! { "name" => &name }, "spec" => spec },
    };
    Some(Edit {
        strategy: Strategy::RefuseDeletion,
        summary: format!("add a ValidatingAdmissionPolicy that refuses to delete {object:#}"),
        gives_up: "nothing; the object now goes only with its namespace, or after the policy's binding"
            .into(),
        gates: trial
            .causes
            .iter()
            .flat_map(|cause| &cause.blocks)
            .map(|block| cluster.gate_name(block.gate).into())
            .collect(),
        helm_value: None,
        changes: vec![
            add("ValidatingAdmissionPolicy", spec),
            add(
                "ValidatingAdmissionPolicyBinding",
                map! { "policyName" => &name, "validationActions" => list!["Deny"] },
            ),
        ],
    })
}
