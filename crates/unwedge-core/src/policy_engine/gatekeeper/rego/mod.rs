//! Runs a template's Rego on a request in which some values are unknown.
//!
//! Rego has no third answer. So an unknown part that the module names makes the ruling unknown, except for a string:
//! that is tried with several stand-ins, and the ruling stands if they all agree.

mod builtins;
mod chains;
mod glob;
mod interpreter;
mod negation;
mod review;
mod stand_ins;
mod words;

use std::cell::OnceCell;
use std::rc::Rc;

use self::interpreter::Interpreter;
use self::review::Review;
use self::stand_ins::{StandIn, Survey};
use self::words::Words;
use crate::cluster::{Cluster, Denial, Ruling};
use crate::memo::Memo;
use crate::request::Request;
use crate::value::{Text, Value};

/// A template's Rego, with its libraries.
#[derive(Debug)]
pub(super) struct Module {
    /// Or why it cannot be run.
    interpreter: Result<Interpreter, Text>,
    words: Words,
}

/// The parameters of one constraint.
#[derive(Debug)]
pub(super) struct Parameters {
    pub value: Value,
    for_rego: OnceCell<(regorus::Value, Words)>,
}

impl Parameters {
    pub fn new(value: Value) -> Self {
        Self { value, for_rego: OnceCell::new() }
    }

    fn for_rego(&self) -> &(regorus::Value, Words) {
        self.for_rego.get_or_init(|| {
            (StandIn::USUAL.fill(&self.value.or(Value::map([]))), Words::of_parameters(&self.value))
        })
    }
}

impl Module {
    /// The module in a map with `rego`, and perhaps `libs` and `version`.
    pub fn of(source: &Value) -> Rc<Self> {
        thread_local! {
            static COMPILED: Memo<Rc<Module>> = Memo::new();
        }
        let libraries = source["libs"].items().iter().map(Value::str);
        let files: Vec<&str> = [source["rego"].str()].into_iter().chain(libraries).collect();
        let version = source["version"].str();
        let compile = |_: &str| {
            Rc::new(Self { interpreter: Interpreter::new(&files, version), words: Words::of_code(&files) })
        };
        COMPILED
            .with(|compiled| compiled.with(&format!("{version}\0{}", files.join("\0")), compile, Rc::clone))
    }

    pub fn decide(&self, cluster: &Cluster, request: &Request, parameters: &Parameters) -> Ruling {
        let interpreter = match &self.interpreter {
            Ok(interpreter) => interpreter,
            Err(why) => return Ruling::NotEvaluated(why.clone()),
        };
        if let Some(withheld) = parameters.value.first_unknown() {
            return Ruling::Unknown(withheld.what.clone());
        }
        let review = Review::of(cluster, request, self.words.names("namespaceObject"));
        let (parameters, parameter_words) = parameters.for_rego();
        let violation = |stand_in: StandIn<'_>| interpreter.violation(review.filled(stand_in), parameters);
        let usual = match violation(StandIn::USUAL) {
            Ok(usual) => usual,
            Err(why) => return Ruling::NotEvaluated(why),
        };
        let survey = Survey::of(&review.value, &self.words, parameter_words);
        let agrees = |stand_in| violation(stand_in).is_ok_and(|other| other.is_some() == usual.is_some());
        match (survey.doubt(agrees), usual) {
            (Some(what), _) => Ruling::Unknown(what),
            (None, None) => Ruling::Passes,
            (None, Some(message)) => {
                Ruling::Denies(Denial { message: stand_ins::without_stand_in(&message), ..Denial::default() })
            }
        }
    }
}
