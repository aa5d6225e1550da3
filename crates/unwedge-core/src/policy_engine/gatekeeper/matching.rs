//! The `match` of a constraint or mutator:
//! <https://open-policy-agent.github.io/gatekeeper/website/docs/howto#the-match-field>

use crate::cel::Stop;
use crate::cluster::Cluster;
use crate::model::{Selector, Stage, Truth};
use crate::request::Request;
use crate::value::{Path, Value};

/// Where an object under review comes from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Source {
    /// It is that of the request.
    Original,
    /// An ExpansionTemplate has made it from that.
    Generated,
}

#[derive(Debug)]
pub(super) struct Match {
    written: Value,
    labels: Selector,
    namespace_labels: Selector,
}

impl Match {
    /// None if a selector is invalid, for which Gatekeeper refuses the policy.
    pub fn read(policy: &Value) -> Option<Self> {
        let path = Path::of("spec.match");
        Some(Self {
            written: policy.at(&path).clone(),
            labels: Selector::read(policy, &path.key("labelSelector")).ok()?,
            namespace_labels: Selector::read(policy, &path.key("namespaceSelector")).ok()?,
        })
    }

    /// Whether it is about this group and kind.
    pub fn covers_kind(&self, kind: &Value) -> bool {
        let lists = |list: &Value, wanted: &Value| {
            list.items().is_empty()
                || list.items().iter().any(|it| it.str() == "*" || it.str() == wanted.str())
        };
        let entries = self.written["kinds"].items();
        entries.is_empty()
            || entries
                .iter()
                .any(|it| lists(&it["kinds"], &kind["kind"]) && lists(&it["apiGroups"], &kind["group"]))
    }

    /// Whether it holds for `request`. A constraint matches by the old object too.
    pub fn holds(
        &self,
        cluster: &Cluster,
        request: &Request,
        stage: Stage,
        source: Source,
    ) -> Result<bool, Stop> {
        if !(self.covers_kind(&request.kind) && self.covers_source(source) && self.covers_place(request)) {
            return Ok(false);
        }
        let holds_for = |object: &Value| {
            if object.is_null() {
                return Truth::No;
            }
            let metadata = &object["metadata"];
            let is_unnamed = stage == Stage::Mutating && request.generates_name;
            self.labels
                .matches(&metadata["labels"])
                .and(|| self.selects_namespace(cluster, request, metadata))
                .and(|| self.covers_name(if is_unnamed { &Value::Null } else { &metadata["name"] }, metadata))
        };
        let old = if stage == Stage::Validating { &request.old_object } else { &Value::Null };
        match holds_for(&request.object).or(|| holds_for(old)) {
            Truth::Unknown(what) => Err(Stop::unknown(what)),
            known => Ok(known == Truth::Yes),
        }
    }

    fn covers_source(&self, source: Source) -> bool {
        match self.written["source"].str() {
            "Original" => source == Source::Original,
            "Generated" => source == Source::Generated,
            _ => true,
        }
    }

    /// What lives in no namespace passes every test of namespaces.
    fn covers_place(&self, request: &Request) -> bool {
        let is_in_scope = match self.written["scope"].str() {
            "Cluster" => request.is_cluster_scoped(),
            "Namespaced" => !request.is_cluster_scoped(),
            _ => true,
        };
        let (home, chosen) = (home(request), &self.written["namespaces"]);
        let is_chosen = chosen.items().is_empty() || is_among(home, chosen);
        is_in_scope
            && (home.is_empty() || (is_chosen && !is_among(home, &self.written["excludedNamespaces"])))
    }

    fn selects_namespace(&self, cluster: &Cluster, request: &Request, metadata: &Value) -> Truth {
        if request.is_on_namespace() {
            self.namespace_labels.matches(&metadata["labels"])
        } else if request.namespace.is_empty() || self.namespace_labels.terms.is_empty() {
            Truth::Yes
        } else {
            self.namespace_labels.matches(&cluster.namespace_labels(&request.namespace))
        }
    }

    fn covers_name(&self, name: &Value, metadata: &Value) -> Truth {
        let pattern = self.written["name"].str();
        if pattern.is_empty() {
            return Truth::Yes;
        }
        let by_start =
            || if pattern.ends_with('*') { fits(pattern, &metadata["generateName"]) } else { Truth::No };
        fits(pattern, name).or(by_start)
    }
}

/// The namespace that a request is in, or that it is on.
pub(super) fn home(request: &Request) -> &str {
    if request.is_on_namespace() {
        request.name.as_str().unwrap_or(&request.namespace)
    } else {
        &request.namespace
    }
}

/// Whether one of a list of patterns fits `name`.
pub(super) fn is_among(name: &str, patterns: &Value) -> bool {
    patterns.items().iter().any(|pattern| fits_text(pattern.str(), name))
}

/// A `*` counts at the start and at the end only.
fn fits_text(pattern: &str, name: &str) -> bool {
    match (pattern.strip_prefix('*'), pattern.strip_suffix('*')) {
        (Some(rest), Some(_)) => name.contains(rest.strip_suffix('*').unwrap_or(rest)),
        (Some(end), None) => name.ends_with(end),
        (None, Some(start)) => name.starts_with(start),
        (None, None) => name == pattern,
    }
}

fn fits(pattern: &str, name: &Value) -> Truth {
    let Value::Unknown(unknown) = name else { return fits_text(pattern, name.str()).into() };
    let start = unknown.prefix.as_deref().unwrap_or_default();
    if pattern.ends_with('*') && fits_text(pattern, start) {
        Truth::Yes
    } else if pattern.starts_with('*') || pattern.starts_with(start) {
        Truth::Unknown(unknown.what.clone())
    } else {
        Truth::No
    }
}

/// Whether an `applyTo` lists the group, version and kind of `request`, and its operation.
pub(super) fn applies_to(apply_to: &Value, request: &Request) -> bool {
    apply_to.items().iter().any(|entry| {
        let lists = |list: &str, part: &str| {
            entry[list].items().iter().any(|it| it.str() == request.kind[part].str())
        };
        lists("kinds", "kind")
            && lists("groups", "group")
            && lists("versions", "version")
            && lists_operation(&entry["operations"], request)
    })
}

/// No operations stand for all.
pub(super) fn lists_operation(operations: &Value, request: &Request) -> bool {
    let listed = operations.items();
    listed.is_empty() || listed.iter().any(|it| it.str() == "*" || it.str() == request.operation.to_string())
}
