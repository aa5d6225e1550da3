//! The rules by which a backend that is up denies or changes a write.

use std::fmt::Debug;
use std::rc::Rc;
use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::{BackendId, Basis, Cluster, Gate, GateName, Objects, RuleId, Version, WebhookId, Workload};
use crate::model::{Object, ObjectId, Site, Stage};
use crate::request::Request;
use crate::value::{Path, Text, Value};

/// One rule that a backend follows: of a policy, or of an injector's profile. Those that only audit are not among them.
#[derive(Clone, Debug)]
pub struct BackendRule {
    /// The object that holds it. The rule is in force while that is stored.
    pub policy: Arc<Object>,
    /// Its name; empty if it is all that the object says.
    pub name: Text,
    /// Where it is written in that object.
    pub path: Path,
    /// Another object without which it is not in force, such as a constraint's template.
    pub template: Option<ObjectId>,
    /// Whether it changes objects or judges them.
    pub stage: Stage,
    /// The webhooks through which a write comes to it. Any one of them will do.
    pub webhooks: Vec<WebhookId>,
    /// Why the backend is believed to follow it.
    pub basis: Basis,
    /// Which side of an upgrade it is on.
    pub version: Version,
    /// What it does.
    pub logic: Rc<dyn Logic>,
}

/// What a rule does, in the terms of its own engine.
pub trait Logic: Debug {
    /// Whether it could apply to some request with this operation, resource and kind. Nothing else may be read.
    fn is_about(&self, cluster: &Cluster, request: &Request) -> bool;

    /// What it makes of a request that one of its webhooks is called for.
    fn decide(&self, cluster: &Cluster, request: &Request) -> Ruling;

    /// Whether a mutation that was not evaluated could have set a field of this name.
    fn may_change(&self, _key: &str) -> bool {
        true
    }

    /// The narrowest way in which the engine lets the pods of `workload` past `rule`, whose logic this is.
    fn exception(&self, _rule: &BackendRule, _workload: &Workload) -> Option<Exception> {
        None
    }
}

/// What a rule makes of one request.
#[derive(Clone, Debug, PartialEq)]
pub enum Ruling {
    /// It does not apply, or finds nothing to deny or to change.
    Passes,
    /// The object becomes this.
    Mutates(Value),
    /// The write is refused.
    Denies(Denial),
    /// It depends on this value, which the input does not show: "the pod's generated name".
    Unknown(Text),
    /// It applies, and was not evaluated for this reason: "it calls the API server". It is taken to pass.
    NotEvaluated(Text),
}

/// Why a rule refuses a write.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Denial {
    /// The rule's own message.
    pub message: Text,
    /// The part of the policy that fails, if that is more exact than the rule.
    pub failed: Option<Path>,
    /// The field of the request's object that it fails on, if it is one field.
    pub field: Option<Path>,
}

/// An edit that takes some pods out of one rule.
#[derive(Clone, Debug, PartialEq)]
pub struct Exception {
    /// What is written.
    pub edit: ExceptionEdit,
    /// The pods that the rule no longer judges: "all pods in kube-system".
    pub covers: Text,
}

/// How an exception is written.
#[derive(Clone, Debug, PartialEq)]
pub enum ExceptionEdit {
    /// As one more item of the list at this path of the policy.
    Item(Path, Value),
    /// As an object of its own.
    Object(ObjectId, Value),
}

impl BackendRule {
    /// What the backend of `webhook` does by no policy of the input: as its profile says, or as the cluster has shown.
    pub(crate) fn of_webhook(cluster: &Cluster, id: WebhookId, basis: Basis, logic: Rc<dyn Logic>) -> Self {
        let webhook = &cluster[id];
        Self {
            policy: webhook.configuration.clone(),
            name: webhook.spec.name.clone(),
            path: webhook.spec.path.key("name"),
            template: None,
            stage: webhook.spec.stage,
            webhooks: vec![id],
            basis,
            version: Version::Current,
            logic,
        }
    }

    /// Whether it stands for a whole webhook, as those of `of_webhook` do, and not for a rule of a policy.
    pub fn is_of_webhook(&self) -> bool {
        !self.policy.webhooks().is_empty()
    }

    /// Where it is written.
    pub fn site(&self) -> Site {
        self.policy.site(self.path.clone())
    }
}

impl Cluster {
    /// The rules in force.
    pub fn rules(&self) -> impl Iterator<Item = (RuleId, &BackendRule)> + Clone {
        self.rules.iter_enumerated().filter(|(_, rule)| rule.version == Version::Current)
    }

    /// Whether its rules are all that `backend` decides by.
    pub(crate) fn knows_decisions_of(&self, backend: BackendId) -> bool {
        self.programs_of(backend).any(|(_, program)| program.injects())
            || self[backend].workloads.iter().any(|id| self.policy_engines.contains(id))
    }

    /// Gives a rule a new basis, once a dry run has shown its denial.
    pub(crate) fn confirm_rule(&mut self, id: RuleId, basis: Basis) {
        self.rules[id].basis = basis;
    }

    /// Whether it is made of a snapshot, whose objects are cut down to what is read.
    pub(crate) fn is_from_snapshot(&self) -> bool {
        self.observed.as_ref().is_some_and(|observed| observed.is_from_snapshot)
    }

    pub(crate) fn add_rule(&mut self, rule: BackendRule) {
        self.rules.push(rule);
    }

    /// Adds the rules that deny writes until the upgrade has replaced their policies, and lets the rules of both sides
    /// act through the webhooks of both.
    pub(super) fn add_previous_rules(&mut self, old: &Cluster, otherwise: &Objects) {
        let mut by_name: FxHashMap<GateName, Vec<WebhookId>> = FxHashMap::default();
        for (id, _) in self.all_webhooks() {
            by_name.entry(self.name_of(Gate::Webhook(id))).or_default().push(id);
        }
        let named_like = |cluster: &Cluster, rule: &BackendRule| -> Vec<WebhookId> {
            let names: IndexSet<GateName> =
                rule.webhooks.iter().map(|id| cluster.name_of(Gate::Webhook(*id))).collect();
            names.iter().filter_map(|name| by_name.get(name)).flatten().copied().collect()
        };
        for id in self.rules.indices() {
            self.rules[id].webhooks = named_like(self, &self[id]);
        }
        for (_, rule) in old.rules().filter(|(_, rule)| rule.stage == Stage::Validating) {
            if rule.template.iter().chain([&rule.policy.id]).any(|id| otherwise.contains_key(id)) {
                self.add_rule(BackendRule {
                    version: Version::Previous,
                    webhooks: named_like(old, rule),
                    ..rule.clone()
                });
            }
        }
    }

    /// The webhooks whose selectors and conditions count for a rule: those on its own side of an upgrade.
    pub(crate) fn webhooks_for(&self, id: RuleId) -> impl Iterator<Item = WebhookId> {
        let rule = &self[id];
        rule.webhooks.iter().copied().filter(|it| rule.version == Version::Previous || self[*it].is_running())
    }

    /// The gates that can change an object. Policies come first, and then the rules of each webhook in turn.
    pub(crate) fn mutators(&self) -> &[Gate] {
        &self.mutators
    }

    pub(crate) fn order_mutators(&mut self) {
        let policies = self.policies().map(|(id, _)| Gate::Policy(id));
        let gates = policies.chain(self.rules().map(|(id, _)| Gate::Rule(id)));
        let mut mutators: Vec<Gate> = gates.filter(|gate| self.stage_of(*gate) == Stage::Mutating).collect();
        mutators.sort_by_key(|gate| self.place_in_turn(*gate));
        self.mutators = mutators;
    }

    /// How many of the mutators come before `gate`.
    pub(crate) fn turn_of(&self, gate: Gate) -> usize {
        let place = self.place_in_turn(gate);
        self.mutators.partition_point(|other| self.place_in_turn(*other) < place)
    }

    /// Policies go by name, and a webhook is called before its rules act.
    fn place_in_turn(&self, gate: Gate) -> (Option<Gate>, &str, Gate) {
        match gate {
            Gate::Policy(id) => (None, &self[id].policy_object.id.name, gate),
            _ => (Some(self.caller_of(gate)), "", gate),
        }
    }

    /// The webhook through which a rule acts; any other gate acts by itself.
    pub(crate) fn caller_of(&self, gate: Gate) -> Gate {
        match gate {
            Gate::Rule(id) => self.webhooks_for(id).next().map_or(gate, Gate::Webhook),
            _ => gate,
        }
    }

    /// Whether a mutator has `reinvocationPolicy: IfNeeded`.
    pub(crate) fn is_reinvoked(&self, gate: Gate) -> bool {
        let written = match self.caller_of(gate) {
            Gate::Webhook(id) => self[id].configuration.body.at(&self[id].spec.path),
            Gate::Policy(id) => &self[id].policy_object.body["spec"],
            _ => return false,
        };
        written["reinvocationPolicy"].str() == "IfNeeded"
    }
}
