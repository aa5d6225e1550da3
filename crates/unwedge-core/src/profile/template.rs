//! Fills in the `${…}` expressions of a profile.

use std::borrow::Cow;
use std::marker::PhantomData;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};

use super::facts::Facts;
use super::resource::ResourceFacts;
use super::{ProgramProfile, ResourceProfile};
use crate::cel::{Bindings, Expression, Stop, Vocabulary};
use crate::value::{FieldError, Path, Step, Text, Value};

/// A `T` in which expressions may stand for the whole or for any part. The rest is checked as it is read.
#[derive(Debug)]
pub struct Template<T> {
    pub(super) written: Value,
    of: PhantomData<fn() -> T>,
}

impl<T: DeserializeOwned> Template<T> {
    /// Its value; none if it is absent or null.
    pub(super) fn filled(&self, field: &str, bindings: &Bindings) -> Result<Option<T>, String> {
        fill(&self.written, bindings)?.parse().map_err(|error| format!("{field}: {error}"))
    }

    /// The mistake in `written`, unless that is only an expression where some other type is expected.
    fn mistake(written: &Value) -> Option<FieldError> {
        let error = written.parse::<Option<T>>().err()?;
        let is_expression = written.at(&error.path).as_str().and_then(expression).is_some();
        (!is_expression || error.message.starts_with("unknown field")).then_some(error)
    }
}

impl<T: DeserializeOwned> Template<Vec<T>> {
    pub(super) fn items(&self, field: &str, bindings: &Bindings) -> Result<Vec<T>, String> {
        self.filled(field, bindings).map(Option::unwrap_or_default)
    }
}

impl Template<bool> {
    /// Whether an optional `when` holds.
    pub(super) fn holds(&self, bindings: &Bindings) -> Result<bool, String> {
        Ok(self.filled("when", bindings)?.unwrap_or(self.written.is_null()))
    }
}

impl<T> Default for Template<T> {
    fn default() -> Self {
        Self { written: Value::Null, of: PhantomData }
    }
}

impl<T> Clone for Template<T> {
    fn clone(&self) -> Self {
        Self { written: self.written.clone(), of: PhantomData }
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for Template<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let written = Value::deserialize(deserializer)?;
        // Each item alone, so that an expression in one does not hide a mistake in the next.
        let mistake = match &written {
            Value::List(items) => items.iter().enumerate().find_map(|(at, item)| {
                let mut error = Self::mistake(&[item].into_iter().filter(|it| !it.is_null()).collect())?;
                error.path.0.iter_mut().take(1).for_each(|step| *step = Step::Index(at));
                Some(error)
            }),
            _ => Self::mistake(&written),
        };
        mistake.map_or(Ok(Self { written, of: PhantomData }), |error| Err(D::Error::custom(error)))
    }
}

impl<T: JsonSchema> JsonSchema for Template<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        format!("Template_{}", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let (mut plain, expression) = (generator.subschema_for::<T>(), generator.subschema_for::<Computed>());
        if let Some(item) = plain.get_mut("items") {
            *item = serde_json::json!({"anyOf": [item.take(), expression]});
        }
        json_schema!({"anyOf": [plain, expression]})
    }
}

/// A CEL expression, written `${…}`.
#[derive(JsonSchema)]
#[schemars(rename = "Expression", with = "String", extend("pattern" = r"^\s*\$\{[\s\S]*\}\s*$"))]
struct Computed;

/// The expression of a string that is one `${…}` as a whole.
fn expression(text: &str) -> Option<&str> {
    text.trim().strip_prefix("${")?.strip_suffix('}')
}

/// A template that gives exactly `value`, although some of its strings may look like expressions.
pub(crate) fn literal(value: &Value) -> Value {
    match value {
        Value::Text(text) if expression(text).is_some() => format!("${{{}}}", crate::cel::quote(text)).into(),
        Value::List(items) => items.iter().map(literal).collect(),
        Value::Map(entries) => Value::map(entries.iter().map(|(key, it)| (key.clone(), literal(it)))),
        other => other.clone(),
    }
}

/// Replaces each expression in `template` with its value. Nulls drop out of maps and lists.
pub(super) fn fill(template: &Value, bindings: &Bindings) -> Result<Value, String> {
    match template {
        Value::Text(text) if let Some(source) = expression(text) => {
            Expression::parse(source)?.evaluate(bindings).map(without_nulls).map_err(|stop| match stop {
                Stop::Error(failure) => format!("{} in {}", failure.message, text.trim()),
                Stop::Unknown { what, .. } => format!("{} depends on {what}", text.trim()),
            })
        }
        Value::List(items) => {
            items.iter().map(|item| fill(item, bindings)).filter(|item| *item != Ok(Value::Null)).collect()
        }
        Value::Map(entries) => {
            let filled = entries.iter().map(|(key, value)| Ok((key.clone(), fill(value, bindings)?)));
            filled.collect::<Result<Vec<(Text, Value)>, String>>().map(Value::map)
        }
        other => Ok(other.clone()),
    }
}

fn without_nulls(value: Value) -> Value {
    match value {
        Value::List(items) => {
            items.iter().filter(|item| !item.is_null()).cloned().map(without_nulls).collect()
        }
        Value::Map(entries) => {
            Value::map(entries.iter().map(|(key, value)| (key.clone(), without_nulls(value.clone()))))
        }
        other => other,
    }
}

/// Parses every expression, so that a mistake is reported with its line and not at first use.
pub(super) fn check(template: &Value, path: &Path) -> Result<(), FieldError> {
    if let Some(source) = template.as_str().and_then(expression) {
        Expression::parse(source).map_err(|why| FieldError::new(path.clone(), why))?;
    }
    template.entries().iter().try_for_each(|(key, value)| check(value, &path.key(key)))?;
    template.items().iter().enumerate().try_for_each(|(at, item)| check(item, &path.index(at)))
}

impl ProgramProfile {
    /// The words by which it could read a flag, a variable, an annotation or a field.
    pub fn vocabulary(&self) -> Vocabulary {
        let facts = self.facts.iter().flat_map(Facts::templates);
        let names = self.reads.iter().map(|read| &read.name.written);
        let releases = self.releases.iter().map(|release| &release.when.written);
        let templates = names.chain(releases).chain([&self.variables]).chain(facts);
        let mut vocabulary = Vocabulary::default();
        for sign in &self.matches.signs {
            vocabulary.names.extend(sign.env.iter().filter_map(|it| Some(Text::from(it.split_once('=')?.0))));
            vocabulary.fragments.extend(sign.args.iter().cloned());
        }
        templates.for_each(|template| add_words(template, &mut vocabulary));
        vocabulary
    }
}

impl ResourceProfile {
    /// The words by which it could read a flag or a variable of its operator, or an annotation.
    pub fn vocabulary(&self) -> Vocabulary {
        let mut vocabulary = Vocabulary::default();
        vocabulary.names.extend(self.matches.annotations.iter().cloned().chain(["spec".into()]));
        let templates = self.facts.iter().flat_map(ResourceFacts::templates).chain([&self.variables]);
        templates.for_each(|template| add_words(template, &mut vocabulary));
        vocabulary
    }
}

fn add_words(template: &Value, vocabulary: &mut Vocabulary) {
    match template.as_str() {
        Some(text) if let Some(source) = expression(text) => {
            Expression::parse(source).iter().for_each(|it| it.add_to(vocabulary));
        }
        text => vocabulary.names.extend(text.map(Text::from)),
    }
    for (key, value) in template.entries() {
        // A setting's new value is an expression that is written bare.
        let bare =
            value.as_str().filter(|_| key == "value").and_then(|source| Expression::parse(source).ok());
        bare.iter().for_each(|it| it.add_to(vocabulary));
        add_words(value, vocabulary);
    }
    template.items().iter().for_each(|item| add_words(item, vocabulary));
}
