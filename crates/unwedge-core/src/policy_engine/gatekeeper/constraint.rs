//! A constraint that denies: which requests its template's code is run for, and with which parameters.

use std::cell::OnceCell;
use std::rc::Rc;
use std::sync::Arc;

use super::expansion;
use super::installation::Installation;
use super::matching::{Match, Source, applies_to};
use super::rego::Parameters;
use super::template::Template;
use crate::cluster::{BackendRule, Cluster, Denial, Exception, ExceptionEdit, Logic, Ruling, Workload};
use crate::model::{Container, Object, Stage};
use crate::policy_engine::validations::{OnError, gravest, provided};
use crate::request::Request;
use crate::value::{Path, Value, text};

#[derive(Debug)]
pub(super) struct Constraint {
    object: Arc<Object>,
    template: Rc<Template>,
    installation: Rc<Installation>,
    matching: Match,
    /// If not, it denies only what an ExpansionTemplate with its own `enforcementAction` generates.
    is_enforced: bool,
    parameters: OnceCell<Parameters>,
}

impl Constraint {
    /// None if it denies nothing.
    pub fn read(
        object: &Arc<Object>,
        template: &Rc<Template>,
        installation: &Rc<Installation>,
    ) -> Option<Self> {
        let actions = actions_at_webhook(&object.body["spec"]);
        let is_enforced = actions.contains(&"deny");
        let is_overridden = !actions.is_empty() && installation.expansions.iter().any(|it| it.denies(false));
        if !is_enforced && !is_overridden {
            return None;
        }
        Some(Self {
            object: object.clone(),
            template: template.clone(),
            installation: installation.clone(),
            matching: Match::read(&object.body)?,
            is_enforced,
            parameters: OnceCell::new(),
        })
    }

    fn parameters(&self) -> &Parameters {
        self.parameters.get_or_init(|| self.template.parameters(&self.object.body["spec"]["parameters"]))
    }

    fn review(&self, cluster: &Cluster, request: &Request, source: Source) -> Ruling {
        provided(self.matching.holds(cluster, request, Stage::Validating, source), OnError::Pass, || {
            self.template.decide(cluster, request, &self.object.body, self.parameters())
        })
    }

    fn review_original(&self, cluster: &Cluster, request: &Request) -> Ruling {
        if !self.is_enforced {
            return Ruling::Passes;
        }
        match self.review(cluster, request, Source::Original) {
            Ruling::Denies(denial) => Ruling::Denies(Denial {
                field: container_named_in(&denial.message, &request.object),
                ..denial
            }),
            ruling => ruling,
        }
    }
}

impl Logic for Constraint {
    fn is_about(&self, _: &Cluster, request: &Request) -> bool {
        let is_expanded = || self.installation.expansions.iter().any(|it| applies_to(&it.apply_to, request));
        (self.matching.covers_kind(&request.kind) || is_expanded()) && self.template.judges_operation(request)
    }

    fn decide(&self, cluster: &Cluster, request: &Request) -> Ruling {
        if !self.installation.heeds(request, Stage::Validating) {
            return Ruling::Passes;
        }
        let generated = expansion::generated(&self.installation, cluster, request).into_iter();
        let rulings = generated.filter(|(by, _)| by.denies(self.is_enforced)).map(|(_, made)| match made {
            Ok(made) => self.review(cluster, &made, Source::Generated),
            Err(stop) => OnError::Pass.ruling(stop, None),
        });
        gravest([self.review_original(cluster, request)].into_iter().chain(rulings))
    }

    /// A `labelSelector` would be narrower, but any pod could then take the label.
    fn exception(&self, _: &BackendRule, workload: &Workload) -> Option<Exception> {
        let namespace = &workload.object.id.namespace;
        Some(Exception {
            edit: ExceptionEdit::Item(Path::of("spec.match.excludedNamespaces"), namespace.into()),
            covers: text!("all pods in {namespace}"),
        })
    }
}

/// The enforcement actions that count in admission.
pub(super) fn actions_at_webhook(spec: &Value) -> Vec<&str> {
    let is_at_webhook = |scoped: &&Value| {
        let mut points = scoped["enforcementPoints"].items().iter();
        points.any(|point| matches!(point["name"].str(), "validation.gatekeeper.sh" | "*"))
    };
    match spec["enforcementAction"].str() {
        "" => vec!["deny"],
        "scoped" => spec["scopedEnforcementActions"]
            .items()
            .iter()
            .filter(is_at_webhook)
            .map(|it| it["action"].str())
            .collect(),
        action => vec![action],
    }
}

/// The one container of a pod that a message speaks of, as in `container <web> has no limit`.
fn container_named_in(message: &str, pod: &Value) -> Option<Path> {
    let words: Vec<&str> = message.split(|it: char| !it.is_alphanumeric() && it != '-').collect();
    if !words.iter().any(|word| word.eq_ignore_ascii_case("container")) {
        return None;
    }
    let mut named = Container::all_in(&pod["spec"]).filter(|it| words.contains(&it.body["name"].str()));
    let only = named.next().filter(|_| named.next().is_none())?;
    Some(
        Path::of("spec").key(if only.is_init { "initContainers" } else { "containers" }).index(only.position),
    )
}
