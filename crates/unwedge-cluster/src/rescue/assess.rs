//! What is wedged, and the least that would free it. Nothing here talks to a cluster.

use std::collections::BTreeSet;
use std::sync::Arc;

use unwedge_core::Analysis;
use unwedge_core::cluster::{Cluster, GateName, Input, PodState, WorkloadId};
use unwedge_core::diagnosis::why_down;
use unwedge_core::graph::{Block, Cause, CauseKind, Needed};
use unwedge_core::live::{Deadlock, can_end_unattended};
use unwedge_core::model::resources::ADMISSION_GROUP;
use unwedge_core::model::{Object, ObjectId};
use unwedge_core::remedy::Goal;
use unwedge_core::scenario::{Scenario, Selection};
use unwedge_core::value::{Text, Value};
use unwedge_core::wording::{chain, instruction};
use unwedge_core::write::default_objects;

use super::{Exemption, Limits};
use crate::View;
use crate::journal::{self, Step};
use crate::read::essential;

/// A backend that does not serve.
#[derive(Clone, Debug, PartialEq)]
pub struct Down {
    /// Its Service.
    pub service: ObjectId,
    /// Why it is down.
    pub reason: String,
    /// The configurations that call it, if it does not exist at all.
    pub orphans: Vec<ObjectId>,
}

/// A deadlock that no webhook or policy has a part in, so that no exemption ends it.
#[derive(Clone, Debug, PartialEq)]
pub struct OtherCause {
    /// What waits for what.
    pub chain: Vec<String>,
    /// What a person can do.
    pub next_step: String,
}

/// A cluster's trouble, as it would be with every exemption undone.
#[derive(Clone, Debug, Default)]
pub struct Assessment {
    /// The chain of each deadlock that a rescue may act on.
    pub wedges: Vec<Vec<String>>,
    /// The deadlocks that are not admission's.
    pub other_causes: Vec<OtherCause>,
    /// The exemptions that are not in place yet.
    pub exemptions: Vec<Exemption>,
    /// What no allowed exemption frees, and why.
    pub unsolved: Vec<String>,
    /// Objects that a person has to apply again.
    pub lost: Vec<ObjectId>,
    /// The backends that do not serve.
    pub down: Vec<Down>,
    /// The Services of the backends in a deadlock.
    pub backends: BTreeSet<ObjectId>,
    /// The workloads that a gate refuses and that recovery does not need, each with that gate. None is exempted.
    pub bystanders: Vec<(ObjectId, GateName)>,
    /// Needed workloads that a policy or a CEL error refuses, and that only get pods while the exemption is open.
    pub(super) refused: BTreeSet<ObjectId>,
    /// The namespaces of the blocked writes.
    pub(super) reach: BTreeSet<Text>,
    /// The workloads on which recovery depends.
    pub(super) essential: BTreeSet<ObjectId>,
    /// Services with a ready pod that is not published, and Namespaces that lack their default objects.
    pub(super) neglected: Vec<ObjectId>,
}

impl Assessment {
    /// Assesses `view`; with `limits`, for a rescue that nobody watches.
    pub fn of(view: &View, limits: Option<&Limits>) -> Self {
        let analysis = Analysis::new(&without_exemptions(&view.input));
        let cluster = analysis.cluster();
        let all = analysis.trials(&Selection::only(Scenario::Now));
        let trials = || all.iter().flat_map(|it| &it.trials);
        let causes_of = |deadlock| {
            trials()
                .flat_map(|trial| &trial.causes)
                .filter(move |cause| Deadlock::of(cause) == Some(deadlock))
        };
        let essential: BTreeSet<ObjectId> =
            essential(cluster).map(|workload| workload.object.id.clone()).collect();
        let mut wedges: Vec<&Cause> = causes_of(Deadlock::Wedge).collect();
        if limits.is_some() {
            wedges.retain(|wedge| can_end_unattended(cluster, wedge));
        }

        let backends = || wedges.iter().flat_map(|cause| &cause.backends).map(|id| &cluster[*id]);
        let (defaults, lost): (Vec<_>, Vec<_>) =
            missing(cluster, &wedges).into_iter().partition(|id| default_objects(&id.namespace).contains(id));
        let unfurnished = defaults.iter().map(|id| ObjectId::namespace(&id.namespace));
        let refusals = wedges.iter().filter(|cause| cause.kind == CauseKind::Refusal);
        let refused = refusals.flat_map(|cause| cause.all_blocks()).filter_map(|block| block.write.pod_of());
        let bystanders = trials().flat_map(|trial| analysis.refused_bystanders(trial));
        let bystander =
            |(id, block): (WorkloadId, Block)| (cluster[id].object.id.clone(), cluster.name_of(block.gate));
        let chain = |cause: &&Cause| chain(cluster, cause).into_iter().map(|link| link.text).collect();
        let other =
            |cause: &Cause| OtherCause { chain: chain(&cause), next_step: instruction(cluster, cause) };
        let mut assessment = Self {
            other_causes: causes_of(Deadlock::OutsideAdmission).map(other).collect(),
            wedges: wedges.iter().map(chain).collect(),
            lost,
            down: down(cluster),
            backends: backends().map(|backend| backend.service.clone()).collect(),
            refused: refused.map(|id| cluster[id].object.id.clone()).collect(),
            bystanders: bystanders.map(bystander).collect(),
            reach: blocks(&wedges).map(|block| block.request.namespace.clone()).collect(),
            neglected: unfurnished.chain(unpublished(cluster, view)).collect(),
            essential,
            ..Self::default()
        };
        if !wedges.is_empty() {
            let gates: BTreeSet<GateName> =
                blocks(&wedges).map(|block| cluster.name_of(block.gate)).collect();
            let goal = limits.map_or_else(Goal::rescue, |limits| limits.goal(cluster, &wedges));
            let input = Limits::without_outsiders(&view.input, cluster, &goal);
            let opted_out = limits.map(|_| Limits::opted_out(cluster)).unwrap_or_default();
            let barred = opted_out.intersection(&gates);
            assessment.unsolved =
                barred.map(|gate| format!("{gate} has opted out of unattended rescues")).collect();
            // A policy that is in no wedge may be refusing some bystander, and rightly.
            let any_webhook = limits.is_none();
            let is_called_for = move |gate: &GateName| {
                !opted_out.contains(gate)
                    && (gates.contains(gate) || (any_webhook && gate.webhook().is_some()))
            };
            let goal = goal.allowing(move |remedy| {
                remedy.gate().is_some_and(&is_called_for) && Step::of_remedy(remedy, &Value::Null).is_some()
            });
            let plan = Analysis::new(&input).plan(&goal);
            assessment.exemptions =
                plan.edits.iter().filter_map(|edit| Exemption::of_edit(edit, &input)).collect();
            assessment.unsolved.extend(plan.unsolved);
        }
        assessment
    }
}

/// The objects that `wedges` need, and that are known not to exist.
fn missing(cluster: &Cluster, wedges: &[&Cause]) -> BTreeSet<ObjectId> {
    let mut needed = BTreeSet::new();
    for cause in wedges {
        let workloads = cause.backends.iter().flat_map(|id| &cluster[*id].workloads);
        needed.extend(workloads.flat_map(|id| cluster[*id].needs()).cloned());
        if let Needed::Object(id) = &cause.needed {
            needed.insert(id.clone());
        }
    }
    needed.retain(|id| cluster.is_whole() && !cluster.objects.contains_key(id));
    needed
}

/// `input` with every exemption undone.
pub(super) fn without_exemptions(input: &Input) -> Input {
    let undone = |object: &Arc<Object>| {
        let body =
            (object.id.group == ADMISSION_GROUP).then(|| journal::restored(&object.body).ok()).flatten();
        let changed = body.filter(|body| *body != object.body).and_then(|body| object.with_body(body).ok());
        changed.map_or_else(|| object.clone(), Arc::new)
    };
    input.with_objects(input.objects.iter().map(undone).collect())
}

fn blocks<'a>(causes: &[&'a Cause]) -> impl Iterator<Item = &'a Block> {
    causes.iter().flat_map(|cause| cause.all_blocks())
}

fn down(cluster: &Cluster) -> Vec<Down> {
    let each = cluster.backends().filter_map(|(id, backend)| {
        let reason = why_down(cluster, id)?;
        let orphaned = cluster.webhooks_of(id).filter(|_| backend.absence.is_some() && cluster.is_whole());
        let orphans: BTreeSet<_> = orphaned.map(|webhook| webhook.configuration.id.clone()).collect();
        Some(Down { service: backend.service.clone(), reason, orphans: orphans.into_iter().collect() })
    });
    each.collect()
}

fn unpublished(cluster: &Cluster, view: &View) -> Vec<ObjectId> {
    let observed = view.observed();
    let is_ready = |id: &WorkloadId| observed.pods.get(&cluster[*id].object.id) == Some(&PodState::Ready);
    let silent = cluster.of_kind("", "Service").filter(|service| !observed.serving.contains(&service.id));
    silent
        .filter(|service| cluster.behind(&service.id).iter().any(is_ready))
        .map(|service| service.id.clone())
        .collect()
}
