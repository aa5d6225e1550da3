//! Whether each webhook serves right now, by the best evidence that there is.

use schemars::JsonSchema;
use serde::Serialize;

use crate::cluster::{Cluster, Observed, Webhook};
use crate::diagnosis::why_down;
use crate::model::{Call, CallMetrics, Evidence, Expiry, ObjectId, WebhookKey};
use crate::value::Text;
use crate::words::count;

/// A certificate that nothing renews is worth a warning from this many days before its end.
const WARNING_DAYS: i64 = 30;

/// Whether the API server's calls to a webhook get an answer.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Serving {
    /// A call has just been answered.
    Yes,
    /// Nothing speaks against it, and no call was seen.
    Presumably,
    /// Something speaks against it, and only a call could settle that.
    Unknown,
    /// Calls fail.
    No,
}

/// The state of one webhook of a live cluster.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WebhookHealth {
    /// Its name.
    pub name: Text,
    /// The configuration that holds it.
    pub configuration: ObjectId,
    /// Its Service; null if its calls leave the cluster.
    pub service: Option<ObjectId>,
    /// Whether it has rules, and a call that fails refuses the write.
    pub fails_closed: bool,
    /// Whether it answers.
    pub serving: Serving,
    /// How that is known.
    pub reason: String,
    /// What to do about calls that fail although its backend is up.
    pub advice: Option<String>,
    /// The calls of one API server since that started; null where its metrics may not be read.
    pub metrics: Option<CallMetrics>,
    /// Of its certificates, the one that expires first.
    pub certificate: Option<Expiry>,
    /// Whether that certificate is still valid, and should have been renewed by now.
    pub expires_soon: bool,
    /// Whether its backend is absent, or has no ready endpoint.
    #[serde(skip)]
    pub is_backend_down: bool,
}

impl WebhookHealth {
    /// Whether every write that it covers is refused.
    pub fn refuses_writes(&self) -> bool {
        self.fails_closed && self.serving == Serving::No
    }

    /// The key by which its evidence is filed.
    pub fn key(&self) -> WebhookKey {
        WebhookKey { configuration: self.configuration.clone(), name: self.name.clone() }
    }
}

/// Each stored webhook, in calling order; none unless the cluster is a live one.
pub fn health(cluster: &Cluster) -> Vec<WebhookHealth> {
    each(cluster).map(|(_, health)| health).collect()
}

/// The same, beside the webhook that each is about.
pub(crate) fn each(cluster: &Cluster) -> impl Iterator<Item = (&Webhook, WebhookHealth)> {
    let webhooks = cluster.running_webhooks().map(|(_, webhook)| webhook);
    let stored = webhooks.filter(|webhook| cluster.applied.contains_key(&webhook.configuration.id));
    stored.filter_map(|webhook| Some((webhook, of_webhook(cluster, cluster.observed.as_ref()?, webhook))))
}

fn of_webhook(cluster: &Cluster, observed: &Observed, webhook: &Webhook) -> WebhookHealth {
    let key = webhook.spec.key_in(&webhook.configuration.id);
    // A configuration that is only laid over the cluster has had no call yet.
    let is_stored = webhook.configuration.is_from_server();
    let Evidence { certificate, call, metrics } =
        observed.webhooks.get(&key).filter(|_| is_stored).cloned().unwrap_or_default();
    let backend = webhook.backend.map(|id| &cluster.backends[id]);
    let is_published = backend.is_some_and(|it| cluster.has_ready_endpoint(it));
    let is_unseen = backend.is_some_and(|it| it.absence.is_some()) && !cluster.is_whole();
    let down = webhook.backend.and_then(|id| why_down(cluster, id)).filter(|_| !is_unseen);
    let mut advice = None;
    let (serving, reason) = match (&down, call, observed.expired.get(&key).filter(|_| is_stored)) {
        (Some(reason), ..) => (Serving::No, reason.clone()),
        (_, _, Some(date)) => {
            advice = Some("renew the certificate, and put its authority into the caBundle".into());
            (Serving::No, format!("its caBundle expired at {date}"))
        }
        (_, Some(Call::Failed { source, reason, advice: next }), _) => {
            advice = Some(next);
            (Serving::No, format!("{reason}, as {source} shows"))
        }
        (_, Some(Call::Answered { source }), _) => (Serving::Yes, format!("it answers, as {source} shows")),
        _ if is_unseen => (Serving::Unknown, "its backend is not among what could be read".into()),
        (_, call, _) => {
            let untried = match call {
                Some(Call::Untried { reason }) => format!("no call could be made: {reason}"),
                _ => "no call was tried".into(),
            };
            match metrics.filter(|it| it.failed > 0 && it.answered() == 0) {
                Some(CallMetrics { failed, .. }) => {
                    let calls = count(usize::try_from(failed).unwrap_or(usize::MAX), "call");
                    (
                        Serving::Unknown,
                        format!("the API server has counted {calls} to it, and not one answer; {untried}"),
                    )
                }
                None if is_published => (Serving::Presumably, format!("it has a ready endpoint; {untried}")),
                None => (Serving::Presumably, untried),
            }
        }
    };
    let is_due = |it: &Expiry| it.is_overdue || !is_renewed(cluster, webhook, it);
    WebhookHealth {
        name: webhook.spec.name.clone(),
        configuration: webhook.configuration.id.clone(),
        service: backend.map(|backend| backend.service.clone()),
        fails_closed: webhook.spec.fails_closed && !webhook.spec.rules.is_empty(),
        serving,
        reason,
        advice,
        metrics,
        expires_soon: certificate.as_ref().is_some_and(|it| it.days_left < WARNING_DAYS && is_due(it))
            && !observed.expired.contains_key(&key),
        certificate,
        is_backend_down: down.is_some(),
    }
}

/// Whether something is known to renew the certificate. Such a one may well be issued for just a week.
fn is_renewed(cluster: &Cluster, webhook: &Webhook, certificate: &Expiry) -> bool {
    let annotations = webhook.configuration.body["metadata"]["annotations"].entries();
    certificate.of != "caBundle"
        || annotations.iter().any(|(key, _)| key.contains("/inject-ca"))
        || webhook.backend.is_some_and(|id| cluster.programs_of(id).any(|(_, program)| program.reverts_edits))
}
