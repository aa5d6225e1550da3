//! Gatekeeper's decisions: the lab matches constraints, and `opa eval` runs their templates.

mod matching;
mod rego;

use serde_json::{Value, json};

use super::runner::Runner;
use super::{Case, Installation, Stage, texts};
use crate::object::Fields;

const CONSTRAINTS: &str = "constraints.gatekeeper.sh";
const TEMPLATES: &str = "templates.gatekeeper.sh";
const MUTATORS: &str = "mutations.gatekeeper.sh";
const CONFIG: &str = "config.gatekeeper.sh";

pub(super) fn reads(object: &Value) -> bool {
    [CONSTRAINTS, TEMPLATES, MUTATORS, CONFIG].contains(&object.group())
}

pub(super) fn acts_on(object: &Value) -> bool {
    object.group() == MUTATORS || denies(object)
}

pub(super) fn is_self_contained(template: &Value) -> bool {
    rego::Source::of(template).is_ok()
}

pub(super) fn stage_at(path: &str) -> Option<Stage> {
    match path {
        "/v1/mutate" => Some(Stage::Mutating),
        "/v1/admit" => Some(Stage::Validating),
        _ => None,
    }
}

/// Whether `object` is a constraint that the webhook enforces.
fn denies(object: &Value) -> bool {
    let denies_at_webhook = |scoped: &Value| {
        let mut points = scoped.items("/enforcementPoints").iter().map(|point| point.text("/name"));
        scoped["action"] == "deny" && points.any(|name| ["*", "validation.gatekeeper.sh"].contains(&name))
    };
    object.group() == CONSTRAINTS
        && match object.text("/spec/enforcementAction") {
            "scoped" => object.items("/spec/scopedEnforcementActions").iter().any(denies_at_webhook),
            action => ["", "deny"].contains(&action),
        }
}

pub(super) fn decide(runner: &Runner, installation: &Installation, stage: Stage, mut cases: Vec<Case>) {
    cases.retain(|case| !is_exempt(installation, stage, case));
    let of_group = |group: &'static str| installation.objects.iter().filter(move |it| it.group() == group);
    if stage == Stage::Validating {
        return of_group(TEMPLATES).for_each(|template| validate(runner, installation, template, &mut cases));
    }
    for mutator in of_group(MUTATORS) {
        for case in cases.iter_mut().filter(|case| matching::is_mutated_by(mutator, installation, case)) {
            case.leave_open(mutator, "only Gatekeeper's own server runs a mutator");
        }
    }
}

/// Gatekeeper lets its own writes pass, and those in the namespaces that its Config excludes.
fn is_exempt(installation: &Installation, stage: Stage, case: &Case) -> bool {
    let namespace = installation.workload.namespace();
    let process = if stage == Stage::Mutating { "mutation-webhook" } else { "webhook" };
    let is_config = |it: &&Value| (it.group(), it.namespace(), it.name()) == (CONFIG, namespace, "config");
    let excludes = |entry: &Value| {
        texts(entry, "/processes").iter().any(|it| [process, "*"].contains(it))
            && matching::lists_namespace(entry, "/excludedNamespaces", case) == Some(true)
    };
    case.request["userInfo"]["username"] == format!("system:serviceaccount:{namespace}:gatekeeper-admin")
        || installation.objects.iter().filter(is_config).flat_map(|it| it.items("/spec/match")).any(excludes)
}

fn validate(runner: &Runner, installation: &Installation, template: &Value, cases: &mut [Case]) {
    let definition = &template["spec"]["crd"]["spec"];
    let is_its = |it: &&Value| denies(it) && it.kind() == definition.text("/names/kind");
    let (mut asked, mut inputs) = (Vec::new(), Vec::new());
    for constraint in installation.objects.iter().filter(is_its) {
        let mut parameters = constraint.pointer("/spec/parameters").cloned().unwrap_or(json!({}));
        fill_defaults(&mut parameters, &definition["validation"]["openAPIV3Schema"]);
        for (at, case) in cases.iter().enumerate() {
            if matching::matches(&constraint["spec"]["match"], installation, case) {
                let mut review = case.request.clone();
                // For a deletion, Gatekeeper gives the old object as both.
                review["object"] = case.subject().clone();
                inputs.push(json!({"review": review, "parameters": parameters}));
                asked.push((constraint, at));
            }
        }
    }
    for ((constraint, at), answer) in asked.into_iter().zip(rego::violations(runner, template, &inputs)) {
        match answer {
            Ok(messages) => messages.iter().for_each(|message| cases[at].deny(constraint, "", message)),
            Err(reason) => cases[at].leave_open(constraint, &reason),
        }
    }
}

/// The definition that Gatekeeper makes of a template has its schema, defaults included.
fn fill_defaults(value: &mut Value, schema: &Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| fill_defaults(item, &schema["items"])),
        Value::Object(fields) => {
            for (name, property) in schema["properties"].as_object().into_iter().flatten() {
                if let Some(default) = property.get("default") {
                    fields.entry(name).or_insert_with(|| default.clone());
                }
                if let Some(field) = fields.get_mut(name) {
                    fill_defaults(field, property);
                }
            }
        }
        _ => {}
    }
}
