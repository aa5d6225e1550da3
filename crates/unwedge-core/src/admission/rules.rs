//! The tests that webhooks and policies share: selectors, rules and equivalent resources.

use super::{Admission, Request};
use crate::cluster::Cluster;
use crate::model::{Operation, Rule, Scope, Selector, Truth, resources};
use crate::value::{Text, Value};

pub(super) fn namespace_labels(cluster: &Cluster, request: &Request) -> Option<Value> {
    // For a Namespace being written the new labels count, since the stored ones may be about to change.
    let writes_namespace = request.is_on_namespace()
        && request.subresource.is_empty()
        && matches!(request.operation, Operation::Create | Operation::Update);
    if writes_namespace {
        return Some(request.object["metadata"]["labels"].clone());
    }
    if request.is_on_namespace() && !request.old_object.is_null() {
        return Some(request.old_object["metadata"]["labels"].clone());
    }
    (!request.namespace.is_empty()).then(|| cluster.namespace_labels(&request.namespace))
}

pub(super) fn equivalents(cluster: &Cluster, request: &Request) -> Vec<(Text, Text)> {
    let custom = cluster.crds().find(|it| it.plural == request.resource && it.group == request.group);
    let mut all = match custom {
        Some(definition) => {
            definition.versions.iter().map(|version| (definition.group.clone(), version.clone())).collect()
        }
        None => resources::equivalents(&request.group, &request.resource, cluster.version),
    };
    all.retain(|(group, version)| (group, version) != (&request.group, &request.version));
    all
}

/// The group and version under which a rule fits, if that is not the request's own.
pub(crate) type Converted<'a> = Option<&'a (Text, Text)>;

impl Admission<'_> {
    pub(super) fn selects_namespace(&self, selector: &Selector) -> Truth {
        self.namespace_labels.as_ref().map_or(Truth::Yes, |labels| selector.matches(labels))
    }

    pub(super) fn selects_object(&self, selector: &Selector) -> Truth {
        if selector.terms.is_empty() {
            return Truth::Yes;
        }
        // CONNECT options have no metadata at all, so not even `DoesNotExist` selects them.
        let selects = |object: &Value| {
            if object.is_null() || self.request.operation == Operation::Connect {
                Truth::No
            } else {
                selector.matches(&object["metadata"]["labels"])
            }
        };
        selects(&self.request.object).or(|| selects(&self.request.old_object))
    }

    /// Whether any rule fits, and under which version. Names are not compared.
    pub(super) fn matching_version(&self, rules: &[Rule], try_equivalents: bool) -> Option<Converted<'_>> {
        let request = self.request;
        if rules.iter().any(|rule| fits(rule, request, &request.group, &request.version)) {
            return Some(None);
        }
        let others = || self.equivalents.iter().filter(|_| try_equivalents);
        rules
            .iter()
            .find_map(|rule| others().find(|(group, version)| fits(rule, request, group, version)))
            .map(Some)
    }
}

fn fits(rule: &Rule, request: &Request, group: &str, version: &str) -> bool {
    fits_resource(rule, request)
        && fits_operation(rule, request)
        && lists(&rule.api_groups, group)
        && lists(&rule.api_versions, version)
        && fits_scope(rule, request)
}

fn lists(allowed: &[Text], value: &str) -> bool {
    allowed.iter().any(|entry| entry == "*" || entry == value)
}

fn fits_operation(rule: &Rule, request: &Request) -> bool {
    rule.operations.iter().any(|operation| [Operation::Any, request.operation].contains(operation))
}

fn fits_scope(rule: &Rule, request: &Request) -> bool {
    rule.scope == Scope::Any || (rule.scope == Scope::Cluster) == request.is_cluster_scoped()
}

/// `pods/*` covers bare `pods` too, since `*` also matches the empty subresource.
fn fits_resource(rule: &Rule, request: &Request) -> bool {
    rule.resources.iter().any(|entry| {
        let (resource, subresource) = entry.split_once('/').unwrap_or((entry, ""));
        (resource == "*" || resource == request.resource)
            && (subresource == "*" || subresource == request.subresource)
    })
}

/// Reviews are answered and never stored.
pub(super) fn is_review(request: &Request) -> bool {
    matches!(request.group.as_str(), "authentication.k8s.io" | "authorization.k8s.io")
        && request.resource.ends_with("reviews")
}

pub(super) fn is_on_admission_object(request: &Request, resource_part: &str) -> bool {
    request.group == resources::ADMISSION_GROUP && request.resource.contains(resource_part)
}
