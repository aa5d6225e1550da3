//! What becomes of a pod that is made while one of its mutators does not act: it fails open, or is not installed yet.

use indexmap::IndexMap;

use super::nodes::placement::lack_of_node;
use super::refusals::by_itself;
use crate::admission::{Admission, Outcome, Passage};
use crate::cluster::{Cluster, Gate, Need, Workload, WorkloadId};
use crate::derive::claim::{Claim, What};
use crate::derive::mutations::admitted;
use crate::model::Stage;
use crate::value::Path;
use crate::write::{PodStep, Write};

pub(in crate::derive) fn read(cluster: &Cluster) -> Vec<Claim> {
    let mut claims = Vec::new();
    for (id, workload) in cluster.essential_workloads().filter(|(_, it)| !it.object.is_sketch()) {
        // The rules behind one webhook act together or not at all.
        let callers: IndexMap<Gate, Gate> =
            workload.mutations.iter().map(|it| (cluster.caller_of(it.gate), it.gate)).collect();
        for (caller, gate) in callers {
            let Some((field, what)) = without(cluster, id, caller, gate) else { continue };
            claims.push(Claim::of_pod(cluster, id, &field, what, cluster.basis_of_mutator(gate)));
        }
    }
    claims
}

/// A pod that is refused is tried again, and so waits for the mutator. One that gets no node stays as it is.
fn without(cluster: &Cluster, id: WorkloadId, caller: Gate, gate: Gate) -> Option<(Path, What)> {
    let (workload, request) = (&cluster[id], Write::Pod(id, PodStep::Create).request(cluster));
    let (submitted, is_up) = (workload.as_submitted(), |other| cluster.caller_of(other) != caller);
    let missed =
        cluster.with_template(submitted, &admitted(cluster, &submitted.template.body, &request, &is_up).0)?;
    let is_refused = |workload: &Workload| !by_itself(cluster, workload).is_empty();
    let passage = Passage::of(cluster, &request, &is_up);
    let (as_missed, as_mutated) =
        (Admission::new(cluster, passage.last().unwrap_or(&request)), Admission::new(cluster, &request));
    // A backend's own rules are as absent as its mutations.
    let is_another = |other: &Gate| {
        cluster.stage_of(*other) == Stage::Validating
            && cluster
                .backend_of(cluster.caller_of(*other))
                .is_none_or(|it| Some(it) != cluster.backend_of(caller))
    };
    let judges = cluster
        .policies()
        .map(|(id, _)| Gate::Policy(id))
        .chain(cluster.rules().map(|(id, _)| Gate::Rule(id)));
    let is_denied = judges.filter(is_another).any(|other| {
        matches!(as_missed.outcome_as_it_stands(other), Outcome::Rejected(_))
            && !matches!(as_mutated.outcome(other), Outcome::Rejected(_))
    });
    if is_denied || (is_refused(&missed) && !is_refused(workload)) {
        return Some((Path::of("spec"), What::Needs(Need::Mutation(gate))));
    }
    let (field, need) =
        lack_of_node(cluster, &missed).filter(|_| lack_of_node(cluster, workload).is_none())?;
    Some((Path::of(field), What::NeedsIfMissedBy(gate, need)))
}
