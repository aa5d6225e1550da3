//! Which requests a `match` or an `exclude` is about: <https://kyverno.io/docs/policy-types/cluster-policy/match-exclude/>

use super::kinds::KindSelector;
use super::wildcard::{fits, fits_one_of, value_fits};
use crate::cluster::Cluster;
use crate::model::{Operation, Selector, Truth};
use crate::request::Request;
use crate::value::{Path, Value, text};

/// A request, as far as matching reads it.
#[derive(Clone, Copy)]
pub(super) struct Candidate<'a> {
    pub cluster: &'a Cluster,
    pub request: &'a Request,
    pub operation: Operation,
    /// The new object, or else the old one.
    pub object: &'a Value,
    /// Whether it holds a pod template, and a rule that autogen has extended takes it for a `Pod`.
    pub stands_for_pod: bool,
}

/// The filters of a block, and whether all of them have to hold.
pub(super) fn filters(block: &Value) -> (&[Value], bool) {
    match (block["any"].items(), block["all"].items()) {
        ([], []) => (std::slice::from_ref(block), false),
        ([], all) => (all, true),
        (any, _) => (any, false),
    }
}

/// Whether a filter names the kind of `request`, or none.
pub(super) fn has_kind(filter: &Value, request: &Request, stands_for_pod: bool) -> bool {
    let kinds = filter["resources"]["kinds"].items();
    let mut selectors = kinds.iter().map(|kind| KindSelector::new(kind.str()));
    kinds.is_empty() || selectors.any(|it| if stands_for_pod { it.is_pod() } else { it.selects(request) })
}

impl Candidate<'_> {
    pub fn is_in(&self, block: &Value) -> Truth {
        match filters(block) {
            (all, true) => all.iter().fold(Truth::Yes, |all, filter| all.and(|| self.passes(filter))),
            (any, false) => any.iter().fold(Truth::No, |any, filter| any.or(|| self.passes(filter))),
        }
    }

    fn passes(&self, filter: &Value) -> Truth {
        let (resources, metadata) = (&filter["resources"], &self.object["metadata"]);
        let is_empty = |value: &Value| {
            value
                .entries()
                .iter()
                .all(|(_, it)| it.is_null() || matches!(it, Value::List(items) if items.is_empty()))
        };
        let operations = resources["operations"].items();
        if filter.is_null()
            || (is_empty(resources) && is_empty(&filter.with("resources", Value::Null)))
            || !has_kind(filter, self.request, self.stands_for_pod)
            || !(operations.is_empty() || operations.contains(&self.operation.to_string().into()))
        {
            return Truth::No;
        }
        let name = metadata["name"].or(&metadata["generateName"]);
        let listed = |list: &Value, test: &dyn Fn(&[Value]) -> Truth| {
            if list.items().is_empty() { Truth::Yes } else { test(list.items()) }
        };
        listed(&resources["namespaces"], &|patterns| fits_one_of(patterns, &(&self.request.namespace).into()))
            .and(|| resources["name"].as_str().map_or(Truth::Yes, |pattern| value_fits(pattern, &name)))
            .and(|| listed(&resources["names"], &|patterns| fits_one_of(patterns, &name)))
            .and(|| has_entries(&metadata["annotations"], &resources["annotations"]))
            .and(|| selects(&resources["selector"], &metadata["labels"]))
            .and(|| self.is_in_namespace(&resources["namespaceSelector"]))
            .and(|| listed(&filter["subjects"], &|subjects| self.is_by_one_of(subjects)))
            .and(|| listed(&filter["roles"], &|roles| has_role(self.cluster, self.request, roles)))
            .and(|| listed(&filter["clusterRoles"], &|roles| has_role(self.cluster, self.request, roles)))
    }

    fn is_in_namespace(&self, selector: &Value) -> Truth {
        match selector {
            Value::Null => Truth::Yes,
            _ if self.request.is_on_namespace() => Truth::No,
            _ if self.request.namespace.is_empty() => selects(selector, &Value::Null),
            _ => selects(selector, &self.cluster.namespace_labels(&self.request.namespace)),
        }
    }

    fn is_by_one_of(&self, subjects: &[Value]) -> Truth {
        subjects.iter().fold(Truth::No, |any, subject| any.or(|| is_by(self.request, subject)))
    }
}

fn is_by(request: &Request, subject: &Value) -> Truth {
    let name = subject["name"].str();
    match subject["kind"].str() {
        "ServiceAccount" => {
            is_named(request, &text!("system:serviceaccount:{}:{name}", subject["namespace"].str()))
        }
        "User" => is_named(request, name),
        "Group" => is_in_group(request, name),
        _ => Truth::No,
    }
}

fn user_field<'a>(request: &'a Request, field: &str) -> &'a Value {
    if matches!(request.user, Value::Unknown(_)) { &request.user } else { &request.user[field] }
}

pub(super) fn is_named(request: &Request, pattern: &str) -> Truth {
    value_fits(pattern, user_field(request, "username"))
}

pub(super) fn is_in_group(request: &Request, pattern: &str) -> Truth {
    match user_field(request, "groups") {
        Value::Unknown(unknown) => Truth::Unknown(unknown.what.clone()),
        groups => groups.items().iter().fold(Truth::No, |any, group| any.or(|| value_fits(pattern, group))),
    }
}

/// Whether the user is bound to one of `roles`, of which a Role is written `namespace:name`. The control plane is taken to
/// have only its own roles and those that the input binds. Anybody else may be bound elsewhere.
pub(super) fn has_role(cluster: &Cluster, request: &Request, roles: &[Value]) -> Truth {
    const GROUP: &str = "rbac.authorization.k8s.io";
    let username = match user_field(request, "username") {
        Value::Unknown(unknown) => unknown.prefix.as_deref().unwrap_or_default(),
        known => known.str(),
    };
    let own = match username.strip_prefix("system:serviceaccount:kube-system:") {
        Some(account) if account.ends_with("-controller") => Some(text!("system:controller:{account}")),
        _ if username.starts_with("system:node:") => Some("system:node".into()),
        _ => username.starts_with("system:kube-").then(|| username.into()),
    };
    let bindings = cluster.of_kind(GROUP, "ClusterRoleBinding").chain(cluster.of_kind(GROUP, "RoleBinding"));
    let is_bound = bindings.into_iter().any(|binding| {
        let (kind, name) = (binding.body["roleRef"]["kind"].str(), binding.body["roleRef"]["name"].str());
        let role = if kind == "Role" { text!("{}:{name}", binding.id.namespace) } else { name.into() };
        roles.contains(&role.into())
            && binding.body["subjects"].items().iter().any(|it| is_by(request, it) == Truth::Yes)
    });
    match own {
        _ if is_bound => Truth::Yes,
        Some(own) => roles.contains(&own.into()).into(),
        None => Truth::Unknown("the roles of whoever makes the write".into()),
    }
}

/// Whether `map` has an entry for each of `wanted`, whose keys and values may hold wildcards.
fn has_entries(map: &Value, wanted: &Value) -> Truth {
    wanted.entries().iter().fold(Truth::Yes, |all, (key, value)| {
        all.and(|| match map {
            Value::Unknown(unknown) => Truth::Unknown(unknown.what.clone()),
            _ => {
                let fitting = map.entries().iter().filter(|(name, _)| fits(key, name));
                fitting.fold(Truth::No, |any, (_, found)| any.or(|| value_fits(value.str(), found)))
            }
        })
    })
}

/// A selector whose `matchLabels` may hold wildcards. One that is not valid selects nothing.
pub(super) fn selects(selector: &Value, labels: &Value) -> Truth {
    let by_expressions = || match selector["matchExpressions"].items() {
        [] => Truth::Yes,
        _ => Selector::read(&selector.with("matchLabels", Value::Null), &Path::default())
            .map_or(Truth::No, |it| it.matches(labels)),
    };
    has_entries(labels, &selector["matchLabels"]).and(by_expressions)
}
