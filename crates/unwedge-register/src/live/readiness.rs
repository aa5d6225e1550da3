//! Keeps a webhook from failing closed before the API server can call it.
//!
//! Failing open checks no less than being absent, and lets a backend start that needs its configuration.

use std::collections::{BTreeMap, BTreeSet};

use unwedge_cluster::Api;
use unwedge_core::model::{Endpoint, ObjectId};
use unwedge_core::value::{Path, Value};

use super::requests;
use crate::Error;
use crate::design::{Design, awaits_injection};
use crate::manifest::{fails_closed, object};

/// A webhook that is held open.
pub(super) struct Waiting {
    pub webhook: String,
    lack: Lack,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Lack {
    /// Of this Service.
    Endpoint(ObjectId),
    /// In this configuration, for this webhook.
    Bundle(ObjectId, String),
}

/// Sets each webhook to fail open that would newly fail closed while it cannot be called.
pub(super) async fn hold_open(api: &Api, design: &mut Design) -> Result<Vec<Waiting>, Error> {
    let (mut waiting, mut serving) = (Vec::new(), BTreeMap::new());
    for wanted in &mut design.configurations {
        let (predicted, own) = (wanted.predicted(), object(wanted.body.clone())?);
        for spec in own.webhooks().iter().filter(|spec| spec.fails_closed) {
            let (path, stored) = (Path::of("webhooks").named(&spec.name), wanted.stored.webhook(&spec.name));
            // An outage is when failing closed matters, and an operator that restarts must not undo it.
            if fails_closed(stored) && address(stored) == address(predicted.at(&path)) {
                continue;
            }
            let mut lack = None;
            if let Endpoint::Service(service, _) = &spec.endpoint
                && !design.external.contains(service)
            {
                if !serving.contains_key(service) {
                    serving.insert(service.clone(), requests::has_ready_endpoint(api, service).await?);
                }
                lack = (!serving[service]).then(|| Lack::Endpoint(service.clone()));
            }
            let bundle = || Lack::Bundle(wanted.id.clone(), spec.name.to_string());
            if let Some(lack) =
                lack.or_else(|| awaits_injection(&predicted, predicted.at(&path)).then(bundle))
            {
                wanted.body = wanted.body.with_at(&path.key("failurePolicy"), "Ignore");
                waiting.push(Waiting { webhook: spec.name.to_string(), lack });
            }
        }
    }
    Ok(waiting)
}

fn address(webhook: &Value) -> [&Value; 3] {
    let config = &webhook["clientConfig"];
    [&config["url"], &config["service"]["namespace"], &config["service"]["name"]]
}

/// Whether something that was lacking is there now.
pub(super) async fn any_is_over(api: &Api, waiting: &[Waiting]) -> Result<bool, Error> {
    let lacks: BTreeSet<&Lack> = waiting.iter().map(|it| &it.lack).collect();
    for lack in lacks {
        let is_over = match lack {
            Lack::Endpoint(service) => requests::has_ready_endpoint(api, service).await?,
            Lack::Bundle(configuration, webhook) => {
                let stored = requests::read(api, configuration).await?;
                !awaits_injection(&stored.0, stored.webhook(webhook))
            }
        };
        if is_over {
            return Ok(true);
        }
    }
    Ok(false)
}

pub(super) fn reasons(waiting: &[Waiting]) -> Vec<String> {
    let reason = |waiting: &Waiting| match &waiting.lack {
        Lack::Endpoint(service) => format!("{service:#} has no ready endpoint"),
        Lack::Bundle(configuration, _) => format!("{configuration:#} has no injected caBundle"),
    };
    waiting.iter().map(reason).collect::<BTreeSet<_>>().into_iter().collect()
}
