//! Picks, for one gate and the writes that it blocks, the remedy that gives up least.

use indexmap::IndexSet;

use super::{Change, Concern, Goal, Proposal, Remedy, Strategy, apply};
use crate::admission::{Admission, Outcome, RejectionKind, Request};
use crate::cluster::{Cluster, Gate, GateName, Input, Registration, Version};
use crate::derive;
use crate::graph::Block;
use crate::model::Object;
use crate::profile::{Effect, Program};
use crate::value::{Path, Text, Value};
use crate::write::{Actor, PodStep, Write};

/// One gate, and the writes that it has to let through.
pub(super) struct Problem<'a> {
    pub goal: &'a Goal,
    pub input: &'a Input,
    pub cluster: &'a Cluster,
    /// Whether anything but a webhook reads a Namespace label of this key.
    pub is_read_elsewhere: &'a dyn Fn(&Text) -> bool,
    pub gate: Gate,
    pub blocks: Vec<&'a Block>,
    pub harm: Harm,
}

/// What a gate does to the writes that it blocks.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Harm {
    /// They never get through.
    Stops,
    /// They get through on a second try anyway, so little is to be gained.
    Delays,
}

impl Problem<'_> {
    pub fn least_remedy(&self) -> Option<Proposal> {
        self.candidates().find(|proposal| self.helps(proposal))
    }

    /// The remedies that the goal allows, those that give up least first.
    pub fn candidates(&self) -> impl Iterator<Item = Proposal> {
        let is_editable = match self.gate {
            Gate::Webhook(id) => self.cluster[id].registration != Registration::Previous,
            Gate::Policy(id) => self.cluster[id].version == Version::Current,
            Gate::Rule(id) => self.cluster[id].version == Version::Current,
            Gate::ApiService(_) | Gate::Conversion(_) => false,
        };
        // Under Ignore an error skips the webhook even while its backend is up.
        let may_err = |it: &&Block| {
            matches!(it.outcome, Outcome::Rejected(_) | Outcome::Unknown { may_reject: true, .. })
        };
        let errs =
            self.goal.lasting && matches!(self.gate, Gate::Webhook(_)) && self.blocks.iter().any(may_err);
        let strategies = self.goal.preferred.iter().chain(&self.goal.strategies);
        let strategies = strategies.filter(move |it| is_editable && (**it != Strategy::FailOpen || !errs));
        let proposals = strategies.flat_map(|strategy| {
            let direct = match strategy {
                Strategy::PolicyException => Vec::from_iter(self.except_workloads()),
                // Nothing is loosened for a denial but the rule itself.
                _ if matches!(self.gate, Gate::Rule(_)) => Vec::new(),
                Strategy::RemoveUnused => Vec::from_iter(self.remove_unused()),
                Strategy::GuardExpression => Vec::from_iter(self.guard_expression()),
                Strategy::LabelNamespace => Vec::from_iter(self.label_namespace()),
                Strategy::MatchCondition => Vec::from_iter(self.exempt_writes()),
                Strategy::SkipNamespace => Vec::from_iter(self.skip_namespaces()),
                Strategy::ShortenTimeout => Vec::from_iter(self.shorten_timeout()),
                Strategy::FailOpen => self.fail_open(),
                _ => Vec::new(),
            };
            direct.into_iter().chain(self.settings(*strategy))
        });
        proposals.filter(|proposal| self.goal.allows(proposal) && self.lasts(proposal))
    }

    /// On a server's own copy the model cannot show a program undoing a change, so ask its profile.
    fn lasts(&self, proposal: &Proposal) -> bool {
        let (cluster, changes) = (self.cluster, &proposal.changes);
        let Some(webhook) = cluster.webhook(self.gate).filter(|_| self.goal.lasting) else { return true };
        let (configuration, path) = (&webhook.configuration, &webhook.spec.path);
        let own = Vec::from_iter(changes.iter().filter(|change| *change.object() == configuration.id));
        if own.is_empty() {
            return true;
        }
        let edited = own.iter().fold(configuration.body.clone(), |body, change| change.applied_to(&body));
        let undoes = |program: &Program| {
            let rewritten = |body: &Value| program.rewritten(body.at(path), body);
            configuration.is_from_server()
                && !program.rewrites.is_empty()
                && rewritten(&edited) == rewritten(&configuration.body)
        };
        let mut programs = webhook.backend.into_iter().flat_map(|it| cluster.programs_of(it));
        !programs.any(|(_, program)| program.generates(configuration) || undoes(program))
    }

    /// Whether, once programs have had their way, the remedy lets through a write that was blocked.
    fn helps(&self, proposal: &Proposal) -> bool {
        let Some(input) = apply(self.input, &proposal.changes) else { return false };
        let after = derive::cluster(&Input { previous: None, ..input });
        let is_shipped = |cluster: &Cluster, gate| {
            cluster.webhook(gate).map(|it| it.registration == Registration::Shipped)
        };
        let name = self.name();
        let is_same = |gate: &Gate| {
            is_shipped(&after, *gate) == is_shipped(self.cluster, self.gate) && after.name_of(*gate) == name
        };
        let gate = after.gates().find(is_same);
        if self.lets_in_another(&after, gate) {
            return false;
        }
        let Some(gate) = gate else { return true };
        self.blocks.iter().any(|block| {
            let outcome = Admission::new(&after, &block.request).outcome(gate);
            match (&outcome, &block.outcome, gate, self.gate) {
                (Outcome::Skipped(_), ..) | (Outcome::Called, Outcome::Rejected(_), ..) => true,
                (Outcome::Rejected(new), Outcome::Rejected(old), ..) => {
                    new.reason != old.reason && matches!(proposal.remedy, Remedy::GuardExpression { .. })
                }
                (_, _, Gate::Webhook(new), Gate::Webhook(old)) => {
                    let (new, old) = (&after[new].spec, &self.cluster[old].spec);
                    (old.fails_closed && !new.fails_closed)
                        || (block.is_slow && new.timeout_seconds < old.timeout_seconds)
                }
                (_, _, Gate::Policy(new), _) => {
                    !after[new].policy.fails_closed
                        || after[new].binding.param_ref.as_ref().is_some_and(|it| it.optional)
                }
                _ => false,
            }
        })
    }

    /// Whether a rescue would let in the pod of an application that this policy refuses as it is meant to. That pod
    /// would go on running once the exemption is gone.
    fn lets_in_another(&self, after: &Cluster, gate: Option<Gate>) -> bool {
        if self.goal.lasting || !matches!(self.gate, Gate::Policy(_)) {
            return false;
        }
        let refuses = |cluster: &Cluster, gate: Gate, request: &Request| {
            let Outcome::Rejected(rejection) = Admission::new(cluster, request).outcome(gate) else {
                return false;
            };
            matches!(rejection.kind, RejectionKind::Validation | RejectionKind::Error)
        };
        let is_blocked = |id| self.blocks.iter().any(|block| block.write.pod_of() == Some(id));
        let workloads = self.cluster.workloads().map(|(id, _)| id);
        workloads.filter(|id| self.cluster.serves_no_one(*id) && !is_blocked(*id)).any(|id| {
            let request = Write::Pod(id, PodStep::Create).request(self.cluster);
            refuses(self.cluster, self.gate, &request)
                && !gate.is_some_and(|gate| refuses(after, gate, &request))
        })
    }

    /// The gate's object as written, and the path of the webhook or of the policy's `spec` in it.
    pub fn written(&self) -> Option<(&Object, Path)> {
        let (id, path) = match self.gate {
            Gate::Webhook(id) => (&self.cluster[id].configuration.id, self.cluster[id].spec.path.clone()),
            Gate::Policy(id) => (&self.cluster[id].policy_object.id, Path::of("spec")),
            Gate::ApiService(_) | Gate::Conversion(_) | Gate::Rule(_) => return None,
        };
        Some((self.cluster.applied.get(id).filter(|object| !object.body.at(&path).is_null())?, path))
    }

    /// Whether the gate is a webhook that sees only what opts in, as one that guards its program's own objects does.
    pub fn is_narrow(&self) -> bool {
        self.cluster.webhook(self.gate).map(|webhook| &webhook.spec).is_some_and(|spec| {
            spec.namespace_selector
                .terms
                .iter()
                .chain(&spec.object_selector.terms)
                .any(|term| !term.excludes())
        })
    }

    /// Whether all that the gate covers may fail open, which is too much to spare a retry.
    pub fn may_open_whole(&self) -> bool {
        self.harm == Harm::Stops || self.is_narrow() || self.goal.preferred == Some(Strategy::FailOpen)
    }

    pub fn name(&self) -> GateName {
        self.cluster.name_of(self.gate)
    }

    pub fn proposal(&self, remedy: Remedy, changes: Vec<Change>) -> Proposal {
        let effect = match remedy.strategy() {
            Strategy::SkipNamespace | Strategy::MatchCondition if !self.namespaces().is_empty() => {
                Some(Effect::SkipNamespaces)
            }
            Strategy::FailOpen => Some(Effect::FailOpen),
            _ => None,
        };
        let programs =
            self.cluster.backend_of(self.gate).into_iter().flat_map(|it| self.cluster.programs_of(it));
        let mut settings = programs
            .flat_map(|(_, it)| &it.settings)
            .filter(|it| Some(it.effect) == effect && it.changes(self.name().webhook()));
        let concerns = self.blocks.iter().map(|block| Concern::of_block(self.cluster, block));
        Proposal {
            helm_value: settings.find_map(|it| it.helm_value.clone()),
            ..Proposal::new(remedy, changes, concerns)
        }
    }

    /// The blocks that may be exempted. A policy that refuses a bystander is doing its job.
    pub fn exemptible(&self) -> impl Iterator<Item = &Block> {
        self.blocks.iter().copied().filter(|Block { request, write, .. }| {
            let namespace = &request.namespace;
            let is_allowed =
                self.goal.namespaces.as_ref().is_none_or(|it| namespace.is_empty() || it.contains(namespace));
            let is_by_system =
                !matches!(write.actor(self.cluster), Actor::Person | Actor::Account(..) | Actor::Stranger)
                    && !matches!(write, Write::Pod(..));
            // No user of a namespace can claim the name of a PriorityClass that a backend runs in.
            // What a program has to write outside any namespace is told apart by its own account.
            let is_by_program = namespace.is_empty()
                && matches!(write.actor(self.cluster), Actor::Account(home, _) if self.cluster.is_essential_namespace(&home));
            let is_essential = is_by_system
                || write.actor(self.cluster) == Actor::NAMESPACE_CONTROLLER
                || is_by_program
                || request.resource == "priorityclasses"
                || self.cluster.is_essential_namespace(namespace);
            is_allowed && (is_essential || (!self.goal.lasting && !namespace.is_empty()))
        })
    }

    /// The namespaces of the blocks that may be exempted.
    pub fn namespaces(&self) -> Vec<Text> {
        let all: IndexSet<&Text> =
            self.exemptible().map(|block| &block.request.namespace).filter(|name| !name.is_empty()).collect();
        all.into_iter().cloned().collect()
    }
}
