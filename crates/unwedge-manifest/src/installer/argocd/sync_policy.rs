//! What an Application says of order, retrying and deletion.

use unwedge_core::cluster::{Installer, Release};
use unwedge_core::value::Value;

use crate::installer::context::{Context, namespace};

/// How often an automated sync is tried again, unless it says.
const DEFAULT_RETRIES: i64 = 5;

fn has_option(policy: &Value, option: &str) -> bool {
    policy["syncOptions"].items().iter().any(|it| it.str() == option)
}

pub(super) fn order(context: &Context<'_>) -> Release {
    let policy = &context.spec()["syncPolicy"];
    let mut order = Release {
        installer: Installer::Argocd,
        skips_dry_run: has_option(policy, "SkipDryRunOnMissingResource=true"),
        ..Release::default()
    };
    if !policy["automated"].is_null() {
        order.retries = u32::try_from(policy["retry"]["limit"].as_int().unwrap_or(DEFAULT_RETRIES)).ok();
    }
    order
}

pub(super) fn namespace_to_create(context: &Context<'_>, name: &str) -> Option<Value> {
    let policy = &context.spec()["syncPolicy"];
    has_option(policy, "CreateNamespace=true")
        .then(|| namespace(name, policy["managedNamespaceMetadata"]["labels"].clone()))
}
