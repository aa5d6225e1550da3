//! CEL with a third answer. The `cel` crate parses; evaluation is ours, because values may be unknown.

mod duration;
mod engines;
mod eval;
mod guard;
mod kubernetes;
mod library;
mod loops;
mod operators;
mod strings;
mod syntax;
mod val;

use std::sync::Arc;

use cel::IdedExpr;

pub(crate) use operators::equal;
pub(crate) use strings::is_match;
pub use syntax::Vocabulary;

use self::val::{Outcome, Val};
use crate::memo::Memo;
use crate::value::{Text, Value, text};

/// The longest expression that the API server takes.
const MAX_LENGTH: usize = 100_000;

/// Bounds the depth of a tree before it is built, since dropping one recurses.
const MAX_NODES: usize = 10_000;

/// A parsed expression.
#[derive(Clone, Debug)]
pub struct Expression {
    source: Text,
    tree: Arc<IdedExpr>,
}

/// Why an evaluation gave no value.
#[derive(Clone, Debug, PartialEq)]
pub enum Stop {
    /// The API server would report this error too.
    Error(Failure),
    /// The result depends on something that is not known.
    Unknown {
        /// Names what is not known.
        what: Text,
        /// Whether an error is among the possible results.
        may_fail: bool,
        /// Whether `what` is something that is not evaluated, such as the network, and no value of the request.
        is_unevaluated: bool,
    },
}

/// An error in evaluation.
#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    /// As the API server words it, where we know that.
    pub message: Text,
    /// If the expression always reads a field that was absent: a test that holds exactly when it is present.
    presence_test: Option<Text>,
}

impl Stop {
    pub(crate) fn error(message: impl Into<Text>) -> Self {
        Self::Error(Failure { message: message.into(), presence_test: None })
    }

    fn no_overload() -> Self {
        Self::error("no such overload")
    }

    pub(crate) fn unknown(what: impl Into<Text>) -> Self {
        Self::Unknown { what: what.into(), may_fail: false, is_unevaluated: false }
    }

    pub(crate) fn unevaluated(what: impl Into<Text>) -> Self {
        Self::Unknown { what: what.into(), may_fail: false, is_unevaluated: true }
    }

    /// The same, after an operation that fails on some of the values that this might be.
    pub(crate) fn fallible(self) -> Self {
        match self {
            Self::Unknown { what, is_unevaluated, .. } => {
                Self::Unknown { what, may_fail: true, is_unevaluated }
            }
            error => error,
        }
    }

    /// The same, seen from outside a construct that does not always read the absent field.
    fn conditional(self) -> Self {
        match self {
            Self::Error(failure) => Self::error(failure.message),
            doubt => doubt,
        }
    }

    pub(crate) fn may_fail(&self) -> bool {
        !matches!(self, Self::Unknown { may_fail: false, .. })
    }
}

/// The names that an expression can read. A dotted name such as `variables.x` is one name.
#[derive(Clone, Debug, Default)]
pub struct Bindings(Vec<(Text, Outcome)>);

impl Bindings {
    /// The same, with one more name.
    #[must_use]
    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.bind(name, Ok(value.into()));
        self
    }

    pub(crate) fn bind(&mut self, name: &str, outcome: Result<Value, Stop>) {
        self.0.push((name.into(), outcome.map(Val::Data)));
    }

    /// Binds `variables.NAME` to what `expression` gives. Its error counts only where the variable is read.
    pub(crate) fn define(&mut self, name: &str, expression: &Expression) {
        let outcome = eval::Evaluator::new(self).eval(&expression.tree);
        self.0.push((text!("variables.{name}"), outcome));
    }

    /// The data that a name stands for, or null.
    pub(crate) fn value(&self, name: &str) -> &Value {
        if let Some(Ok(Val::Data(value))) = self.get(name) { value } else { &Value::Null }
    }

    fn get(&self, name: &str) -> Option<&Outcome> {
        self.0.iter().rev().find(|(bound, _)| bound == name).map(|(_, outcome)| outcome)
    }
}

impl Expression {
    /// Parses `source`, or says in one line why not.
    pub fn parse(source: &str) -> Result<Self, String> {
        if source.len() > MAX_LENGTH {
            return Err(format!("the expression passes the limit of {MAX_LENGTH} characters"));
        }
        thread_local! {
            static PARSED: Memo<Result<Expression, String>> = Memo::new();
        }
        PARSED.with(|parsed| parsed.with(source, Self::compile, Clone::clone))
    }

    fn compile(source: &str) -> Result<Self, String> {
        syntax::check_runs(source)?;
        // The default parser takes milliseconds to warm up, which is a tenth of a whole check.
        let parser =
            cel::parser::PrattParser::new().enable_optional_syntax(true).max_expression_node_count(MAX_NODES);
        let tree = parser.parse(source).map_err(|failed| {
            let first = failed
                .errors
                .first()
                .map(|error| format!("{} at {}:{}", error.msg, error.pos.0, error.pos.1));
            format!("the CEL expression does not parse: {}", first.unwrap_or_default())
        })?;
        syntax::check_depth(&tree)?;
        Ok(Self { source: source.into(), tree: Arc::new(tree) })
    }

    /// The text that was parsed.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// A name that the expression reads although it is not among `declared`.
    pub(crate) fn undeclared(&self, declared: &[&str]) -> Option<String> {
        syntax::undeclared(&self.tree, &mut declared.to_vec())
    }

    /// Adds the words by which it picks out data.
    pub(crate) fn add_to(&self, vocabulary: &mut Vocabulary) {
        vocabulary.add(&self.tree);
    }

    /// The expression's value.
    pub fn evaluate(&self, bindings: &Bindings) -> Result<Value, Stop> {
        eval::Evaluator::new(bindings).eval(&self.tree)?.into_data()
    }

    /// The value of an expression that must be true or false.
    pub fn test(&self, bindings: &Bindings) -> Result<bool, Stop> {
        eval::Evaluator::new(bindings).truth(&self.tree)
    }

    /// This expression, rewritten so that the absent field that makes it fail on `bindings` reads as empty.
    pub(crate) fn guarded(&self, bindings: &Bindings) -> Option<String> {
        guard::guarded(self.source.trim(), bindings)
    }
}

/// Whether all of `tests` hold. One that is false outweighs another's error or doubt.
pub(crate) fn all_hold(tests: impl IntoIterator<Item = Result<bool, Stop>>) -> Result<bool, Stop> {
    val::logic(false, tests)
}

/// `text` as a CEL string literal.
pub fn quote(text: &str) -> String {
    let escape = |letter: char| match letter {
        '\'' | '\\' => format!("\\{letter}"),
        _ if letter.is_control() => format!("\\u{:04x}", u32::from(letter)),
        _ => letter.to_string(),
    };
    format!("'{}'", text.chars().map(escape).collect::<String>())
}

#[cfg(test)]
mod tests;
