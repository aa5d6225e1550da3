//! A ConstraintTemplate: the code that its constraints run, and the defaults of their parameters.

use std::cell::OnceCell;
use std::rc::Rc;
use std::sync::Arc;

use super::installation::Installation;
use super::matching::lists_operation;
use super::rego::{Module, Parameters};
use crate::cluster::{Cluster, Denial, Ruling};
use crate::model::{Condition, Object, Stage};
use crate::policy_engine::validations::{self, NAMES, OnError, Validations};
use crate::request::Request;
use crate::value::{FieldError, Path, Value};

#[derive(Debug)]
pub(super) struct Template {
    object: Arc<Object>,
    /// The map that holds its code.
    source: Value,
    code: Code,
}

/// Each is compiled when a request first comes to it.
#[derive(Debug)]
enum Code {
    Cel(OnError, OnceCell<Result<Cel, FieldError>>),
    Rego(OnceCell<Rc<Module>>),
}

#[derive(Debug)]
struct Cel {
    conditions: Vec<Condition>,
    validations: Validations,
}

impl Template {
    /// None if it has no code that the installation runs. CEL goes before Rego, and `rego` before `code`.
    pub fn read(object: &Arc<Object>, installation: &Installation) -> Option<Self> {
        let target = object.body["spec"]["targets"].items().first()?;
        let source_for = |engine: &str| {
            target["code"]
                .items()
                .iter()
                .find(|code| code["engine"].str() == engine)
                .map(|code| &code["source"])
        };
        let (source, code) = match source_for("K8sNativeValidation").filter(|_| installation.evaluates_cel) {
            Some(source) => {
                let on_error =
                    source["failurePolicy"].as_str().map_or(installation.on_cel_error, OnError::of);
                (source, Code::Cel(on_error, OnceCell::new()))
            }
            None if target["rego"].str().is_empty() => (source_for("Rego")?, Code::Rego(OnceCell::new())),
            None => (target, Code::Rego(OnceCell::new())),
        };
        Some(Self { object: object.clone(), source: source.clone(), code })
    }

    /// The kind of its constraints.
    pub fn kind(&self) -> &str {
        self.object.body["spec"]["crd"]["spec"]["names"]["kind"].str()
    }

    pub fn judges_operation(&self, request: &Request) -> bool {
        self.object.body["spec"]["targets"]
            .items()
            .iter()
            .all(|it| lists_operation(&it["operations"], request))
    }

    /// A constraint's `parameters`, with the defaults of the schema.
    pub fn parameters(&self, written: &Value) -> Parameters {
        let schema = &self.object.body["spec"]["crd"]["spec"]["validation"]["openAPIV3Schema"];
        Parameters::new(with_defaults(written, schema))
    }

    /// What its code makes of `request`, for one constraint.
    pub fn decide(
        &self,
        cluster: &Cluster,
        request: &Request,
        constraint: &Value,
        parameters: &Parameters,
    ) -> Ruling {
        let (on_error, compiled) = match &self.code {
            Code::Rego(module) => {
                return module.get_or_init(|| Module::of(&self.source)).decide(cluster, request, parameters);
            }
            Code::Cel(on_error, compiled) => (*on_error, compiled),
        };
        let cel = match compiled.get_or_init(|| Cel::read(&self.source)) {
            Ok(cel) => cel,
            Err(error) => return validations::unreadable(error),
        };
        let bindings = validations::bindings(cluster, request, Stage::Validating)
            .with("params", constraint.with("spec", constraint["spec"].with("parameters", &parameters.value)))
            .with("variables.params", &parameters.value)
            .with("variables.anyObject", request.object.or(&request.old_object));
        let applies = validations::all_hold(&cel.conditions, &bindings);
        match validations::provided(applies, on_error, || cel.validations.decide(bindings, on_error)) {
            // The expression is written in the template, and not in the constraint.
            Ruling::Denies(denial) => Ruling::Denies(Denial { failed: None, ..denial }),
            ruling => ruling,
        }
    }
}

impl Cel {
    fn read(source: &Value) -> Result<Self, FieldError> {
        Ok(Self {
            conditions: Condition::read_all(source, &Path::of("matchConditions"), &NAMES)?,
            validations: Validations::read(source, &Path::default(), "validations", &NAMES)?,
        })
    }
}

/// As for any custom resource, a field gets its default only within a map that is there.
fn with_defaults(value: &Value, schema: &Value) -> Value {
    match value.or(&schema["default"]) {
        Value::List(items) => items.iter().map(|item| with_defaults(item, &schema["items"])).collect(),
        map @ Value::Map(_) => {
            let declared = &schema["properties"];
            let written = map.entries().iter().map(|(key, value)| {
                (
                    key.clone(),
                    with_defaults(value, declared.get(key).unwrap_or(&schema["additionalProperties"])),
                )
            });
            let absent = declared.entries().iter().filter(|(key, _)| map.get(key).is_none());
            Value::map(
                written.chain(absent.map(|(key, schema)| (key.clone(), with_defaults(&Value::Null, schema)))),
            )
        }
        other => other,
    }
}
