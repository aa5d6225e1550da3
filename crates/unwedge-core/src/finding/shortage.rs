//! A rollout or a drain that waits for a pod which gets no place.

use super::{Finding, catalog, headline};
use crate::cluster::{Cluster, Occasion, Shortage, WorkloadId};
use crate::model::Controller;
use crate::scenario::Trial;
use crate::value::Path;

/// Its kind and its words, which hold whether it is certain or not.
pub(super) fn describe(cluster: &Cluster, trial: &Trial, id: WorkloadId, shortage: &Shortage) -> Finding {
    let (workload, trouble) = (&cluster[id], cluster.describe_shortage(id, shortage));
    let (kind, message) = match (&shortage.occasion, shortage.proviso) {
        _ if trial.is_foreseen => {
            (catalog::ROLLOUT_AT_RISK, format!("the next rollout may never end: {trouble}"))
        }
        (_, Some(_)) => {
            (catalog::UNKNOWN, format!("{}, it may be that {trouble}", headline::occasion(trial)))
        }
        (Occasion::Drain(_), None) => {
            (catalog::NOWHERE_TO_GO, format!("{}, {trouble}", headline::occasion(trial)))
        }
        (_, None) => (catalog::ROLLOUT_STUCK, format!("{}, {trouble}", headline::occasion(trial))),
    };
    let mut finding =
        Finding::warning(kind, message).at(cluster.site_of_shortage(id, shortage), "a new pod gets no place");
    if shortage.occasion == Occasion::Surge {
        let is_deployment = workload.template.controller == Controller::Deployment;
        let strategy = Path::of(if is_deployment { "spec.strategy" } else { "spec.updateStrategy" });
        if !workload.object.body.at(&strategy).is_null() {
            finding = finding.at(workload.object.site(strategy), "this keeps the old pods until then");
        }
    }
    if let Some(proviso) = shortage.proviso {
        finding.notes.push(format!("it depends on {}", proviso.question()));
        let instruction = cluster.instruction_for_shortage(id, shortage);
        finding = finding.advise(format!("{instruction}; {}", proviso.how_to_settle()));
    }
    finding
}
