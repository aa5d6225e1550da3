//! The server-side dry runs that would make the API server call a webhook.
//!
//! Only creations and updates of what kube-apiserver itself stores are proposed: an aggregated API server
//! might not honour `dryRun`, and a deletion is too much to risk on anything.

mod pods;
mod schema;

pub use pods::{Workloads, pods};

use std::sync::{Arc, LazyLock};

use crate::admission::{Request, passes_conditions};
use crate::cluster::Cluster;
use crate::map;
use crate::model::{
    Endpoint, NAME_LABEL, Operation, Operator, Rule, Scope, Selector, Truth, WebhookSpec, resources,
};
use crate::value::{Path, Text, Value, yaml};

/// The name of each object that a dry run creates.
const NAME: &str = "unwedge-dry-run";
/// How many resources are tried for each operation of a webhook.
const MOST_RESOURCES: usize = 3;

static OBJECTS: LazyLock<Value> =
    LazyLock::new(|| yaml::parse(include_str!("objects.yaml")).expect("the built-in objects are valid YAML"));

/// A kind of write that a webhook's rules and selectors cover.
#[derive(Clone, Debug)]
pub struct Target {
    /// A creation or an update.
    pub operation: Operation,
    /// The API group.
    pub group: Text,
    /// A version that the server has, and the rule covers.
    pub version: Text,
    /// The resource.
    pub resource: Text,
    /// `status`, or nothing.
    pub subresource: Text,
    /// The kind of its objects.
    pub kind: Text,
    /// The namespaces that the webhook selects, the likeliest first; a single empty name if the resource has none.
    pub namespaces: Arc<[Text]>,
    /// Labels by which the webhook selects an object.
    pub labels: Value,
}

/// A resource that the server has.
struct Served<'a> {
    group: &'a str,
    kind: &'a str,
    plural: Text,
    versions: Vec<&'a str>,
    is_namespaced: bool,
}

/// The writes by which to reach `webhook`, best first.
pub fn targets(cluster: &Cluster, webhook: &WebhookSpec) -> Vec<Target> {
    let (served, namespaces) = (served(cluster), selected_namespaces(cluster, webhook));
    let target = |resource: &Served<'_>, operation, subresource: &str| {
        let version = resource.versions.iter().find(|version| {
            webhook.rules.iter().any(|rule| resource.is_covered_by(rule, operation, version, subresource))
        })?;
        // For a Namespace, both selectors read the object's own labels.
        let own = (resource.kind == "Namespace").then_some(&webhook.namespace_selector);
        let target = Target {
            operation,
            group: resource.group.into(),
            version: (*version).into(),
            resource: resource.plural.clone(),
            subresource: subresource.into(),
            kind: resource.kind.into(),
            namespaces: if resource.is_namespaced { namespaces.clone() } else { [Text::default()].into() },
            labels: labels_for(own.into_iter().chain([&webhook.object_selector])),
        };
        // The answer to an update would hold the Secret's values.
        let would_read_secret = operation == Operation::Update && resource.kind == "Secret";
        (!target.namespaces.is_empty() && !would_read_secret).then_some(target)
    };
    let ways = [(Operation::Create, ""), (Operation::Update, ""), (Operation::Update, "status")];
    let each = ways.into_iter().flat_map(|(operation, subresource)| {
        served.iter().filter_map(move |it| target(it, operation, subresource)).take(MOST_RESOURCES)
    });
    each.collect()
}

fn served(cluster: &Cluster) -> Vec<Served<'_>> {
    let built_in = OBJECTS.items().iter().map(|object| {
        let ((group, version), kind) =
            (resources::split_api_version(object["apiVersion"].str()), object["kind"].str());
        let is_namespaced = resources::built_in(group, kind).is_some_and(|resource| resource.namespaced);
        Served { group, kind, plural: resources::plural(kind), versions: vec![version], is_namespaced }
    });
    let custom = cluster.crds().map(|crd| {
        let mut versions: Vec<&str> = crd.versions.iter().map(Text::as_str).collect();
        // The stored version needs no conversion webhook.
        versions.sort_by_key(|version| *version != crd.stored);
        Served {
            group: &crd.group,
            kind: &crd.kind,
            plural: crd.plural.clone(),
            versions,
            is_namespaced: crd.namespaced,
        }
    });
    built_in.chain(custom).collect()
}

impl Served<'_> {
    fn is_covered_by(&self, rule: &Rule, operation: Operation, version: &str, subresource: &str) -> bool {
        let fits = |pattern: &str, value: &str| pattern == "*" || pattern == value;
        let names_it = |entry: &Text| {
            let (resource, part) = entry.split_once('/').unwrap_or((entry, ""));
            fits(resource, &self.plural) && fits(part, subresource)
        };
        rule.operations.iter().any(|it| [Operation::Any, operation].contains(it))
            && rule.api_groups.iter().any(|it| fits(it, self.group))
            && rule.api_versions.iter().any(|it| fits(it, version))
            && rule.resources.iter().any(names_it)
            && (rule.scope == Scope::Any || (rule.scope == Scope::Namespaced) == self.is_namespaced)
    }
}

/// A user is likeliest to have rights in `default` and in the backend's own, and least likely in the system's.
fn selected_namespaces(cluster: &Cluster, webhook: &WebhookSpec) -> Arc<[Text]> {
    let all = cluster
        .of_kind("", "Namespace")
        .filter(|it| it.is_from_server() && it.body["metadata"]["deletionTimestamp"].is_null());
    let mut names: Vec<Text> = all.map(|namespace| namespace.id.name.clone()).collect();
    names.retain(|name| webhook.namespace_selector.matches(&cluster.namespace_labels(name)) == Truth::Yes);
    let is_home = |name: &Text| matches!(&webhook.endpoint, Endpoint::Service(service, _) if service.namespace == *name);
    names.sort_by_key(|name| (name != "default", !is_home(name), name.starts_with("kube-")));
    names.into()
}

fn labels_for<'a>(selectors: impl Iterator<Item = &'a Selector>) -> Value {
    let terms = selectors.flat_map(|selector| &selector.terms).filter(|term| term.key != NAME_LABEL);
    terms.fold(map! {}, |labels, term| match term.operator {
        Operator::In => labels.with(&term.key, term.values.first()),
        Operator::Exists => labels.with(&term.key, labels[term.key.as_str()].or("true")),
        Operator::NotIn | Operator::DoesNotExist => labels,
    })
}

impl Target {
    /// Whether [`new_object`](Self::new_object) needs the resource's CustomResourceDefinition.
    pub fn is_custom(&self) -> bool {
        resources::built_in(&self.group, &self.kind).is_none()
    }

    /// The least object of this kind, without a namespace.
    pub fn new_object(&self, crd: &Value) -> Value {
        let built_in =
            OBJECTS.items().iter().find(|object| !self.is_custom() && object["kind"].str() == self.kind);
        let schema = &crd.at(&Path::of("spec.versions").named(&self.version))["schema"]["openAPIV3Schema"];
        built_in.cloned().unwrap_or_else(|| schema::least_object(schema)).merged(&map! {
            "apiVersion" => resources::api_version(&self.group, &self.version),
            "kind" => &self.kind,
            "metadata" => map! { "name" => NAME, "labels" => &self.labels },
        })
    }

    /// Whether `webhook` is surely called when `user` writes `object` in place of `stored`.
    pub fn reaches(
        &self,
        webhook: &WebhookSpec,
        object: &Value,
        stored: &Value,
        user: Option<&Value>,
    ) -> bool {
        let metadata = &object["metadata"];
        let (name, labels) = (&metadata["name"], &metadata["labels"]);
        let is_namespace = self.group.is_empty() && self.kind == "Namespace";
        let is_selected = webhook.object_selector.matches(labels) == Truth::Yes
            && match is_namespace {
                true => webhook.namespace_selector.matches(&labels.with(NAME_LABEL, name)) == Truth::Yes,
                false => self.namespaces.iter().any(|it| it == metadata["namespace"].str()),
            };
        let review = map! {
            "operation" => self.operation.to_string(),
            "resource" => map! { "group" => &self.group, "version" => &self.version, "resource" => &self.resource },
            "kind" => map! { "group" => &self.group, "version" => &self.version, "kind" => &self.kind },
            "subResource" => &self.subresource,
            "namespace" => if is_namespace { name } else { &metadata["namespace"] },
            "name" => name,
            "userInfo" => user,
            "object" => object,
            "oldObject" => stored,
            "dryRun" => true,
        };
        is_selected && Request::from_review(&review).is_ok_and(|request| passes_conditions(webhook, &request))
    }
}
