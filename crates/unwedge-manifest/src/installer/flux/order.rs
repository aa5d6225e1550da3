//! What a Kustomization or a HelmRelease says of order, waiting, retrying and deletion.

use unwedge_core::cluster::{Installer, Release};
use unwedge_core::model::{ObjectId, resources};
use unwedge_core::value::Value;

use crate::installer::context::{Context, is_true};

pub(super) fn of_kustomization(context: &Context<'_>) -> Release {
    let spec = context.spec();
    Release {
        installer: Installer::Flux,
        depends_on: named(context, &spec["dependsOn"]),
        health_checks: named(context, &spec["healthChecks"]),
        waits: is_true(&spec["wait"]),
        ..Release::default()
    }
}

pub(super) fn of_helm_release(context: &Context<'_>) -> Release {
    let (spec, install) = (context.spec(), &context.spec()["install"]);
    let mut order = Release {
        installer: Installer::Helm,
        depends_on: named(context, &spec["dependsOn"]),
        waits: !is_true(&install["disableWait"]),
        ..Release::default()
    };
    if install["strategy"]["name"].str() != "RetryOnFailure" {
        let retries = install["remediation"]["retries"].as_int().unwrap_or(0);
        (order.retries, order.uninstalls_to_retry) = (u32::try_from(retries).ok(), retries != 0);
    }
    order
}

/// The objects that `references` name; of the object's own kind and namespace, unless they say.
pub(super) fn named(context: &Context<'_>, references: &Value) -> Vec<ObjectId> {
    let own = context.id;
    let id = |it: &Value| ObjectId {
        kind: it["kind"].as_str().unwrap_or(&own.kind).into(),
        namespace: it["namespace"].as_str().unwrap_or(&own.namespace).into(),
        name: it["name"].str().into(),
        group: match (it["apiVersion"].as_str(), it["kind"].as_str()) {
            (Some(version), _) => resources::split_api_version(version).0.into(),
            (None, Some(kind)) => resources::called(kind).map_or(own.group.clone(), |it| it.group.into()),
            (None, None) => own.group.clone(),
        },
    };
    references.items().iter().map(id).collect()
}
