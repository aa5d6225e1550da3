//! The `match` of a constraint or a mutator.

use serde_json::Value;

use crate::engine::{Case, Installation, fits, texts};
use crate::object::Fields;

/// Whether the list at `pointer` has the namespace of the request. `None` for a cluster-scoped object.
pub(super) fn lists_namespace(owner: &Value, pointer: &str, case: &Case) -> Option<bool> {
    let subject = case.subject();
    let namespace = if subject.kind() == "Namespace" { subject.name() } else { case.namespace() };
    (!namespace.is_empty()).then(|| texts(owner, pointer).iter().any(|pattern| fits(pattern, namespace)))
}

/// An empty list allows anything.
fn allows(owner: &Value, pointer: &str, value: &str) -> bool {
    let list = texts(owner, pointer);
    list.is_empty() || list.contains(&"*") || list.contains(&value)
}

pub(super) fn matches(terms: &Value, installation: &Installation, case: &Case) -> bool {
    let subject = case.subject();
    let is_of_kind =
        |it: &Value| allows(it, "/apiGroups", subject.group()) && allows(it, "/kinds", subject.kind());
    let is_in_scope = match terms.text("/scope") {
        "Cluster" => case.namespace().is_empty(),
        "Namespaced" => !case.namespace().is_empty(),
        _ => true,
    };
    let name = terms.text("/name");
    let is_named = name.is_empty()
        || fits(name, subject.name())
        || (name.ends_with('*') && fits(name, subject.text("/metadata/generateName")));
    let namespace =
        if subject.kind() == "Namespace" { Some(subject) } else { installation.namespace(case.namespace()) };
    let selects =
        |field: &str, object: &Value| terms[field].is_null() || object.is_selected_by(&terms[field]);

    (terms.items("/kinds").is_empty() || terms.items("/kinds").iter().any(is_of_kind))
        && is_in_scope
        && is_named
        && (terms.items("/namespaces").is_empty()
            || lists_namespace(terms, "/namespaces", case) != Some(false))
        && lists_namespace(terms, "/excludedNamespaces", case) != Some(true)
        && selects("labelSelector", subject)
        && namespace.is_none_or(|namespace| selects("namespaceSelector", namespace))
        && terms["source"] != "Generated"
}

pub(super) fn is_mutated_by(mutator: &Value, installation: &Installation, case: &Case) -> bool {
    let (object, targets) = (&case.request["object"], mutator.items("/spec/applyTo"));
    let is_target = |it: &Value| allows(it, "/groups", object.group()) && allows(it, "/kinds", object.kind());
    object.is_object()
        && (targets.is_empty() || targets.iter().any(is_target))
        && matches(&mutator["spec"]["match"], installation, case)
}
