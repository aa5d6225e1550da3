//! `drain-blocked`: disruption budgets let none of a workload's pods be evicted.

use super::{Finding, catalog};
use crate::cluster::{Cluster, WorkloadId};
use crate::model::Limit;
use crate::value::Path;

pub(super) fn describe(cluster: &Cluster, id: WorkloadId) -> Finding {
    let (workload, budgets) = (&cluster[id], cluster[id].budgets.iter().map(|budget| &cluster[*budget]));
    let message =
        format!("a node that runs {:#} cannot be drained, so an upgrade hangs there", workload.object.id);
    let finding = budgets.fold(Finding::warning(catalog::DRAIN_BLOCKED, message), |finding, budget| {
        let count = if budget.pods == 1 { "is one".into() } else { format!("are {}", budget.pods) };
        let while_so_many = format!("lets no pod be evicted while there {count}");
        let (field, text) = match budget.limit {
            _ if workload.budgets.len() > 1 => (
                "spec.selector",
                "covers a pod that another budget covers too, which no eviction takes".into(),
            ),
            _ if budget.unready > 0 => (
                "spec",
                format!(
                    "lets no pod be evicted while {} of its {} are not ready",
                    budget.unready, budget.pods
                ),
            ),
            Limit::MinAvailable(_) => ("spec.minAvailable", while_so_many),
            Limit::MaxUnavailable(_) => ("spec.maxUnavailable", while_so_many),
            Limit::Unset => {
                ("spec", "sets neither minAvailable nor maxUnavailable, and so allows no eviction".into())
            }
        };
        finding.at(budget.object.site(Path::of(field)), text)
    });
    let webhook = cluster.backends_served_by(&[id]).find_map(|backend| cluster.webhooks_of(backend).next());
    Finding { webhook: webhook.map(|it| it.spec.name.clone()), ..finding }
}
