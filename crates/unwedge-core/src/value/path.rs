//! Paths name a field, so that its position in a file is looked up only when someone asks.

use std::fmt;

use super::{Text, Value};

/// One move down a [`Value`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    /// To the value of a key.
    Key(Text),
    /// To an item, by position.
    Index(usize),
    /// To the item with this `name`, which stays right when other items come and go.
    Named(Text),
}

/// The way from an object's root to one of its fields.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, schemars::JsonSchema)]
#[schemars(with = "String")]
pub struct Path(pub Vec<Step>);

impl Path {
    /// A path of keys, written with dots.
    pub fn of(keys: &str) -> Self {
        Self::default().keys(keys)
    }

    /// Goes down several keys, written with dots.
    #[must_use]
    pub fn keys(&self, keys: &str) -> Self {
        Self(self.0.iter().cloned().chain(keys.split('.').map(|key| Step::Key(key.into()))).collect())
    }

    /// Goes down one key, which may itself hold dots.
    #[must_use]
    pub fn key(&self, key: &str) -> Self {
        self.then(Step::Key(key.into()))
    }

    /// Goes to an item by position.
    #[must_use]
    pub fn index(&self, index: usize) -> Self {
        self.then(Step::Index(index))
    }

    /// Goes to an item by its `name`.
    #[must_use]
    pub fn named(&self, name: &str) -> Self {
        self.then(Step::Named(name.into()))
    }

    /// Goes on along `rest`.
    #[must_use]
    pub fn join(&self, rest: &Path) -> Self {
        Self([self.0.as_slice(), &rest.0].concat())
    }

    /// The last of its steps that is a key.
    pub(crate) fn last_key(&self) -> Option<&str> {
        self.0.iter().rev().find_map(|step| if let Step::Key(key) = step { Some(key.as_str()) } else { None })
    }

    fn then(&self, step: Step) -> Self {
        Self(self.0.iter().cloned().chain([step]).collect())
    }
}

impl fmt::Display for Path {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().enumerate().try_for_each(|(at, step)| match step {
            Step::Key(key) if key.contains('.') => write!(formatter, "[{key:?}]"),
            Step::Key(key) if at == 0 => write!(formatter, "{key}"),
            Step::Key(key) => write!(formatter, ".{key}"),
            Step::Index(index) => write!(formatter, "[{index}]"),
            Step::Named(name) => write!(formatter, "[name={name}]"),
        })
    }
}

impl Step {
    /// The position in `list` that this step leads to.
    pub fn position_in(&self, list: &Value) -> Option<usize> {
        match self {
            Self::Key(_) => None,
            Self::Index(index) => (*index < list.items().len()).then_some(*index),
            Self::Named(name) => list.items().iter().position(|item| item["name"].str() == name),
        }
    }

    /// The value that this step leads to, or null.
    pub fn follow<'a>(&self, parent: &'a Value) -> &'a Value {
        match self {
            Self::Key(key) => &parent[key.as_str()],
            _ => self.position_in(parent).map_or(&Value::Null, |at| &parent.items()[at]),
        }
    }
}

impl Value {
    /// Whether `stored` says all that this does. A server adds defaults, and leaves out what is empty.
    pub fn is_within(&self, stored: &Value) -> bool {
        match (self, stored) {
            (Self::Map(entries), _) => entries.iter().all(|(key, own)| own.is_within(&stored[key.as_str()])),
            (Self::List(items), _) => {
                items.len() == stored.items().len()
                    && items.iter().zip(stored.items()).all(|(own, other)| own.is_within(other))
            }
            (Self::Null, _) | (Self::Bool(false) | Self::Int(0), Self::Null) => true,
            (Self::Text(text), Self::Null) => text.is_empty(),
            // A quantity is stored as a string.
            (Self::Int(number), Self::Text(text)) => text.parse() == Ok(*number),
            _ => self == stored,
        }
    }

    /// The value at `path`, or null.
    pub fn at(&self, path: &Path) -> &Value {
        path.0.iter().fold(self, |value, step| step.follow(value))
    }

    /// This value with the field at `path` set, or removed if `new` is null. Missing maps are made on
    /// the way; a missing list item leaves all as it is.
    #[must_use]
    pub fn with_at(&self, path: &Path, new: impl Into<Value>) -> Value {
        self.replaced(&path.0, new.into())
    }

    fn replaced(&self, steps: &[Step], new: Value) -> Value {
        let Some((step, rest)) = steps.split_first() else { return new };
        if let Step::Key(key) = step {
            let child = &self[key.as_str()];
            let nothing_to_remove = child.is_null() && new.is_null();
            return if nothing_to_remove { self.clone() } else { self.with(key, child.replaced(rest, new)) };
        }
        let Some(at) = step.position_in(self) else { return self.clone() };
        let mut items = self.items().to_vec();
        match items[at].replaced(rest, new) {
            Value::Null => drop(items.remove(at)),
            item => items[at] = item,
        }
        Value::List(items.into())
    }
}

impl serde::Serialize for Path {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
