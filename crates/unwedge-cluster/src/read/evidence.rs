//! What the tables show of each webhook's calls: its certificates, and controllers that it has failed.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use unwedge_core::cluster::Observed;
use unwedge_core::diagnosis::Cause;
use unwedge_core::model::{
    Call, Endpoint, Evidence, EvidenceSource, Expiry, Object, ObjectId, WebhookKey, WebhookSpec,
};

use super::certificate::{Validity, bundle_fault};
use super::observe::{Tables, WORKLOADS};
use super::status::{FailedCall, PodOwner, Status};
use super::view::{Lagging, Setup};
use crate::timestamp;

/// A call can still be refused for this many seconds after a pod became ready, until kube-proxy knows of it.
const ROUTING_DELAY: i64 = 10;

impl Tables<'_> {
    /// Fills in `observed.webhooks` and `observed.expired`, and returns each webhook's setup.
    pub fn observe_webhooks(
        &self,
        objects: &[Arc<Object>],
        lagging: &[Lagging],
        now: i64,
        observed: &mut Observed,
    ) -> BTreeMap<WebhookKey, Setup> {
        let failures = self.failed_calls(lagging);
        let mut setups = BTreeMap::new();
        for configuration in objects {
            for webhook in configuration.webhooks() {
                let key = webhook.key_in(&configuration.id);
                let bundle = configuration.body.at(&webhook.path)["clientConfig"]["caBundle"].str();
                let validity = Validity::of_bundle(bundle);
                if let Some(expired) = validity.filter(|it| it.not_after < now) {
                    observed.expired.insert(key.clone(), timestamp(expired.not_after));
                }
                let setup = Setup {
                    resource_version: configuration.body["metadata"]["resourceVersion"].str().into(),
                    ready_since: self.ready_since(webhook),
                };
                let by_bundle = bundle_fault(bundle, now).map(|reason| Call::Failed {
                    source: EvidenceSource::CaBundle,
                    reason,
                    advice: "put the certificate of the backend's authority into the caBundle".into(),
                });
                let call =
                    by_bundle.or_else(|| self.latest_failure(&failures, &configuration.id, webhook, &setup));
                let of_bundle = validity.map(|validity| validity.expiry("caBundle".into(), now));
                let certificates = of_bundle.into_iter().chain(self.serving_certificates(webhook, now));
                let certificate = certificates.min_by(|a, b| a.not_after.cmp(&b.not_after));
                observed.webhooks.insert(key.clone(), Evidence { certificate, call, metrics: None });
                setups.insert(key, setup);
            }
        }
        setups
    }

    /// The failures of controllers that still lack pods. One that has its pods has got through since.
    fn failed_calls(&self, lagging: &[Lagging]) -> Vec<&FailedCall> {
        let lagging: HashSet<&ObjectId> = lagging.iter().map(|it| &it.object).collect();
        let each =
            self.entries(WORKLOADS).chain(self.entries(&["Event"])).filter_map(|(source, key, entry)| {
                let (owner, failure) = match &entry.status {
                    Status::PodOwner(PodOwner { failure: Some(failure), .. }) => {
                        (ObjectId::of(&source.kind, &key.0, &key.1), failure)
                    }
                    Status::FailedCreate(owner, failure) => (owner.clone(), failure),
                    _ => return None,
                };
                lagging.contains(&owner).then_some(&**failure)
            });
        each.collect()
    }

    /// A controller backs off for minutes, so a failure counts only if nothing that could end it came later.
    fn latest_failure(
        &self,
        failures: &[&FailedCall],
        configuration: &ObjectId,
        webhook: &WebhookSpec,
        setup: &Setup,
    ) -> Option<Call> {
        let own = failures.iter().filter(|it| it.diagnosis.webhook.as_deref() == Some(&webhook.name));
        let FailedCall { at, diagnosis } = own.max_by_key(|failure| failure.at)?;
        let Some(Status::Configuration(written)) = self.get(&configuration.kind, "", &configuration.name)
        else {
            return None;
        };
        let delay = match diagnosis.cause {
            // The objects tell these better.
            Cause::NoEndpoints | Cause::ServiceNotFound => return None,
            Cause::UnknownAuthority | Cause::CertificateExpired | Cause::WrongHostName => 0,
            _ => ROUTING_DELAY,
        };
        let is_current = *at >= *written && setup.ready_since.is_none_or(|since| *at >= since + delay);
        is_current.then(|| diagnosis.failed_call(EvidenceSource::FailedCreate))
    }

    /// When the newest pod among the ready endpoints of the webhook's Service became ready.
    fn ready_since(&self, webhook: &WebhookSpec) -> Option<i64> {
        let Endpoint::Service(id, _) = &webhook.endpoint else { return None };
        let endpoints = self.entries_in(&["EndpointSlice", "Endpoints"], &id.namespace);
        let pods = endpoints.flat_map(|(_, entry)| match &entry.status {
            Status::Endpoints { service, ready } if *service == id.name => ready.as_slice(),
            _ => &[],
        });
        let times = pods.filter_map(|(name, _)| match self.get("Pod", &id.namespace, name)? {
            Status::Pod(pod) => Some(pod.ready_since),
            _ => None,
        });
        times.max()
    }

    /// The cert-manager Certificates that are issued for the name of the webhook's Service.
    fn serving_certificates(&self, webhook: &WebhookSpec, now: i64) -> Vec<Expiry> {
        let Endpoint::Service(service, _) = &webhook.endpoint else { return Vec::new() };
        let host = format!("{}.{}.svc", service.name, service.namespace);
        let each = self.entries_in(&["Certificate"], &service.namespace).filter_map(|(_, entry)| {
            let (Status::Certificate(validity), Some(object)) = (&entry.status, &entry.object) else {
                return None;
            };
            let is_for_it = object.body["spec"]["dnsNames"].items().iter().any(|name| name.str() == host);
            is_for_it.then(|| validity.expiry(format!("{:#}", object.id), now))
        });
        each.collect()
    }
}
