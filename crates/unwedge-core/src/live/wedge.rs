//! Which causes of a live cluster's trouble are wedges, and so a rescue's to end.

use crate::cluster::{Cluster, Gate};
use crate::graph::{Cause, CauseKind, Needed};
use crate::write::ROOT_CA;

/// What keeps a live cluster from recovering.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Deadlock {
    /// A gate blocks a write that recovery needs, so an exemption may end it.
    Wedge,
    /// No gate has a part in it, so no exemption ends it.
    OutsideAdmission,
}

impl Deadlock {
    /// None if `cause` is in doubt or is no deadlock, like a backend that was uninstalled.
    pub fn of(cause: &Cause) -> Option<Self> {
        if !cause.is_certain {
            return None;
        }
        match cause.kind {
            CauseKind::Cycle if cause.blocks.is_empty() => Some(Self::OutsideAdmission),
            CauseKind::Cycle | CauseKind::Refusal => Some(Self::Wedge),
            CauseKind::Unmet(_) | CauseKind::Unreachable(_) | CauseKind::Untrusted(_) => {
                Some(Self::OutsideAdmission)
            }
            CauseKind::Abandoned
            | CauseKind::BarePod(_)
            | CauseKind::Budget(_)
            | CauseKind::Finalizer(_)
            | CauseKind::Shortage(_)
            | CauseKind::Gone
            | CauseKind::MissingDependency
            | CauseKind::Withheld
            | CauseKind::Doubt => None,
        }
    }
}

/// Whether `wedge` is a cycle of webhooks that an exemption ends with nobody's help. A lost object has to be
/// applied again by a person, and would keep the exemption open until then.
pub fn can_end_unattended(cluster: &Cluster, wedge: &Cause) -> bool {
    let is_by_webhooks = wedge.blocks.iter().all(|block| matches!(block.gate, Gate::Webhook(_)));
    let workloads = wedge.backends.iter().flat_map(|id| &cluster[*id].workloads);
    let mut needs = workloads.flat_map(|id| cluster[*id].needs());
    wedge.kind == CauseKind::Cycle
        && is_by_webhooks
        && !matches!(wedge.needed, Needed::Object(_))
        && needs.all(|id| cluster.objects.contains_key(id) || id.name == ROOT_CA)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::Deadlock::{OutsideAdmission, Wedge};
    use super::*;
    use crate::Analysis;
    use crate::cluster::{Input, NodeState, Observed};
    use crate::fixture::{Fixture, gate};
    use crate::scenario::{Scenario, Selection};

    /// For each cause in a live cluster that has no pod: what it is, and whether it can end unattended.
    fn judged(fixture: Fixture) -> Vec<(Option<Deadlock>, bool)> {
        let observed = Observed {
            nodes: NodeState::Schedulable,
            controllers_lead: true,
            scheduler_leads: true,
            has_machinery: true,
            ..Observed::default()
        };
        let furnished = fixture.with("v1", "ServiceAccount", "gate/default", "").with(
            "v1",
            "ConfigMap",
            "gate/kube-root-ca.crt",
            "",
        );
        let analysis = Analysis::new(&Input { observed: Some(Arc::new(observed)), ..furnished.input() });
        let all = analysis.trials(&Selection::only(Scenario::Now));
        let causes = all.iter().flat_map(|trials| &trials.trials).flat_map(|trial| &trial.causes);
        let judge = |cause: &Cause| {
            let deadlock = Deadlock::of(cause);
            (deadlock, deadlock == Some(Wedge) && can_end_unattended(analysis.cluster(), cause))
        };
        causes.map(judge).collect()
    }

    #[test]
    fn only_a_certain_deadlock_through_a_gate_is_a_wedge() {
        let on_pods = || gate("CREATE", "pods");
        let on_condition = |expression: &str| {
            on_pods().hook("matchConditions", &format!("[{{name: a, expression: \"{expression}\"}}]"))
        };
        let lost_secret =
            gate("CREATE", "secrets").pod("volumes", "[{name: tls, secret: {secretName: tls}}]");
        let no_class = on_pods().skipping("gate").pod("priorityClassName", "absent");
        let no_backend = Fixture::default().backend("gate").webhook("gone", "CREATE", "pods");
        let cases = [
            ("its own pod is blocked", on_pods(), vec![(Some(Wedge), true)]),
            ("its own pod is exempt", on_pods().skipping("gate"), vec![]),
            ("its lost Secret is blocked", lost_secret, vec![(Some(Wedge), false)]),
            (
                "a condition fails on its pod",
                on_condition("object.spec.absent == 1"),
                vec![(Some(Wedge), false)],
            ),
            ("a condition is unknown", on_condition("object.metadata.uid == 'a'"), vec![(None, false)]),
            ("its priority class is missing", no_class, vec![(Some(OutsideAdmission), false)]),
            ("the backend is uninstalled", no_backend, vec![(None, false)]),
        ];
        for (name, fixture, expected) in cases {
            assert_eq!(judged(fixture), expected, "{name}");
        }
    }
}
