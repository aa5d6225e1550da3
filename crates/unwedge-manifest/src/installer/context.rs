//! What an installer is, and what it may look at.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path as FilePath, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use unwedge_core::finding::{Extent, Tally};
use unwedge_core::map;
use unwedge_core::model::{Document, Object, ObjectId, Origin};
use unwedge_core::value::{Path, Value, yaml};

use super::plan::Plan;
use super::references::{Lookup, References};
use crate::exclude::Exclusion;
use crate::helm::release::{ChartSource, Release};
use crate::helm::values::{Home, Layer};
use crate::helm::workshop::Workshop;
use crate::options::GitOps;
use crate::stand_in;
use crate::tool::RenderError;
use crate::tool::parallel::Memo;
use crate::unread::Obstacle;
use crate::unread::documents::SOPS_VALUE;

/// An installer.
#[derive(Debug)]
pub(crate) struct Definition {
    pub trigger: Trigger,
    /// Of two, the lower is read first, since it may bring the other's values or patch it.
    pub rank: u8,
    /// What it counts as, in the summary.
    pub tally: fn(&mut Extent) -> &mut Tally,
    /// A plan with no jobs means that it is no part of this cluster.
    pub plan: fn(&Context<'_>) -> Result<Plan, RenderError>,
}

#[derive(Debug)]
pub(crate) enum Trigger {
    /// An object of this group and kind.
    Object(&'static str, &'static str),
    File(fn(&FilePath) -> bool),
}

/// One object or file that says what to install, and what it may refer to.
pub(crate) struct Context<'a> {
    pub id: &'a ObjectId,
    pub body: &'a Value,
    pub origin: &'a Origin,
    /// The file that it is written in.
    pub file: &'a FilePath,
    pub documents: &'a [Document],
    pub references: &'a References<'a>,
    /// The sources that were rendered with a Secret's values.
    pub secret_sources: &'a BTreeSet<usize>,
    pub options: &'a GitOps,
    pub workshop: Workshop<'a>,
    pub exclusions: &'a [Exclusion],
    /// The plugins of Argo CD that the files of each checkout declare.
    pub plugins_in_files: &'a Memo<Vec<Value>>,
    /// Whether a Secret's values have gone into the plan.
    pub has_secrets: Cell<bool>,
    /// Those values.
    pub secret_values: RefCell<Vec<String>>,
    /// The references that it has followed.
    pub lookups: RefCell<Vec<Lookup>>,
    /// The objects without which the controller does not start.
    pub needs: RefCell<Vec<ObjectId>>,
    /// The paths that the object names in order not to install them.
    pub left_out: RefCell<Vec<PathBuf>>,
}

/// The entries of a ConfigMap or a Secret.
pub(crate) type Entries = BTreeMap<String, String>;

/// A reference to values in a ConfigMap or a Secret.
pub(super) struct Lent<'a> {
    pub kind: &'a str,
    pub name: &'a str,
    pub key: &'a str,
    pub is_optional: bool,
    /// Where the reference is written.
    pub field: Path,
}

pub(super) fn is_true(value: &Value) -> bool {
    *value == Value::Bool(true)
}

pub(super) fn namespace(name: &str, labels: Value) -> Value {
    map! { "apiVersion" => "v1", "kind" => "Namespace", "metadata" => map! { "name" => name, "labels" => labels } }
}

/// Helm labels the Namespace that it creates with its name.
pub(super) fn namespace_by_helm(name: &str) -> Value {
    namespace(name, map! { "name" => name })
}

pub(super) fn decoded(text: &str) -> Vec<u8> {
    STANDARD.decode(text.replace('\n', "")).unwrap_or_default()
}

/// What a ConfigMap or a Secret holds, with a stand-in for each value that is encrypted.
pub(crate) fn entries_of(object: &Value) -> Entries {
    let entry = |field: &str, key: &str, text: &str| match (field, object["kind"].str()) {
        _ if text.starts_with(SOPS_VALUE) => stand_in::of(key),
        ("data", "Secret") if !text.contains(stand_in::MARK) => {
            String::from_utf8_lossy(&decoded(text)).into_owned()
        }
        _ => text.to_owned(),
    };
    let all = ["data", "stringData"]
        .into_iter()
        .flat_map(|field| object[field].entries().iter().map(move |it| (field, it)));
    all.map(|(field, (key, value))| (key.to_string(), entry(field, key, value.str()))).collect()
}

impl<'a> Context<'a> {
    pub(super) fn spec(&self) -> &'a Value {
        &self.body["spec"]
    }

    pub(super) fn of_kind(&self, kind: &str) -> impl DoubleEndedIterator<Item = &'a Document> {
        self.documents.iter().filter(move |it| it.body["kind"].str() == kind)
    }

    /// The last object of this kind and name; in the GitOps object's namespace, unless one is given.
    pub(super) fn find(&self, kind: &str, namespace: &Value, name: &str) -> Option<&'a Document> {
        let found = self.look_up(kind, namespace.as_str().unwrap_or(&self.id.namespace), name)?;
        self.need(found);
        Some(found)
    }

    fn look_up(&self, kind: &str, namespace: &str, name: &str) -> Option<&'a Document> {
        let (found, lookup) = self.references.look_up([kind, namespace, name]);
        self.lookups.borrow_mut().push(lookup);
        found
    }

    fn need(&self, document: &Document) {
        self.needs.borrow_mut().extend(Object::new(document.clone()).ok().map(|object| object.id));
    }

    /// Notes that a Secret's `value` goes into the plan, unless it is only a stand-in.
    pub(super) fn take_secret(&self, value: &str) {
        if !stand_in::is_whole(value) {
            self.has_secrets.set(true);
            self.secret_values.borrow_mut().push(value.to_owned());
        }
    }

    pub(super) fn release(&self, source: ChartSource, name: &str, namespace: &str) -> Release {
        Release::new(source, name, namespace, self.workshop.options)
    }

    /// The entries of a ConfigMap or a Secret; none if not even its keys are known.
    pub(super) fn entries(&self, kind: &str, name: &str, is_optional: bool) -> Option<Entries> {
        let Some(document) = self.look_up(kind, &self.id.namespace, name) else {
            return is_optional.then(Entries::new);
        };
        if document.body["kind"].str() != kind {
            return entries_made_by(&document.body);
        }
        if !is_optional {
            self.need(document);
        }
        if matches!(&document.origin, Origin::File(place) if self.secret_sources.contains(&place.source)) {
            self.has_secrets.set(true);
        }
        let entries = entries_of(&document.body);
        if kind == "Secret" {
            entries.values().for_each(|value| self.take_secret(value));
        }
        Some(entries)
    }

    /// The entry that `lent` refers to; none if that may be absent, and is.
    pub(super) fn lent_text(&self, lent: &Lent<'_>) -> Result<Option<String>, Obstacle> {
        let Lent { kind, name, key, is_optional, .. } = *lent;
        match self.entries(kind, name, is_optional).map(|mut entries| entries.remove(key)) {
            Some(None) if !is_optional => Err(Obstacle::values(format!(
                "it takes values from the key {key}, which {name} does not have"
            ))),
            Some(text) => Ok(text),
            None => Ok(Some(stand_in::of(key))),
        }
    }

    /// The file of values that `release` borrows. Where they could be any, it is told so.
    pub(super) fn borrow(&self, lent: Lent<'_>, release: &mut Release) -> Result<Option<Layer>, Obstacle> {
        let Some(text) = self.lent_text(&lent)? else { return Ok(None) };
        let Lent { kind, name, key, field, .. } = lent;
        if stand_in::is_whole(&text) {
            release.hidden_values = Some(format!("{kind} {name}, whose content is not in the input"));
            return Ok(None);
        }
        let values = values_in(&text)
            .ok_or_else(|| Obstacle::values(format!("the values in {name} are not a YAML map")))?;
        let lender = self.references.look_up([kind, &self.id.namespace, name]).0;
        let home = match lender.filter(|_| kind == "ConfigMap") {
            Some(lender) => Home::ConfigMap {
                reference: field,
                origin: Box::new(lender.origin.clone()),
                key: key.to_owned(),
            },
            None => Home::Reference(field),
        };
        Ok(Some(Layer { home, values }))
    }
}

pub(super) fn values_in(text: &str) -> Option<Value> {
    Some(stand_in::for_encrypted(&yaml::parse(text).ok()?.or(map! {})))
        .filter(|it| matches!(it, Value::Map(_)))
}

/// The keys of the Secret that an ExternalSecret or a SealedSecret makes, if it lists them all.
fn entries_made_by(maker: &Value) -> Option<Entries> {
    let (spec, template) = (&maker["spec"], &maker["spec"]["target"]["template"]);
    let is_replaced = !template["data"].is_null() && template["mergePolicy"].str() != "Merge";
    let written = [&spec["encryptedData"], &spec["template"]["data"], &template["data"]]
        .into_iter()
        .flat_map(Value::entries);
    let keys = written
        .map(|(key, _)| key.as_str())
        .chain(spec["data"].items().iter().map(|it| it["secretKey"].str()));
    let are_all = template["templateFrom"].is_null() && (is_replaced || spec["dataFrom"].is_null());
    are_all.then(|| keys.map(|key| (key.to_owned(), stand_in::of(key))).collect())
}
