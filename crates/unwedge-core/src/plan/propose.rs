//! Picks, for one gate and the writes that it blocks, the edit that gives up least.

use indexmap::IndexSet;

use super::{Change, Edit, Goal, Strategy, apply};
use crate::admission::{Admission, Outcome};
use crate::cluster::{Cluster, Gate, Input, Life, Webhook};
use crate::model::Object;
use crate::profile::Effect;
use crate::recovery::{Actor, Block, Write};
use crate::value::{Path, Text, Value};

/// One gate, and the writes that it has to let through.
pub(super) struct Problem<'a> {
    pub goal: &'a Goal,
    pub input: &'a Input,
    pub cluster: &'a Cluster,
    pub gate: Gate,
    pub blocks: Vec<&'a Block>,
    /// Whether the writes get through on a second apply anyway, so that little is to be gained.
    pub only_delays: bool,
}

impl Problem<'_> {
    pub fn least_edit(&self) -> Option<Edit> {
        if matches!(self.gate, Gate::Conversion(_))
            || (matches!(self.gate, Gate::Policy(_)) && !self.goal.edits_policies)
        {
            return None;
        }
        // Under Ignore an error skips the webhook even while its backend is up.
        let errs = self.goal.lasting
            && matches!(self.gate, Gate::Webhook(_))
            && self.blocks.iter().any(|it| {
                matches!(it.outcome, Outcome::Rejected(_) | Outcome::Unknown { may_reject: true, .. })
            });
        let strategies = self
            .goal
            .preferred
            .iter()
            .chain(&self.goal.strategies)
            .filter(|it| **it != Strategy::FailOpen || !errs);
        let candidates = strategies.flat_map(|strategy| {
            let direct = match strategy {
                Strategy::RemoveUnused => self.remove_unused(),
                Strategy::GuardExpression => self.guard_expression(),
                Strategy::LabelNamespace => self.label_namespace(),
                Strategy::MatchCondition => self.match_condition(),
                Strategy::SkipNamespace => self.skip_namespaces(),
                Strategy::ShortenTimeout => self.shorten_timeout(),
                Strategy::FailOpen => self.fail_open(),
                Strategy::Reorder | Strategy::RefuseDeletion => None,
            };
            direct.into_iter().chain(self.settings(*strategy))
        });
        let is_allowed = |edit: &Edit| {
            self.goal.adds_namespaces
                || !edit.changes.iter().any(|change| matches!(change, Change::Add { .. }))
        };
        candidates
            .filter(|edit| is_allowed(edit) && self.is_within_reach(edit) && self.lasts(edit))
            .find(|edit| self.helps(edit))
    }

    /// Whether the edit keeps to [`Goal::webhooks`], and to the Namespace labels that those select by.
    fn is_within_reach(&self, edit: &Edit) -> bool {
        let Some(editable) = &self.goal.webhooks else { return true };
        let Gate::Webhook(at) = self.gate else { return false };
        let (id, name) = (&self.cluster.webhooks[at].configuration.id, &self.cluster.webhooks[at].spec.name);
        editable.iter().any(|(configuration, webhook)| configuration == id && webhook == name)
            && edit.changes.iter().all(|it| it.object() == id || it.object().is_core("Namespace"))
    }

    /// On a server's own copy the model cannot show a program undoing an edit, so ask its profile.
    fn lasts(&self, edit: &Edit) -> bool {
        let Some(backend) = self.cluster.backend_of(self.gate).filter(|_| self.goal.lasting) else {
            return true;
        };
        let registered = |change: &Change| {
            self.cluster
                .programs_of(backend)
                .any(|(_, it)| it.registers.iter().any(|object| object.id == *change.object()))
        };
        !edit.changes.iter().any(registered)
    }

    /// Whether, once programs have had their way, the edit lets through a write that was blocked.
    fn helps(&self, edit: &Edit) -> bool {
        let Some(input) = apply(self.input, &edit.changes) else { return false };
        let after = Cluster::new(&input);
        let Some(gate) = self.same_gate_in(&after) else { return true };
        self.blocks.iter().any(|block| {
            let outcome = Admission::new(&after, &block.request).outcome(gate);
            match (&outcome, &block.outcome, gate, self.gate) {
                (Outcome::Skipped(_), ..) | (Outcome::Called, Outcome::Rejected(_), ..) => true,
                (Outcome::Rejected(new), Outcome::Rejected(old), ..) => {
                    new.reason != old.reason && edit.strategy == Strategy::GuardExpression
                }
                (_, _, Gate::Webhook(new), Gate::Webhook(old)) => {
                    let (new, old) = (&after.webhooks[new].spec, &self.cluster.webhooks[old].spec);
                    (old.fails_closed && !new.fails_closed)
                        || (block.slow && new.timeout_seconds < old.timeout_seconds)
                }
                (_, _, Gate::Policy(new), _) => {
                    !after.policies[new].policy.fails_closed
                        || after.policies[new].binding.param_ref.as_ref().is_some_and(|it| it.optional)
                }
                _ => false,
            }
        })
    }

    fn same_gate_in(&self, other: &Cluster) -> Option<Gate> {
        match self.gate {
            Gate::Webhook(at) => {
                let own = &self.cluster.webhooks[at];
                let same = |it: &Webhook| {
                    it.configuration.id == own.configuration.id
                        && it.spec.name == own.spec.name
                        && (it.life == Life::Shipped) == (own.life == Life::Shipped)
                };
                other.webhooks.iter().position(same).map(Gate::Webhook)
            }
            Gate::Policy(at) => other
                .policies
                .iter()
                .position(|it| it.binding_object.id == self.cluster.policies[at].binding_object.id)
                .map(Gate::Policy),
            Gate::Conversion(_) => Some(self.gate),
        }
    }

    /// The gate's object as written, and the path of the webhook or of the policy's `spec` in it.
    pub fn written(&self) -> Option<(&Object, Path)> {
        let (id, path) = match self.gate {
            Gate::Webhook(at) => {
                (&self.cluster.webhooks[at].configuration.id, self.cluster.webhooks[at].spec.path.clone())
            }
            Gate::Policy(at) => (&self.cluster.policies[at].policy_object.id, Path::of("spec")),
            Gate::Conversion(_) => return None,
        };
        Some((self.cluster.applied.get(id).filter(|object| !object.body.at(&path).is_null())?, path))
    }

    /// Whether the gate is a webhook that sees only what opts in, as one that guards its program's own objects does.
    pub fn is_narrow(&self) -> bool {
        let Gate::Webhook(at) = self.gate else { return false };
        let webhook = &self.cluster.webhooks[at].spec;
        webhook
            .namespace_selector
            .terms
            .iter()
            .chain(&webhook.object_selector.terms)
            .any(|term| !term.excludes())
    }

    /// Whether all that the gate covers may fail open, which is too much to spare a retry.
    pub fn may_open_whole(&self) -> bool {
        !self.only_delays || self.is_narrow() || self.goal.preferred == Some(Strategy::FailOpen)
    }

    pub fn name(&self) -> String {
        self.cluster.gate_name(self.gate)
    }

    pub fn edit(&self, strategy: Strategy, summary: String, gives_up: String, changes: Vec<Change>) -> Edit {
        let effect = match strategy {
            Strategy::SkipNamespace | Strategy::MatchCondition if !self.namespaces().is_empty() => {
                Some(Effect::SkipNamespaces)
            }
            Strategy::FailOpen => Some(Effect::FailOpen),
            _ => None,
        };
        let programs = self
            .cluster
            .backend_of(self.gate)
            .into_iter()
            .flat_map(|backend| self.cluster.programs_of(backend));
        let mut settings = programs
            .flat_map(|(_, program)| &program.settings)
            .filter(|setting| Some(setting.effect) == effect);
        let helm_value = settings.find_map(|setting| setting.helm_value.clone());
        Edit { strategy, summary, gives_up, gates: vec![self.name().into()], helm_value, changes }
    }

    /// The blocks that may be exempted. A policy that refuses a bystander is doing its job.
    pub fn exemptible(&self) -> impl Iterator<Item = &Block> {
        self.blocks.iter().copied().filter(|block| {
            let request = &block.request;
            let allowed =
                self.goal.namespaces.as_ref().is_none_or(|allowed| {
                    request.namespace.is_empty() || allowed.contains(&request.namespace)
                });
            let by_system = !matches!(
                block.write.actor(self.cluster),
                Actor::Person | Actor::Account(..) | Actor::Stranger
            ) && !matches!(block.write, Write::Pod(..));
            // No user of a namespace can claim the name of a PriorityClass that a backend runs in.
            let essential =
                by_system || request.resource == "priorityclasses" || self.is_essential(&request.namespace);
            allowed && (essential || (!self.goal.lasting && !request.namespace.is_empty()))
        })
    }

    /// Whether a backend or a system workload lives in `namespace`.
    fn is_essential(&self, namespace: &Text) -> bool {
        let cluster = self.cluster;
        cluster.backends.iter().any(|backend| backend.service.namespace == *namespace)
            || cluster.workloads_in(namespace).iter().any(|id| !cluster.workloads[*id].provides.is_empty())
    }

    /// The namespaces of the blocks that may be exempted.
    pub fn namespaces(&self) -> Vec<Text> {
        let all: IndexSet<&Text> =
            self.exemptible().map(|block| &block.request.namespace).filter(|name| !name.is_empty()).collect();
        all.into_iter().cloned().collect()
    }

    pub fn set(object: &Object, path: Path, value: impl Into<Value>) -> Change {
        Change::Set { object: object.id.clone(), path, value: value.into() }
    }

    pub fn append(object: &Object, path: Path, value: impl Into<Value>) -> Change {
        Change::Append { object: object.id.clone(), path, value: value.into() }
    }
}
