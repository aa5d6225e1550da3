//! Reads Rust types out of a [`Value`] as the API server does: null means absent.

use std::fmt;

use serde::de::{self, DeserializeOwned, DeserializeSeed, IntoDeserializer, Unexpected, Visitor};

use super::{Path, Step, Text, Value};

/// A field that is not what it should be. The message never repeats a mistyped value, which may be secret.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{path}{}{message}", if path.0.is_empty() { "" } else { ": " })]
pub struct FieldError {
    /// Where the field is.
    pub path: Path,
    /// What is wrong with it.
    pub message: String,
}

impl FieldError {
    /// An error at `path`.
    pub fn new(path: Path, message: impl Into<String>) -> Self {
        Self { path, message: message.into() }
    }

    /// The same error, seen from further up.
    #[must_use]
    pub fn under(self, parent: &Path) -> Self {
        Self { path: parent.join(&self.path), ..self }
    }

    fn below(mut self, step: Step) -> Self {
        self.path.0.insert(0, step);
        self
    }
}

impl de::Error for FieldError {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::new(Path::default(), message.to_string())
    }

    fn invalid_type(found: Unexpected<'_>, expected: &dyn de::Expected) -> Self {
        let expected = expected.to_string();
        let expected = match expected.as_str() {
            "a sequence" => "a list",
            "i64" | "u32" => "a whole number",
            named if named.starts_with("struct ") => "a map",
            named if named.starts_with("enum ") => "a string",
            other => other,
        };
        let (found, scalar) = match found {
            Unexpected::Bool(_) => ("a boolean", true),
            Unexpected::Signed(_) | Unexpected::Unsigned(_) | Unexpected::Float(_) => ("a number", true),
            Unexpected::Str(_) => ("a string", false),
            Unexpected::Seq => ("a list", false),
            Unexpected::Map => ("a map", false),
            _ => ("nothing", false),
        };
        let hint = if scalar && expected == "a string" { "; put it in quotes" } else { "" };
        Self::custom(format_args!("expected {expected}, found {found}{hint}"))
    }
}

impl Value {
    /// Reads this value as a `T`.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, FieldError> {
        T::deserialize(Reader(self))
    }

    /// Reads the field at `path` as a `T`, or gives `T`'s default if it is absent.
    pub fn parse_at<T: DeserializeOwned + Default>(&self, path: &Path) -> Result<T, FieldError> {
        self.at(path).parse::<Option<T>>().map(Option::unwrap_or_default).map_err(|error| error.under(path))
    }
}

struct Reader<'a>(&'a Value);

impl<'de> de::Deserializer<'de> for Reader<'de> {
    type Error = FieldError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, FieldError> {
        match self.0 {
            Value::Null | Value::Unknown(_) => visitor.visit_unit(),
            Value::Bool(flag) => visitor.visit_bool(*flag),
            Value::Int(number) => visitor.visit_i64(*number),
            Value::Float(number) => visitor.visit_f64(*number),
            Value::Text(text) => visitor.visit_borrowed_str(text),
            Value::List(items) => visitor.visit_seq(Items(items.iter().enumerate())),
            Value::Map(entries) => visitor.visit_map(Entries { rest: entries.iter(), current: None }),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, FieldError> {
        match self.0 {
            Value::Null | Value::Unknown(_) => visitor.visit_none(),
            _ => visitor.visit_some(self),
        }
    }

    // A bare `-` in a list of strings is the empty string to the API server: the core API group.
    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, FieldError> {
        if self.0.is_null() { visitor.visit_borrowed_str("") } else { self.deserialize_any(visitor) }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, FieldError> {
        match self.0 {
            Value::Text(text) => visitor.visit_enum(text.as_str().into_deserializer()),
            _ => self.deserialize_any(visitor),
        }
    }

    // Derived code would take a list for a struct's fields in order.
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, FieldError> {
        match self.0 {
            Value::List(_) => Err(de::Error::invalid_type(Unexpected::Seq, &visitor)),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, FieldError> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char string bytes byte_buf unit unit_struct
        newtype_struct seq tuple tuple_struct map identifier
    }
}

struct Items<'a>(std::iter::Enumerate<std::slice::Iter<'a, Value>>);

impl<'de> de::SeqAccess<'de> for Items<'de> {
    type Error = FieldError;

    fn next_element_seed<T: DeserializeSeed<'de>>(
        &mut self,
        seed: T,
    ) -> Result<Option<T::Value>, FieldError> {
        let Some((at, item)) = self.0.next() else { return Ok(None) };
        seed.deserialize(Reader(item)).map(Some).map_err(|error| error.below(Step::Index(at)))
    }
}

struct Entries<'a> {
    rest: std::slice::Iter<'a, (Text, Value)>,
    current: Option<&'a (Text, Value)>,
}

impl<'de> de::MapAccess<'de> for Entries<'de> {
    type Error = FieldError;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, FieldError> {
        self.current = self.rest.find(|(_, value)| !value.is_null());
        let Some((key, _)) = self.current else { return Ok(None) };
        let read = seed.deserialize(de::value::BorrowedStrDeserializer::<FieldError>::new(key));
        read.map(Some).map_err(|error| error.below(Step::Key(key.clone())))
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, FieldError> {
        let (key, value) =
            self.current.ok_or_else(|| <FieldError as de::Error>::custom("a key is missing"))?;
        seed.deserialize(Reader(value)).map_err(|error| error.below(Step::Key(key.clone())))
    }
}
