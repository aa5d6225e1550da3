//! Asks the server what becomes of each workload's pod, by a server-side dry run. That covers any backend, known or not.

use std::time::Duration;

use http::Method;
use tokio::time::MissedTickBehavior;
use unwedge_core::Analysis;
use unwedge_core::cluster::{DeniedPod, without_token};
use unwedge_core::diagnosis::{Cause, Diagnosis};
use unwedge_core::live::dry_run::{self, Workloads};
use unwedge_core::value::Value;

use super::probe::LIMIT;
use crate::api::{JSON, escaped};
use crate::{Api, Error, View};

/// One request at a time, and at most ten in a second: each may call several webhooks.
const BETWEEN_REQUESTS: Duration = Duration::from_millis(100);

/// Sends a dry run of the pod of each of `chosen`, and adds the answers to `view`.
pub async fn try_pods(api: &Api, view: &mut View, chosen: Workloads) {
    let pods = dry_run::pods(Analysis::new(&view.input).cluster(), chosen);
    if pods.is_empty() {
        return;
    }
    let user = api.user().await.unwrap_or_default();
    let answers = &mut view.observed_mut().answers;
    answers.sender = Some(user["username"].as_str().unwrap_or("the user of this kubeconfig").into());
    let mut pace = tokio::time::interval(BETWEEN_REQUESTS);
    pace.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let mut has_hung = false;
    for (workload, pod) in pods {
        // Each further one could hang just as long.
        if has_hung {
            answers.untried.insert(workload, "an earlier one timed out".into());
            continue;
        }
        pace.tick().await;
        match send(api, &workload.namespace, &pod).await {
            Ok(admitted) => _ = answers.admitted.insert(workload, without_token(&admitted)),
            Err(error) => {
                let diagnosis = Diagnosis::of_message(&error.to_string());
                has_hung = diagnosis.cause == Cause::Timeout || error.code().is_none();
                match denial(&error, &diagnosis) {
                    Some(denial) => _ = answers.denied.insert(workload, vec![denial]),
                    None => _ = answers.untried.insert(workload, obstacle(&error, &diagnosis)),
                }
            }
        }
    }
}

async fn send(api: &Api, namespace: &str, pod: &Value) -> Result<Value, Error> {
    let path = format!("/api/v1/namespaces/{}/pods?dryRun=All", escaped(namespace));
    api.within(LIMIT, api.write(Method::POST, &path, JSON, pod)).await
}

fn denial(error: &Error, diagnosis: &Diagnosis) -> Option<DeniedPod> {
    let (Error::Refused { message, .. }, Cause::Denied) = (error, diagnosis.cause) else { return None };
    let (_, said) = message.split_once("denied the request")?;
    let words: Vec<&str> = said.trim_start_matches(':').split_whitespace().collect();
    Some(DeniedPod { webhook: diagnosis.webhook.as_deref()?.into(), message: words.join(" ").into() })
}

fn obstacle(error: &Error, diagnosis: &Diagnosis) -> String {
    match (&diagnosis.webhook, error.code()) {
        (Some(webhook), _) => format!("it did not get past webhook {webhook}"),
        _ if error.lacks_permission() => "this user may not create it".into(),
        (_, Some(code)) => format!("it ended with status {code}"),
        _ => "it got no answer".into(),
    }
}
