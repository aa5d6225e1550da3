//! Remedies that keep a backend up through a drain or a rollout, or let a drain end. They exempt nothing.

use indexmap::IndexMap;

use super::{Change, Concern, Proposal, Remedy};
use crate::cluster::{Cluster, Workload, WorkloadId};
use crate::graph::{Cause, CauseKind};
use crate::map;
use crate::model::{Controller, Limit, ObjectId};
use crate::scenario::Trial;
use crate::value::{Path, Value, text};

/// The workloads in the input whose absence makes a gate block something in `trials`, and what it blocks.
pub(super) fn missed_workloads<'a>(
    cluster: &Cluster,
    trials: impl Iterator<Item = &'a Trial>,
) -> IndexMap<WorkloadId, Vec<Concern>> {
    let mut missed: IndexMap<WorkloadId, Vec<Concern>> = IndexMap::new();
    for trial in trials {
        let cycles = trial
            .causes
            .iter()
            .filter(|cause| cause.kind == CauseKind::Cycle && !cause.rests_on_guess())
            .flat_map(|cause| &cause.blocks);
        for block in cycles.chain(trial.retries.iter().filter_map(|retry| retry.block.as_ref())) {
            for id in cluster.backend_of(block.gate).into_iter().flat_map(|it| &cluster[it].workloads) {
                missed.entry(*id).or_default().push(Concern::of_block(cluster, block));
            }
        }
    }
    missed.retain(|id, _| cluster.applied.contains_key(&cluster[*id].object.id));
    missed
}

fn selector(workload: &Workload) -> Value {
    workload.object.body["spec"]["selector"].or(map! { "matchLabels" => workload.template.labels() })
}

fn is_replicated(workload: &Workload) -> bool {
    matches!(workload.template.controller, Controller::Deployment | Controller::StatefulSet)
}

pub(super) fn add_budget(cluster: &Cluster, id: WorkloadId) -> Option<(Remedy, Vec<Change>)> {
    let workload =
        Some(&cluster[id]).filter(|it| is_replicated(it) && it.pods > 1 && it.budgets.is_empty())?;
    let own = &workload.object.id;
    let names = [own.name.clone(), text!("{}-drain", own.name)].into_iter();
    let mut budgets = names.map(|name| ObjectId::of("PodDisruptionBudget", &own.namespace, &name));
    let object = budgets.find(|id| !cluster.objects.contains_key(id))?;
    let value = map! {
        "apiVersion" => if cluster.version.0 >= 21 { "policy/v1" } else { "policy/v1beta1" },
        "kind" => &object.kind,
        "metadata" => map! { "name" => &object.name, "namespace" => &workload.object.body["metadata"]["namespace"] },
        "spec" => map! { "maxUnavailable" => 1, "selector" => selector(workload) },
    };
    Some((Remedy::AddBudget(own.clone()), vec![Change::Add { object, value }]))
}

pub(super) fn keep_apart(cluster: &Cluster, id: WorkloadId) -> Option<(Remedy, Vec<Change>)> {
    let workload = Some(&cluster[id]).filter(|it| is_replicated(it) && it.pods > 1)?;
    let (path, key) = (Path::of("spec.template.spec.topologySpreadConstraints"), "kubernetes.io/hostname");
    // The server takes only one constraint for each key and action.
    let is_taken =
        |it: &Value| it["topologyKey"].str() == key && it["whenUnsatisfiable"].str() == "DoNotSchedule";
    let constraint = map! {
        "maxSkew" => 1,
        "topologyKey" => key,
        "whenUnsatisfiable" => "DoNotSchedule",
        "labelSelector" => selector(workload),
    };
    let has_room = !workload.object.body.at(&path).items().iter().any(is_taken);
    has_room.then(|| {
        (
            Remedy::KeepApart(workload.object.id.clone()),
            vec![Change::append(&workload.object, path, constraint)],
        )
    })
}

pub(super) fn add_replica(cluster: &Cluster, id: WorkloadId) -> Option<(Remedy, Vec<Change>)> {
    let workload = Some(&cluster[id]).filter(|it| is_replicated(it) && it.pods == 1)?;
    let change = match &workload.scaler {
        Some(scaler) if scaler.maximum.is_some_and(|most| most < 2) => return None,
        Some(scaler) => Change::set(&scaler.object, Path::of("spec").key(&scaler.minimum_field), 2),
        None => Change::set(&workload.object, Path::of("spec.replicas"), 2),
    };
    let field = workload.scaler.as_ref().map(|scaler| scaler.minimum_field.clone());
    Some((Remedy::AddReplica { object: change.object().clone(), field }, vec![change]))
}

/// Two versions cannot run side by side if they share a volume or a port of their node.
pub(super) fn roll_gradually(cluster: &Cluster, id: WorkloadId) -> Option<(Remedy, Vec<Change>)> {
    let workload = Some(&cluster[id]).filter(|it| it.template.controller == Controller::Deployment)?;
    let mut volumes = workload.template.body["spec"]["volumes"].items().iter();
    let is_exclusive =
        workload.template.host_network || volumes.any(|it| it.get("persistentVolumeClaim").is_some());
    let takes_all_down =
        workload.predecessor.and(workload.rollout()).is_some_and(|it| it.unavailable >= workload.pods);
    let strategy = map! { "type" => "RollingUpdate", "rollingUpdate" => map! { "maxSurge" => 1, "maxUnavailable" => 0 } };
    let changes = vec![Change::set(&workload.object, Path::of("spec.strategy"), strategy)];
    (takes_all_down && !is_exclusive).then(|| (Remedy::RollGradually(workload.object.id.clone()), changes))
}

/// `maxUnavailable` means nothing for pods whose controller has no scale, as a DaemonSet's.
pub(super) fn relax_budget(cluster: &Cluster, cause: &Cause) -> Option<Proposal> {
    let CauseKind::Budget(workload) = cause.kind else { return None };
    let [budget] = cluster[workload].budgets.as_slice() else { return None };
    let budget = Some(&cluster[*budget])
        .filter(|it| it.unready == 0 && it.workloads.iter().all(|id| is_replicated(&cluster[*id])))?;
    let object = cluster.applied.get(&budget.object.id)?;
    let minimum = Change::Remove { object: object.id.clone(), path: Path::of("spec.minAvailable") };
    let mut changes = vec![Change::set(object, Path::of("spec.maxUnavailable"), 1)];
    changes.extend(matches!(budget.limit, Limit::MinAvailable(_)).then_some(minimum));
    Some(Proposal::new(Remedy::RelaxBudget(object.id.clone()), changes, Concern::of_cause(cluster, cause)))
}
