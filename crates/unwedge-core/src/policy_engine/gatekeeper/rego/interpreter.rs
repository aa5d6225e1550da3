//! The interpreter, set up as Gatekeeper sets up OPA, with a bound on its work.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::time::Duration;

use regorus::utils::limits::{self, ExecutionTimerConfig, TimeSource};
use regorus::{Engine, Value};

use super::{builtins, chains, negation};
use crate::value::{Text, text};

/// The interpreter asks for the time once in this many steps.
const STEPS_PER_TICK: NonZeroU32 = NonZeroU32::new(1000).unwrap();

/// The steps that one evaluation may take.
const MOST_STEPS: u64 = 500_000;

pub(super) const TOO_LONG: &str = "its Rego runs too long";

thread_local! {
    static STEPS: Cell<u64> = const { Cell::new(0) };
}

/// Counts `steps` against the evaluation that is under way. Says whether it may go on.
pub(super) fn spend(steps: u64) -> bool {
    STEPS.set(STEPS.get().saturating_add(steps));
    STEPS.get() <= MOST_STEPS
}

/// A clock that moves only when it is read, so that the interpreter's time limit counts steps.
struct StepClock;

impl TimeSource for StepClock {
    fn now(&self) -> Option<Duration> {
        let now = Duration::from_secs(STEPS.get());
        spend(STEPS_PER_TICK.get().into());
        Some(now)
    }
}

#[derive(Debug)]
pub(super) struct Interpreter {
    engine: RefCell<Engine>,
    /// The full name of the template's rule `violation`.
    rule: String,
}

impl Interpreter {
    /// Parses a template's module, which is the first of `files`, and its libraries.
    pub fn new(files: &[&str], version: &str) -> Result<Self, Text> {
        // This fails only if the clock is set already.
        _ = limits::set_time_source(&StepClock);
        let mut engine = Engine::new();
        engine.set_strict_builtin_errors(false);
        engine.set_execution_timer_config(ExecutionTimerConfig {
            limit: Duration::from_secs(MOST_STEPS),
            check_interval: STEPS_PER_TICK,
        });
        builtins::add_to(&mut engine);
        let mut parser = Engine::new();
        engine.set_rego_v0(version != "v1");
        parser.set_rego_v0(version != "v1");
        let mut packages = Vec::new();
        for (at, file) in files.iter().enumerate() {
            let (name, code) = (format!("{at}.rego"), builtins::redirected(&chains::unchained(file)));
            parser.add_policy(name.clone(), code.clone()).map_err(unsupported)?;
            let code = negation::guarded(&code, &parser.get_modules()[at]);
            packages.push(engine.add_policy(name, code).map_err(unsupported)?);
        }
        Ok(Self { engine: RefCell::new(engine), rule: format!("{}.violation", packages[0]) })
    }

    /// The message of the first violation, if there is one; or why that is not evaluated.
    pub fn violation(&self, review: Value, parameters: &Value) -> Result<Option<Text>, Text> {
        let mut engine = self.engine.borrow_mut();
        let input = [("review".into(), review), ("parameters".into(), parameters.clone())];
        engine.set_input(BTreeMap::<Value, Value>::from(input).into());
        STEPS.set(0);
        let result = engine.eval_rule(self.rule.clone());
        if let Some(why) = builtins::take_refusal() {
            return Err(why.into());
        }
        if STEPS.get() > MOST_STEPS {
            return Err(TOO_LONG.into());
        }
        let message = |violation: &Value| Some(violation["msg"].as_string().ok()?.as_ref().into());
        match &result.map_err(unsupported)? {
            Value::Set(violations) => Ok(violations.iter_sorted().find_map(message)),
            Value::Object(violations) => Ok(violations.iter_sorted().find_map(|(key, _)| message(key))),
            _ => Ok(None),
        }
    }
}

/// OPA might not have this error, so it is no denial. The last line says what it is; those before quote the source.
fn unsupported(error: impl ToString) -> Text {
    let error = error.to_string();
    let last = error.lines().rfind(|line| !line.trim().is_empty()).unwrap_or_default();
    text!("unwedge cannot run its Rego ({})", last.trim().trim_start_matches("error: "))
}
