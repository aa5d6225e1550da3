//! Copies out of each object the fields that `fields.yaml` lists, and those that an expression names.

use std::sync::LazyLock;

use unwedge_core::cel::Vocabulary;
use unwedge_core::cluster::Cluster;
use unwedge_core::model::{Object, resources};
use unwedge_core::value::{Text, Value, yaml};
use unwedge_core::vocabulary::{self, ANNOTATIONS, SETTINGS};

use super::settings::Settings;
use super::text::{self, REDACTED};
use crate::read::machinery::of_store;

/// Stands for a value that an expression may read, and that was left out. It is loaded as an unknown one.
pub(super) const WITHHELD: &str = "unwedge-withheld";

static FIELDS: LazyLock<Value> =
    LazyLock::new(|| yaml::parse(include_str!("fields.yaml")).expect("the list of fields is valid"));

/// The shape that `shapes` gives to `name`.
fn shape_of<'a>(shapes: &'a Value, name: &str) -> Option<&'a Value> {
    let listed = shapes.entries().iter().find(|(names, _)| names.split(' ').any(|it| it == name));
    listed.map(|(_, shape)| shape).or(shapes.get("*"))
}

/// `value` with each entry changed, or left out where `change` gives none.
fn each_entry(value: &Value, change: impl Fn(&str, &Value) -> Option<Value>) -> Value {
    Value::map(value.entries().iter().filter_map(|(key, it)| Some((key.clone(), change(key, it)?))))
}

/// What is read in one cluster.
pub(super) struct Filter<'a> {
    cluster: &'a Cluster,
    /// The words of its webhooks' and policies' expressions.
    gates: Vocabulary,
    /// The words of its programs' profiles.
    profiles: Vocabulary,
    drivers: Vec<&'a str>,
}

/// The same for one object.
struct Copier<'a> {
    filter: &'a Filter<'a>,
    settings: Option<Settings<'a>>,
    is_built_in: bool,
    /// Whether a policy gets it as its parameter, so that the values which it names are read too.
    is_parameter: bool,
}

impl<'a> Filter<'a> {
    pub fn of(cluster: &'a Cluster) -> Self {
        let mut profiles = Vocabulary::default();
        let programs = cluster.workloads().flat_map(|(_, workload)| &workload.programs);
        for Vocabulary { names, fragments } in programs.map(|program| program.profile.vocabulary()) {
            profiles.names.extend(names);
            profiles.fragments.extend(fragments);
        }
        Self {
            cluster,
            gates: vocabulary::of_gates(cluster),
            profiles,
            drivers: vocabulary::driver_names(cluster),
        }
    }

    /// What a snapshot holds of `object`.
    pub fn body(&self, object: &Object) -> Value {
        let (cluster, workload) = (self.cluster, self.cluster.workload(&object.id));
        let copier = Copier {
            filter: self,
            settings: workload.map(|id| Settings::of(cluster, &cluster[id], &self.drivers)),
            is_built_in: resources::is_built_in_group(&object.id.group),
            is_parameter: vocabulary::is_parameter(cluster, object),
        };
        // A script may hold anything, so its waits are stated anew.
        let waits = workload.into_iter().flat_map(|id| vocabulary::waits(cluster, id));
        waits.fold(copier.of_object(&object.body), |body, (field, wait)| {
            body.with_at(field, body.at(field).extended([wait.into()]))
        })
    }
}

impl Copier<'_> {
    fn of_object(&self, body: &Value) -> Value {
        let group = resources::split_api_version(body["apiVersion"].str()).0;
        let listed = shape_of(&FIELDS["kinds"][group], body["kind"].str());
        each_entry(body, |key, value| match (shape_of(&FIELDS["common"], key), listed) {
            (Some(shape), _) => Some(self.in_shape(shape, value)),
            (None, Some(shapes)) => self.field(shapes, key, value),
            (None, None) if self.is_parameter => self.for_gates(key, value),
            (None, None) => self.for_profiles(key, value).or_else(|| self.for_gates(key, value)),
        })
    }

    fn field(&self, shapes: &Value, key: &str, value: &Value) -> Option<Value> {
        match shape_of(shapes, key) {
            Some(shape) => Some(self.in_shape(shape, value)),
            None => self.for_gates(key, value),
        }
    }

    fn in_shape(&self, shape: &Value, value: &Value) -> Value {
        match (shape.str(), value, &self.settings) {
            // For a structure in which the API has no place for free text, such as a selector.
            ("whole", ..) => value.clone(),
            ("arguments", Value::List(items), Some(settings)) => settings.arguments(items),
            (_, Value::List(items), _) => items.iter().map(|item| self.in_shape(shape, item)).collect(),
            (_, Value::Bool(_) | Value::Null, _) => value.clone(),
            ("", Value::Map(_), _) => each_entry(value, |key, it| self.field(shape, key, it)),
            // Only that the field is there is read.
            ("presence", Value::Map(_), _) => each_entry(value, |key, it| self.for_gates(key, it)),
            ("annotations", Value::Map(_), _) => each_entry(value, |key, it| self.annotation(key, it)),
            ("variable", Value::Map(_), Some(settings)) => settings.variable(value),
            ("config", Value::Map(_), _) => each_entry(value, |key, it| Some(self.config_entry(key, it))),
            ("store", Value::Map(_), _) => of_store("", value),
            ("address", Value::Text(it), _) => text::address(it).into(),
            ("api-path", Value::Text(it), _) => text::api_path(it).into(),
            ("route-path", Value::Text(it), _) => text::route_path(it).into(),
            ("traefik-rule", Value::Text(it), _) => text::traefik_rule(it).into(),
            ("value", other, _) if !matches!(other, Value::Map(_)) => value.clone(),
            _ => REDACTED.into(),
        }
    }

    /// A policy may look for a key by a pattern, so every key stays.
    fn annotation(&self, key: &str, value: &Value) -> Option<Value> {
        let Filter { gates, profiles, .. } = self.filter;
        Some(match value.as_str() {
            Some(written) if ANNOTATIONS.contains(&key) && key.starts_with("unwedge/") => written.into(),
            Some(written) if ANNOTATIONS.contains(&key) || profiles.names.contains(key) => {
                text::setting(written).into()
            }
            Some(written) if gates.names.contains(key) => whole_or_withheld(written),
            _ => REDACTED.into(),
        })
    }

    /// A field that is not listed stays if an expression names it, or that expression would fail on its absence.
    fn for_gates(&self, key: &str, value: &Value) -> Option<Value> {
        self.filter.gates.names.contains(key).then(|| self.named_by_gates(value))
    }

    /// A text stays only if the expression holds it too, or if it is a parameter with no credentials in it.
    fn named_by_gates(&self, value: &Value) -> Value {
        let is_known = |text: &str| text.is_empty() || self.filter.gates.names.contains(text);
        match value {
            Value::List(items) => items.iter().map(|item| self.named_by_gates(item)).collect(),
            Value::Map(entries) if entries.is_empty() || entries.iter().any(|(key, _)| is_known(key)) => {
                each_entry(value, |key, it| self.for_gates(key, it))
            }
            Value::Map(_) => WITHHELD.into(),
            Value::Text(text) if is_known(text) => value.clone(),
            Value::Text(text) if self.is_parameter => whole_or_withheld(text),
            Value::Text(_) => WITHHELD.into(),
            Value::Bool(_) | Value::Null => value.clone(),
            _ if self.is_built_in || self.is_parameter => value.clone(),
            _ => WITHHELD.into(),
        }
    }

    /// A field of a program's own settings stays if its profile names it.
    fn for_profiles(&self, key: &str, value: &Value) -> Option<Value> {
        match shape_of(&FIELDS["settings"], key) {
            _ if !self.filter.profiles.names.contains(key) => None,
            Some(shape) => Some(self.in_shape(shape, value)),
            None => Some(self.named_by_profiles(value)),
        }
    }

    fn named_by_profiles(&self, value: &Value) -> Value {
        match value {
            Value::Map(_) if !value["kind"].is_null() && !value["metadata"].is_null() => {
                self.of_object(value)
            }
            Value::Map(_) => each_entry(value, |key, it| self.for_profiles(key, it)),
            Value::List(items) => items.iter().map(|item| self.named_by_profiles(item)).collect(),
            Value::Text(written) => text::setting(written).into(),
            _ => value.clone(),
        }
    }

    /// An entry of a ConfigMap. One that is a file of settings is filtered in turn, and written as JSON.
    fn config_entry(&self, key: &str, value: &Value) -> Value {
        let (written, profiles) = (value.str(), &self.filter.profiles);
        if self.is_parameter {
            return self.for_gates(key, value).unwrap_or(WITHHELD.into());
        }
        // A kubeconfig says where a program finds the API server.
        let server = written.lines().find_map(|line| line.trim().strip_prefix("server: "));
        if let Some(server) = server.filter(|_| !profiles.names.contains(key)) {
            return format!("server: {}", text::address(server)).into();
        }
        let is_named = SETTINGS.contains(&key) || profiles.names.contains(key);
        let file = yaml::parse(written).unwrap_or(Value::from(written));
        let kept = match file {
            Value::Map(_) | Value::List(_) if is_named => self.for_profiles(key, &file).unwrap_or_default(),
            Value::Map(_) if !file["metadata"].is_null() => self.of_object(&file),
            _ if is_named && !written.trim().contains('\n') => return text::setting(written).into(),
            _ => return format!("{REDACTED}{}", mentioned(profiles, written)).into(),
        };
        let mentioned =
            Some(mentioned(profiles, written)).filter(|it| !it.is_empty() && kept.items().is_empty());
        mentioned.map_or(kept.clone(), |it| kept.with(REDACTED, it)).to_json().to_string().into()
    }
}

/// A text that an expression reads whole, unless it is an address with more than a host, which may be a token.
fn whole_or_withheld(written: &str) -> Value {
    let is_safe = !written.contains("://") || text::address(written) == written.trim_end_matches('/');
    if is_safe { written.into() } else { WITHHELD.into() }
}

/// The words that a profile looks for, as far as `text` holds them.
fn mentioned(profiles: &Vocabulary, text: &str) -> String {
    let found = profiles.fragments.iter().map(Text::as_str).filter(|word| text.contains(word));
    found.map(|word| format!(" {word}")).collect()
}
