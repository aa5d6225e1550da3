//! The objects that a GitOps object refers to by name, such as its source or its variables.

use std::collections::HashMap;
use std::sync::OnceLock;

use unwedge_core::model::Document;
use unwedge_core::value::{Text, Value};

/// The fields by which an object that is referred to bears on a plan.
const READ_FIELDS: [&str; 3] = ["spec", "data", "stringData"];

/// Each object by its kind, namespace and name. A Secret that is absent leads to what makes it.
pub(crate) struct References<'a> {
    by_name: HashMap<[&'a str; 3], &'a Document>,
    /// The plugins of Argo CD that the same objects declare, once an Application has asked.
    pub(super) plugins: OnceLock<Vec<Value>>,
}

/// A reference that a plan has followed, and what was there.
#[derive(Debug)]
pub(crate) struct Lookup {
    key: [Text; 3],
    found: Option<Value>,
}

impl<'a> References<'a> {
    pub fn among(documents: &'a [Document]) -> Self {
        let mut by_name = HashMap::new();
        for document in documents {
            let (body, metadata) = (&document.body, &document.body["metadata"]);
            let (kind, name) = (body["kind"].str(), metadata["name"].str());
            let namespace = metadata["namespace"].as_str().unwrap_or(&document.default_namespace);
            by_name.insert([kind, namespace, name], document);
            if matches!(kind, "ExternalSecret" | "SealedSecret") {
                let made = body["spec"]["target"]["name"].as_str().unwrap_or(name);
                by_name.entry(["Secret", namespace, made]).or_insert(document);
            }
        }
        Self { by_name, plugins: OnceLock::new() }
    }

    pub(super) fn look_up(&self, key: [&str; 3]) -> (Option<&'a Document>, Lookup) {
        let found = self.by_name.get(&key).copied();
        (found, Lookup { key: key.map(Text::from), found: found.map(|it| it.body.clone()) })
    }

    /// Whether `lookup` would now find something else. What has only gone is about to be rendered again.
    pub fn has_changed(&self, lookup: &Lookup) -> bool {
        let Some(now) = self.by_name.get(&lookup.key.each_ref().map(Text::as_str)) else { return false };
        lookup
            .found
            .as_ref()
            .is_none_or(|then| READ_FIELDS.iter().any(|field| then[*field] != now.body[*field]))
    }
}
