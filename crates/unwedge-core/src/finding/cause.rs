//! Words one root cause: where to look, and what else it blocks.

use indexmap::IndexSet;

use super::pattern::Pattern;
use super::{Finding, basis, budget, catalog, headline, labels, shortage, some_of, waits};
use crate::cluster::{
    CaveatKind, Cluster, Distrust, Gate, GateName, Judge, Need, PeerObstacle, Refusal, Way, WorkloadId,
};
use crate::graph::{Block, Cause, CauseKind, Needed};
use crate::model::NAME_LABEL;
use crate::needs::{Doubt, Fact};
use crate::scenario::{Scenario, Trial};
use crate::value::Path;
use crate::wording::withheld::Withheld;
use crate::wording::{chain, doubts, guess, order};

const HOW_TO_SETTLE: &str = "add what is missing to the input, state it in a profile (--profile), or check the \
                             live cluster; `unwedge drill` shows what a real server does";

/// A warning; its severity depends on all the scenarios that it shows in.
pub(super) fn describe(cluster: &Cluster, trial: &Trial, cause: &Cause) -> Finding {
    let occasion = headline::occasion(trial);
    let finding = match cause.kind {
        CauseKind::Budget(workload) => {
            return basis::with_basis(budget::describe(cluster, workload), cluster, trial, cause);
        }
        _ if let Some((id, found)) = cause.shortage() => {
            // That an installer waits for the rollout adds nothing to it.
            let from = cause
                .way
                .iter()
                .position(|step| step.fact.workload().is_some())
                .filter(|_| cause.backends.is_empty());
            let told = Cause { way: cause.way[from.unwrap_or(0)..].to_vec(), ..cause.clone() };
            let finding =
                Finding { chain: chain(cluster, &told), ..shortage::describe(cluster, trial, id, found) };
            return basis::with_basis(finding, cluster, trial, cause);
        }
        _ if cause.is_certain => {
            let pattern = Pattern::of(cluster, trial.scenario, cause);
            let kind = pattern.kind(cluster, trial.scenario);
            let trouble = headline::trouble(cluster, trial, cause, pattern);
            Finding {
                fix: way_around(cluster, cause),
                ..Finding::warning(kind, format!("{occasion}, {trouble}"))
            }
        }
        _ => {
            let message = format!("{occasion}, recovery depends on {}", some_of(doubts(cluster, cause)));
            Finding::warning(catalog::UNKNOWN, message).advise(how_to_settle(cluster, cause))
        }
    };
    let at_fault = match cause.kind {
        CauseKind::Unreachable(backend) => cluster.gate_of(backend),
        _ if let Some(distrust) = distrust_in(cluster, cause) => Some(distrust.gate),
        _ => {
            cause.blocks.last().map(|block| block.gate).or_else(|| cluster.gate_of(*cause.backends.first()?))
        }
    };
    let notes = cause
        .guesses()
        .map(|it| format!("the clue: {}", guess::clue(cluster, it)))
        .chain(unshown(cluster, cause))
        .chain(worst_case(cluster, trial, cause))
        .chain(assumed_labels(cluster, cause))
        .chain(other_sender(cluster, cause));
    let finding = Finding {
        webhook: at_fault
            .and_then(|gate| cluster.webhook(cluster.caller_of(gate)))
            .map(|webhook| webhook.spec.name.clone()),
        notes: notes.collect(),
        chain: chain(cluster, cause),
        is_cycle: cause.kind == CauseKind::Cycle,
        needs_real_nodes: needs_real_nodes(cluster, cause),
        gates_on_chain: gate_names(cluster, cause.blocks.iter()),
        ..located(cluster, cause, finding)
    };
    basis::with_basis(finding, cluster, trial, cause)
}

/// Why the API server cannot, or may not, verify a certificate, if that is what `cause` is about.
fn distrust_in<'a>(cluster: &'a Cluster, cause: &Cause) -> Option<&'a Distrust> {
    match (cause.kind, cause.doubts.first()) {
        (CauseKind::Untrusted(id), _) | (_, Some(&Doubt::Reloads(id))) => cluster.distrust_of(id),
        _ => None,
    }
}

fn how_to_settle(cluster: &Cluster, cause: &Cause) -> String {
    match cause.doubts.first() {
        Some(Doubt::Guess(it)) => guess::how_to_settle(cluster, cause, it),
        Some(Doubt::Person(id, _)) => {
            format!(
                "have {:#} come up with no person's help, or accept this finding in unwedge.yaml",
                cluster[*id].object.id
            )
        }
        Some(Doubt::Caveat(release, at)) => match cluster.settings.releases[*release].caveats[*at].kind {
            CaveatKind::Halts => "take that out before a rebuild, or accept this finding in unwedge.yaml".into(),
            _ => "check by hand that nothing waits for what comes later, and accept this finding in unwedge.yaml".into(),
        },
        Some(Doubt::OwnCheck(_) | Doubt::Confirmation(_)) => {
            "see that this wait ends without what comes after it, and accept this finding in unwedge.yaml".into()
        }
        Some(Doubt::OtherUpgrade(..)) => {
            "try this upgrade on a cluster that you can spare, and accept this finding in unwedge.yaml".into()
        }
        Some(Doubt::Outsider(id)) => format!(
            "name the workload that does it, with `dependencies: [{{workload: {}, needs: KIND/NAMESPACE/NAME}}]` in unwedge.yaml; if \
             it runs outside the cluster, accept this finding there",
            cluster[id.workload].object.id
        ),
        Some(Doubt::Reloads(id)) => cluster.instruction_for_distrust(*id),
        Some(Doubt::Binding(_)) => "add its StorageClass to the input, or apply the claim together with its first pod".into(),
        _ if order::missing_dependency(cluster, cause).is_some() => order::HOW_TO_DEPEND.into(),
        _ if let Some(id) = cause.seed(cluster) => format!(
            "if people put it into an empty cluster by hand, list {id} under `seeded` in unwedge.yaml; otherwise add \
             what makes it to the input"
        ),
        _ => HOW_TO_SETTLE.into(),
    }
}

fn needs_real_nodes(cluster: &Cluster, cause: &Cause) -> bool {
    cause.way.iter().any(|step| match &step.fact {
        Fact::Has(id) => match &cluster[*id].need {
            // A drill neither chooses the order of a race for a quota, nor sets up a platform's limits.
            Need::Permission(refusal) => matches!(
                refusal,
                Refusal::UsedUp { .. }
                    | Refusal::Claim { .. }
                    | Refusal::Object { .. }
                    | Refusal::CriticalWithoutQuota(_)
                    | Refusal::CriticalElsewhere(_)
                    | Refusal::SecondDefaultClass(_)
            ),
            // It has no DNS in which a peer could be missing.
            Need::Peers(peers) => peers.obstacle != PeerObstacle::OrderedReady,
            need => {
                !matches!(need, Need::NoNode { .. } | Need::Room(_) | Need::Neighbour(_) | Need::Volume(_))
            }
        },
        Fact::Answers(_) | Fact::Reachable(_) | Fact::Trusted(_) | Fact::Lifted(_) => true,
        // Nothing injects there, and only a policy engine has a real program to stand in.
        Fact::Passes(_, Gate::Rule(id)) => cluster[*id].is_of_webhook(),
        Fact::Serves(id) => cluster[*id].way != Way::Service,
        Fact::Exists(id) => cluster.issuance(id).is_some_and(|it| it.is_copy && it.request.is_some()),
        // Only the real Helm runs in a drill, and no operator.
        Fact::Healthy(id, judge) => *judge == Judge::ArgoCd || !id.is_core("PersistentVolumeClaim"),
        _ => false,
    })
}

pub(super) fn gate_names<'a>(
    cluster: &Cluster,
    blocks: impl Iterator<Item = &'a Block>,
) -> IndexSet<GateName> {
    blocks
        .map(|block| block.gate)
        .collect::<IndexSet<_>>()
        .into_iter()
        .map(|gate| cluster.name_of(gate))
        .collect()
}

/// How to run the installer so that it does not give up, which takes no edit.
fn way_around(cluster: &Cluster, cause: &Cause) -> Option<String> {
    if let Some(withheld) = Withheld::in_cause(cluster, cause) {
        return Some(withheld.advice());
    }
    if order::undefined(cluster, cause).is_some() {
        return Some(order::HOW_TO_DEFINE.to_owned());
    }
    if cause.kind == CauseKind::MissingDependency {
        return Some(order::HOW_TO_DEPEND.to_owned());
    }
    if cause.blocks.is_empty() {
        return order::is_about_order(cluster, cause).then(|| order::how_to_order(cluster, cause));
    }
    let write = &cause.blocks.last().filter(|_| cause.kind == CauseKind::Abandoned)?.write;
    Some(
        match headline::record_operation(write) {
            Some(crate::model::Operation::Create) => "delete the webhook's configuration before you run Helm",
            Some(_) => "run Helm with --wait, so that it writes its record once the backend is ready",
            None if !cluster.settings.releases.is_empty() => {
                "move those objects into a release that depends on this one"
            }
            None => "leave the webhook configurations out of the restore, and restore them in a second one",
        }
        .to_owned(),
    )
}

/// Says which of several ways of going is taken.
fn worst_case(cluster: &Cluster, trial: &Trial, cause: &Cause) -> Option<String> {
    let replicated = cause.workloads.iter().map(|id| &cluster[*id]).find(|workload| workload.pods > 1);
    Some(match trial.scenario {
        _ if cause.kind != CauseKind::Cycle || cause.blocks.is_empty() => return None,
        Scenario::Install => {
            "this is the worst order of a race: the webhook is registered before controllers act".into()
        }
        Scenario::Upgrade => {
            "this is the worst order of a race between the installer and the controllers".into()
        }
        Scenario::Drain if trial.subject.is_none() => {
            format!(
                "nothing keeps the {} pods of {:#} from sharing a node",
                replicated?.pods, replicated?.object.id
            )
        }
        _ => return None,
    })
}

/// Says that a denial which only a dry run shows may be meant for its sender alone.
fn other_sender(cluster: &Cluster, cause: &Cause) -> Option<String> {
    let (block, sender) = (cause.blocks.last()?, cluster.observed.as_ref()?.answers.sender.as_ref()?);
    matches!(block.gate, Gate::Rule(id) if cluster[id].is_of_webhook()).then(|| {
        format!("the dry run was sent as {sender}, and a backend that tells users apart could answer {} otherwise", block.request.user["username"].str())
    })
}

/// Says that a label which the input does not show could end `cause`.
fn assumed_labels(cluster: &Cluster, cause: &Cause) -> Option<String> {
    cause.blocks.iter().find_map(|block| {
        let namespace = Some(&block.request.namespace).filter(|it| !it.is_empty() && !cluster.knows_labels_of(it))?;
        let terms = cluster.webhook(block.gate)?.spec.namespace_selector.terms.iter();
        let keys = some_of(terms.map(|term| &term.key).filter(|key| *key != NAME_LABEL));
        (!keys.is_empty()).then(|| {
            format!(
                "Namespace {namespace} is not in the input, so it is taken to have no label {keys}; if it has, say so \
                 under `namespaces` in unwedge.yaml"
            )
        })
    })
}

fn located(cluster: &Cluster, cause: &Cause, finding: Finding) -> Finding {
    match cause.kind {
        CauseKind::Unmet(id) => {
            return finding.at(cluster.site_of_dependency(id), cluster.label_of_dependency(id));
        }
        _ if let Some(withheld) = Withheld::in_cause(cluster, cause) => {
            return finding.at(withheld.site(), "this is not there when it is needed");
        }
        _ if let Some(site) = distrust_in(cluster, cause).and_then(|it| cluster.site_of_ca(it.gate)) => {
            return finding.at(site, "the backend's certificate is verified with this");
        }
        _ if let Some(Doubt::Outsider(id)) = cause.doubts.first() => {
            return finding.at(cluster.site_of_dependency(*id), cluster.label_of_dependency(*id));
        }
        _ if let Some(Doubt::Caveat(release, at)) = cause.doubts.first() => {
            return finding.at(cluster.settings.releases[*release].caveats[*at].site.clone(), "set here");
        }
        CauseKind::Finalizer(id) => return finding.at(cluster[id].site.clone(), "this has to be taken off"),
        CauseKind::Unreachable(id) => return super::backends::at_barrier(cluster, id, finding),
        _ => {}
    }
    let Some((last, earlier)) = cause.blocks.split_last() else {
        return waits::with_waves(cluster, cause, located_without_gate(cluster, cause, finding));
    };
    let mut finding = labels::of_block(cluster, last, finding);
    if cause.kind == CauseKind::Cycle && cause.backends.len() > 1 {
        for block in earlier.iter().rev() {
            let Some(webhook) = cluster.webhook(block.gate) else { continue };
            let text = format!("and this one must approve {}", block.request.summary());
            finding = finding.at(webhook.site("name"), text);
        }
    }
    finding
}

fn located_without_gate(cluster: &Cluster, cause: &Cause, finding: Finding) -> Finding {
    if order::is_about_order(cluster, cause) {
        return waits::located(cluster, cause, finding);
    }
    let site = |workload: WorkloadId, field| cluster[workload].object.site(Path::of(field));
    let caller = cause.backends.last().and_then(|backend| cluster.gate_of(*backend));
    let object = if let Needed::Object(id) = &cause.needed { cluster.as_written(id) } else { None };
    match (cause.kind, caller, cause.workloads.last(), object) {
        (CauseKind::BarePod(id), ..) => finding.at(site(id, "kind"), "no controller owns this"),
        (CauseKind::Gone, Some(gate), ..) => finding.at(cluster.site_of(gate), "outlives its backend"),
        _ if let Some(id) = cluster.weakest(cause.dependencies()) => {
            finding.at(cluster.site_of_dependency(id), cluster.label_of_dependency(id))
        }
        (_, _, Some(id), _) => finding.at(site(*id, "metadata.name"), "this has to start"),
        (.., Some(object)) => finding.at(object.site(Path::of("metadata.name")), "this has to be applied"),
        (_, Some(gate), ..) => finding.at(cluster.site_of(gate), "called here"),
        _ => finding,
    }
}

/// Notes on the writes and gates that belong to the cause, but are not on its shortest chain.
fn unshown(cluster: &Cluster, cause: &Cause) -> impl Iterator<Item = String> {
    let shown_writes: Vec<String> = cause.blocks.iter().map(|block| block.request.summary()).collect();
    let writes = cause.all_blocks().map(|block| block.request.summary());
    let writes = some_of(writes.filter(|write| !shown_writes.contains(write)));
    let is_unshown = |block: &&Block| cause.blocks.iter().all(|shown| shown.gate != block.gate);
    let gates = some_of(gate_names(cluster, cause.all_blocks().filter(is_unshown)));
    let notes = [("also blocked", writes), ("also in the way", gates)].into_iter();
    notes.filter(|(_, list)| !list.is_empty()).map(|(opening, list)| format!("{opening}: {list}"))
}
