//! The record of a cut, kept in an annotation on the object that was cut.
//!
//! Whoever can annotate an object can write a journal, so it holds no paths and no values to write back.
//! It names steps from a closed list, and undoing any of them only ever makes admission stricter.

mod patch;
mod record;
mod step;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use unwedge_core::finding::JOURNAL_ANNOTATION;
use unwedge_core::model::resources::ADMISSION_GROUP;
use unwedge_core::model::{Object, ObjectId};
use unwedge_core::profile::API_VERSION;
use unwedge_core::value::{Path, Value};

pub(crate) use patch::between;
pub use record::Record;
pub(crate) use record::write_private;
pub use step::Step;

/// The kinds that a rescue may cut.
pub(crate) const CUTTABLE: [&str; 4] = [
    "MutatingWebhookConfiguration",
    "ValidatingWebhookConfiguration",
    "ValidatingAdmissionPolicyBinding",
    "MutatingAdmissionPolicyBinding",
];

/// Who made a cut, in rising order of how long others must leave it alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Author {
    /// `unwedge guard --rescue`.
    Guard,
    /// `unwedge rescue`.
    Rescue,
    /// `unwedge rescue --open`.
    Open,
}

/// What has been done to one object.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Journal {
    api_version: String,
    /// Who did it.
    pub by: Author,
    /// The Unix time by which its author meant to undo it.
    pub until: i64,
    /// The steps, in order.
    pub steps: Vec<Step>,
}

fn annotation() -> Path {
    Path::of("metadata.annotations").key(JOURNAL_ANNOTATION)
}

impl Journal {
    /// A journal of `steps`.
    pub fn new(by: Author, until: i64, steps: Vec<Step>) -> Self {
        Self { api_version: API_VERSION.into(), by, until, steps }
    }

    /// The journal that an object carries, or why it cannot be trusted.
    pub fn of(object: &Value) -> Result<Option<Self>, String> {
        let Some(text) = object.at(&annotation()).as_str() else { return Ok(None) };
        let advice =
            format!("compare the object with its manifest, then remove the annotation {JOURNAL_ANNOTATION}");
        match serde_json::from_str::<Value>(text).unwrap_or_default()["apiVersion"].as_str() {
            Some(API_VERSION) | None => serde_json::from_str(text)
                .map(Some)
                .map_err(|_| format!("its journal is not one that unwedge wrote; {advice}")),
            Some(other) => Err(format!(
                "its journal is {other:?}, and this release reads {API_VERSION}; use a newer one, or {advice}"
            )),
        }
    }

    /// `object` with these steps taken, and added to the journal that it has already.
    pub fn applied_to(&self, object: &Value) -> Result<Value, String> {
        let mut whole = Self::of(object)?.unwrap_or_else(|| Self::new(self.by, self.until, Vec::new()));
        (whole.by, whole.until) = (whole.by.max(self.by), whole.until.max(self.until));
        let mut cut = object.clone();
        for step in &self.steps {
            let after = step.applied_to(&cut);
            // A step that changes nothing must not be undone either.
            if after != cut && !whole.steps.contains(step) {
                whole.steps.push(step.clone());
            }
            cut = after;
        }
        let text = serde_json::to_string(&whole).map_err(|error| error.to_string())?;
        Ok(if cut == *object { cut } else { cut.with_at(&annotation(), text) })
    }
}

/// Whether a rescue, or the commands that it prints, have left something on `object` to undo.
pub fn is_cut(object: &Object) -> bool {
    object.id.group == ADMISSION_GROUP
        && CUTTABLE.contains(&object.id.kind.as_str())
        && restored(&object.body, &[]).as_ref() != Ok(&object.body)
}

/// The journal of each of `objects` that is cut, and has one that can be read.
pub fn of_each(objects: &[Arc<Object>]) -> impl Iterator<Item = (&ObjectId, Journal)> {
    let cut = objects.iter().filter(|object| is_cut(object));
    cut.filter_map(|object| Some((&object.id, Journal::of(&object.body).ok()??)))
}

/// `object` with every cut undone and all else kept. `known` are steps whose journal may have been stripped.
pub fn restored(object: &Value, known: &[Step]) -> Result<Value, String> {
    let journal = Journal::of(object)?;
    // A journal that was begun after an earlier one was stripped holds only the later steps.
    let steps = known.iter().chain(journal.iter().flat_map(|journal| &journal.steps));
    let undone = steps.rev().fold(step::without_marked(object), |object, step| step.undone_in(&object));
    let undone = undone.with_at(&annotation(), Value::Null);
    let is_emptied = journal.is_some() && undone["metadata"]["annotations"].entries().is_empty();
    Ok(if is_emptied { undone.with_at(&Path::of("metadata.annotations"), Value::Null) } else { undone })
}

#[cfg(test)]
mod tests {
    use super::*;
    use unwedge_core::value::yaml;

    const CONFIGURATION: &str = "
kind: ValidatingWebhookConfiguration
metadata: {name: gate}
webhooks:
  - {name: a, failurePolicy: Fail, namespaceSelector: {}, clientConfig: {caBundle: old}}
  - name: b
    failurePolicy: Ignore
    matchConditions: [{name: unwedge-recovery, expression: 'true'}]
    namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [x]}]}";
    const BINDING: &str = "
kind: ValidatingAdmissionPolicyBinding
metadata: {name: gate, annotations: {note: kept}}
spec: {policyName: p, validationActions: [Deny, Audit], paramRef: {parameterNotFoundAction: Deny}}";

    fn steps(json: &str) -> Vec<Step> {
        serde_json::from_str(json).unwrap()
    }

    fn with_journal(object: &Value, text: &str) -> Value {
        object.with_at(&annotation(), text)
    }

    #[test]
    fn each_step_is_undone_exactly_and_taking_it_twice_is_taking_it_once() {
        let cases = [
            (CONFIGURATION, r#"[{"step": "condition", "webhook": "a", "expression": "false"}]"#),
            (CONFIGURATION, r#"[{"step": "condition", "webhook": "b", "expression": "false"}]"#),
            (CONFIGURATION, r#"[{"step": "skip-namespaces", "webhook": "a", "namespaces": ["x"]}]"#),
            (CONFIGURATION, r#"[{"step": "skip-namespaces", "webhook": "b", "namespaces": ["x"]}]"#),
            (
                CONFIGURATION,
                r#"[{"step": "fail-open", "webhook": "a"}, {"step": "fail-open", "webhook": "b"}]"#,
            ),
            (BINDING, r#"[{"step": "unbind-namespaces", "namespaces": ["x"], "wasUnlimited": true}]"#),
            (
                BINDING,
                r#"[{"step": "allow-missing-parameter"}, {"step": "audit", "actions": ["Deny", "Audit"]}]"#,
            ),
            (BINDING, r#"[{"step": "detach"}]"#),
        ];
        for (object, json) in cases {
            let (original, journal) =
                (yaml::parse(object).unwrap(), Journal::new(Author::Rescue, 9, steps(json)));
            let cut = journal.applied_to(&original).unwrap();
            assert_ne!(cut.with("metadata", Value::Null), original.with("metadata", Value::Null), "{json}");
            assert_eq!(journal.applied_to(&cut).unwrap(), cut, "{json}");
            assert_eq!(restored(&cut, &[]).unwrap(), original, "{json}");
        }
    }

    #[test]
    fn a_change_made_meanwhile_is_kept_even_if_the_journal_was_stripped() {
        let original = yaml::parse(CONFIGURATION).unwrap();
        let steps = steps(
            r#"[{"step": "fail-open", "webhook": "a"}, {"step": "condition", "webhook": "a", "expression": "false"}]"#,
        );
        let renewed = |object: &Value| {
            object.with_at(&Path::of("webhooks").named("a").keys("clientConfig.caBundle"), "new")
        };
        let cut = renewed(&Journal::new(Author::Rescue, 9, steps.clone()).applied_to(&original).unwrap());
        assert_eq!(restored(&cut, &[]).unwrap(), renewed(&original));
        assert_eq!(
            restored(&cut.with("metadata", &original["metadata"]), &steps).unwrap(),
            renewed(&original)
        );
    }

    #[test]
    fn a_step_from_before_the_journal_was_stripped_is_undone_with_the_later_ones() {
        let original = yaml::parse(CONFIGURATION).unwrap();
        let earlier = steps(r#"[{"step": "fail-open", "webhook": "a"}]"#);
        let later = steps(r#"[{"step": "condition", "webhook": "b", "expression": "false"}]"#);
        let cut = Journal::new(Author::Rescue, 9, earlier.clone()).applied_to(&original).unwrap();
        let stripped = cut.with("metadata", &original["metadata"]);
        let cut_again = Journal::new(Author::Rescue, 9, later).applied_to(&stripped).unwrap();
        assert_eq!(restored(&cut_again, &earlier), Ok(original));
    }

    #[test]
    fn a_forged_journal_changes_nothing_but_what_a_cut_could_have() {
        let head = r#""apiVersion": "unwedge/v1", "by": "rescue", "until": 0"#;
        let harmless = [
            (CONFIGURATION, r#"{"step": "condition", "webhook": "b", "expression": "true"}"#),
            (CONFIGURATION, r#"{"step": "skip-namespaces", "webhook": "b", "namespaces": ["x"]}"#),
            (CONFIGURATION, r#"{"step": "detach"}, {"step": "fail-open", "webhook": "other"}"#),
            (BINDING, r#"{"step": "audit", "actions": ["Warn"]}, {"step": "detach"}"#),
        ];
        for (object, step) in harmless {
            let original = yaml::parse(object).unwrap();
            assert_eq!(
                restored(&with_journal(&original, &format!(r#"{{{head}, "steps": [{step}]}}"#)), &[]),
                Ok(original),
                "{step}"
            );
        }
        let refused = [
            format!(r#"{{{head}, "steps": [{{"step": "set", "path": "/webhooks/0/clientConfig"}}]}}"#),
            format!(r#"{{{head}, "steps": [], "object": "other"}}"#),
            r#"{"apiVersion": "unwedge/v2"}"#.to_owned(),
            "not JSON".to_owned(),
        ];
        for text in refused {
            assert!(
                restored(&with_journal(&yaml::parse(CONFIGURATION).unwrap(), &text), &[]).is_err(),
                "{text}"
            );
        }
    }
}
