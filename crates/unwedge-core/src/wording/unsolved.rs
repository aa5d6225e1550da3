//! Says why no edit ends a cause, and what a person can do about it.

use indexmap::IndexMap;

use super::withheld::Withheld;
use super::{chain, doubts, some_of};
use crate::admission::Outcome;
use crate::cluster::{Cluster, Gate, Registration, WorkloadId};
use crate::graph::{Block, Cause, CauseKind};
use crate::model::{Limit, ObjectId, Origin};
use crate::needs::Fact;
use crate::scenario::{Scenario, Trial};

/// Each reason once, with the first scenario that it shows in.
pub(super) fn reasons(cluster: &Cluster, failed: &[Trial]) -> Vec<String> {
    let mut reasons: IndexMap<String, Scenario> = IndexMap::new();
    for trial in failed {
        let retry =
            trial.retries.first().filter(|_| trial.causes.is_empty()).map(|retry| match trial.scenario {
                Scenario::Drain => {
                    format!("the eviction of {:#} is refused until it is tried again", retry.object)
                }
                _ => format!("{:#} is refused until it is applied again", retry.object),
            });
        for reason in trial.causes.iter().map(|cause| reason(cluster, cause)).chain(retry) {
            reasons.entry(reason).or_insert(trial.scenario);
        }
    }
    reasons.into_iter().map(|(reason, scenario)| format!("{}, {reason}", scenario.occasion())).collect()
}

fn reason(cluster: &Cluster, cause: &Cause) -> String {
    let trouble = match (cause.kind, cause.blocks.last()) {
        _ if !cause.is_certain => {
            return format!("the verdict depends on {}", doubts(cluster, cause).join("; and on "));
        }
        _ if let Some((id, shortage)) = cause.shortage() => cluster.describe_shortage(id, shortage),
        (CauseKind::BarePod(id), _) => format!("{:#} has no controller", cluster[id].object.id),
        (CauseKind::Budget(id), _) => format!("no pod of {:#} can be evicted", cluster[id].object.id),
        (CauseKind::Unreachable(id), _) => cluster.describe_barrier(id),
        (CauseKind::Untrusted(id), _) => cluster.describe_distrust(id),
        (CauseKind::Finalizer(id), _) => cluster.describe_finalizer(id),
        (_, Some(block)) if !matches!(cause.kind, CauseKind::Unmet(_)) => {
            let (name, write) = (cluster.gate_name(block.gate), block.request.summary());
            match (rewriter(cluster, block), &block.outcome) {
                (Some(program), _) => format!(
                    "nothing lasting lets {write} past {name}: {:#} overwrites it, and has no setting for this",
                    cluster[program].object.id
                ),
                (_, Outcome::Rejected(_)) if matches!(block.gate, Gate::Rule(_)) => {
                    format!("{name} denies {write}")
                }
                (_, Outcome::Rejected(_)) => {
                    format!("{name} refuses {write} by itself, and an exemption would open a hole")
                }
                _ => format!("no allowed edit lets {write} past {name}"),
            }
        }
        _ => {
            let links: Vec<String> = chain(cluster, cause).into_iter().map(|link| link.text).collect();
            format!("no edit to admission helps: {}", links.join(", "))
        }
    };
    format!("{trouble}; {}", instruction(cluster, cause))
}

/// The workload whose program writes the webhook of `block`.
fn rewriter(cluster: &Cluster, block: &Block) -> Option<WorkloadId> {
    let webhook = cluster.webhook(block.gate)?;
    if let Registration::RunTime(program) = webhook.registration {
        return Some(program);
    }
    let mut workloads = cluster[webhook.backend?].workloads.iter().copied();
    workloads.find(|id| cluster[*id].programs.iter().any(|it| it.generates(&webhook.configuration)))
}

/// What a person can do about a certain cause for which the planner has no edit.
pub fn instruction(cluster: &Cluster, cause: &Cause) -> String {
    let gone = cause.backends.last().and_then(|backend| cluster.gate_of(*backend));
    let at_fault = match cause.kind {
        CauseKind::Budget(id) => cluster[id].budgets.first().map(|budget| cluster[*budget].object.id.clone()),
        CauseKind::Unmet(_) | CauseKind::Unreachable(_) | CauseKind::Shortage(_) => None,
        _ => cause
            .blocks
            .last()
            .map(|block| block.gate)
            .or(gone)
            .map(|gate| cluster.name_of(gate).object().clone()),
    };
    match (cause.kind, cause.blocks.last()) {
        _ if let Some(advice) = at_fault.and_then(|id| for_made_object(cluster, &id)) => advice,
        _ if let Some(withheld) = Withheld::in_cause(cluster, cause) => withheld.advice(),
        _ if let Some((id, shortage)) = cause.shortage() => cluster.instruction_for_shortage(id, shortage),
        (CauseKind::BarePod(_), _) => "run it from a Deployment".into(),
        (CauseKind::Unreachable(id), _) => cluster.instruction_for_barrier(id),
        (CauseKind::Untrusted(id), _) => cluster.instruction_for_distrust(id),
        (CauseKind::Unmet(id), _) => cluster.instruction_for_dependency(id),
        (CauseKind::Budget(id), _) => for_budget(cluster, id),
        (CauseKind::Finalizer(id), _) => format!(
            "delete {:#}, and wait until it is gone, before its namespace; or run its controller elsewhere, with a ClusterRoleBinding",
            cluster[id].site.object
        ),
        (CauseKind::Gone, block) if let Some(gate) = block.map(|it| it.gate).or(gone) => {
            match cluster.name_of(gate) {
                name if matches!(gate, Gate::Conversion(_)) => {
                    format!("delete the objects of {:#} before its backend", name.object())
                }
                name => format!("delete {:#} before its backend goes", name.object()),
            }
        }
        (_, Some(block)) => for_block(cluster, block),
        _ if let Some(Fact::Exists(late)) =
            cause.way.iter().map(|it| &it.fact).take_while(|it| **it != Fact::Wave).last()
            && cause.way.iter().any(|step| step.fact == Fact::Wave) =>
        {
            format!("apply {late:#} no later than what waits for it, by its hook weight or sync wave")
        }
        _ if let Some(secret) = cause.way.iter().find_map(|step| made_secret(cluster, &step.fact)) => {
            format!("create {secret:#} with the cluster, or from a source that needs nothing in this chain")
        }
        _ if let Some(id) = cluster.weakest(cause.dependencies()) => cluster.instruction_for_dependency(id),
        _ => {
            let workloads = some_of(cause.workloads.iter().map(|id| &cluster[*id].object.id));
            format!("let one of {workloads} start without what it waits for in this chain")
        }
    }
}

/// An operator would undo an edit to what it makes of a custom resource.
fn for_made_object(cluster: &Cluster, id: &ObjectId) -> Option<String> {
    let Origin::Program { request: Some(asking), .. } = &cluster.objects.get(id)?.origin else { return None };
    let advice = cluster.advice.get(&(asking.clone(), [id.kind.clone(), id.name.clone()]));
    Some(format!("{id:#} is made of {asking:#}: {}", advice.map_or("change that", |it| it)))
}

fn made_secret<'a>(cluster: &'a Cluster, fact: &'a Fact) -> Option<&'a ObjectId> {
    match fact {
        Fact::Exists(secret) => cluster.issuance(secret).map(|_| &**secret),
        Fact::Certified(backend) => cluster[*backend].certificate.as_ref(),
        _ => None,
    }
}

fn for_block(cluster: &Cluster, block: &Block) -> String {
    let (name, write) = (cluster.name_of(block.gate), block.request.summary());
    let is_previous = cluster.webhook(block.gate).is_some_and(|it| it.registration == Registration::Previous);
    match (rewriter(cluster, block), &block.outcome, block.gate) {
        _ if is_previous => format!("delete {:#} before the upgrade", name.object()),
        (Some(program), ..)
            if let Some(source) =
                cluster[program].programs.iter().find_map(|it| it.profile.webhooks_from.as_ref()) =>
        {
            format!("change {source} so that {name} leaves out {write}, or fails open")
        }
        (Some(program), ..) => format!(
            "configure {:#} so that the webhook that it writes leaves out {write}, or run a version that does",
            cluster[program].object.id
        ),
        (_, _, Gate::Rule(_) | Gate::Policy(_)) if let Some(mutators) = spoiling_mutators(cluster, block) => {
            format!(
                "the pod passes as it is written, so change what {mutators} makes of it, or have the owners of {:#} make an exception",
                name.object()
            )
        }
        (_, Outcome::Rejected(rejection), Gate::Rule(_)) => {
            let object = block
                .write
                .object(cluster)
                .map_or(format!("what is written by {write}"), |id| format!("{id:#}"));
            let field = rejection.field.as_ref().map(|field| format!("{field} of ")).unwrap_or_default();
            format!(
                "change {field}{object} so that it passes, or have the owners of {:#} make an exception",
                name.object()
            )
        }
        (_, Outcome::Rejected(_), _) => {
            format!("change what is written by {write} so that it passes {name}, or change the expression")
        }
        (.., Gate::ApiService(_) | Gate::Conversion(_)) => {
            format!("write that object only once the backend of {name} is ready")
        }
        _ => format!("narrow the rules or selectors of {name} so that they leave out {write}"),
    }
}

/// What has changed the pod of `block`, if only the changed pod is denied.
fn spoiling_mutators(cluster: &Cluster, block: &Block) -> Option<String> {
    let mutations = &cluster[block.write.pod_of()?].mutations;
    let is_spoilt = matches!(&block.outcome, Outcome::Rejected(rejection) if rejection.is_for_mutation);
    (is_spoilt && !mutations.is_empty())
        .then(|| some_of(mutations.iter().map(|it| cluster.gate_name(it.gate))))
}

fn for_budget(cluster: &Cluster, id: WorkloadId) -> String {
    match cluster[id].budgets.as_slice() {
        [only] if cluster[*only].unready > 0 => format!(
            "get its pods ready; with unhealthyPodEvictionPolicy: AlwaysAllow in {:#}, those that are not can be evicted",
            cluster[*only].object.id
        ),
        // No number of replicas gets past a budget that allows none to be away.
        [only]
            if !matches!(cluster[*only].limit, Limit::MinAvailable(_))
                && cluster[*only].workloads.iter().all(|it| cluster[*it].object.id.kind != "DaemonSet") =>
        {
            format!("use maxUnavailable: 1 in {:#}", cluster[*only].object.id)
        }
        [only] if let Some(scaler) = &cluster[id].scaler => {
            format!(
                "raise {} in {:#}, or use maxUnavailable: 1 in {:#}",
                scaler.minimum_field, scaler.object.id, cluster[*only].object.id
            )
        }
        [only] if cluster[*only].workloads.iter().any(|it| cluster[*it].object.id.kind == "DaemonSet") => {
            format!(
                "narrow the selector of {:#} so that it leaves out the DaemonSet's pods",
                cluster[*only].object.id
            )
        }
        [only] => format!(
            "use maxUnavailable: 1 in {:#}, or run more replicas than it demands",
            cluster[*only].object.id
        ),
        several => format!("keep only one of {}", some_of(several.iter().map(|it| &cluster[*it].object.id))),
    }
}
