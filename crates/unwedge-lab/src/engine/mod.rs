//! Asks the real `kyverno` and `opa` programs what a policy engine would make of a request.
//!
//! Every rule is evaluated by those programs. The lab reads only what an engine's server does around them, such as
//! which rules enforce and which namespaces are left alone.

mod gatekeeper;
mod kyverno;
mod runner;

use std::path::Path;

use runner::Runner;
use serde_json::Value;

use crate::NotStaged;
use crate::object::Fields;

/// A webhook backend that decides by policies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Engine {
    /// Judged by `kyverno apply`.
    Kyverno,
    /// Judged by `opa eval`.
    Gatekeeper,
}

/// The two rounds of admission.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stage {
    Mutating,
    Validating,
}

/// An engine as it is set up at one moment.
#[derive(Clone, Debug)]
pub struct Installation {
    /// The workload that runs it, whose flags count.
    pub workload: Value,
    /// Its policies, exceptions and configuration, and the Namespaces of the requests. Anything else is ignored.
    pub objects: Vec<Value>,
}

/// What an engine makes of one request.
#[derive(Clone, Debug, Default)]
pub struct Ruling {
    /// The request's object, after any mutations.
    pub object: Value,
    /// Empty if the request is allowed.
    pub denials: Vec<Denial>,
    /// The policies that cover the request, but whose decision could not be had.
    pub gaps: Vec<NotStaged>,
}

/// One rule's refusal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Denial {
    /// The name of the policy or constraint.
    pub policy: String,
    /// Empty where policies have no named rules.
    pub rule: String,
    /// What the real program said.
    pub message: String,
}

/// The real program of an engine. Its methods block.
#[derive(Debug)]
pub struct Judge {
    engine: Engine,
    runner: Runner,
}

impl Engine {
    /// The file name of its program.
    pub fn program(self) -> &'static str {
        match self {
            Self::Kyverno => "kyverno",
            Self::Gatekeeper => "opa",
        }
    }

    /// Whether `object` is a policy of this engine that can deny or change a request.
    pub fn acts_on(self, object: &Value) -> bool {
        match self {
            Self::Kyverno => kyverno::acts_on(object),
            Self::Gatekeeper => gatekeeper::acts_on(object),
        }
    }

    /// Whether the real program can decide on `policy` without the network or other objects.
    /// For Gatekeeper, give the template.
    pub fn is_self_contained(self, policy: &Value) -> bool {
        match self {
            Self::Kyverno => kyverno::is_self_contained(policy),
            Self::Gatekeeper => gatekeeper::is_self_contained(policy),
        }
    }

    /// Whether `object` is of a custom kind that this engine's decisions depend on.
    pub(crate) fn reads(self, object: &Value) -> bool {
        match self {
            Self::Kyverno => kyverno::is_policy(object) || kyverno::is_exception(object),
            Self::Gatekeeper => gatekeeper::reads(object),
        }
    }

    /// The name of the ConfigMap beside `workload` that configures it.
    pub(crate) fn config_map(self, workload: &Value) -> Option<&str> {
        (self == Self::Kyverno).then(|| kyverno::config_map(workload))
    }

    /// The stage of the webhook at `path`, or `None` if that one applies no policies.
    pub(crate) fn stage_at(self, path: &str) -> Option<Stage> {
        match self {
            Self::Kyverno => kyverno::route::stage_at(path),
            Self::Gatekeeper => gatekeeper::stage_at(path),
        }
    }

    /// Whether the webhook at `path` takes `object` into account. `webhooks` are the names of all.
    pub(crate) fn applies_at(self, path: &str, object: &Value, webhooks: &[String]) -> bool {
        self != Self::Kyverno
            || !kyverno::is_policy(object)
            || kyverno::route::applies_at(path, object, webhooks)
    }
}

impl Judge {
    /// A judge that runs `program`, with no environment, in a folder of its own.
    pub fn new(engine: Engine, program: &Path) -> Self {
        Self { engine, runner: Runner::new(program) }
    }

    /// A judge that leaves a gap, for this reason, wherever it would have run its program.
    pub fn unavailable(engine: Engine, reason: String) -> Self {
        Self { engine, runner: Runner::unavailable(reason) }
    }

    pub(crate) fn engine(&self) -> Engine {
        self.engine
    }

    /// Mutates and then validates each `request` of an AdmissionReview.
    pub fn admit(&self, installation: &Installation, requests: &[Value]) -> Vec<Ruling> {
        let mut rulings = self.decide(installation, Stage::Mutating, requests);
        let mut mutated = requests.to_vec();
        for (request, ruling) in mutated.iter_mut().zip(&rulings) {
            request["object"] = ruling.object.clone();
        }
        for (ruling, later) in rulings.iter_mut().zip(self.decide(installation, Stage::Validating, &mutated))
        {
            ruling.denials.extend(later.denials);
            ruling.gaps.extend(later.gaps);
        }
        rulings
    }

    pub(crate) fn decide(
        &self,
        installation: &Installation,
        stage: Stage,
        requests: &[Value],
    ) -> Vec<Ruling> {
        let allowed = |request: &Value| Ruling { object: request["object"].clone(), ..Ruling::default() };
        let mut rulings: Vec<_> = requests.iter().map(allowed).collect();
        let cases = requests.iter().zip(&mut rulings).map(|(request, ruling)| Case { request, ruling });
        match self.engine {
            Engine::Kyverno => kyverno::decide(&self.runner, installation, stage, cases.collect()),
            Engine::Gatekeeper => gatekeeper::decide(&self.runner, installation, stage, cases.collect()),
        }
        rulings
    }
}

impl Installation {
    fn namespace(&self, name: &str) -> Option<&Value> {
        self.objects.iter().find(|it| it.kind() == "Namespace" && it.name() == name)
    }
}

/// A request, and the ruling on it so far.
struct Case<'a> {
    request: &'a Value,
    ruling: &'a mut Ruling,
}

impl<'a> Case<'a> {
    /// The object that is written or deleted.
    fn subject(&self) -> &'a Value {
        &self.request[if self.request["object"].is_null() { "oldObject" } else { "object" }]
    }

    /// Empty for a cluster-scoped object. The request for a Namespace names that itself.
    fn namespace(&self) -> &'a str {
        if self.subject().kind() == "Namespace" { "" } else { self.request.text("/namespace") }
    }

    fn deny(&mut self, policy: &Value, rule: &str, message: &str) {
        self.ruling.denials.push(Denial {
            policy: policy.name().into(),
            rule: rule.into(),
            message: message.into(),
        });
    }

    fn leave_open(&mut self, policy: &Value, reason: &str) {
        let gap = NotStaged { what: crate::ObjectId::of(policy).to_string(), reason: reason.into() };
        if !self.ruling.gaps.contains(&gap) {
            self.ruling.gaps.push(gap);
        }
    }
}

/// Whether `text` fits a pattern in which `*` stands for any characters, and `?` for one.
fn fits(pattern: &str, text: &str) -> bool {
    let (mut wanted, mut given) = (pattern.chars(), text.chars());
    match wanted.next() {
        None => text.is_empty(),
        Some('*') => (0..=text.len()).filter_map(|at| text.get(at..)).any(|rest| fits(wanted.as_str(), rest)),
        Some(first) => {
            given.next().is_some_and(|it| first == '?' || it == first)
                && fits(wanted.as_str(), given.as_str())
        }
    }
}

/// The strings of the list at `pointer`.
fn texts<'a>(value: &'a Value, pointer: &str) -> Vec<&'a str> {
    value.items(pointer).iter().filter_map(Value::as_str).collect()
}

/// The value of every field called `name`, at any depth.
fn all_named<'a>(value: &'a Value, name: &str) -> Vec<&'a Value> {
    let below: Vec<&Value> = match value {
        Value::Object(fields) => fields.values().collect(),
        Value::Array(items) => items.iter().collect(),
        _ => Vec::new(),
    };
    value.get(name).into_iter().chain(below.into_iter().flat_map(|it| all_named(it, name))).collect()
}
