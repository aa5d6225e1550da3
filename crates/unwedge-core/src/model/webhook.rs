//! One entry of a webhook configuration.

use serde::Deserialize;

use super::{Address, ObjectId, Rule, Selector, WebhookKey};
use crate::cel::Expression;
use crate::value::{FieldError, Path, Text, Value};

/// The two passes of admission.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// Runs first, one webhook after another, before an object has a generated name.
    Mutating,
    /// Runs last, all webhooks at once.
    Validating,
}

/// Where the API server sends a call.
#[derive(Clone, Debug, PartialEq)]
pub enum Endpoint {
    /// A Service of this cluster, and its port.
    Service(ObjectId, i64),
    /// The host and port of any other URL. The rest is not kept, since it may hold a token.
    Host(Text, i64),
}

/// A named CEL test.
#[derive(Clone, Debug)]
pub struct Condition {
    /// Its name; empty for a policy's validation.
    pub name: Text,
    /// The test.
    pub expression: Expression,
    /// Where the expression is written, from the object's root.
    pub path: Path,
}

/// A webhook, with the defaults of its API version filled in.
#[derive(Clone, Debug)]
pub struct WebhookSpec {
    /// Its name.
    pub name: Text,
    /// Where it is written, from the configuration's root.
    pub path: Path,
    /// When it runs.
    pub stage: Stage,
    /// Where its calls go.
    pub endpoint: Endpoint,
    /// The requests that it is about.
    pub rules: Vec<Rule>,
    /// `failurePolicy: Fail`.
    pub fails_closed: bool,
    /// `matchPolicy: Equivalent`.
    pub matches_equivalents: bool,
    /// Tests the labels of the request's Namespace.
    pub namespace_selector: Selector,
    /// Tests the labels of the old and the new object.
    pub object_selector: Selector,
    /// `matchConditions`.
    pub conditions: Vec<Condition>,
    /// How long the API server waits for it.
    pub timeout_seconds: u32,
    /// Whether it declares that a dry run may call it.
    pub allows_dry_run: bool,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
pub(super) enum FailurePolicy {
    Fail,
    Ignore,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
pub(super) enum MatchPolicy {
    Exact,
    Equivalent,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Written {
    name: Text,
    #[serde(default)]
    rules: Vec<Rule>,
    failure_policy: Option<FailurePolicy>,
    match_policy: Option<MatchPolicy>,
    side_effects: Option<Text>,
    timeout_seconds: Option<u32>,
}

#[derive(Default, Deserialize)]
struct ClientConfig {
    service: Option<ServiceReference>,
    url: Option<Text>,
}

#[derive(Deserialize)]
struct ServiceReference {
    name: Text,
    namespace: Option<Text>,
    port: Option<i64>,
}

impl WebhookSpec {
    /// The key by which a live cluster's evidence is filed.
    pub fn key_in(&self, configuration: &ObjectId) -> WebhookKey {
        WebhookKey { configuration: configuration.clone(), name: self.name.clone() }
    }

    /// Reads every webhook of a configuration.
    pub(super) fn read_all(
        body: &Value,
        stage: Stage,
        default_namespace: &str,
    ) -> Result<Vec<Self>, FieldError> {
        let list = Path::of("webhooks");
        let written: Vec<Written> = body.parse_at(&list)?;
        let mut names = rustc_hash::FxHashMap::default();
        written.iter().for_each(|webhook| *names.entry(webhook.name.clone()).or_insert(0) += 1);
        let read = |(at, webhook): (usize, Written)| {
            // v1beta1 let two webhooks share a name.
            let path = if names[&webhook.name] == 1 { list.named(&webhook.name) } else { list.index(at) };
            Self::read(body, webhook, path, stage, default_namespace)
        };
        written.into_iter().enumerate().map(read).collect()
    }

    fn read(
        body: &Value,
        written: Written,
        path: Path,
        stage: Stage,
        namespace: &str,
    ) -> Result<Self, FieldError> {
        let beta = body["apiVersion"].str().ends_with("/v1beta1");
        let timeout_seconds = written.timeout_seconds.unwrap_or(if beta { 30 } else { 10 });
        if !(1..=30).contains(&timeout_seconds) {
            return Err(FieldError::new(path.key("timeoutSeconds"), "must be from 1 to 30"));
        }
        let variables = ["object", "oldObject", "request", "authorizer", "namespaceObject"];
        Ok(Self {
            endpoint: Endpoint::read(body, &path.key("clientConfig"), namespace)?,
            namespace_selector: Selector::read(body, &path.key("namespaceSelector"))?,
            object_selector: Selector::read(body, &path.key("objectSelector"))?,
            conditions: Condition::read_all(body, &path.key("matchConditions"), &variables)?,
            fails_closed: written.failure_policy.map_or(!beta, |policy| policy == FailurePolicy::Fail),
            matches_equivalents: written
                .match_policy
                .map_or(!beta, |policy| policy == MatchPolicy::Equivalent),
            allows_dry_run: written.side_effects.map_or(!beta, |effects| effects.starts_with("None")),
            name: written.name,
            rules: written.rules,
            timeout_seconds,
            stage,
            path,
        })
    }
}

impl Endpoint {
    pub(super) fn read(body: &Value, path: &Path, default_namespace: &str) -> Result<Self, FieldError> {
        match body.parse_at::<ClientConfig>(path)? {
            ClientConfig { service: Some(service), .. } => {
                let namespace = service.namespace.as_deref().unwrap_or(default_namespace);
                Ok(Self::Service(
                    ObjectId::of("Service", namespace, &service.name),
                    service.port.unwrap_or(443),
                ))
            }
            ClientConfig { url: Some(url), .. } => Ok(Self::from_url(&url)),
            _ => Err(FieldError::new(path.clone(), "needs a service or a url")),
        }
    }

    /// A URL that names a Service in full still leads into the cluster.
    pub(crate) fn from_url(url: &str) -> Self {
        let address = Address::parse(url);
        let (host, port) = (address.host.to_ascii_lowercase(), address.port.unwrap_or(443));
        match host.split('.').collect::<Vec<_>>().as_slice() {
            [name, namespace, "svc", ..] if host.ends_with(".svc") || host.contains(".svc.cluster.") => {
                Self::Service(ObjectId::of("Service", namespace, name), port)
            }
            _ => Self::Host(host.as_str().into(), port),
        }
    }
}

impl Condition {
    pub(crate) fn read_all(body: &Value, list: &Path, variables: &[&str]) -> Result<Vec<Self>, FieldError> {
        #[derive(Deserialize)]
        struct Written {
            #[serde(default, alias = "key")]
            name: Text,
            #[serde(alias = "valueExpression")]
            expression: Text,
        }
        let read = |(at, written): (usize, Written)| {
            let is_annotation = body.at(list).items()[at].get("valueExpression").is_some();
            let path = list.index(at).key(if is_annotation { "valueExpression" } else { "expression" });
            Self::parse(written.name, &written.expression, path, variables)
        };
        body.parse_at::<Vec<Written>>(list)?.into_iter().enumerate().map(read).collect()
    }

    pub(super) fn parse(
        name: Text,
        source: &str,
        path: Path,
        variables: &[&str],
    ) -> Result<Self, FieldError> {
        let expression = Expression::parse(source).map_err(|why| FieldError::new(path.clone(), why))?;
        match expression.undeclared(variables) {
            Some(name) => Err(FieldError::new(
                path,
                format!("the CEL expression reads `{name}`, which is not declared"),
            )),
            None => Ok(Self { name, expression, path }),
        }
    }
}
