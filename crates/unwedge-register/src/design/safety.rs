//! Analyses the cluster with the webhooks in it, exempts what recovery needs, and finds what remains.

use unwedge_core::Analysis;
use unwedge_core::cluster::{Cluster, Gate, Input, Registration, WorkloadId};
use unwedge_core::graph::{Cause, CauseKind};
use unwedge_core::model::{ObjectId, Spec};
use unwedge_core::remedy::{self, Change, Goal, Remedy, Strategy};
use unwedge_core::scenario::{Scenario, Selection};
use unwedge_core::value::{Path, Text, Value};
use unwedge_core::wording::{chain, doubts};

use super::{Wanted, distinct, namespaces};
use crate::error::listed;
use crate::manifest::{object, with_each_webhook};
use crate::{Error, Note};

/// Installing and uninstalling are made safe by their order, and the present passes.
const OUTAGES: [Scenario; 5] =
    [Scenario::ColdStart, Scenario::PodLoss, Scenario::LostObject, Scenario::Slow, Scenario::CertExpiry];

type Names = Vec<(ObjectId, Text)>;

/// Edits `configurations` until the cluster recovers, and returns the deadlocks that no edit ends.
pub(super) fn secure(
    around: &Input,
    configurations: &mut [Wanted],
    notes: &mut Vec<Note>,
) -> Result<Vec<String>, Error> {
    if configurations.iter().all(|wanted| wanted.webhooks().is_empty()) {
        return Ok(Vec::new());
    }
    let ours = names(configurations);
    let before = with_configurations(around, configurations, &ours)?;
    let mut set_aside = deadlocked_without_us(before, notes);
    set_aside.retain(|name| !ours.contains(name));
    let input = |configurations: &[Wanted]| with_configurations(around, configurations, &set_aside);

    let analysis = Analysis::new(&input(configurations)?);
    let cluster = analysis.cluster();
    let outages = outages(cluster);
    let mut advice = Vec::new();
    for goal in goals(cluster, &ours, &outages) {
        for edit in Analysis::new(&input(configurations)?).plan_on_each_platform(&goal).edits {
            // That is no exemption but another policy, and the author's to choose.
            if matches!(edit.remedy, Remedy::FailOpen(_)) {
                advice.push(format!(
                    "if you accept the price, {} in the manifest: {}",
                    edit.summary, edit.gives_up
                ));
                continue;
            }
            for change in &edit.changes {
                let changed = configurations.iter_mut().filter(|wanted| wanted.id == *change.object());
                changed.for_each(|wanted| wanted.body = change.applied_to(&wanted.body));
            }
            notes.push(Note::Exemption { summary: edit.summary, gives_up: edit.gives_up });
        }
    }
    let mut deadlocks = remaining(&input(configurations)?, &names(configurations), &outages, notes);
    if !deadlocks.is_empty() {
        deadlocks.extend(advice);
    }
    Ok(deadlocks)
}

fn names(configurations: &[Wanted]) -> Names {
    let each = configurations.iter().flat_map(|it| it.webhooks().iter().map(move |webhook| (it, webhook)));
    each.map(|(wanted, webhook)| (wanted.id.clone(), webhook["name"].str().into())).collect()
}

fn outages(cluster: &Cluster) -> Selection {
    let applicable = Selection::default().scenarios(cluster);
    Selection { named: OUTAGES.into_iter().filter(|it| applicable.contains(it)).collect(), lose: None }
}

/// First the backends' own namespaces, which works on every server; then whatever gives up least.
fn goals(cluster: &Cluster, ours: &Names, outages: &Selection) -> [Goal; 2] {
    let webhooks =
        cluster.all_webhooks().filter(|(id, _)| ours.contains(&name_of(cluster, Gate::Webhook(*id))));
    let homes = webhooks.filter_map(|(_, webhook)| Some(cluster[webhook.backend?].service.namespace.clone()));
    let editable = ours.clone();
    let is_ours = move |remedy: &Remedy| {
        let name = remedy.gate().and_then(|gate| Some((gate.object().clone(), gate.webhook()?.clone())));
        !matches!(remedy, Remedy::Setting { .. }) && name.is_some_and(|name| editable.contains(&name))
    };
    let rest = Goal {
        strategies: vec![
            Strategy::GuardExpression,
            Strategy::MatchCondition,
            Strategy::SkipNamespace,
            Strategy::ShortenTimeout,
            Strategy::FailOpen,
        ],
        extends_terms: false,
        ..Goal::repair(outages.clone()).allowing(is_ours)
    };
    let home = Goal {
        selection: Selection::only(Scenario::PodLoss),
        strategies: vec![Strategy::GuardExpression, Strategy::SkipNamespace],
        namespaces: Some(distinct(homes)),
        ..rest.clone()
    };
    [home, rest]
}

/// The cluster once `configurations` are applied, less the gates in `absent`.
fn with_configurations(around: &Input, configurations: &[Wanted], absent: &Names) -> Result<Input, Error> {
    let mut input = around.clone();
    input.objects.retain(|object| configurations.iter().all(|wanted| wanted.id != object.id));
    for wanted in configurations {
        // Someone else's condition on our webhook, such as a rescue's, may be gone tomorrow.
        let body = with_each_webhook(&wanted.predicted(), |webhook| {
            match wanted.body.at(&Path::of("webhooks").named(webhook["name"].str())) {
                Value::Null => webhook.clone(),
                own => webhook.with("matchConditions", &own["matchConditions"]),
            }
        });
        input.objects.push(object(body)?);
    }
    namespaces::assume_name_labels(&mut input, configurations);
    Ok(without(input, absent))
}

fn without(mut input: Input, gates: &Names) -> Input {
    for (id, name) in gates {
        input.objects.retain(|object| object.id != *id || !matches!(object.spec, Spec::Binding(_)));
        let change = Change::Remove { object: id.clone(), path: Path::of("webhooks").named(name) };
        if let Some(smaller) = remedy::apply(&input, [&change]) {
            input = smaller;
        }
    }
    input
}

/// A webhook with its configuration, or a policy's binding.
fn name_of(cluster: &Cluster, gate: Gate) -> (ObjectId, Text) {
    let name = cluster.name_of(gate);
    (name.object().clone(), name.webhook().cloned().unwrap_or_default())
}

fn causes(analysis: &Analysis, outages: &Selection) -> Vec<(Scenario, Cause)> {
    let trials = analysis.trials(outages).into_iter().flat_map(|all| all.trials);
    trials.flat_map(|trial| trial.causes.into_iter().map(move |cause| (trial.scenario, cause))).collect()
}

fn gates(cause: &Cause) -> impl Iterator<Item = Gate> {
    cause.all_blocks().map(|block| block.gate)
}

/// The gates that deadlock whether or not we register. Left in, they would hide a deadlock of ours.
fn deadlocked_without_us(mut input: Input, notes: &mut Vec<Note>) -> Names {
    let (mut found, mut words) = (Names::new(), Vec::new());
    loop {
        let analysis = Analysis::new(&input);
        let cluster = analysis.cluster();
        let all = causes(&analysis, &outages(cluster));
        let certain = all.iter().filter(|(_, cause)| cause.is_certain);
        let mut new = distinct(certain.flat_map(|(_, cause)| &cause.blocks).map(|block| block.gate));
        new.retain(|gate| !found.contains(&name_of(cluster, *gate)));
        if new.is_empty() {
            break;
        }
        words.extend(new.iter().map(|gate| cluster.gate_name(*gate)));
        found.extend(new.iter().map(|gate| name_of(cluster, *gate)));
        input = without(input, &found);
    }
    if !words.is_empty() {
        notes.push(Note::Warning(format!(
            "with or without this registration, the cluster can deadlock on {}; `unwedge check` says how",
            listed(&distinct(words))
        )));
    }
    found
}

fn remaining(input: &Input, ours: &Names, outages: &Selection, notes: &mut Vec<Note>) -> Vec<String> {
    let analysis = Analysis::new(input);
    let cluster = analysis.cluster();
    let is_ours = |gate: Gate| ours.contains(&name_of(cluster, gate));
    let webhooks =
        || cluster.running_webhooks().filter(|(at, _)| is_ours(Gate::Webhook(*at))).map(|(_, it)| it);
    for webhook in webhooks() {
        if let Registration::RunTime(owner) = webhook.registration {
            notes.push(Note::Warning(format!(
                "{:#} rewrites {:#} while it runs, and may undo part of this registration",
                cluster[owner].object.id, webhook.configuration.id
            )));
        }
    }
    let needed: Vec<_> = webhooks().filter(|it| it.spec.fails_closed).filter_map(|it| it.backend).collect();
    let mut deadlocks: Vec<(Scenario, String)> = Vec::new();
    for (scenario, cause) in causes(&analysis, outages) {
        let never_returns = matches!(cause.kind, CauseKind::BarePod(pod)
            if needed.iter().any(|backend| cluster[*backend].workloads.contains(&pod)));
        if !never_returns && !gates(&cause).any(is_ours) {
            continue;
        }
        let chain = chain(cluster, &cause).into_iter().map(|link| link.text).collect::<Vec<_>>().join(", ");
        if !cause.is_certain {
            let doubts = doubts(cluster, &cause).join("; and on ");
            notes.push(Note::Warning(format!(
                "whether the cluster recovers from an outage depends on {doubts}"
            )));
        } else if deadlocks.iter().all(|(_, known)| *known != chain) {
            deadlocks.push((scenario, chain));
        }
    }
    deadlocks.into_iter().map(|(scenario, chain)| format!("{}, {chain}", scenario.occasion())).collect()
}

/// Whether a webhook that the program in `workload` registers has a part in a deadlock of these scenarios.
pub(super) fn program_deadlocks(analysis: &Analysis, workload: WorkloadId, scenarios: &[Scenario]) -> bool {
    let cluster = analysis.cluster();
    let selection = Selection { named: scenarios.to_vec(), lose: None };
    let is_its_own = |gate| matches!(gate, Gate::Webhook(at) if cluster[at].registration == Registration::RunTime(workload));
    causes(analysis, &selection).iter().any(|(_, cause)| cause.is_certain && gates(cause).any(is_its_own))
}
