//! A ResourceSet: <https://github.com/controlplaneio-fluxcd/flux-operator/blob/main/internal/builder/resourceset.go>

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use unwedge_core::map;
use unwedge_core::value::yaml::{self, Detail};
use unwedge_core::value::{Path, Value};

use super::inputs;
use super::order;
use crate::emit::{is_plain_scalar, to_yaml};
use crate::installer::context::{Context, Definition, Trigger};
use crate::installer::go_template;
use crate::installer::plan::{Job, Plan};
use crate::stand_in::{keys, leaves};
use crate::tool::RenderError;
use crate::unread::Obstacle;
use crate::unread::templates::{Kinds, kinds_in, kinds_of, without_bare_namespaces};

pub(in crate::installer) const DEFINITION: Definition = Definition {
    trigger: Trigger::Object("fluxcd.controlplane.io", "ResourceSet"),
    rank: 0,
    tally: |extent| &mut extent.applications,
    plan,
};

const ACTION: &str = "<<";

/// One item of `resources`, or the text of a `resourcesTemplate`.
struct Template<'a> {
    field: Path,
    body: &'a Value,
}

fn plan(context: &Context<'_>) -> Result<Plan, RenderError> {
    let templates = templates(context.body);
    let jobs = jobs(context, &templates).map_err(|error| match error {
        RenderError::Unread(obstacle) => Obstacle { kinds: kinds(&templates), ..obstacle }.into(),
        error => error,
    })?;
    Ok(Plan { jobs, order: order::of_resource_set(context), ..Plan::default() })
}

fn templates(body: &Value) -> Vec<Template<'_>> {
    let steps = (0..body["spec"]["steps"].items().len()).map(|at| Path::of("spec.steps").index(at));
    let mut fields = Vec::new();
    for step in [Path::of("spec")].into_iter().chain(steps) {
        let resources = step.key("resources");
        fields.extend((0..body.at(&resources).items().len()).map(|at| resources.index(at)));
        fields.push(step.key("resourcesTemplate"));
    }
    fields
        .into_iter()
        .map(|field| Template { body: body.at(&field), field })
        .filter(|it| !it.body.is_null())
        .collect()
}

fn kinds(templates: &[Template<'_>]) -> Option<Kinds> {
    let of_template = |Template { body, .. }: &Template<'_>| match body.as_str() {
        Some(text) => kinds_in(text),
        None => kinds_of([(body["apiVersion"].str(), body["kind"].str())])
            .map(|kinds| without_bare_namespaces(kinds, &to_yaml(body))),
    };
    templates.iter().map(of_template).collect::<Option<Vec<_>>>().map(|all| all.concat())
}

/// A job for each template. Of two objects with one name, the first counts.
fn jobs(context: &Context<'_>, templates: &[Template<'_>]) -> Result<Vec<Job>, RenderError> {
    let sets: Vec<Value> = inputs::sets(context)?.into_iter().map(|set| map! { "inputs" => set }).collect();
    let leaves: Vec<_> = templates.iter().flat_map(|it| leaves(it.body)).collect();
    let texts = leaves.iter().flat_map(|(path, leaf)| keys(path).chain([leaf.str()]));
    let texts: Vec<&str> =
        texts.filter(|text| text.contains(ACTION)).collect::<BTreeSet<_>>().into_iter().collect();
    let filled = if texts.is_empty() {
        vec![Vec::new(); sets.len()]
    } else {
        go_template::evaluate(context, &texts.iter().map(|it| in_go_syntax(it)).collect::<Vec<_>>(), &sets)?
    };
    if go_template::lacks_a_key(&filled) {
        return Err(Obstacle::values("its template reads an input that is not given").into());
    }
    let (mut seen, mut jobs) = (BTreeSet::new(), Vec::new());
    for Template { field, body } in templates {
        let mut text = String::new();
        for printed in &filled {
            let print =
                |own: &str| texts.binary_search(&own).ok().and_then(|at| printed.get(at)).map(String::as_str);
            for object in objects_of(body, &print)?.iter().filter_map(|it| as_applied(context, it)) {
                let metadata = &object["metadata"];
                if seen.insert(
                    [&object["kind"], &metadata["namespace"], &metadata["name"]]
                        .map(|it| it.str().to_owned()),
                ) {
                    text += &format!("---\n{}", to_yaml(&object));
                }
            }
        }
        jobs.push(Job::Text { text, namespace: "default".into(), template: Some(field.clone()) });
    }
    Ok(jobs)
}

/// `<< inputs.name >>` as `{{ $.inputs.name }}`. Braces that were text stay text.
fn in_go_syntax(text: &str) -> String {
    static PIECE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?s)<<(.*?)>>|\{").expect("the pattern is valid"));
    static WORD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#""(?:\\.|[^"\\])*"|[.$]?\w+"#).expect("the pattern is valid"));
    let word = |found: &Captures<'_>| {
        if &found[0] == "inputs" { "$.inputs".to_owned() } else { found[0].to_owned() }
    };
    let piece = |found: &Captures<'_>| match found.get(1) {
        Some(action) => format!("{{{{{}}}}}", WORD.replace_all(action.as_str(), word)),
        None => r#"{{"{"}}"#.to_owned(),
    };
    PIECE.replace_all(text, piece).into_owned()
}

/// What a template makes, where `print` gives what each of its texts with an action has printed.
fn objects_of<'a>(body: &Value, print: &impl Fn(&str) -> Option<&'a str>) -> Result<Vec<Value>, Obstacle> {
    let broken = || Obstacle::values("its template does not print YAML");
    let Some(text) = body.as_str() else { return Ok(vec![filled_in(body, print).ok_or_else(broken)?]) };
    let documents = yaml::documents(print(text).unwrap_or(text), Detail::Whole).map_err(|_| broken())?;
    Ok(documents.into_iter().map(|(object, _)| object).filter(|it| !it.is_null()).collect())
}

/// The operator writes a resource out as YAML, evaluates that, and reads it again. So where YAML has a text without
/// quotes, what it prints gets a type: `replicas: << inputs.count >>` is a number.
fn filled_in<'a>(value: &Value, print: &impl Fn(&str) -> Option<&'a str>) -> Option<Value> {
    Some(match value {
        Value::Text(text) if let Some(printed) = print(text) => match is_plain_scalar(text) {
            true => yaml::parse(&format!("it: {printed}")).ok()?["it"].clone(),
            false => printed.into(),
        },
        Value::List(items) => items.iter().map(|item| filled_in(item, print)).collect::<Option<_>>()?,
        Value::Map(entries) => {
            let entries = entries
                .iter()
                .map(|(key, it)| Some((print(key).unwrap_or(key).into(), filled_in(it, print)?)));
            Value::map(entries.collect::<Option<Vec<_>>>()?)
        }
        other => other.clone(),
    })
}

/// `object` as the operator applies it; none if it is switched off, or is a copy of something that is not in the input.
fn as_applied(context: &Context<'_>, object: &Value) -> Option<Value> {
    let annotation =
        |name: &str| object["metadata"]["annotations"][&*format!("fluxcd.controlplane.io/{name}")].as_str();
    if annotation("reconcile") == Some("disabled") {
        return None;
    }
    let mut object = object.clone();
    if let Some((namespace, name)) = annotation("copyFrom").and_then(|it| it.split_once('/')) {
        let original = context
            .find(object["kind"].str(), &namespace.into(), name)
            .filter(|it| it.body["kind"] == object["kind"])?;
        object = ["data", "stringData"]
            .into_iter()
            .fold(object, |copy, field| copy.with(field, &original.body[field]));
    }
    let (field, labels) = (Path::of("metadata.labels"), &context.spec()["commonMetadata"]["labels"]);
    Some(if labels.is_null() { object } else { object.with_at(&field, object.at(&field).merged(labels)) })
}
