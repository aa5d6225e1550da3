//! Turns what the builder was given into objects and settings, or says what is wrong with it.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use unwedge_core::Analysis;
use unwedge_core::cluster::{Input, Settings};
use unwedge_core::model::resources::ADMISSION_GROUP;
use unwedge_core::model::{Document, Object, ObjectId, Origin, Spec, label_key_problem};
use unwedge_core::profile::Profiles;
use unwedge_core::value::yaml::{self, Detail};
use unwedge_core::value::{Path, Text, Value};
use unwedge_core::{list, map};
use unwedge_manifest::Loader;

use crate::{Error, Registration};

pub(crate) struct Manifest {
    /// All of its objects, and the settings that the builder gave.
    pub input: Input,
    /// The configurations to register, in `v1`. Those that a program overwrites are left out.
    pub configurations: Vec<Arc<Object>>,
    /// The builder's certificates, as a `caBundle` field holds them.
    pub ca_bundle: Option<Text>,
}

impl Manifest {
    pub fn load(registration: &Registration) -> Result<Self, Error> {
        check_namespace("namespace", &registration.namespace)?;
        registration.ignored_namespaces.iter().try_for_each(|it| check_namespace("ignored namespace", it))?;
        let input = Input::new(objects(registration)?, settings(registration)?);
        let analysis = Analysis::new(&input);
        let cluster = analysis.cluster();
        let programs = cluster.workloads().flat_map(|(_, workload)| &workload.programs);
        let overwritten: Vec<&ObjectId> = programs
            .flat_map(|it| &it.registers)
            .filter(|it| is_configuration(it))
            .map(|it| &it.id)
            .collect();
        let shipped =
            cluster.applied.values().filter(|it| is_configuration(it) && !overwritten.contains(&&it.id));
        let configurations: Vec<_> =
            shipped.map(|object| in_v1(object, &registration.namespace)).collect::<Result<_, _>>()?;
        if configurations.is_empty() && overwritten.is_empty() {
            return Err(Error::NoConfiguration);
        }
        Ok(Self {
            input,
            configurations,
            ca_bundle: registration.ca_bundle.as_deref().map(ca_bundle).transpose()?,
        })
    }
}

pub(crate) fn is_configuration(object: &Object) -> bool {
    matches!(object.spec, Spec::Webhooks(_))
}

/// An object that is ours to propose, so that programs and platforms are taken to act on it still.
pub(crate) fn object(body: Value) -> Result<Arc<Object>, Error> {
    let document = Document { body, origin: Origin::Edit, default_namespace: "default".into() };
    Object::new(document).map(Arc::new).map_err(|invalid| Error::Manifest(invalid.to_string()))
}

/// `configuration` with each webhook changed.
pub(crate) fn with_each_webhook(configuration: &Value, change: impl FnMut(&Value) -> Value) -> Value {
    configuration.with("webhooks", configuration["webhooks"].items().iter().map(change).collect::<Value>())
}

pub(crate) fn fails_closed(webhook: &Value) -> bool {
    !webhook.is_null() && webhook["failurePolicy"].str() != "Ignore"
}

pub(crate) fn webhook_names(configuration: &Value) -> Vec<String> {
    configuration["webhooks"].items().iter().map(|webhook| webhook["name"].str().to_owned()).collect()
}

fn objects(registration: &Registration) -> Result<Vec<Arc<Object>>, Error> {
    let mut loader = Loader::new(&registration.namespace, Detail::Whole);
    loader.add_text("manifest", registration.manifest.to_string());
    let found = loader.finish();
    let objects = if found.problems.is_empty() { found.objects() } else { Err(found.problems) };
    objects.map_err(|all| Error::Manifest(all.iter().map(ToString::to_string).collect::<Vec<_>>().join("; ")))
}

fn settings(registration: &Registration) -> Result<Settings, Error> {
    let mut profiles = Profiles::built_in();
    for text in &registration.profiles {
        for (document, _) in
            yaml::documents(text, Detail::Whole).map_err(|it| Error::option("profile", it))?
        {
            profiles.add(&document).map_err(|error| Error::option("profile", error))?;
        }
    }
    let version = registration.kube_version.as_deref().map(str::parse).transpose();
    let version = version.map_err(|reason| Error::option("Kubernetes version", reason))?;
    let settings = Settings { version, profiles, ..Settings::default() };
    settings.on_platform(registration.platform.as_deref()).map_err(|reason| Error::option("platform", reason))
}

fn check_namespace(option: &'static str, name: &str) -> Result<(), Error> {
    // A label key's prefix is made of DNS labels, and a namespace's name is one.
    let is_valid = !name.contains('.') && label_key_problem(&format!("{name}/a")).is_none();
    let reason = || format!("{name:?} is not at most 63 lower-case letters, digits and inner dashes");
    if is_valid { Ok(()) } else { Err(Error::option(option, reason())) }
}

/// A bundle is readable by many, so a file with a key in it is refused.
fn ca_bundle(pem: &[u8]) -> Result<Text, Error> {
    match String::from_utf8_lossy(pem) {
        text if text.contains("PRIVATE KEY") => Err(Error::option("CA bundle", "it holds a private key")),
        text if text.contains("-----BEGIN CERTIFICATE-----") => Ok(STANDARD.encode(pem).into()),
        _ => Err(Error::option("CA bundle", "it holds no PEM certificate")),
    }
}

/// The configuration as it can be applied to any server: in `v1`, and without what a server wrote.
fn in_v1(configuration: &Object, namespace: &str) -> Result<Arc<Object>, Error> {
    let (id, body) = (&configuration.id, &configuration.body);
    let names = webhook_names(body);
    if let Some(name) = names.iter().find(|name| names.iter().filter(|other| other == name).count() > 1) {
        return Err(Error::Manifest(format!("{id:#} has two webhooks called {name}")));
    }
    let is_beta = body["apiVersion"].str().ends_with("/v1beta1");
    let converted = with_each_webhook(body, |webhook| {
        let webhook = if is_beta { with_beta_defaults(webhook) } else { webhook.clone() };
        // Said outright, so that it also replaces an `Ignore` that someone else wrote.
        let policy = webhook["failurePolicy"].or("Fail");
        webhook
            .with("clientConfig", client_config(&webhook["clientConfig"], namespace))
            .with("failurePolicy", policy)
    });
    let webhooks = &converted["webhooks"];
    if let Some(webhook) = webhooks.items().iter().find(|it| !it["sideEffects"].str().starts_with("None")) {
        let name = webhook["name"].str();
        return Err(Error::Manifest(format!(
            "webhook {name} must declare sideEffects: None or NoneOnDryRun"
        )));
    }
    let annotations =
        body["metadata"]["annotations"].with("kubectl.kubernetes.io/last-applied-configuration", Value::Null);
    object(map! {
        "apiVersion" => format!("{ADMISSION_GROUP}/v1"),
        "kind" => &id.kind,
        "metadata" => map! { "name" => &id.name, "labels" => configuration.labels(), "annotations" => annotations },
        "webhooks" => webhooks,
    })
}

fn with_beta_defaults(webhook: &Value) -> Value {
    let defaults = map! {
        "failurePolicy" => "Ignore",
        "matchPolicy" => "Exact",
        "timeoutSeconds" => 30_i64,
        "admissionReviewVersions" => list!["v1beta1"],
    };
    defaults
        .entries()
        .iter()
        .fold(webhook.clone(), |it, (key, value)| it.with(key, it[key.as_str()].or(value)))
}

fn client_config(written: &Value, namespace: &str) -> Value {
    // Generators write a line break where an injector is to put the bundle.
    let is_placeholder = matches!(written["caBundle"].str().trim(), "" | "Cg==" | "XG4=");
    let config = if is_placeholder { written.with("caBundle", Value::Null) } else { written.clone() };
    match &config["service"] {
        Value::Null => config,
        service => config.with_at(&Path::of("service.namespace"), service["namespace"].or(namespace)),
    }
}
