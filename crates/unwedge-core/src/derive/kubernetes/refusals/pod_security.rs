//! The level of Pod Security that the API server enforces in a pod's namespace.

use super::Refused;
use crate::cluster::{Cluster, Refusal, Workload};
use crate::model::pod_security::{Level, Pod};
use crate::model::{STAND_IN_MARK, label_value_problem};
use crate::profile::PodSecurityDefaults;
use crate::value::text;
use crate::write::pod_creator;

pub(super) fn refusal(cluster: &Cluster, workload: &Workload) -> Option<Refused> {
    let (server, defaults) = (cluster.version.0, cluster.pod_security_defaults());
    if server < 23 || defaults.is_some_and(|it| is_exempt(it, workload)) {
        return None;
    }
    let labels = cluster.namespace_labels(&workload.object.id.namespace);
    let labelled = labels["pod-security.kubernetes.io/enforce"].as_str();
    let level = match labelled.or(defaults.map(|it| it.enforce.name()))? {
        "privileged" => return None,
        "baseline" => "baseline",
        placeholder if placeholder.contains(STAND_IN_MARK) || label_value_problem(placeholder).is_some() => {
            return None;
        }
        // The server takes a misspelt level for the strictest.
        _ => "restricted",
    };
    let version = labels["pod-security.kubernetes.io/enforce-version"].as_str();
    let version = version.or(defaults.and_then(|it| it.enforce_version.as_deref()));
    let pinned = version.and_then(|it| it.strip_prefix("v1.")?.parse().ok());
    let pod = Pod {
        spec: workload.pod_spec(),
        annotations: &workload.template.body["metadata"]["annotations"],
        server,
        rules: server.min(pinned.unwrap_or(server)),
    };
    let is_filled_in = cluster.settings.platform.as_ref().is_some_and(|it| it.fills_security_contexts);
    let checked = if level == "restricted" && !is_filled_in { Level::Restricted } else { Level::Baseline };
    let (field, uses) = checked.controls().find_map(|control| (control.check)(&pod))?;
    Some((field, Refusal::PodSecurity { level: level.into(), uses, is_default: labelled.is_none() }))
}

/// The user who creates a workload's pod is its controller, whoever has applied the workload.
fn is_exempt(defaults: &PodSecurityDefaults, workload: &Workload) -> bool {
    let user = pod_creator(workload.template.controller)
        .map(|name| text!("system:serviceaccount:kube-system:{name}"));
    defaults.exempt_namespaces.contains(&workload.object.id.namespace)
        || defaults
            .exempt_runtime_classes
            .iter()
            .any(|it| it == workload.pod_spec()["runtimeClassName"].str())
        || user.is_some_and(|user| defaults.exempt_usernames.contains(&user))
}
