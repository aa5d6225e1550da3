//! Conversions between [`Value`], Rust's own types and serde.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::vec::Drain;

use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Text, Value};

macro_rules! from {
    ($($source:ty => |$value:ident| $convert:expr;)*) => {
        $(impl From<$source> for Value {
            fn from($value: $source) -> Self {
                $convert
            }
        })*
    };
}

from! {
    bool => |flag| Value::Bool(flag);
    i64 => |number| Value::Int(number);
    &str => |text| Value::Text(text.into());
    String => |text| Value::Text(text.into());
    Text => |text| Value::Text(text);
    &Text => |text| Value::Text(text.clone());
    &Value => |value| value.clone();
    &BTreeMap<Text, Text> => |labels| Value::map(labels.iter().map(|(key, value)| (key.clone(), value.into())));
    &serde_json::Value => |json| Value::deserialize(json).unwrap_or_default();
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Value::Null, Into::into)
    }
}

impl<T: Into<Value>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Value::List(items.into_iter().map(Into::into).collect())
    }
}

impl Value {
    /// The same data as JSON; what is unknown becomes null.
    pub fn to_json(&self) -> serde_json::Value {
        serde_json::to_value(self).unwrap_or_default()
    }

    /// A map in which the last of two equal keys wins, as in kubectl.
    pub(super) fn from_written_entries(entries: Drain<'_, (Text, Value)>) -> Self {
        const SCANNED: usize = 16;
        let all = entries.as_slice();
        let repeats = |at: usize| all[..at].iter().any(|(key, _)| *key == all[at].0);
        if all.len() <= SCANNED && !(1..all.len()).any(repeats) {
            return Value::Map(entries.collect());
        }
        Value::Map(entries.collect::<indexmap::IndexMap<_, _>>().into_iter().collect())
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Value::Null | Value::Unknown(_) => serializer.serialize_unit(),
            Value::Bool(flag) => serializer.serialize_bool(*flag),
            Value::Int(number) => serializer.serialize_i64(*number),
            Value::Float(number) => serializer.serialize_f64(*number),
            Value::Text(text) => serializer.serialize_str(text),
            Value::List(items) => serializer.collect_seq(items.iter()),
            Value::Map(entries) => serializer.collect_map(entries.iter().map(|(key, value)| (key, value))),
        }
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyValue)
    }
}

struct AnyValue;

impl<'de> Visitor<'de> for AnyValue {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("any value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Value, E> {
        Ok(Value::Bool(flag))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(Value::Int(number))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Value, E> {
        Ok(i64::try_from(number).map_or(Value::Float(number as f64), Value::Int))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Value, E> {
        Ok(Value::Float(number))
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| access.next_element::<Value>().transpose()).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let entries = std::iter::from_fn(|| access.next_entry().transpose());
        Ok(Value::from_written_entries(entries.collect::<Result<Vec<_>, _>>()?.drain(..)))
    }
}

impl schemars::JsonSchema for Value {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "AnyValue".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        true.into()
    }
}
