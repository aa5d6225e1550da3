//! Random webhooks against random requests: thousands of matching decisions from one API server.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::requests::{self, KINDS, LABELS, NAMES, NAMESPACES, Request, USERS};
use super::{Dice, conditions, configuration};
use crate::error::{Error, Result};
use crate::input::is_admission;
use crate::object::Fields;
use crate::plane::{STEP_LIMIT, users};
use crate::{Lab, Refuser};

const WEBHOOKS: usize = 100;
const REQUESTS: usize = 60;
/// Matches everything and is called first, and so shows each request as webhooks see it.
const WITNESS: &str = "0-witness";

/// 100 random webhooks and 60 random requests, for Kubernetes 1.30 and later.
pub struct MatchingRound {
    /// The stored objects, then the webhook configurations.
    objects: Vec<Value>,
    requests: Vec<Request>,
}

/// What the API server did with one request.
#[derive(Clone, Debug)]
pub struct Observed {
    /// The `request` of the AdmissionReview.
    pub request: Value,
    /// The names of the webhooks that were called.
    pub called: BTreeSet<String>,
    /// Whether a match condition's error rejected it, in which case `called` is cut short.
    pub rejected: bool,
}

impl MatchingRound {
    /// The round of a seed.
    pub fn generate(seed: u64) -> Self {
        let dice = &mut Dice(seed);
        let mut objects = vec![requests::widget_definition()];
        objects.extend(requests::stored_objects(dice));
        for (mutating, indices) in [(true, 0..WEBHOOKS / 2), (false, WEBHOOKS / 2..WEBHOOKS)] {
            objects.push(configuration(
                mutating,
                "random",
                indices.map(|index| webhook(dice, index)).collect(),
            ));
        }
        Self { objects, requests: (0..REQUESTS).map(|_| requests::request(dice)).collect() }
    }

    /// All that a prediction may know besides the request, as a YAML stream.
    pub fn manifest(&self) -> String {
        let known =
            |o: &&Value| is_admission(o) || ["Namespace", "CustomResourceDefinition"].contains(&o.kind());
        self.objects.iter().filter(known).map(|object| format!("---\n{object}\n")).collect()
    }

    /// Sends the requests. The lab needs no nodes, and can run one round after another.
    pub async fn run(&self, lab: &Lab) -> Result<Vec<Observed>> {
        lab.switch_admission_off().await?;
        // The pods of an earlier round could not be patched.
        lab.plane.etcd.clear("pods").await?;
        let everything =
            json!({"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["*"], "resources": ["*/*"]});
        let witness = configuration(true, WITNESS, vec![stand_in(WITNESS, vec![everything])]);
        for object in self.objects.iter().chain([&witness]) {
            let served = || async { lab.api.place(object, "").await.is_ok() };
            lab.plane.wait_for(object.kind(), STEP_LIMIT, served).await?;
            lab.apply(object).await?;
            if let Some(patch) = removing_other_labels(object) {
                lab.apply(&patch).await?;
            }
        }
        lab.wait_for_admission().await?;

        let mut observed = Vec::new();
        for Request { user, groups, method, path, body } in &self.requests {
            let api = lab.api.signed_in(lab.plane.token(users::IMPERSONATOR)).impersonating(user, groups);
            let content_type =
                if method == "PATCH" { "application/merge-patch+json" } else { "application/json" };
            let (answer, mut calls) =
                lab.calls_during(api.send(method.clone(), path, content_type, body.as_ref())).await;
            // The API server renews a lease of its own now and then.
            calls.retain(|call| call.request["userInfo"]["username"] == *user);
            let failure = answer.err().filter(|failure| !(path.contains("/exec?") && failure.code == 400));
            let rejected =
                failure.as_ref().is_some_and(|failure| failure.refuser() == Some(Refuser::MatchCondition));
            let mut calls = calls.into_iter();
            let Some(seen) = calls.next().filter(|_| rejected || failure.is_none()) else {
                let reason = failure.map_or("no webhook saw it".into(), |failure| failure.message);
                return Err(Error::request(format!("{method} {path}"))(reason));
            };
            let called =
                calls.map(|call| call.path[1..].to_owned()).filter(|name| !name.starts_with(WITNESS));
            observed.push(Observed { request: seen.request, called: called.collect(), rejected });
        }
        Ok(observed)
    }
}

/// A merge patch keeps the labels of an earlier round unless they are set to null.
fn removing_other_labels(object: &Value) -> Option<Value> {
    let mut metadata = object["metadata"].clone();
    let labels = metadata.get_mut("labels")?.as_object_mut()?;
    for (key, _) in LABELS {
        labels.entry(key).or_insert(Value::Null);
    }
    Some(json!({"apiVersion": object["apiVersion"], "kind": object["kind"], "metadata": metadata}))
}

fn stand_in(name: &str, rules: Vec<Value>) -> Value {
    let name = format!("{name}.example.com");
    json!({
        "name": name, "clientConfig": {"url": format!("https://backend.example.com/{name}")}, "rules": rules,
        "timeoutSeconds": 30, "sideEffects": "None", "admissionReviewVersions": ["v1"],
    })
}

fn webhook(dice: &mut Dice, index: usize) -> Value {
    let rules = (0..1 + dice.below(3)).map(|_| rule(dice)).collect();
    let mut webhook = stand_in(&format!("w{index}"), rules);
    webhook["matchPolicy"] = dice.pick(&["Exact", "Equivalent"]).into();
    if dice.percent(40) {
        webhook["namespaceSelector"] =
            dice.selector(&[LABELS[0], LABELS[1], ("kubernetes.io/metadata.name", &NAMESPACES)]);
    }
    if dice.percent(35) {
        webhook["objectSelector"] = dice.selector(&LABELS);
    }
    if dice.percent(45) {
        webhook["matchConditions"] = conditions((0..1 + dice.below(2)).map(|_| expression(dice)));
        // An error under `Fail` ends the request, and hides every later decision; so it is rare.
        webhook["failurePolicy"] = if dice.percent(4) { "Fail" } else { "Ignore" }.into();
    }
    webhook
}

fn rule(dice: &mut Dice) -> Value {
    let kind = dice.pick(&KINDS);
    let api_version = dice.pick(kind.versions);
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    let subresource = if kind.subresources.is_empty() { "status" } else { dice.pick(kind.subresources) };
    let mut or_any = |text: &'static str, chance| if dice.percent(chance) { "*" } else { text };
    let (group, version, resource) = (or_any(group, 50), or_any(version, 45), or_any(kind.resource, 50));
    let resource = match dice.below(5) {
        0 | 1 => resource.to_owned(),
        2 | 3 => format!("{resource}/*"),
        _ => format!("{resource}/{subresource}"),
    };
    let operations = dice.pick(&[
        &["*"][..],
        &["*"],
        &["CREATE"],
        &["CREATE", "UPDATE"],
        &["UPDATE", "DELETE"],
        &["CONNECT"],
    ]);
    let scope = dice.pick(&["*", "*", "*", "Namespaced", "Cluster"]);
    json!({
        "apiGroups": [group], "apiVersions": [version], "resources": [resource],
        "operations": operations, "scope": scope,
    })
}

fn expression(dice: &mut Dice) -> String {
    match dice.below(6) {
        0 => format!("!({})", test(dice)),
        1 => format!("{} && {}", test(dice), test(dice)),
        2 => format!("{} || {}", test(dice), test(dice)),
        _ => test(dice),
    }
}

/// Many of these fail to evaluate on some requests, on purpose.
fn test(dice: &mut Dice) -> String {
    let (namespace, name, user) = (dice.pick(&NAMESPACES), dice.pick(&NAMES), dice.pick(&USERS));
    let (key, values) = dice.pick(&LABELS);
    let (value, side) = (dice.pick(values), dice.pick(&["object", "object", "oldObject"]));
    dice.pick(&[
        format!("request.namespace != '{namespace}'"),
        format!("request.?namespace.orValue('') in ['', '{namespace}']"),
        format!("request.name == '{name}'"),
        format!("request.userInfo.username == '{user}'"),
        "request.userInfo.username.startsWith('system:')".into(),
        "request.userInfo.username.split(':').size() > 2".into(),
        "request.userInfo.groups.exists(group, group.matches('^dev'))".into(),
        "request.operation in ['CREATE', 'DELETE']".into(),
        "has(request.subResource)".into(),
        "request.subResource != 'status'".into(),
        "request.resource.group == ''".into(),
        "request.resource.version == 'v1'".into(),
        "request.kind.version == request.requestKind.version".into(),
        "request.kind.kind.lowerAscii().contains('o')".into(),
        format!("{side} == null"),
        format!("has({side}.metadata.labels)"),
        format!("{side}.metadata.labels['{key}'] == '{value}'"),
        format!("'{key}' in {side}.metadata.labels"),
        format!("{side}.metadata.?labels.?{key}.orValue('none') != '{value}'"),
        format!("{side}.metadata.name.endsWith('ta')"),
        format!("{side}.spec.containers.all(container, container.image.startsWith('example.com/'))"),
        format!("{side}.spec.replicas > 1"),
    ])
}
