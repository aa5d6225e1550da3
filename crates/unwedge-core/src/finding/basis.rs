//! What a finding rests on: the weakest claim on its chain, and the profiles among them.

use indexmap::IndexSet;

use super::Finding;
use crate::admission::Outcome;
use crate::cluster::{Basis, BasisKind, Cluster, Gate, Registration, Remover, Way};
use crate::graph::{Block, Cause, CauseKind, Needed};
use crate::model::{Object, Origin};
use crate::needs::Fact;
use crate::profile::Program;
use crate::scenario::{Scenario, Trial};
use crate::value::Text;

/// `finding`, with what `cause` rests on.
pub(super) fn with_basis(finding: Finding, cluster: &Cluster, trial: &Trial, cause: &Cause) -> Finding {
    let bases = claims_on(cluster, cause);
    let profiles: IndexSet<Text> = bases
        .iter()
        .filter_map(|basis| if let Basis::Profile(name) = basis { Some(name.clone()) } else { None })
        .collect();
    let basis = match Basis::weakest(&bases).kind() {
        _ if cause.rests_on_guess() => BasisKind::Guessed,
        kind if trial.scenario == Scenario::Now => kind.max(BasisKind::Observed),
        kind => kind,
    };
    Finding { basis, profiles: profiles.into_iter().collect(), ..finding }
}

fn claims_on(cluster: &Cluster, cause: &Cause) -> Vec<Basis> {
    let mut bases: Vec<Basis> = cause.blocks.iter().flat_map(|block| of_block(cluster, block)).collect();
    for workload in cause.workloads.iter().map(|id| &cluster[*id]) {
        bases
            .extend(workload.programs.iter().filter(|it| tells_of(it, &cause.needed)).map(Basis::of_program));
        bases.extend(of_sketch(cluster, &workload.object));
    }
    for backend in &cause.backends {
        bases.extend(cluster.objects.get(&cluster[*backend].service).and_then(|it| of_sketch(cluster, it)));
    }
    if let CauseKind::Budget(id) = cause.kind {
        bases.extend(
            cluster[id].budgets.iter().filter_map(|budget| of_sketch(cluster, &cluster[*budget].object)),
        );
    }
    for (at, step) in cause.way.iter().enumerate() {
        let next = cause.way.get(at + 1).and_then(|next| next.fact.workload());
        match &step.fact {
            Fact::Has(id) => bases.push(cluster[*id].basis.clone()),
            Fact::Provided(_) => bases.extend(next.map(|id| cluster[id].role_basis.clone())),
            Fact::Reachable(id) => bases.extend(cluster[*id].barrier.iter().map(|it| it.basis.clone())),
            Fact::Serves(id) if let Way::Route { basis, .. } = &cluster[*id].way => bases.push(basis.clone()),
            Fact::Lifted(id) if let Remover::Plugin(parts) = &cluster[*id].remover => {
                bases.extend(parts.iter().map(|part| part.basis.clone()));
            }
            Fact::Certified(id) => {
                let issuance = cluster[*id].certificate.as_ref().and_then(|secret| cluster.issuance(secret));
                let injectors = cluster.ca_injectors(*id).filter(|it| Some(it.workload) == next);
                bases.extend(injectors.map(|it| &it.basis).next().or(issuance.map(|it| &it.basis)).cloned());
            }
            Fact::Healthy(id, _) => {
                // A claim that waits for its first pod does so whoever makes its volume.
                let is_on_way =
                    |_: &_| !matches!(cause.way.get(at + 1).map(|it| &it.fact), Some(Fact::OneIsBound(_)));
                bases.extend(cluster.prerequisites(id).iter().filter(is_on_way).map(|it| it.basis.clone()));
            }
            Fact::Exists(id) => {
                bases.extend(cluster.issuance(id).map(|issuance| issuance.basis.clone()));
                bases.extend(cluster.objects.get(&**id).and_then(|object| of_sketch(cluster, object)));
            }
            _ => {}
        }
    }
    // A certain cause holds without its guesses: it may pass through a Secret whose maker is only guessed.
    bases.retain(|basis| basis.guess().is_none());
    bases
}

fn of_block(cluster: &Cluster, block: &Block) -> Vec<Basis> {
    if let Gate::Rule(id) = block.gate {
        return vec![cluster[id].basis.clone()];
    }
    match cluster.webhook(block.gate).map(|webhook| (webhook.registration, &webhook.configuration)) {
        Some((Registration::RunTime(owner), configuration)) => {
            let writing = cluster[owner]
                .programs
                .iter()
                .filter(|it| !it.registers.is_empty() || !it.rewrites.is_empty());
            writing.map(Basis::of_program).chain(of_sketch(cluster, configuration)).collect()
        }
        Some((_, configuration)) => Vec::from_iter(of_sketch(cluster, configuration)),
        None if matches!(block.outcome, Outcome::Rejected(_)) => vec![Basis::Stated],
        None => Vec::new(),
    }
}

fn of_sketch(cluster: &Cluster, object: &Object) -> Option<Basis> {
    match &object.origin {
        Origin::Program { profile, .. } => Some(Basis::Profile(profile.clone())),
        Origin::Platform => {
            cluster.settings.platform.as_ref().map(|platform| Basis::Profile(platform.name.clone()))
        }
        _ => None,
    }
}

/// Whether the chain would not have been found without what the profile of `program` says.
fn tells_of(program: &Program, needed: &Needed) -> bool {
    let writes = !program.writes.is_empty() || !program.writes_to_provide.is_empty();
    match needed {
        Needed::Object(object) => program.needs.contains(object) || program.may_need.contains(object),
        Needed::Capability(it) => {
            program.provides.contains(it) || program.needs_capabilities.contains(it) || writes
        }
        Needed::Certificate => program.certificate_secret.is_some() || writes,
        Needed::OwnPod | Needed::ControlPlane => writes || program.machinery.needs_person.is_some(),
    }
}
