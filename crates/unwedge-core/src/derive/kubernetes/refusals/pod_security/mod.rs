//! The Pod Security Standards: <https://kubernetes.io/docs/concepts/security/pod-security-standards/>
//!
//! Each check and the versions at which it changed are in
//! <https://github.com/kubernetes/pod-security-admission/tree/master/policy>.

mod baseline;
mod restricted;

use super::Refused;
use crate::cluster::{Cluster, Refusal, Workload};
use crate::model::{Container, Controller, STAND_IN_MARK, label_value_problem};
use crate::profile::PodSecurityDefaults;
use crate::value::{Path, Value, text};

/// A field, and what it has that a level forbids.
type Violation = (Path, &'static str);

/// A pod under review.
struct Pod<'a> {
    spec: &'a Value,
    annotations: &'a Value,
    /// The minor version of the server.
    server: u16,
    /// That whose rules apply: the server's, unless the Namespace pins an older one.
    rules: u16,
}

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
    let (field, uses) = match baseline::violation(&pod) {
        None if level == "restricted" && !is_filled_in => restricted::violation(&pod)?,
        violation => violation?,
    };
    Some((field, Refusal::PodSecurity { level: level.into(), uses, is_default: labelled.is_none() }))
}

/// The user who creates a workload's pod is its controller, whoever has applied the workload.
fn is_exempt(defaults: &PodSecurityDefaults, workload: &Workload) -> bool {
    let controller = match workload.template.controller {
        Controller::Deployment | Controller::ReplicaSet => Some("replicaset"),
        Controller::Replication => Some("replication"),
        Controller::StatefulSet => Some("statefulset"),
        Controller::DaemonSet => Some("daemon-set"),
        Controller::Job => Some("job"),
        Controller::Static | Controller::Foreign | Controller::Nobody => None,
    };
    let user = controller.map(|name| text!("system:serviceaccount:kube-system:{name}-controller"));
    defaults.exempt_namespaces.contains(&workload.object.id.namespace)
        || defaults
            .exempt_runtime_classes
            .iter()
            .any(|it| it == workload.pod_spec()["runtimeClassName"].str())
        || user.is_some_and(|user| defaults.exempt_usernames.contains(&user))
}

impl Pod<'_> {
    /// The first container whose `field` passes `test`.
    fn in_field(&self, field: &str, uses: &'static str, test: impl Fn(&Value) -> bool) -> Option<Violation> {
        Some((Container::all_in(self.spec).find(|it| test(&it.body[field]))?.path().key(field), uses))
    }

    /// The first container whose security context does.
    fn in_containers(&self, uses: &'static str, test: impl Fn(&Value) -> bool) -> Option<Violation> {
        self.in_field("securityContext", uses, test)
    }

    /// The same, or the pod's own context. That one counts even if each container overrides it.
    fn in_any_context(&self, uses: &'static str, test: impl Fn(&Value) -> bool) -> Option<Violation> {
        if test(&self.spec["securityContext"]) {
            return Some((Path::of("spec.securityContext"), uses));
        }
        self.in_containers(uses, test)
    }

    fn in_volumes(&self, uses: &'static str, test: impl Fn(&Value) -> bool) -> Option<Violation> {
        Some((Path::of("spec.volumes").index(self.spec["volumes"].items().iter().position(test)?), uses))
    }

    /// From 1.35 the rules allow more to a pod whose root is not the node's.
    fn has_own_users(&self) -> bool {
        self.rules >= 35 && self.spec["hostUsers"] == false.into()
    }

    fn with_unmasked_proc(&self) -> Option<Violation> {
        self.in_containers("an unmasked /proc", |it| it["procMount"].str() == "Unmasked")
    }

    /// The seccomp profile that an annotation gives the pod, or one container of it.
    fn annotated_seccomp(&self, container: Option<Container<'_>>) -> &Value {
        match container.map(|it| it.body["name"].str()) {
            Some(name) => &self.annotations[&text!("container.seccomp.security.alpha.kubernetes.io/{name}")],
            None => &self.annotations["seccomp.security.alpha.kubernetes.io/pod"],
        }
    }

    /// Before 1.27 the server copies those annotations into the fields.
    fn copies_seccomp_annotations(&self) -> bool {
        self.server < 27
    }
}

fn adds_other_than(context: &Value, allowed: &[&str]) -> bool {
    context["capabilities"]["add"].items().iter().any(|it| !allowed.contains(&it.str()))
}
