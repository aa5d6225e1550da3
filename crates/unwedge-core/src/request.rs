//! A write, as admission sees it.

use std::cell::OnceCell;

use serde::Deserialize;

use crate::cel::{Bindings, Stop};
use crate::map;
use crate::model::{ObjectId, Operation, STAND_IN_MARK, Stage, resources};
use crate::value::{FieldError, Path, Text, Value, text};

/// The attributes of one request.
#[derive(Clone, Debug)]
pub struct Request {
    /// What it does.
    pub operation: Operation,
    /// The resource's API group.
    pub group: Text,
    /// The resource's API version.
    pub version: Text,
    /// The resource.
    pub resource: Text,
    /// The subresource, or nothing.
    pub subresource: Text,
    /// Group, version and kind of the object, which for a subresource may be of another group.
    pub kind: Value,
    /// Empty for a cluster-scoped object, except that a Namespace is in itself.
    pub namespace: Text,
    /// Null in a collection delete.
    pub name: Value,
    /// `username` and `groups`.
    pub user: Value,
    /// Whether whoever applies the manifests makes it, for whom `user` only stands in.
    pub is_by_person: bool,
    /// The workload of a live cluster whose pod it creates, of which that cluster may have shown the answer.
    pub pod_of: Option<ObjectId>,
    /// The new object; null on delete.
    pub object: Value,
    /// The stored object; null on create.
    pub old_object: Value,
    /// Whether the server generates the name, which it does between the two stages.
    pub generates_name: bool,
    /// Whether its namespace has been deleted, which a policy can read off `namespaceObject`.
    pub is_in_terminating_namespace: bool,
    /// Whether nothing is stored.
    pub dry_run: bool,
    /// The `options`, if they are not the defaults.
    pub options: Value,
    pub(crate) bindings: [OnceCell<Bindings>; 2],
}

#[derive(Deserialize)]
struct GroupVersionResource {
    #[serde(default)]
    group: Text,
    version: Text,
    resource: Text,
}

impl Request {
    /// Reads the `request` of an AdmissionReview.
    pub fn from_review(request: &Value) -> Result<Self, FieldError> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Written {
            operation: Operation,
            resource: GroupVersionResource,
            request_resource: Option<GroupVersionResource>,
            #[serde(default)]
            sub_resource: Text,
            #[serde(default)]
            namespace: Text,
            name: Option<Text>,
            #[serde(default)]
            dry_run: bool,
        }
        let written: Written = request.parse()?;
        if written.operation == Operation::Any {
            return Err(FieldError::new(Path::of("operation"), "expected CREATE, UPDATE, DELETE or CONNECT"));
        }
        let resource = written.request_resource.unwrap_or(written.resource);
        Ok(Self {
            operation: written.operation,
            group: resource.group,
            version: resource.version,
            resource: resource.resource,
            subresource: written.sub_resource,
            kind: request["requestKind"].or(&request["kind"]).or(Value::opaque("the request's kind")),
            namespace: written.namespace,
            name: written.name.filter(|name| !name.is_empty()).into(),
            user: request["userInfo"].or(Value::opaque("the request's userInfo")),
            is_by_person: false,
            pod_of: None,
            object: request["object"].clone(),
            old_object: request["oldObject"].clone(),
            generates_name: written.operation == Operation::Create
                && !request["object"]["metadata"]["generateName"].is_null(),
            is_in_terminating_namespace: false,
            dry_run: written.dry_run,
            options: request["options"].clone(),
            bindings: Default::default(),
        })
    }

    /// The same request with another object.
    #[must_use]
    pub fn with_object(&self, object: Value) -> Self {
        Self { object, bindings: Default::default(), ..self.clone() }
    }

    /// The same request by somebody who is not known. A policy may well tell an administrator from a GitOps controller.
    pub(crate) fn by_anybody(&self) -> Self {
        let somebody = Value::unknown_text("who applies it", "");
        let groups = crate::list![&somebody, "system:authenticated"];
        Self {
            user: map! { "username" => somebody, "groups" => groups },
            bindings: Default::default(),
            ..self.clone()
        }
    }

    /// The same request with an unknown for each secret value, if it has any. A stand-in was rendered in its place.
    pub(crate) fn without_stand_ins(&self) -> Option<Self> {
        let unknown = |text: &str| {
            let (start, _) = text.split_once(STAND_IN_MARK)?;
            Some(Value::unknown_text("a value that the input does not give", start))
        };
        Some(self.with_object(self.object.with_strings_replaced(&unknown)?))
    }

    /// `pods`, or `pods/status`.
    pub fn full_resource(&self) -> Text {
        if self.subresource.is_empty() {
            self.resource.clone()
        } else {
            text!("{}/{}", self.resource, self.subresource)
        }
    }

    /// `CREATE pods in kube-system`.
    pub fn summary(&self) -> String {
        let place = if self.is_cluster_scoped() { String::new() } else { format!(" in {}", self.namespace) };
        format!("{} {}{place}", self.operation, self.full_resource())
    }

    /// Whether it is the creation of a pod.
    pub(crate) fn creates_pod(&self) -> bool {
        self.operation == Operation::Create
            && self.group.is_empty()
            && self.resource == "pods"
            && self.subresource.is_empty()
    }

    /// Whether the object is a Namespace.
    pub fn is_on_namespace(&self) -> bool {
        self.resource == "namespaces" && self.group.is_empty()
    }

    /// Whether the object lives in no namespace.
    pub fn is_cluster_scoped(&self) -> bool {
        self.namespace.is_empty() || self.is_on_namespace()
    }

    /// The fields of `metadata` that the server sets between the two stages.
    fn set_later(&self) -> impl Iterator<Item = &'static str> {
        let is_new = self.operation == Operation::Create && self.subresource.is_empty();
        let fields = ["uid", "creationTimestamp", "generation"]
            .into_iter()
            .chain(self.generates_name.then_some("name"));
        fields.filter(move |_| is_new)
    }

    /// The new object as `stage` sees it.
    pub(crate) fn object_in(&self, stage: Stage) -> Value {
        let metadata = &self.object["metadata"];
        if stage == Stage::Validating || self.set_later().all(|field| metadata[field].is_null()) {
            return self.object.clone();
        }
        self.object.with(
            "metadata",
            self.set_later().fold(metadata.clone(), |it, field| it.with(field, Value::Null)),
        )
    }

    /// `mutated`, with what the server sets after the mutating stage.
    pub(crate) fn completed(&self, mutated: &Value) -> Value {
        let (own, mut metadata) = (&self.object["metadata"], mutated["metadata"].clone());
        for field in self.set_later().filter(|field| !own[field].is_null()) {
            metadata = metadata.with(field, &own[field]);
        }
        mutated.with("metadata", metadata)
    }

    /// The variables of CEL, for the version that the request was made in.
    pub(crate) fn bindings(&self, stage: Stage) -> &Bindings {
        self.bindings[stage as usize].get_or_init(|| self.bind(stage, None, false, Value::clone))
    }

    /// The variables of CEL after conversion. Only policies see the converted `request.resource`.
    pub(crate) fn converted_bindings(&self, stage: Stage, to: &(Text, Text), for_policy: bool) -> Bindings {
        self.bind(stage, Some(to), for_policy, Value::clone)
    }

    /// The variables of CEL for all requests of this shape at once.
    pub(crate) fn blurred_bindings(&self, stage: Stage) -> Bindings {
        self.bind(stage, None, false, Value::blurred)
    }

    fn bind(
        &self,
        stage: Stage,
        to: Option<&(Text, Text)>,
        for_policy: bool,
        show: fn(&Value) -> Value,
    ) -> Bindings {
        let unnamed = stage == Stage::Mutating && self.generates_name;
        // A subresource of another group, such as Scale, keeps its kind.
        let new_kind = to.filter(|_| self.kind["group"].str() == self.group);
        let view = |object: &Value| match new_kind {
            Some(to) if !object.is_null() => show(&self.convert(object, to)),
            _ => show(object),
        };
        let object = self.object_in(stage);
        let resource =
            map! { "group" => &self.group, "version" => &self.version, "resource" => &self.resource };
        let moved = |value: &Value, to: Option<&(Text, Text)>| {
            to.map_or(value.clone(), |(group, version)| value.with("group", group).with("version", version))
        };
        let present = |text: &Text| Value::from((!text.is_empty()).then_some(text));
        let options = match self.operation {
            Operation::Create => Some("CreateOptions"),
            Operation::Update => Some("UpdateOptions"),
            Operation::Delete => Some("DeleteOptions"),
            Operation::Connect | Operation::Any => None,
        };
        let request = map! {
            "kind" => moved(&self.kind, new_kind),
            "resource" => moved(&resource, to.filter(|_| for_policy)),
            "subResource" => present(&self.subresource),
            "requestKind" => &self.kind,
            "requestResource" => resource,
            "requestSubResource" => present(&self.subresource),
            "name" => if unnamed { Value::Null } else { show(&self.name) },
            "namespace" => show(&present(&self.namespace)),
            "operation" => self.operation.to_string(),
            "userInfo" => &self.user,
            "dryRun" => self.dry_run,
            "options" => self.options.or(options.map(|kind| map! { "kind" => kind, "apiVersion" => "meta.k8s.io/v1" })),
        };
        let mut bindings = Bindings::default();
        for name in ["authorizer", "authorizer.requestResource"] {
            bindings.bind(name, Err(Stop::unknown("the authorizer's answer")));
        }
        bindings
            .with("namespaceObject", Value::Null)
            .with("oldObject", view(&self.old_object))
            .with("object", view(&object))
            .with("request", request)
    }

    /// Versions of a built-in resource differ in their fields; only `metadata` is sure to carry over.
    fn convert(&self, object: &Value, (group, version): &(Text, Text)) -> Value {
        let same_fields = !resources::is_built_in_group(&self.group);
        Value::map(object.entries().iter().map(|(key, value)| {
            let converted = match key.as_str() {
                "apiVersion" => resources::api_version(group, version).into(),
                "kind" | "metadata" => value.clone(),
                _ if same_fields => value.clone(),
                _ => Value::opaque("the object in another API version"),
            };
            (key.clone(), converted)
        }))
    }
}
