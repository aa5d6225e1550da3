//! The webhooks that Kyverno builds from its policies:
//! <https://github.com/kyverno/kyverno/tree/v1.19.0/pkg/controllers/webhook>
//!
//! Its profile reads the flags and the ConfigMap into variables. The webhooks on Kyverno's own kinds are left out,
//! since no recovery writes those.

mod cel_policies;
mod policies;

use indexmap::IndexMap;

use crate::cluster::Cluster;
use crate::model::{ObjectId, Stage};
use crate::policy_engine::kyverno::minor_version;
use crate::profile::Program;
use crate::value::{Text, Value, text};
use crate::{list, map};

const ALL_OPERATIONS: &[&str] = &["CREATE", "UPDATE", "DELETE", "CONNECT"];

/// What `--excludeBootstrapResources` leaves out of every webhook that fails closed.
const BOOTSTRAP: [(&str, &str); 2] = [("", "nodes"), ("certificates.k8s.io", "certificatesigningrequests")];

/// How one installation is set up, as far as its version heeds that.
struct Setup {
    /// The `x` of its version `1.x`.
    minor: i64,
    /// Whether rules follow the policies, and do not cover everything.
    follows_policies: bool,
    always_fails_open: bool,
    spares_bootstrap: bool,
    generates_admission_policies: bool,
    timeout_seconds: i64,
    client: Value,
    namespace_selector: Value,
    object_selector: Value,
    conditions: Value,
}

/// A webhook, or the part of one that a policy asks for.
struct Hook {
    stage: Stage,
    name: Text,
    fails_closed: bool,
    rules: Vec<Value>,
    timeout_seconds: i64,
    namespace_selector: Value,
    object_selector: Value,
    conditions: Value,
    match_policy: Value,
}

/// The configurations that `program` registers.
pub(super) fn configurations(cluster: &Cluster, program: &Program) -> Vec<Value> {
    let setup = Setup::of(program);
    let hooks = if setup.follows_policies {
        policies::hooks(cluster, &setup).into_iter().chain(cel_policies::hooks(cluster, &setup)).collect()
    } else {
        policies::on_everything(&setup)
    };
    let mut merged: IndexMap<(bool, Text), Hook> = IndexMap::new();
    for hook in hooks.into_iter().filter(|hook| !hook.rules.is_empty()) {
        match merged.entry((hook.stage == Stage::Mutating, hook.name.clone())) {
            indexmap::map::Entry::Vacant(entry) => _ = entry.insert(hook),
            indexmap::map::Entry::Occupied(entry) => entry.into_mut().absorb(hook),
        }
    }
    let configuration = |(stage, kind): (Stage, &str)| {
        let webhooks: Value =
            merged.values().filter(|it| it.stage == stage).map(|it| it.written(&setup)).collect();
        let metadata = map! {
            "name" => text!("kyverno-resource-{}-webhook-cfg", kind.to_lowercase()),
            "annotations" => setup.since(10, program.variable("annotations")),
            "labels" => setup.since(12, program.variable("labels")),
        };
        (!webhooks.items().is_empty()).then(|| {
            map! {
                "apiVersion" => "admissionregistration.k8s.io/v1",
                "kind" => text!("{kind}WebhookConfiguration"),
                "metadata" => metadata,
                "webhooks" => webhooks,
            }
        })
    };
    [(Stage::Mutating, "Mutating"), (Stage::Validating, "Validating")]
        .into_iter()
        .filter_map(configuration)
        .collect()
}

impl Setup {
    fn of(program: &Program) -> Self {
        let minor = minor_version(program);
        let (is_on, selectors) =
            (|name| program.variable(name) == true.into(), program.variable("selectors"));
        Self {
            minor,
            follows_policies: is_on("automatic"),
            always_fails_open: is_on("lenient"),
            spares_bootstrap: is_on("sparesBootstrap"),
            generates_admission_policies: is_on("generatesAdmissionPolicies"),
            timeout_seconds: program.variable("timeout").as_int().unwrap_or(10),
            client: program.variable("client"),
            namespace_selector: selectors["namespaceSelector"].clone(),
            object_selector: if minor >= 7 { selectors["objectSelector"].clone() } else { Value::Null },
            conditions: if minor >= 11 { program.variable("conditions") } else { Value::Null },
        }
    }

    fn since(&self, minor: i64, value: Value) -> Option<Value> {
        (self.minor >= minor).then_some(value)
    }

    fn fails_closed(&self, failure_policy: &Value) -> bool {
        !self.always_fails_open && failure_policy.str() != "Ignore"
    }
}

impl Hook {
    /// One with no rules yet, and the installation's selectors and timeout.
    fn new(setup: &Setup, stage: Stage, prefix: &str, fails_closed: bool) -> Self {
        Self {
            stage,
            name: text!("{prefix}.kyverno.svc-{}", if fails_closed { "fail" } else { "ignore" }),
            fails_closed,
            rules: Vec::new(),
            timeout_seconds: setup.timeout_seconds,
            namespace_selector: setup.namespace_selector.clone(),
            object_selector: setup.object_selector.clone(),
            conditions: Value::Null,
            match_policy: Value::Null,
        }
    }

    /// The name of a webhook that one policy has to itself.
    fn name_for(&self, policy: &ObjectId) -> Text {
        let separator = if policy.namespace.is_empty() { "" } else { "-" };
        text!("{}-finegrained-{}{separator}{}", self.name, policy.namespace, policy.name)
    }

    fn absorb(&mut self, other: Hook) {
        self.timeout_seconds = self.timeout_seconds.max(other.timeout_seconds);
        for rule in other.rules {
            if !self.rules.contains(&rule) {
                self.rules.push(rule);
            }
        }
    }

    fn written(&self, setup: &Setup) -> Value {
        let bootstrap = (setup.spares_bootstrap && self.fails_closed).then(|| {
            let each = BOOTSTRAP.map(|(group, resource)| {
                format!("!(request.resource.group == '{group}' && request.resource.resource == '{resource}')")
            });
            map! { "name" => "kyverno-exclude-bootstrap-resources", "expression" => each.join(" && ") }
        });
        map! {
            "name" => &self.name,
            "clientConfig" => &setup.client,
            "sideEffects" => "NoneOnDryRun",
            "admissionReviewVersions" => list!["v1"],
            "failurePolicy" => if self.fails_closed { "Fail" } else { "Ignore" },
            "matchPolicy" => &self.match_policy,
            "timeoutSeconds" => self.timeout_seconds.clamp(1, 30),
            "namespaceSelector" => &self.namespace_selector,
            "objectSelector" => &self.object_selector,
            "matchConditions" => Some(self.conditions.extended(bootstrap)).filter(|it| !it.items().is_empty()),
            "rules" => self.rules.iter().collect::<Value>(),
        }
    }
}

fn rule(operations: Value, group: &str, version: &str, resource: &str) -> Value {
    map! {
        "operations" => operations,
        "apiGroups" => list![group],
        "apiVersions" => list![version],
        "resources" => list![resource],
    }
}
