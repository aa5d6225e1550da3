//! Admission policies and their bindings.

use serde::Deserialize;

use super::webhook::{FailurePolicy, MatchPolicy};
use super::{Condition, Rule, Selector, Stage, resources};
use crate::value::{FieldError, Path, Text, Value};

/// `matchConstraints` of a policy, or `matchResources` of a binding.
#[derive(Clone, Debug)]
pub struct MatchResources {
    /// Tests the labels of the request's Namespace.
    pub namespace_selector: Selector,
    /// Tests the labels of the old and the new object.
    pub object_selector: Selector,
    /// The requests covered.
    pub rules: Vec<Rule>,
    /// The requests left out, whatever `rules` say.
    pub excluded: Vec<Rule>,
    /// `matchPolicy: Equivalent`.
    pub matches_equivalents: bool,
}

/// A ValidatingAdmissionPolicy, or a mutating one, which can refuse a write only through an error.
#[derive(Clone, Debug)]
pub struct Policy {
    /// When it runs.
    pub stage: Stage,
    /// `failurePolicy: Fail`.
    pub fails_closed: bool,
    /// The group and kind of its parameter.
    pub param_kind: Option<(Text, Text)>,
    /// The requests that it is about.
    pub constraints: MatchResources,
    /// `matchConditions`.
    pub conditions: Vec<Condition>,
    /// Named expressions that the validations and mutations can read.
    pub variables: Vec<Condition>,
    /// What must hold.
    pub validations: Vec<Condition>,
    /// The `valueExpression` of each of its `auditAnnotations`.
    pub audit_annotations: Vec<Condition>,
    /// What it changes, in order.
    pub mutations: Vec<Mutation>,
}

/// One change that is written in CEL.
#[derive(Clone, Debug)]
pub struct Mutation {
    /// How the expression's value is applied.
    pub patch_type: PatchType,
    /// The expression.
    pub patch: Condition,
}

/// What the expression of a mutation gives.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub enum PatchType {
    /// A part of an object, which is merged in as server-side apply does.
    ApplyConfiguration,
    /// A list of operations.
    #[serde(rename = "JSONPatch")]
    JsonPatch,
}

/// Which objects are a binding's parameters.
#[derive(Clone, Debug)]
pub struct ParamRef {
    /// The one object; if empty, those that `selector` picks.
    pub name: Text,
    /// If empty, the request's.
    pub namespace: Text,
    /// Picks by labels.
    pub selector: Selector,
    /// `parameterNotFoundAction: Allow`.
    pub optional: bool,
}

/// Puts a policy into force.
#[derive(Clone, Debug)]
pub struct Binding {
    /// The stage of the policy that it binds.
    pub stage: Stage,
    /// That policy's name.
    pub policy: Text,
    /// Its parameters.
    pub param_ref: Option<ParamRef>,
    /// Narrows the policy's constraints.
    pub resources: MatchResources,
    /// Whether a failed validation refuses the write, and is not just warned of or audited.
    pub denies: bool,
}

#[derive(Deserialize, PartialEq)]
enum Action {
    Deny,
    Warn,
    Audit,
}

#[derive(Deserialize, PartialEq)]
enum NotFoundAction {
    Allow,
    Deny,
}

impl MatchResources {
    pub(crate) fn read(body: &Value, path: &Path) -> Result<Self, FieldError> {
        Ok(Self {
            namespace_selector: Selector::read(body, &path.key("namespaceSelector"))?,
            object_selector: Selector::read(body, &path.key("objectSelector"))?,
            rules: body.parse_at(&path.key("resourceRules"))?,
            excluded: body.parse_at(&path.key("excludeResourceRules"))?,
            matches_equivalents: body.parse_at::<Option<_>>(&path.key("matchPolicy"))?
                != Some(MatchPolicy::Exact),
        })
    }
}

impl Policy {
    pub(super) fn read(body: &Value, stage: Stage) -> Result<Self, FieldError> {
        let spec = Path::of("spec");
        let names =
            ["object", "oldObject", "request", "authorizer", "namespaceObject", "params", "variables"];
        Ok(Self {
            stage,
            fails_closed: body.parse_at::<Option<_>>(&spec.key("failurePolicy"))?
                != Some(FailurePolicy::Ignore),
            param_kind: Self::param_kind(&body["spec"]["paramKind"]),
            constraints: MatchResources::read(body, &spec.key("matchConstraints"))?,
            conditions: Condition::read_all(body, &spec.key("matchConditions"), &names)?,
            variables: Condition::read_all(body, &spec.key("variables"), &names)?,
            validations: Condition::read_all(body, &spec.key("validations"), &names)?,
            audit_annotations: Condition::read_all(body, &spec.key("auditAnnotations"), &names)?,
            mutations: Mutation::read_all(body, &spec.key("mutations"), &names)?,
        })
    }

    /// The group and kind that a `paramKind` names.
    pub(crate) fn param_kind(written: &Value) -> Option<(Text, Text)> {
        let group = resources::split_api_version(written["apiVersion"].str()).0;
        written["kind"].as_str().map(|kind| (group.into(), kind.into()))
    }
}

impl Mutation {
    /// Reads the `mutations` at `list`, whose expressions may read `names`.
    pub(crate) fn read_all(body: &Value, list: &Path, names: &[&str]) -> Result<Vec<Self>, FieldError> {
        let read = |at: usize| {
            let written = list.index(at).key("patchType");
            let patch_type = body.parse_at::<Option<_>>(&written)?;
            let patch_type =
                patch_type.ok_or_else(|| FieldError::new(written, "a mutation needs a patchType"))?;
            let field = match patch_type {
                PatchType::ApplyConfiguration => "applyConfiguration",
                PatchType::JsonPatch => "jsonPatch",
            };
            let path = list.index(at).key(field).key("expression");
            let source: Text = body.parse_at(&path)?;
            Ok(Self { patch_type, patch: Condition::parse(Text::default(), &source, path, names)? })
        };
        (0..body.at(list).items().len()).map(read).collect()
    }
}

impl ParamRef {
    /// Reads the `paramRef` at `path`, if there is one.
    pub(crate) fn read(body: &Value, path: &Path) -> Result<Option<Self>, FieldError> {
        if body.at(path).is_null() {
            return Ok(None);
        }
        let not_found: Option<NotFoundAction> = body.parse_at(&path.key("parameterNotFoundAction"))?;
        Ok(Some(Self {
            name: body.parse_at(&path.key("name"))?,
            namespace: body.parse_at(&path.key("namespace"))?,
            selector: Selector::read(body, &path.key("selector"))?,
            optional: not_found == Some(NotFoundAction::Allow),
        }))
    }
}

impl Binding {
    pub(super) fn read(body: &Value, stage: Stage) -> Result<Self, FieldError> {
        let spec = Path::of("spec");
        let actions: Vec<Action> = body.parse_at(&spec.key("validationActions"))?;
        Ok(Self {
            stage,
            policy: body.parse_at(&spec.key("policyName"))?,
            param_ref: ParamRef::read(body, &spec.key("paramRef"))?,
            resources: MatchResources::read(body, &spec.key("matchResources"))?,
            denies: stage == Stage::Mutating || actions.contains(&Action::Deny),
        })
    }
}
