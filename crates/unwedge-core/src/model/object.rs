//! Objects, and where each came from.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use rustc_hash::FxHashSet;

use super::resources::{self, ADMISSION_GROUP};
use super::{
    Binding, Controller, CustomResourceDefinition, Endpoint, ObjectId, PodTemplate, Policy, Service, Stage,
    WebhookSpec, validation,
};
use crate::value::{FieldError, Path, Text, Value};

/// Where in the loaded text an object is written.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    /// Which of the loaded sources.
    pub source: usize,
    /// The bytes of its document.
    pub document: Range<usize>,
    /// The way from the document's root to the object, which is not empty inside a List.
    pub within: Path,
}

/// Where an object came from.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    /// Text that was loaded.
    File(Place),
    /// The manifests that an upgrade replaces.
    Previous,
    /// A live cluster.
    Cluster,
    /// A program makes it once it runs.
    Program {
        /// The profile that says so.
        profile: Text,
        /// The workload that runs the program; none if that is outside the input.
        workload: Option<ObjectId>,
        /// The custom resource that it is made for.
        request: Option<ObjectId>,
    },
    /// The platform has it.
    Platform,
    /// A proposed edit adds it.
    Edit,
}

/// A field of an object, for a finding to point at.
#[derive(Clone, Debug, PartialEq)]
pub struct Site {
    /// The object.
    pub object: ObjectId,
    /// Where it came from.
    pub origin: Origin,
    /// The field; if that is absent, its nearest parent is meant.
    pub path: Path,
}

/// An object as it was loaded, before it is understood.
#[derive(Clone, Debug)]
pub struct Document {
    /// Its content.
    pub body: Value,
    /// Where it came from.
    pub origin: Origin,
    /// The namespace that it goes to if it names none.
    pub default_namespace: Text,
}

/// An object that an API server would refuse.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}: {error}", self.subject())]
pub struct Invalid {
    /// The object.
    pub object: ObjectId,
    /// Where it came from.
    pub origin: Origin,
    /// What is wrong.
    pub error: FieldError,
}

impl Invalid {
    fn subject(&self) -> String {
        let object = &self.object;
        if object.name.is_empty() { object.kind.to_string() } else { format!("{object:#}") }
    }
}

/// The fields that matter, for the kinds that matter.
#[derive(Clone, Debug)]
pub enum Spec {
    /// Anything that runs pods.
    Workload(PodTemplate),
    /// A Service.
    Service(Service),
    /// A webhook configuration.
    Webhooks(Vec<Arc<WebhookSpec>>),
    /// An admission policy.
    Policy(Arc<Policy>),
    /// A policy's binding.
    Binding(Arc<Binding>),
    /// A CustomResourceDefinition.
    CustomResourceDefinition(Arc<CustomResourceDefinition>),
    /// An APIService that a Service answers.
    ApiService(Endpoint),
    /// Anything else.
    Other,
}

/// A valid object.
#[derive(Clone, Debug)]
pub struct Object {
    /// Its identity.
    pub id: ObjectId,
    /// Its content as written, except that a Secret's values are gone.
    pub body: Value,
    /// Where it came from.
    pub origin: Origin,
    /// What was understood of it.
    pub spec: Spec,
    /// The namespace that it goes to if it names none.
    pub default_namespace: Text,
    /// Tells two versions of a Secret apart, since their values are gone.
    secret_digest: Option<u64>,
}

/// Understands documents. Those of an unfamiliar kind and with no name are some tool's configuration,
/// and are left out.
pub fn read_objects(documents: Vec<Document>) -> Result<Vec<Arc<Object>>, Vec<Invalid>> {
    let cluster_scoped: FxHashSet<(Text, Text)> = documents
        .iter()
        .filter(|document| document.body["kind"].str() == "CustomResourceDefinition")
        .map(|document| &document.body["spec"])
        .filter(|spec| spec["scope"].str() == "Cluster")
        .map(|spec| (spec["group"].str().into(), spec["names"]["kind"].str().into()))
        .collect();
    let (mut objects, mut problems) = (Vec::with_capacity(documents.len()), Vec::new());
    for document in documents {
        let id = identify(&document, &cluster_scoped);
        if matches!(document.body["metadata"]["name"], Value::Bool(_) | Value::Int(_)) {
            let error = FieldError::new(
                Path::of("metadata.name"),
                "YAML reads this as a boolean or a number; quote it",
            );
            problems.push(Invalid { object: id, origin: document.origin, error });
            continue;
        }
        if id.name.is_empty() && resources::built_in(&id.group, &id.kind).is_none() {
            continue;
        }
        match Object::read(id, document) {
            Ok(object) => objects.push(Arc::new(object)),
            Err(problem) => problems.push(*problem),
        }
    }
    if problems.is_empty() { Ok(objects) } else { Err(problems) }
}

fn identify(document: &Document, cluster_scoped: &FxHashSet<(Text, Text)>) -> ObjectId {
    let (kind, metadata) = (document.body["kind"].str(), &document.body["metadata"]);
    let group = resources::split_api_version(document.body["apiVersion"].str()).0;
    let written = metadata["namespace"].as_str().filter(|namespace| !namespace.is_empty());
    let built_in = resources::built_in(group, kind);
    let namespaced = match built_in {
        Some(resource) => resource.namespaced,
        None if cluster_scoped.contains(&(group.into(), kind.into())) => false,
        None if resources::is_cluster_scoped_policy(group, kind) => false,
        // With no definition in the input, go by the naming convention; a server always writes the namespace.
        None => written.is_some() || !(kind.starts_with("Cluster") || document.origin == Origin::Cluster),
    };
    ObjectId {
        kind: kind.into(),
        namespace: if namespaced {
            written.unwrap_or(&document.default_namespace).into()
        } else {
            Text::default()
        },
        name: metadata["name"].as_str().unwrap_or(metadata["generateName"].str()).into(),
        group: built_in.map_or(group, |resource| resource.group).into(),
    }
}

impl Object {
    /// Understands one document, with no definitions to go by.
    pub fn new(document: Document) -> Result<Self, Box<Invalid>> {
        Self::read(identify(&document, &FxHashSet::default()), document)
    }

    /// The same object with other content.
    pub fn with_body(&self, body: Value) -> Result<Self, Box<Invalid>> {
        let default_namespace = self.default_namespace.clone();
        Self::read(self.id.clone(), Document { body, origin: self.origin.clone(), default_namespace })
    }

    fn read(
        id: ObjectId,
        Document { body, origin, default_namespace }: Document,
    ) -> Result<Self, Box<Invalid>> {
        let secret_digest = id.is_core("Secret").then(|| digest_of_values(&body));
        let body = if id.is_core("Secret") { without_secret_values(&body) } else { body };
        match validation::check(&id, &body, &origin).and_then(|()| Spec::read(&id, &body, &default_namespace))
        {
            Ok(spec) => Ok(Self { id, body, origin, spec, default_namespace, secret_digest }),
            Err(error) => Err(Box::new(Invalid { object: id, origin, error })),
        }
    }

    /// Its labels.
    pub fn labels(&self) -> &Value {
        &self.body["metadata"]["labels"]
    }

    /// The addresses of a Node.
    pub(crate) fn node_addresses(&self) -> impl Iterator<Item = &str> {
        self.body["status"]["addresses"].items().iter().map(|it| it["address"].str())
    }

    /// The value of one annotation.
    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.body["metadata"]["annotations"][key].as_str()
    }

    /// Whether a server wrote this out, so that it already shows what programs did to it.
    pub fn is_from_server(&self) -> bool {
        self.origin == Origin::Cluster || !self.body["metadata"]["resourceVersion"].is_null()
    }

    /// Whether it names no namespace, and so went to the default one.
    pub fn takes_default_namespace(&self) -> bool {
        !self.id.namespace.is_empty() && self.body["metadata"]["namespace"].str().is_empty()
    }

    /// Its content, with the namespace that it goes to.
    pub fn as_stored(&self) -> Value {
        if self.takes_default_namespace() {
            self.body.with_at(&Path::of("metadata.namespace"), &self.id.namespace)
        } else {
            self.body.clone()
        }
    }

    /// Whether it stands for an object of which a profile gives only some fields.
    pub fn is_sketch(&self) -> bool {
        matches!(self.origin, Origin::Program { .. } | Origin::Platform)
    }

    /// Whether applying it over `stored` would write anything.
    pub fn differs_from(&self, stored: &Object) -> bool {
        let differs = if stored.is_from_server() {
            !self.body.is_within(&stored.body)
        } else {
            self.body != stored.body
        };
        differs || self.secret_digest != stored.secret_digest
    }

    /// One of its fields.
    pub fn site(&self, path: Path) -> Site {
        Site { object: self.id.clone(), origin: self.origin.clone(), path }
    }

    /// Its webhooks, if it is a webhook configuration.
    pub fn webhooks(&self) -> &[Arc<WebhookSpec>] {
        match &self.spec {
            Spec::Webhooks(webhooks) => webhooks,
            _ => &[],
        }
    }
}

fn digest_of_values(secret: &Value) -> u64 {
    static KEY: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    let entries = ["data", "stringData"].into_iter().flat_map(|field| secret[field].entries());
    entries.fold(0, |digest, (key, value)| digest ^ KEY.hash_one((key, value.as_str())))
}

fn without_secret_values(secret: &Value) -> Value {
    let keys = ["data", "stringData"].into_iter().flat_map(|field| secret[field].entries());
    let hidden = Value::map(keys.map(|(key, _)| (key.clone(), Value::unknown_text("a Secret's value", ""))));
    let last_applied =
        Path::of("metadata.annotations").key("kubectl.kubernetes.io/last-applied-configuration");
    let data = Some(hidden).filter(|hidden| !hidden.entries().is_empty());
    secret.with("stringData", Value::Null).with("data", data).with_at(&last_applied, Value::Null)
}

impl Spec {
    fn read(id: &ObjectId, body: &Value, default_namespace: &str) -> Result<Self, FieldError> {
        check_metadata(id, body)?;
        let stage = if id.kind.starts_with("Mutating") { Stage::Mutating } else { Stage::Validating };
        Ok(match (id.group.as_str(), id.kind.as_str()) {
            ("", "Service") => Self::Service(Service::read(body)?),
            (ADMISSION_GROUP, kind) if resources::built_in(ADMISSION_GROUP, kind).is_none() => {
                return Err(FieldError::new(Path::of("kind"), format!("{ADMISSION_GROUP} has no such kind")));
            }
            (ADMISSION_GROUP, kind) if kind.ends_with("Configuration") => Self::Webhooks(
                WebhookSpec::read_all(body, stage, default_namespace)?.into_iter().map(Arc::new).collect(),
            ),
            (ADMISSION_GROUP, kind) if kind.ends_with("Binding") => {
                Self::Binding(Arc::new(Binding::read(body, stage)?))
            }
            (ADMISSION_GROUP, _) => Self::Policy(Arc::new(Policy::read(body, stage)?)),
            (_, "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration") => {
                return Err(FieldError::new(
                    Path::of("apiVersion"),
                    format!("expected {ADMISSION_GROUP}/v1"),
                ));
            }
            ("apiextensions.k8s.io", "CustomResourceDefinition") => Self::CustomResourceDefinition(Arc::new(
                CustomResourceDefinition::read(body, default_namespace)?,
            )),
            ("apiregistration.k8s.io", "APIService") if !body["spec"]["service"].is_null() => {
                Self::ApiService(Endpoint::read(body, &Path::of("spec"), default_namespace)?)
            }
            (group, kind) => match Controller::of_kind(group, kind) {
                // A Rollout may borrow a Deployment's template.
                Some(_) if !body["spec"]["workloadRef"].is_null() => Self::Other,
                Some(controller) => Self::Workload(PodTemplate::read(body, id, controller)?),
                None => Self::Other,
            },
        })
    }
}

fn check_metadata(id: &ObjectId, body: &Value) -> Result<(), FieldError> {
    #[derive(serde::Deserialize)]
    #[expect(dead_code, reason = "only the types are checked")]
    struct Metadata {
        name: Option<Text>,
        namespace: Option<Text>,
        labels: Option<BTreeMap<Text, Text>>,
    }
    body.parse_at::<Option<Metadata>>(&Path::of("metadata"))?;
    if id.name.is_empty() {
        return Err(FieldError::new(Path::of("metadata.name"), "an object needs a name"));
    }
    Ok(())
}
