//! A policy as it is compiled for one target, and what it makes of a request there.

use crate::admission::{Atomics, mutated, with_variables};
use crate::cel::{Bindings, Stop};
use crate::cluster::{Cluster, Ruling};
use crate::model::{Condition, MatchResources, Mutation, Stage};
use crate::policy_engine::validations::{self, NAMES, OnError, Validations, all_hold, provided};
use crate::request::Request;
use crate::value::{FieldError, Path, Value};

/// The libraries that Kyverno adds and that are not evaluated, each with what it takes.
const LIBRARIES: [(&str, &str); 16] = [
    ("resource", "other objects"),
    ("globalContext", "other objects"),
    ("http", "the network"),
    ("image", "an image's registry"),
    ("time", "the time"),
    ("random", "a random value"),
    ("base64", "the library base64"),
    ("gzip", "the library gzip"),
    ("hash", "the library hash"),
    ("json", "the library json"),
    ("math", "the library math"),
    ("regex", "the library regex"),
    ("transform", "the library transform"),
    ("x509", "the library x509"),
    ("yaml", "the library yaml"),
    ("images", "an image's signature"),
];

/// The kinds of policy that act on a write. Each also has a namespaced form.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Validating,
    Mutating,
    ImageValidating,
}

#[derive(Debug)]
pub(super) struct Form {
    pub constraints: MatchResources,
    /// Compiled apart from the constraints, so that a policy which cannot be read is named only where it applies.
    code: Result<Code, FieldError>,
}

#[derive(Debug)]
struct Code {
    conditions: Vec<Condition>,
    effect: Effect,
}

#[derive(Debug)]
enum Effect {
    Validates(Validations),
    Mutates { variables: Vec<Condition>, mutations: Vec<Mutation> },
    VerifiesImages,
}

/// The names that an expression can read.
pub(super) fn names() -> Vec<&'static str> {
    NAMES.into_iter().chain(["exceptions", "user"]).chain(LIBRARIES.map(|(name, _)| name)).collect()
}

/// What those names stand for. Unlike the API server, Kyverno also puts the objects in `request`.
pub(super) fn bindings(cluster: &Cluster, request: &Request, stage: Stage) -> Bindings {
    let mut bindings = validations::bindings(cluster, request, stage);
    for (name, what) in LIBRARIES {
        bindings.bind(name, Err(Stop::unevaluated(what)));
    }
    let whole = bindings
        .value("request")
        .with("uid", Value::unknown_text("the request's uid", ""))
        .with("object", bindings.value("object"))
        .with("oldObject", bindings.value("oldObject"));
    bindings.with("request", whole)
}

impl Form {
    /// None if its `matchConstraints` are invalid, for which Kyverno refuses the policy.
    pub fn read(policy: &Value, kind: Kind) -> Option<Self> {
        let constraints = MatchResources::read(policy, &Path::of("spec.matchConstraints")).ok()?;
        Some(Self { constraints, code: Code::read(policy, kind) })
    }

    /// `on_error` is that of the `failurePolicy`.
    pub fn decide(
        &self,
        request: &Request,
        bindings: Bindings,
        on_error: OnError,
        atomics: Atomics,
    ) -> Ruling {
        let code = match &self.code {
            Ok(code) => code,
            Err(error) => return validations::unreadable(error),
        };
        let bindings = match &code.effect {
            Effect::Mutates { variables, .. } => with_variables(bindings, variables),
            _ => bindings,
        };
        provided(all_hold(&code.conditions, &bindings), on_error, || match &code.effect {
            // An error in a validation denies, whatever the failure policy is.
            Effect::Validates(validations) => validations.decide(bindings, OnError::Deny),
            Effect::Mutates { mutations, .. } => mutate(request, mutations, bindings, on_error, atomics),
            Effect::VerifiesImages => Ruling::NotEvaluated("it verifies images".into()),
        })
    }
}

impl Code {
    fn read(policy: &Value, kind: Kind) -> Result<Self, FieldError> {
        let (spec, names) = (Path::of("spec"), names());
        let effect = match kind {
            Kind::Validating => Effect::Validates(Validations::read(policy, &spec, "validations", &names)?),
            Kind::Mutating => Effect::Mutates {
                variables: Condition::read_all(policy, &spec.key("variables"), &names)?,
                mutations: Mutation::read_all(policy, &spec.key("mutations"), &names)?,
            },
            Kind::ImageValidating => Effect::VerifiesImages,
        };
        Ok(Self { conditions: Condition::read_all(policy, &spec.key("matchConditions"), &names)?, effect })
    }
}

/// Each mutation sees what the last has made of the object, and an error in one undoes them all.
fn mutate(
    original: &Request,
    mutations: &[Mutation],
    mut bindings: Bindings,
    on_error: OnError,
    atomics: Atomics,
) -> Ruling {
    if original.object.is_null() {
        return Ruling::Passes;
    }
    let mut request = original.clone();
    for mutation in mutations {
        match mutated(&request, mutation, &bindings, atomics) {
            Ok(object) => request = request.with_object(object),
            Err(stop) => return on_error.ruling(stop, Some(&mutation.patch.path)),
        }
        bindings = bindings.with("object", request.bindings(Stage::Mutating).value("object"));
    }
    if request.object == original.object { Ruling::Passes } else { Ruling::Mutates(request.object) }
}
