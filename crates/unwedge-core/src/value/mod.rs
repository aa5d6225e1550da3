//! JSON-like data that is cheap to clone and may hold values that are not known.

mod convert;
mod patch;
mod path;
mod typed;
pub mod yaml;

use std::hash::{Hash, Hasher};
use std::ops::Index;
use std::sync::Arc;

pub(crate) use patch::{PatchError, Paths};
pub use path::{Path, Step};
pub use smol_str::{SmolStr as Text, format_smolstr as text};
pub use typed::FieldError;

/// Marks an open map.
const OTHER_KEYS: &str = "*";

/// A piece of a Kubernetes object. Collections are shared, so an edit copies only the path it changes.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Value {
    /// `null`, and what indexing gives for an absent key.
    #[default]
    Null,
    /// A boolean.
    Bool(bool),
    /// A whole number.
    Int(i64),
    /// Any other number.
    Float(f64),
    /// A string.
    Text(Text),
    /// A list.
    List(Arc<[Value]>),
    /// A map, in the order in which it was written.
    Map(Arc<[(Text, Value)]>),
    /// Something that is there, but that the input does not show.
    Unknown(Arc<Unknown>),
}

/// What is known about a value that is not.
#[derive(Clone, Debug, PartialEq)]
pub struct Unknown {
    /// Names the value for a reader: "the pod's generated name".
    pub what: Text,
    /// Set if the value is a string: how it starts.
    pub prefix: Option<Text>,
}

/// Builds a [`Value::Map`], leaving out null entries as the API server does.
#[macro_export]
macro_rules! map {
    ($($key:expr => $value:expr),* $(,)?) => {
        $crate::value::Value::map([$(($crate::value::Text::from($key), $crate::value::Value::from($value))),*])
    };
}

/// Builds a [`Value::List`].
#[macro_export]
macro_rules! list {
    ($($item:expr),* $(,)?) => {
        $crate::value::Value::List([$($crate::value::Value::from($item)),*].into())
    };
}

impl Value {
    /// A map of the entries that are not null.
    pub fn map(entries: impl IntoIterator<Item = (Text, Value)>) -> Self {
        let entries = entries.into_iter();
        let (fewest, most) = entries.size_hint();
        let mut kept = Vec::with_capacity(most.unwrap_or(fewest));
        kept.extend(entries.filter(|(_, value)| !value.is_null()));
        Self::Map(kept.into())
    }

    /// A string of which only the start is known.
    pub fn unknown_text(what: &str, prefix: &str) -> Self {
        Self::Unknown(Arc::new(Unknown { what: what.into(), prefix: Some(prefix.into()) }))
    }

    /// A value of which nothing is known.
    pub fn opaque(what: &str) -> Self {
        Self::Unknown(Arc::new(Unknown { what: what.into(), prefix: None }))
    }

    /// This map, of which a key that it lacks is not absent but unknown, unless that is among `absent`.
    pub(crate) fn open(&self, what: &str, absent: &[&str]) -> Self {
        let nulls =
            absent.iter().filter(|key| self.get(key).is_none()).map(|key| (Text::from(*key), Self::Null));
        Self::Map(
            self.entries()
                .iter()
                .cloned()
                .chain(nulls)
                .chain([(OTHER_KEYS.into(), Self::opaque(what))])
                .collect(),
        )
    }

    /// What stands for the keys that an open map lacks.
    pub(crate) fn other_keys(&self) -> Option<&Unknown> {
        if let Some(Self::Unknown(unknown)) = self.get(OTHER_KEYS) { Some(unknown) } else { None }
    }

    /// The first value within it that is not known.
    pub(crate) fn first_unknown(&self) -> Option<&Unknown> {
        match self {
            Self::Unknown(unknown) => Some(unknown),
            Self::List(items) => items.iter().find_map(Self::first_unknown),
            Self::Map(entries) => entries.iter().find_map(|(_, value)| value.first_unknown()),
            _ => None,
        }
    }

    /// This value without what is unknown in it.
    pub(crate) fn known_part(&self) -> Self {
        match self {
            Self::Unknown(_) => Self::Null,
            _ if self.first_unknown().is_none() => self.clone(),
            Self::List(items) => items.iter().map(Self::known_part).filter(|item| !item.is_null()).collect(),
            _ => Self::map(self.entries().iter().map(|(key, value)| (key.clone(), value.known_part()))),
        }
    }

    /// This value with what `replace` gives in the place of each string; none if it gives nothing for any.
    pub fn with_strings_replaced(&self, replace: &impl Fn(&str) -> Option<Self>) -> Option<Self> {
        match self {
            Self::Text(text) => replace(text),
            Self::List(items) => {
                let changed: Vec<_> = items.iter().map(|item| item.with_strings_replaced(replace)).collect();
                let is_changed = changed.iter().any(Option::is_some);
                let both = changed.into_iter().zip(items.iter());
                is_changed.then(|| both.map(|(new, old)| new.unwrap_or_else(|| old.clone())).collect())
            }
            _ => self.entries().iter().fold(None, |changed: Option<Self>, (key, inner)| {
                match inner.with_strings_replaced(replace) {
                    Some(inner) => Some(changed.as_ref().unwrap_or(self).with(key, inner)),
                    None => changed,
                }
            }),
        }
    }

    /// Whether `text` is part of any string within it. Keys do not count.
    pub(crate) fn mentions(&self, text: &str) -> bool {
        self.str().contains(text)
            || self.items().iter().any(|item| item.mentions(text))
            || self.entries().iter().any(|(_, value)| value.mentions(text))
    }

    /// Whether both are clones of one map, and not just equal.
    pub(crate) fn is_same_map_as(&self, other: &Self) -> bool {
        matches!((self, other), (Self::Map(own), Self::Map(other)) if Arc::ptr_eq(own, other))
    }

    /// Whether this is null or absent.
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// The string, if this is one.
    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    /// The string, or an empty one.
    pub fn str(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    /// The whole number, if this is one.
    pub fn as_int(&self) -> Option<i64> {
        match self {
            Self::Int(number) => Some(*number),
            _ => None,
        }
    }

    /// The items of a list; none for anything else.
    pub fn items(&self) -> &[Value] {
        match self {
            Self::List(items) => items,
            _ => &[],
        }
    }

    /// The entries of a map; none for anything else.
    pub fn entries(&self) -> &[(Text, Value)] {
        match self {
            Self::Map(entries) => entries,
            _ => &[],
        }
    }

    /// The value of a key that is present, even if it is null.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.entries().iter().find(|(name, _)| name == key).map(|(_, value)| value)
    }

    /// This map with `key` set, or removed if `value` is null.
    #[must_use]
    pub fn with(&self, key: &str, value: impl Into<Value>) -> Self {
        let (entries, value) = (self.entries(), value.into());
        let (before, after) = match entries.iter().position(|(name, _)| name == key) {
            Some(at) => (&entries[..at], &entries[at + 1..]),
            None => (entries, &[][..]),
        };
        let entry = (!value.is_null()).then(|| (key.into(), value));
        Self::Map(before.iter().cloned().chain(entry).chain(after.iter().cloned()).collect())
    }

    /// This map with every entry of `over` laid on top.
    #[must_use]
    pub fn merged(&self, over: &Value) -> Self {
        let kept =
            self.entries().iter().map(|(key, own)| (key.clone(), over.get(key).unwrap_or(own).clone()));
        let added = over.entries().iter().filter(|(key, _)| self.get(key).is_none()).cloned();
        Self::map(kept.chain(added))
    }

    /// This list with more items at its end.
    #[must_use]
    pub fn extended(&self, more: impl IntoIterator<Item = Value>) -> Self {
        self.items().iter().cloned().chain(more).collect()
    }

    /// This value, or `fallback` if it is null.
    #[must_use]
    pub fn or(&self, fallback: impl Into<Value>) -> Self {
        if self.is_null() { fallback.into() } else { self.clone() }
    }

    /// Hashes all but the content of strings.
    pub(crate) fn hash_shape(&self, hasher: &mut impl Hasher) {
        std::mem::discriminant(self).hash(hasher);
        match self {
            Self::Bool(flag) => flag.hash(hasher),
            Self::Int(number) => number.hash(hasher),
            Self::Float(number) => number.to_bits().hash(hasher),
            Self::List(items) => {
                items.len().hash(hasher);
                items.iter().for_each(|item| item.hash_shape(hasher));
            }
            Self::Map(entries) => {
                entries.len().hash(hasher);
                for (key, value) in entries.iter() {
                    key.hash(hasher);
                    value.hash_shape(hasher);
                }
            }
            Self::Null | Self::Text(_) | Self::Unknown(_) => {}
        }
    }

    /// Stands for every value of the same shape: each string becomes unknown.
    pub(crate) fn blurred(&self) -> Self {
        match self {
            Self::Text(_) => Self::unknown_text("a string", ""),
            Self::Unknown(unknown) if unknown.prefix.is_some() => Self::unknown_text("a string", ""),
            Self::List(items) => items.iter().map(Self::blurred).collect(),
            Self::Map(entries) => Self::Map(entries.iter().map(|(k, v)| (k.clone(), v.blurred())).collect()),
            other => other.clone(),
        }
    }
}

impl Index<&str> for Value {
    type Output = Value;

    fn index(&self, key: &str) -> &Value {
        self.get(key).unwrap_or(&Value::Null)
    }
}
