//! Makes the API server call a webhook, by a server-side dry run. Nothing is stored.

use std::time::Duration;

use http::Method;
use unwedge_core::diagnosis::{Cause, Diagnosis};
use unwedge_core::live::dry_run::Target;
use unwedge_core::map;
use unwedge_core::model::{Call, EvidenceSource, Operation, Stage, WebhookSpec};
use unwedge_core::value::{Path, Value};

use crate::api::{JSON, MERGE_PATCH, escaped};
use crate::read::Source;
use crate::{Api, Error};

/// A little more than the longest `timeoutSeconds`.
pub(super) const LIMIT: Duration = Duration::from_secs(35);
/// How many namespaces, or stored objects, are tried for one resource.
const MOST_PLACES: usize = 3;
/// How many stored objects are looked at for one that the webhook selects.
const PAGE: usize = 20;
/// How often, and how soon, a call that has failed is made again.
const REPEATS: usize = 3;
const BEFORE_REPEAT: Duration = Duration::from_millis(200);
/// The failures that lie with the certificates.
const TRUST: [Cause; 3] = [Cause::UnknownAuthority, Cause::CertificateExpired, Cause::WrongHostName];

/// One request. It can only be sent as a dry run.
#[derive(Clone, Debug)]
pub struct DryRun {
    method: Method,
    path: String,
    body: Value,
    /// `CREATE pods`.
    summary: String,
}

/// How far a dry run came.
#[derive(Debug)]
pub enum Answer {
    /// Through all of admission.
    Admitted,
    /// Through the mutating webhooks, after which the object was found invalid.
    Invalid,
    /// To a webhook that denied it, or that could not be called.
    Stopped(Box<Diagnosis>),
    /// It is not known to have reached any webhook, for this reason.
    Unclear(String),
}

/// What came of calling one webhook.
#[derive(Debug)]
pub struct Probed {
    /// How the call went.
    pub call: Call,
    /// Whether it failed over the certificates, and so not just on a backend that is restarting.
    pub is_about_trust: bool,
}

impl DryRun {
    /// The same request, with one more label on its object.
    #[must_use]
    pub fn labelled(&self, key: &str, value: &str) -> Self {
        Self { body: self.body.with_at(&Path::of("metadata.labels").key(key), value), ..self.clone() }
    }

    /// `answer`, unless it is a failure that does not last: a server's open connection to a pod that has
    /// since been replaced fails once. A timeout has taken long enough already.
    async fn confirmed(&self, api: &Api, mut answer: Answer) -> Answer {
        let may_pass =
            |it: &Diagnosis| it.is_failed_call() && it.cause != Cause::Timeout && !TRUST.contains(&it.cause);
        for _ in 0..REPEATS {
            if !matches!(&answer, Answer::Stopped(diagnosis) if may_pass(diagnosis)) {
                break;
            }
            tokio::time::sleep(BEFORE_REPEAT).await;
            answer = self.send(api).await;
        }
        answer
    }

    /// Sends it.
    pub async fn send(&self, api: &Api) -> Answer {
        let format = if self.method == Method::PATCH { MERGE_PATCH } else { JSON };
        let path = format!("{}?dryRun=All", self.path);
        let Err(error) = api.within(LIMIT, api.write(self.method.clone(), &path, format, &self.body)).await
        else {
            return Answer::Admitted;
        };
        let diagnosis = Diagnosis::of_message(&error.to_string());
        let reason = match &error {
            // The server says this in a webhook's name, and without calling it.
            Error::Refused { message, .. } if message.contains("does not support dry run") => {
                "meets a webhook with side effects".into()
            }
            _ if diagnosis.webhook.is_some() => return Answer::Stopped(Box::new(diagnosis)),
            _ if error.lacks_permission() => "is not allowed to this user".into(),
            Error::Refused { code: 422, .. } => return Answer::Invalid,
            Error::Refused { code, .. } => format!("ended with status {code}"),
            _ => "got no answer".into(),
        };
        Answer::Unclear(format!("a dry run of {} {reason}", self.summary))
    }
}

impl Answer {
    /// Whether the request has passed every webhook of `stage` that it met.
    pub fn has_passed(&self, stage: Stage) -> bool {
        matches!((self, stage), (Self::Admitted, _) | (Self::Invalid, Stage::Mutating))
    }

    /// The call to the webhook of this name, if that is where the request stopped.
    pub fn call_to(&self, webhook: &str) -> Option<Call> {
        let source = EvidenceSource::DryRun;
        match self {
            Self::Stopped(diagnosis) if diagnosis.webhook.as_deref() == Some(webhook) => {
                Some(if diagnosis.is_failed_call() {
                    diagnosis.failed_call(source)
                } else {
                    Call::Answered { source }
                })
            }
            _ => None,
        }
    }

    /// Why it shows nothing of a webhook that it has not passed.
    pub fn obstacle(&self) -> String {
        match self {
            Self::Admitted => "the dry run did not meet it".into(),
            Self::Invalid => "the server takes no object that unwedge can make up as valid".into(),
            Self::Stopped(diagnosis) => format!(
                "webhook {} stops the dry run first",
                diagnosis.webhook.as_deref().unwrap_or_default()
            ),
            Self::Unclear(reason) => reason.clone(),
        }
    }
}

/// Finds dry runs that meet a webhook, and sends them.
pub struct Prober<'a> {
    api: &'a Api,
    user: Option<Value>,
}

impl<'a> Prober<'a> {
    /// Asks the server who we are, which `matchConditions` may depend on.
    pub async fn new(api: &'a Api) -> Self {
        Self { api, user: api.user().await }
    }

    /// What comes of calling a stored webhook.
    pub async fn call(&self, webhook: &WebhookSpec, targets: &[Target]) -> Probed {
        let answer = match self.find(webhook, targets).await {
            Ok((request, answer)) => request.confirmed(self.api, answer).await,
            Err(reason) => return Probed { call: Call::Untried { reason }, is_about_trust: false },
        };
        let call = answer.call_to(&webhook.name).unwrap_or_else(|| match webhook.fails_closed {
            true => Call::Answered { source: EvidenceSource::DryRun },
            false => Call::Untried { reason: "it fails open, so a dry run passes either way".into() },
        });
        Probed { call, is_about_trust: matches!(&answer, Answer::Stopped(it) if TRUST.contains(&it.cause)) }
    }

    /// The first dry run that gets as far as `webhook`, with its answer; or why none does.
    pub async fn find(&self, webhook: &WebhookSpec, targets: &[Target]) -> Result<(DryRun, Answer), String> {
        if !webhook.allows_dry_run {
            return Err("it does not declare that it has no side effects".into());
        }
        let mut obstacle = None;
        for target in targets {
            for request in self.requests(webhook, target).await {
                let answer = request.send(self.api).await;
                if answer.has_passed(webhook.stage) || answer.call_to(&webhook.name).is_some() {
                    return Ok((request, answer));
                }
                // Each further try would hang just as long.
                if matches!(&answer, Answer::Stopped(diagnosis) if diagnosis.cause == Cause::Timeout) {
                    return Err(answer.obstacle());
                }
                obstacle.get_or_insert(answer.obstacle());
            }
        }
        Err(obstacle.unwrap_or_else(|| "no creation or update that can be tried here meets it".into()))
    }

    async fn requests(&self, webhook: &WebhookSpec, target: &Target) -> Vec<DryRun> {
        let source = Source::custom(&target.group, &target.kind, target.resource.clone(), &[]);
        let collection = |object: &Value| {
            source.clone().within(object["metadata"]["namespace"].str()).collection(&target.version)
        };
        let part =
            if target.subresource.is_empty() { String::new() } else { format!("/{}", target.subresource) };
        let summary = format!("{} {}{part}", target.operation, source.resource());
        let reaches =
            |object: &Value, stored: &Value| target.reaches(webhook, object, stored, self.user.as_ref());
        if target.operation == Operation::Create {
            let crd = if target.is_custom() { self.crd(&source).await } else { Value::Null };
            let (object, field) = (target.new_object(&crd), Path::of("metadata.namespace"));
            let placed = target
                .namespaces
                .iter()
                .map(|name| object.with_at(&field, Some(name).filter(|it| !it.is_empty())));
            let each = placed.filter(|object| reaches(object, &Value::Null)).take(MOST_PLACES);
            return each
                .map(|body| DryRun {
                    method: Method::POST,
                    path: collection(&body),
                    body,
                    summary: summary.clone(),
                })
                .collect();
        }
        let list = self
            .api
            .get(&format!("{}?limit={PAGE}", source.collection(&target.version)))
            .await
            .unwrap_or_default();
        let labels = Path::of("metadata.labels");
        let selected = list["items"].items().iter().filter(|stored| {
            reaches(&stored.with_at(&labels, stored.at(&labels).merged(&target.labels)), stored)
        });
        let each = selected.take(MOST_PLACES).map(|stored| DryRun {
            method: Method::PATCH,
            path: format!("{}/{}{part}", collection(stored), escaped(stored["metadata"]["name"].str())),
            body: map! { "metadata" => map! { "labels" => &target.labels } },
            summary: summary.clone(),
        });
        each.collect()
    }

    /// A view has no schemas.
    async fn crd(&self, resource: &Source) -> Value {
        let list = self
            .api
            .get(&Source::of("CustomResourceDefinition").list_of_one("v1", &resource.resource().to_string()))
            .await;
        list.unwrap_or_default()["items"].items().first().into()
    }
}
