//! PolicyExceptions of `policies.kyverno.io`: those that a policy has, and the one that it could be given.

use super::form::names;
use crate::cel::{self, Bindings, Stop, quote};
use crate::cluster::{Cluster, Exception, ExceptionEdit, Workload};
use crate::model::{Condition, Object, ObjectId};
use crate::policy_engine::kyverno::Settings;
use crate::policy_engine::validations::{OnError, all_hold};
use crate::value::{Path, Value, text};
use crate::{list, map};

const GROUP: &str = "policies.kyverno.io";
const KIND: &str = "PolicyException";

/// The exceptions to one policy.
#[derive(Debug)]
pub(super) struct Exceptions(Vec<PolicyException>);

#[derive(Debug)]
struct PolicyException {
    spec: Value,
    /// None if they cannot be read.
    conditions: Option<Vec<Condition>>,
}

/// What a policy's exceptions say of one request.
pub(super) struct Allowance {
    /// Whether none of them takes it out of the policy altogether.
    pub is_judged: Result<bool, Stop>,
    /// What the policy reads as `exceptions`.
    pub allowed: Result<Value, Stop>,
}

impl Exceptions {
    pub fn of(cluster: &Cluster, settings: &Settings, policy: &ObjectId) -> Self {
        let is_heeded = |exception: &Object| {
            let mut references = exception.body["spec"]["policyRefs"].items().iter();
            settings.exception_namespace.as_ref().is_some_and(|it| it == "*" || *it == exception.id.namespace)
                && references.any(|it| it["name"].str() == policy.name && it["kind"].str() == policy.kind)
        };
        let heeded = cluster.of_kind(GROUP, KIND).filter(|it| is_heeded(it)).map(|it| PolicyException {
            spec: it.body["spec"].clone(),
            conditions: Condition::read_all(&it.body, &Path::of("spec.matchConditions"), &names()).ok(),
        });
        Self(heeded.collect())
    }

    pub fn allowance(&self, bindings: &Bindings, on_error: OnError) -> Allowance {
        let (whole, partial): (Vec<_>, Vec<_>) = self.0.iter().partition(|it| it.is_whole());
        let nothing = map! { "allowedImages" => list![], "allowedValues" => list![] };
        let allowed = partial.into_iter().try_fold(nothing, |so_far, exception| {
            Ok(if exception.matches(bindings, on_error)? { exception.added_to(&so_far) } else { so_far })
        });
        let misses = whole.into_iter().map(|it| it.matches(bindings, on_error).map(|matches| !matches));
        Allowance { is_judged: cel::all_hold(misses), allowed }
    }
}

impl PolicyException {
    /// One that lists images or values only hands them to the policy.
    fn is_whole(&self) -> bool {
        self.spec["images"].items().is_empty() && self.spec["allowedValues"].items().is_empty()
    }

    fn matches(&self, bindings: &Bindings, on_error: OnError) -> Result<bool, Stop> {
        let conditions =
            self.conditions.as_ref().ok_or_else(|| Stop::unevaluated("an exception that cannot be read"))?;
        match all_hold(conditions, bindings) {
            Ok(true) if !self.spec["expiresAt"].is_null() => {
                Err(Stop::unevaluated("an exception that expires"))
            }
            Err(Stop::Error(_)) if on_error == OnError::Pass => Ok(false),
            matches => matches,
        }
    }

    fn added_to(&self, allowed: &Value) -> Value {
        let joined = |field: &str, own: &str| allowed[field].extended(self.spec[own].items().iter().cloned());
        map! {
            "allowedImages" => joined("allowedImages", "images"),
            "allowedValues" => joined("allowedValues", "allowedValues"),
        }
    }
}

/// Takes a workload out of `policy`, with its pods and revisions, whose names start with its own. That is an object of
/// its own where the installation heeds those, and otherwise one more condition.
pub(super) fn narrowest(settings: &Settings, policy: &Object, workload: &Workload) -> Exception {
    let ObjectId { namespace, name, .. } = &workload.object.id;
    let prefix = workload.pod_name_prefix();
    let (own_name, start) = (quote(name), quote(&prefix));
    let test = format!(
        "has(request.name) && request.?namespace.orValue('') == {} \
         && (request.name == {own_name} || request.name.startsWith({start}))",
        quote(namespace),
    );
    let title = text!("{namespace}-{name}");
    let edit = match &settings.exception_namespace {
        None => ExceptionEdit::Item(
            Path::of("spec.matchConditions"),
            map! { "name" => text!("not-{title:.58}").trim_end_matches(['-', '.']), "expression" => format!("!({test})") },
        ),
        Some(heeded) => {
            let id = ObjectId {
                kind: KIND.into(),
                namespace: if heeded == "*" { namespace.clone() } else { heeded.clone() },
                name: text!("{}-{title}", policy.id.name),
                group: GROUP.into(),
            };
            let body = map! {
                "apiVersion" => &policy.body["apiVersion"],
                "kind" => KIND,
                "metadata" => map! { "name" => &id.name, "namespace" => &id.namespace },
                "spec" => map! {
                    "policyRefs" => list![map! { "name" => &policy.id.name, "kind" => &policy.id.kind }],
                    "matchConditions" => list![map! { "name" => "workload", "expression" => test }],
                },
            };
            ExceptionEdit::Object(id, body)
        }
    };
    Exception { edit, covers: text!("pods in {namespace} whose names start with {prefix}") }
}
