//! A cluster's input as documents that are safe to hand on, and back.

use std::sync::Arc;

use unwedge_core::cluster::{Cluster, Input, Observed};
use unwedge_core::map;
use unwedge_core::model::resources::ADMISSION_GROUP;
use unwedge_core::model::{Controller, Object, Spec};
use unwedge_core::profile::API_VERSION;
use unwedge_core::value::{Text, Value};

use crate::read::wording;

const KIND: &str = "Snapshot";
const REDACTED: &str = "redacted";
/// Annotations that the analysis itself reads begin with one of these.
const READ_ANNOTATIONS: &[&str] = &[
    "unwedge/",
    "cert-manager.io/",
    "service.beta.openshift.io/",
    "service.alpha.openshift.io/",
    "admissions.enforcer/",
    "argocd.argoproj.io/",
    "helm.sh/",
];

/// The documents of a snapshot: a header with what was observed, then each object.
pub fn documents(input: &Input) -> Vec<Value> {
    let cluster = Cluster::new(input);
    let settings = &input.settings;
    let header = map! {
        "apiVersion" => API_VERSION,
        "kind" => KIND,
        "metadata" => map! { "name" => "cluster" },
        "kubeVersion" => settings.version.map(|version| version.to_string()),
        "platform" => settings.platform.as_ref().map(|platform| &platform.name),
        "observed" => &serde_json::to_value(&settings.observed).unwrap_or_default(),
    };
    let admission = input.objects.iter().filter(|object| object.id.group == ADMISSION_GROUP);
    let rules: String =
        admission.map(|object| object.body.with("metadata", Value::Null).to_json().to_string()).collect();
    [header]
        .into_iter()
        .chain(
            input
                .objects
                .iter()
                .map(|object| Redaction::of(&cluster, object, &rules).apply("", &object.body)),
        )
        .collect()
}

/// If `input` holds a snapshot's header, takes it out and into the settings. What is set there already wins.
pub fn recognise(input: &mut Input) -> Result<(), String> {
    let is_header = |object: &mut Arc<Object>| object.id.kind == KIND && object.id.group == "unwedge";
    let headers: Vec<Arc<Object>> = input.objects.extract_if(.., is_header).collect();
    let header = match headers.as_slice() {
        [] => return Ok(()),
        [only] if only.body["apiVersion"].str() == API_VERSION => &only.body,
        [_] => return Err(format!("this release reads only snapshots in the format {API_VERSION}")),
        _ => return Err("the input holds more than one snapshot".into()),
    };
    let settings = &mut input.settings;
    let observed: Observed = header["observed"]
        .parse()
        .map_err(|error| format!("the snapshot's `observed` is damaged: {error}"))?;
    settings.observed = Some(Arc::new(observed));
    if settings.version.is_none() {
        settings.version = header["kubeVersion"].as_str().map(str::parse).transpose()?;
    }
    if settings.platform.is_none() {
        settings.platform =
            header["platform"].as_str().map(|name| settings.profiles.platform(name)).transpose()?;
    }
    Ok(())
}

/// Decides what one object may keep.
struct Redaction<'a> {
    cluster: &'a Cluster,
    object: &'a Object,
    /// All that the profiles of its programs say.
    profiles: String,
    /// All that webhooks and policies say.
    rules: &'a str,
}

impl<'a> Redaction<'a> {
    fn of(cluster: &'a Cluster, object: &'a Object, rules: &'a str) -> Self {
        let programs =
            cluster.workload(&object.id).into_iter().flat_map(|id| &cluster.workloads[id].programs);
        Self { cluster, object, profiles: programs.map(|program| wording(&program.profile)).collect(), rules }
    }

    fn apply(&self, key: &str, value: &Value) -> Value {
        let is_workload = matches!(self.object.spec, Spec::Workload(_));
        let each_entry = |change: &dyn Fn(&Text, &Value) -> Value| {
            Value::map(value.entries().iter().map(|(key, it)| (key.clone(), change(key, it))))
        };
        match (key, value) {
            ("annotations", Value::Map(_)) => {
                each_entry(&|key, it| if self.keeps_annotation(key) { it.clone() } else { REDACTED.into() })
            }
            ("env" | "httpHeaders", Value::List(items)) if is_workload => {
                items.iter().map(|it| self.variable(it)).collect()
            }
            ("command" | "args", Value::List(items)) if is_workload => self.arguments(items),
            ("volumeAttributes" | "options", Value::Map(_)) if is_workload => {
                each_entry(&|_, _| REDACTED.into())
            }
            ("url", Value::Text(url)) => without_token(url).into(),
            (_, Value::Map(_)) => each_entry(&|key, it| self.apply(key, it)),
            (_, Value::List(items)) => items.iter().map(|it| self.apply("", it)).collect(),
            _ => value.clone(),
        }
    }

    fn keeps_annotation(&self, key: &str) -> bool {
        READ_ANNOTATIONS.iter().any(|prefix| key.starts_with(prefix))
            || mentions(self.rules, key)
            || mentions(&self.profiles, key)
    }

    fn variable(&self, variable: &Value) -> Value {
        let name = variable["name"].str();
        let is_needed = mentions(&self.profiles, name) || self.is_expanded(name);
        if is_needed || variable["value"].is_null() {
            variable.clone()
        } else {
            variable.with("value", REDACTED)
        }
    }

    /// Whether a flag that a profile reads is given as `$(name)`.
    fn is_expanded(&self, name: &str) -> bool {
        let Spec::Workload(template) = &self.object.spec else { return false };
        let lists = template
            .containers()
            .iter()
            .filter(|_| !self.profiles.is_empty())
            .flat_map(|it| [&it["command"], &it["args"]]);
        lists.into_iter().any(|list| {
            self.arguments(list.items()).items().iter().any(|it| it.str().contains(&format!("$({name})")))
        })
    }

    fn arguments(&self, arguments: &[Value]) -> Value {
        let is_read = |argument: &Value| {
            let flag = argument
                .str()
                .strip_prefix('-')
                .map(|flag| flag.trim_start_matches('-').split('=').next().unwrap_or_default());
            flag.is_some_and(|flag| mentions(&self.profiles, flag))
        };
        let each = arguments.iter().enumerate().map(|(at, argument)| {
            let follows_flag = at > 0
                && is_read(&arguments[at - 1])
                && !arguments[at - 1].str().contains('=')
                && !argument.str().starts_with('-');
            match self.known_words(argument.str()) {
                _ if is_read(argument) || follows_flag => argument.clone(),
                // What was a flag must stay one, or it would become the value of the flag before it.
                words if argument.str().starts_with('-') => format!("--{REDACTED}{words}").into(),
                words => format!("{REDACTED}{words}").into(),
            }
        });
        each.collect()
    }

    /// A Job is known as a certificate's issuer by the objects that it names, and a program by a few words.
    fn known_words(&self, argument: &str) -> String {
        let is_job =
            matches!(&self.object.spec, Spec::Workload(template) if template.controller == Controller::Job);
        let names = |word: &str| {
            let secret = unwedge_core::model::ObjectId::of("Secret", &self.object.id.namespace, word);
            word == "patch"
                || self.cluster.objects.contains_key(&secret)
                || self.cluster.webhooks.iter().any(|it| it.configuration.id.name == word)
        };
        let words = argument.split(['=', ' ', '\n']).filter(|word| is_job && names(word));
        let quoted = self
            .profiles
            .split("contains('")
            .skip(1)
            .filter_map(|rest| rest.split('\'').next())
            .filter(|it| argument.contains(it));
        words.chain(quoted).map(|word| format!(" {word}")).collect()
    }
}

/// Whether `name` stands in `text` as a field or a quoted key, which is how CEL would read it.
fn mentions(text: &str, name: &str) -> bool {
    let continues = |it: char| it.is_alphanumeric() || "_-/".contains(it);
    let stands = |(at, _): (usize, &str)| {
        text[..at].ends_with(['.', '?', '\'', '"']) && !text[at + name.len()..].starts_with(continues)
    };
    !name.is_empty() && text.match_indices(name).any(stands)
}

/// Only a URL's host and port tell where a call goes.
fn without_token(url: &str) -> String {
    let (scheme, rest) = url.split_once("://").unwrap_or(("https", url));
    let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
    format!("{scheme}://{}", authority.rsplit('@').next().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;
    use unwedge_core::model::{Document, Origin, read_objects};
    use unwedge_core::value::yaml;

    const CLUSTER: &str = "
apiVersion: apps/v1
kind: Deployment
metadata: {name: admission, annotations: {note: hush}}
spec:
  template:
    spec:
      containers:
        - image: example.com/vpa-admission-controller:1.2.0
          args: [--register-webhook, --token=hush, --ignored-vpa-object-namespaces, $(SKIPPED), --password, hush]
          env: [{name: NAMESPACE, value: tools}, {name: SKIPPED, value: kube-system}, {name: TOKEN, value: hush}]
          livenessProbe: {httpGet: {httpHeaders: [{name: Authorization, value: hush}]}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: outside}
webhooks: [{name: a.example.com, clientConfig: {url: 'https://hush@example.com/hush'}}]";

    fn input(bodies: impl IntoIterator<Item = Value>) -> Input {
        let documents = bodies.into_iter().map(|body| Document {
            body,
            origin: Origin::Cluster,
            default_namespace: "tools".into(),
        });
        Input { objects: read_objects(documents.collect()).unwrap(), ..Input::default() }
    }

    #[test]
    fn keeps_only_the_values_that_a_profile_reads() {
        let mut original =
            input(yaml::documents(CLUSTER, yaml::Detail::Whole).unwrap().into_iter().map(|(body, _)| body));
        original.settings.observed =
            Some(Arc::new(Observed { controllers_lead: true, ..Observed::default() }));
        let written = documents(&original);
        assert!(!written.iter().collect::<Value>().to_json().to_string().contains("hush"));

        let mut again = input(written);
        recognise(&mut again).unwrap();
        assert_eq!(again.settings.observed, original.settings.observed);
        let registered = |input: &Input| {
            let cluster = Cluster::new(input);
            cluster.workloads[0].programs[0]
                .registers
                .iter()
                .map(|object| object.body.clone())
                .collect::<Vec<_>>()
        };
        assert!(!registered(&original).is_empty());
        assert_eq!(registered(&again), registered(&original));
    }
}
