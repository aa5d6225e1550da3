//! The ways in which a rescue may loosen an object, each with its inverse.

use serde::{Deserialize, Serialize};
use unwedge_core::finding::RESCUE_MARK;
use unwedge_core::remedy::{self, Remedy};
use unwedge_core::value::{Path, Text, Value, text};
use unwedge_core::{list, map};

/// Ends the name of a policy from which a binding is detached.
const SUSPENDED: &str = ".suspended";
/// Marks a selector's term as ours. The dot makes it a label value that no namespace can be named.
const NO_NAMESPACE: &str = "unwedge-rescue.invalid";
const POLICY_CONDITIONS: &str = "spec.matchConditions";
const MISSING_PARAMETER: &str = "spec.paramRef.parameterNotFoundAction";

/// One way of loosening a webhook configuration, a policy or a policy's binding.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "step", deny_unknown_fields, rename_all = "kebab-case", rename_all_fields = "camelCase")]
#[expect(missing_docs, reason = "the variants say what their fields are")]
pub enum Step {
    /// Adds a `matchConditions` entry to a webhook.
    Condition { webhook: Text, expression: Text },
    /// Keeps a webhook out of namespaces.
    SkipNamespaces { webhook: Text, namespaces: Vec<Text> },
    /// Turns a webhook's `failurePolicy` from `Fail` to `Ignore`.
    FailOpen { webhook: Text },
    /// Adds a `matchConditions` entry to a policy.
    PolicyCondition { expression: Text },
    /// Keeps a binding out of namespaces; `was_unlimited` if it had no `matchResources`.
    UnbindNamespaces { namespaces: Vec<Text>, was_unlimited: bool },
    /// Turns a binding's `parameterNotFoundAction` from `Deny` to `Allow`.
    AllowMissingParameter,
    /// Has a binding only audit, in place of these `validationActions`.
    Audit { actions: Vec<Text> },
    /// Points a binding at a policy that does not exist.
    Detach,
}

impl Step {
    /// The step that carries out `remedy` on `object`; none if a rescue could not undo that.
    pub(crate) fn of_remedy(remedy: &Remedy, object: &Value) -> Option<Self> {
        let spec = &object["spec"];
        Some(match (remedy, remedy.gate()?.webhook().cloned()) {
            (Remedy::ExemptWrites { writes, .. }, Some(webhook)) => {
                Self::Condition { webhook, expression: writes.condition().into() }
            }
            (Remedy::ExemptWrites { writes, .. }, None) => {
                Self::PolicyCondition { expression: writes.condition().into() }
            }
            // An old server needs a label on the Namespace too, and the webhook may well refuse that write.
            (Remedy::SkipNamespaces { unlabelled, .. }, _) if !unlabelled.is_empty() => return None,
            (Remedy::SkipNamespaces { namespaces, .. }, Some(webhook)) => {
                Self::SkipNamespaces { webhook, namespaces: namespaces.clone() }
            }
            (Remedy::SkipNamespaces { namespaces, .. }, None) => Self::UnbindNamespaces {
                namespaces: namespaces.clone(),
                was_unlimited: spec["matchResources"].is_null(),
            },
            (Remedy::FailOpen(_), Some(webhook)) => Self::FailOpen { webhook },
            (Remedy::AllowMissingParameter(_), _) => Self::AllowMissingParameter,
            (Remedy::AuditOnly(_), _) => Self::Audit {
                actions: spec["validationActions"].items().iter().map(|it| it.str().into()).collect(),
            },
            (Remedy::DetachBinding(_), _) => Self::Detach,
            _ => return None,
        })
    }

    /// The webhook that it loosens, unless it is about a policy.
    pub fn webhook(&self) -> Option<&Text> {
        match self {
            Self::Condition { webhook, .. }
            | Self::SkipNamespaces { webhook, .. }
            | Self::FailOpen { webhook } => Some(webhook),
            _ => None,
        }
    }

    /// Whether what it adds bears a rescue's mark, by which it is found and undone without a journal.
    pub(crate) fn is_marked(&self) -> bool {
        matches!(self, Self::Condition { .. } | Self::PolicyCondition { .. } | Self::SkipNamespaces { .. })
    }

    /// Whether it reaches only the namespaces of the blocked writes.
    pub(crate) fn is_local(&self) -> bool {
        self.is_marked() || matches!(self, Self::UnbindNamespaces { .. })
    }

    /// `object` with this step taken, if it has not been.
    pub(crate) fn applied_to(&self, object: &Value) -> Value {
        let skipping =
            |namespaces: &[Text]| remedy::skipping(namespaces.iter().map(Text::as_str).chain([NO_NAMESPACE]));
        let condition = |expression: &Text| {
            map! { "name" => text!("{RESCUE_MARK}-{:08x}", checksum(expression)), "expression" => expression }
        };
        match self {
            Self::Condition { webhook, expression } => {
                added(object, &field(webhook, "matchConditions"), condition(expression))
            }
            Self::PolicyCondition { expression } => {
                added(object, &Path::of(POLICY_CONDITIONS), condition(expression))
            }
            Self::SkipNamespaces { webhook, namespaces } => {
                added(object, &field(webhook, "namespaceSelector.matchExpressions"), skipping(namespaces))
            }
            Self::FailOpen { webhook } => swapped(object, &field(webhook, "failurePolicy"), "Fail", "Ignore"),
            Self::UnbindNamespaces { namespaces, .. } => {
                added(object, &binding_terms(), skipping(namespaces))
            }
            Self::AllowMissingParameter => swapped(object, &Path::of(MISSING_PARAMETER), "Deny", "Allow"),
            Self::Audit { actions } => swapped(
                object,
                &Path::of("spec.validationActions"),
                actions.iter().collect::<Value>(),
                list!["Audit"],
            ),
            Self::Detach => {
                match object["spec"]["policyName"].as_str().filter(|name| !name.ends_with(SUSPENDED)) {
                    Some(name) => object.with_at(&Path::of("spec.policyName"), format!("{name}{SUSPENDED}")),
                    None => object.clone(),
                }
            }
        }
    }

    /// Undoes what [`without_marked`] cannot see. A field that somebody has changed since is theirs.
    fn undone_in(&self, object: &Value) -> Value {
        let limits = &object["spec"]["matchResources"];
        let is_default = |(key, value): &(Text, Value)| {
            *value == map! {} || (key == "matchPolicy" && value.str() == "Equivalent")
        };
        match self {
            Self::FailOpen { webhook } => swapped(object, &field(webhook, "failurePolicy"), "Ignore", "Fail"),
            Self::UnbindNamespaces { was_unlimited: true, .. } if limits.entries().iter().all(is_default) => {
                object.with_at(&Path::of("spec.matchResources"), Value::Null)
            }
            Self::AllowMissingParameter => swapped(object, &Path::of(MISSING_PARAMETER), "Allow", "Deny"),
            Self::Audit { actions } if actions.iter().any(|action| action == "Deny") => swapped(
                object,
                &Path::of("spec.validationActions"),
                list!["Audit"],
                actions.iter().collect::<Value>(),
            ),
            Self::Detach if let Some(name) = object["spec"]["policyName"].str().strip_suffix(SUSPENDED) => {
                object.with_at(&Path::of("spec.policyName"), name)
            }
            _ => object.clone(),
        }
    }
}

/// `object` with `steps` undone, and without anything that bears a rescue's mark.
pub(super) fn undone(object: &Value, steps: &[Step]) -> Value {
    steps.iter().rev().fold(without_marked(object), |object, step| step.undone_in(&object))
}

/// The names of the webhooks of `object` that have something with a rescue's mark.
pub(crate) fn marked_in(object: &Value) -> Vec<Text> {
    let bare = without_marked(object);
    let pairs = object["webhooks"].items().iter().zip(bare["webhooks"].items());
    pairs.filter(|(own, bare)| own != bare).map(|(own, _)| own["name"].str().into()).collect()
}

fn without_marked(object: &Value) -> Value {
    let of_webhook = |at| {
        ["matchConditions", "namespaceSelector.matchExpressions"]
            .map(|keys| Path::of("webhooks").index(at).keys(keys))
    };
    let lists = (0..object["webhooks"].items().len())
        .flat_map(of_webhook)
        .chain([binding_terms(), Path::of(POLICY_CONDITIONS)]);
    let is_marked = |item: &Value| {
        item["name"].str().starts_with(RESCUE_MARK) || item["values"].items().contains(&NO_NAMESPACE.into())
    };
    lists.filter(|list| object.at(list).items().iter().any(is_marked)).fold(object.clone(), |object, list| {
        let kept: Value = object.at(&list).items().iter().filter(|item| !is_marked(item)).collect();
        object.with_at(&list, Some(kept).filter(|kept| !kept.items().is_empty()))
    })
}

fn field(webhook: &str, keys: &str) -> Path {
    Path::of("webhooks").named(webhook).keys(keys)
}

fn binding_terms() -> Path {
    Path::of("spec.matchResources.namespaceSelector.matchExpressions")
}

fn added(object: &Value, list: &Path, item: Value) -> Value {
    let items = object.at(list);
    if items.items().contains(&item) { object.clone() } else { object.with_at(list, items.extended([item])) }
}

fn swapped(object: &Value, path: &Path, from: impl Into<Value>, to: impl Into<Value>) -> Value {
    if *object.at(path) == from.into() { object.with_at(path, to) } else { object.clone() }
}

/// FNV-1a. Two rescues that plan the same condition give it the same name, whatever their release.
fn checksum(text: &str) -> u32 {
    text.bytes().fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}
