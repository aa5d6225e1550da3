//! Decides which `caBundle` each webhook is sent with.

use unwedge_core::value::{Path, Value};

use super::Wanted;
use crate::manifest::with_each_webhook;

/// Annotations by which a configuration asks cert-manager or OpenShift's service CA for its bundle.
const INJECTORS: [&str; 4] = [
    "cert-manager.io/inject-ca-from",
    "cert-manager.io/inject-ca-from-secret",
    "cert-manager.io/inject-apiserver-ca",
    "service.beta.openshift.io/inject-cabundle",
];

pub(super) fn settle(wanted: &mut Wanted, given: Option<&str>) {
    let (stored, path) = (&wanted.stored, Path::of("clientConfig.caBundle"));
    wanted.body = with_each_webhook(&wanted.body, |webhook| {
        let name = webhook["name"].str();
        let bundle = match stored.webhook(name).at(&path) {
            _ if given.is_some() => given.into(),
            // An injector may have run once and for all, before this integration was switched on.
            _ if stored.webhook(name).is_null() => {
                let siblings =
                    stored.0["webhooks"].items().iter().filter(|it| calls_same_service(it, webhook));
                siblings.map(|it| it.at(&path)).find(|it| !it.is_null()).unwrap_or(webhook.at(&path)).clone()
            }
            Value::Null => webhook.at(&path).clone(),
            // The server would drop a bundle that we sent before and do not send now.
            own if stored.is_only_ours(name, &["clientConfig", "caBundle"]) => webhook.at(&path).or(own),
            _ => Value::Null,
        };
        webhook.with_at(&path, bundle)
    });
}

fn calls_same_service(a: &Value, b: &Value) -> bool {
    let (a, b) = (&a["clientConfig"]["service"], &b["clientConfig"]["service"]);
    !a.is_null() && a["name"] == b["name"] && a["namespace"] == b["namespace"]
}

/// Whether the API server cannot call this webhook until an injector has given it a bundle.
pub(crate) fn awaits_injection(configuration: &Value, webhook: &Value) -> bool {
    let asks = |key: &&str| !matches!(configuration["metadata"]["annotations"][*key].str(), "" | "false");
    webhook["clientConfig"]["caBundle"].str().is_empty() && INJECTORS.iter().any(asks)
}
