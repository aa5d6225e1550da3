//! Copies out of an object the fields that are listed, and those that an expression names.

use super::settings::Settings;
use super::shapes::{self, LISTED, READ, lists, shape_of};
use super::text::{self, REDACTED, mentioned};
use super::{Reads, gates, stores};
use crate::cel::Vocabulary;
use crate::derive::programs::api_server::kubeconfig_server;
use crate::derive::stated::schedulers;
use crate::model::{Image, Object, ObjectId, resources};
use crate::value::{Value, yaml};

/// Stands for a value that an expression may read, and that was left out. It is loaded as an unknown one.
pub const WITHHELD: &str = "unwedge-withheld";

static NO_WORDS: Vocabulary =
    Vocabulary { names: std::collections::BTreeSet::new(), fragments: std::collections::BTreeSet::new() };

/// What an object is cut down for.
#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    /// To be held while a live cluster is analysed.
    Memory,
    /// To be handed on.
    Snapshot,
    /// To see which of its values could change a verdict. One that is only compared with others like it could not.
    Verdicts,
}

/// `value` with each entry changed, or left out where `change` gives none.
fn each_entry(value: &Value, change: impl Fn(&str, &Value) -> Option<Value>) -> Value {
    Value::map(value.entries().iter().filter_map(|(key, it)| Some((key.clone(), change(key, it)?))))
}

/// Cuts down one object.
pub(super) struct Cutter<'a> {
    purpose: Purpose,
    /// None before the cluster is known.
    reads: Option<&'a Reads<'a>>,
    settings: Option<Settings<'a>>,
    is_built_in: bool,
    /// Whether a policy gets it as its parameter, so that the values which it names are read too.
    is_parameter: bool,
    use_of_data: UseOfData,
}

/// Who reads the entries of a ConfigMap.
#[derive(Clone, Copy, PartialEq)]
enum UseOfData {
    /// Nobody, or only the reader of waits.
    None,
    /// The readers of machinery, which look for the API server's address in what it mounts.
    Mounted,
    /// A profile, which asks for it.
    Profile,
}

impl Reads<'_> {
    /// What a snapshot holds of `object`.
    pub fn for_snapshot(&self, object: &Object) -> Value {
        self.cutter(object, Purpose::Snapshot).of_object(&object.body)
    }

    pub(super) fn for_verdicts(&self, object: &Object) -> Value {
        self.cutter(object, Purpose::Verdicts).of_object(&object.body)
    }

    fn cutter(&self, object: &Object, purpose: Purpose) -> Cutter<'_> {
        let cluster = self.cluster;
        Cutter {
            purpose,
            reads: Some(self),
            settings: cluster
                .workload(&object.id)
                .map(|id| Settings::of(cluster, &cluster[id], &self.drivers)),
            is_built_in: resources::is_built_in_group(&object.id.group),
            is_parameter: gates::is_parameter(cluster, object),
            use_of_data: self.use_of_data(&object.id),
        }
    }

    fn use_of_data(&self, id: &ObjectId) -> UseOfData {
        let is_asked_for = |namespace: &str| {
            [id.name.as_str(), ""]
                .iter()
                .any(|name| self.asked_for.contains(&ObjectId::of(&id.kind, namespace, name)))
        };
        if is_asked_for(&id.namespace) || is_asked_for("") {
            UseOfData::Profile
        } else if self.mounted_by_machinery.contains(id) {
            UseOfData::Mounted
        } else {
            UseOfData::None
        }
    }
}

impl Cutter<'_> {
    /// The fields of `body` that `shape` lists, and all of its metadata.
    pub fn in_memory(shape: &Value, body: &Value) -> Value {
        let cutter = Cutter {
            purpose: Purpose::Memory,
            reads: None,
            settings: None,
            is_built_in: false,
            is_parameter: false,
            use_of_data: UseOfData::None,
        };
        each_entry(body, |key, value| match shape_of(&LISTED["common"], key) {
            Some(_) => Some(value.clone()),
            None => cutter.field(shape, key, value),
        })
    }

    fn gates(&self) -> &Vocabulary {
        self.reads.map_or(&NO_WORDS, |reads| &reads.gates)
    }

    fn profiles(&self) -> &Vocabulary {
        self.reads.map_or(&NO_WORDS, |reads| &reads.profiles)
    }

    fn of_object(&self, body: &Value) -> Value {
        let group = resources::split_api_version(body["apiVersion"].str()).0;
        let listed = self
            .reads
            .and_then(|it| shapes::of_kind(&it.cluster.settings.profiles, group, body["kind"].str()));
        let listed = listed.as_ref().map(resolved);
        each_entry(body, |key, value| match (shape_of(&LISTED["common"], key), listed) {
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
        let shape = resolved(shape);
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
            ("named-by-profiles", Value::Map(_), _) => self.named_by_profiles(value),
            ("value", other, _) if !matches!(other, Value::Map(_)) => value.clone(),
            ("image", Value::Text(image), _) if self.purpose == Purpose::Verdicts => {
                // A program is known by the last part of its image's name.
                Image::parse(image).name().into()
            }
            _ if self.purpose == Purpose::Verdicts => REDACTED.into(),
            ("store", Value::Map(_), _) => stores::cut("", value),
            ("name" | "image", other, _) if !matches!(other, Value::Map(_)) => value.clone(),
            (word, Value::Text(written), _) => self.part_of_text(word, written).into(),
            _ => REDACTED.into(),
        }
    }

    fn part_of_text(&self, shape: &str, written: &str) -> String {
        match (shape, shape.strip_prefix("only ")) {
            ("address", _) => text::address(written),
            ("route-path", _) | (_, Some(_)) if self.purpose == Purpose::Memory => written.to_owned(),
            ("route-path", _) => text::route_path(written),
            ("api-path", _) => text::api_path(written),
            (_, Some(pattern)) => text::matching(pattern, written),
            _ => REDACTED.into(),
        }
    }

    /// A policy may look for a key by a pattern, so every key stays.
    fn annotation(&self, key: &str, value: &Value) -> Option<Value> {
        let (gates, profiles) = (self.gates(), self.profiles());
        let is_listed = shapes::is_listed_annotation(key);
        Some(match value.as_str() {
            Some(written) if is_listed && key.starts_with("unwedge/") => written.into(),
            Some(written) if is_listed || profiles.names.contains(key) => text::setting(written).into(),
            Some(written) if gates.names.contains(key) => whole_or_withheld(written),
            _ => REDACTED.into(),
        })
    }

    /// A field that is not listed stays if an expression names it, or that expression would fail on its absence.
    fn for_gates(&self, key: &str, value: &Value) -> Option<Value> {
        self.gates().names.contains(key).then(|| self.named_by_gates(value))
    }

    /// A text stays only if the expression holds it too, or if it is a parameter with no credentials in it.
    fn named_by_gates(&self, value: &Value) -> Value {
        let is_known = |text: &str| text.is_empty() || self.gates().names.contains(text);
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
        match shape_of(&LISTED["inSettings"], key) {
            _ if !self.profiles().names.contains(key) => None,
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
        let written = value.str();
        if let names @ [_, ..] = schedulers::names_in(written).as_slice() {
            return schedulers::file_of(names).into();
        }
        let profiles = match self.use_of_data {
            _ if self.is_parameter => return self.for_gates(key, value).unwrap_or(WITHHELD.into()),
            UseOfData::None => return REDACTED.into(),
            UseOfData::Mounted => &NO_WORDS,
            UseOfData::Profile => self.profiles(),
        };
        if let Some(server) = kubeconfig_server(written).filter(|_| !profiles.names.contains(key)) {
            return format!("server: {}", text::address(server)).into();
        }
        let is_named = lists(&READ["settings"], key) || profiles.names.contains(key);
        let file = yaml::parse(written).unwrap_or(Value::from(written));
        let kept = match file {
            Value::Map(_) | Value::List(_) if is_named => self.for_profiles(key, &file).unwrap_or_default(),
            Value::Map(_) if !file["metadata"].is_null() && self.use_of_data == UseOfData::Profile => {
                self.of_object(&file)
            }
            _ if is_named && !written.trim().contains('\n') => {
                let value = text::setting(written);
                let rest = written.strip_prefix(&value).unwrap_or_default();
                return format!("{value}{}", mentioned(profiles, rest)).into();
            }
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

/// `pod` and `container` stand for what all readers list under those keys.
fn resolved(shape: &Value) -> &Value {
    if matches!(shape.str(), "pod" | "container") { &READ[shape.str()] } else { shape }
}
