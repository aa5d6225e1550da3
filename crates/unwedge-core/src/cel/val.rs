//! The values of an evaluation, and the logic that combines true, false, errors and doubts.

use std::net::IpAddr;

use cel::common::ast::LiteralValue;

use super::Stop;
use crate::value::{Text, Value, text};

/// A CEL value: data, or one of the types that only exist during evaluation.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Val {
    Data(Value),
    Optional(Option<Value>),
    Type(&'static str),
    Quantity(f64),
    /// In nanoseconds.
    Duration(i64),
    Url(Text),
    Ip(IpAddr),
    Cidr(IpAddr, u32),
}

pub(super) type Outcome = Result<Val, Stop>;

pub(super) fn data(value: impl Into<Value>) -> Outcome {
    Ok(Val::Data(value.into()))
}

pub(super) fn unsupported(what: &str) -> Stop {
    Stop::unevaluated(text!("{what}, which unwedge does not evaluate"))
}

impl Val {
    pub(super) fn into_data(self) -> Result<Value, Stop> {
        match self {
            Self::Data(value) => Ok(value),
            _ => Err(unsupported("a stored value of an extension type")),
        }
    }

    /// The steps that handling it costs.
    pub(super) fn weight(&self) -> usize {
        match self {
            Self::Data(Value::Text(text)) => text.len() / 16,
            Self::Data(value) => value.items().len() + value.entries().len(),
            _ => 0,
        }
    }
}

/// CEL's `&&` (`decisive` is false) and `||`: a decisive side outweighs an error or doubt on the other.
pub(super) fn logic(
    decisive: bool,
    sides: impl IntoIterator<Item = Result<bool, Stop>>,
) -> Result<bool, Stop> {
    let mut stop: Option<Stop> = None;
    for side in sides {
        stop = match (side, stop) {
            (Ok(value), _) if value == decisive => return Ok(decisive),
            (Ok(_), earlier) => earlier,
            (Err(new), None) => Some(new),
            (Err(doubt @ Stop::Unknown { .. }), Some(Stop::Error(_))) => Some(doubt.fallible()),
            (Err(new), Some(earlier)) => Some(if new.may_fail() { earlier.fallible() } else { earlier }),
        };
    }
    stop.map_or(Ok(!decisive), Err)
}

pub(super) fn literal_value(literal: &LiteralValue) -> Outcome {
    match literal {
        LiteralValue::Null => data(Value::Null),
        LiteralValue::Boolean(flag) => data(*flag.inner()),
        LiteralValue::Int(number) => data(*number.inner()),
        LiteralValue::UInt(number) => {
            data(i64::try_from(*number.inner()).map_err(|_| unsupported("a huge uint"))?)
        }
        LiteralValue::Double(number) => data(Value::Float(*number.inner())),
        LiteralValue::String(text) => data(text.inner()),
        LiteralValue::Bytes(_) => Err(unsupported("a bytes literal")),
    }
}

/// The field, entry or item at `key`, if it is present.
pub(super) fn lookup(parent: &Val, key: &Value) -> Result<Option<Value>, Stop> {
    let parent = match parent {
        Val::Data(parent) | Val::Optional(Some(parent)) => parent,
        Val::Optional(None) => return Ok(None),
        _ => return Err(Stop::no_overload()),
    };
    match (parent, key) {
        (Value::Unknown(unknown), _) | (_, Value::Unknown(unknown)) => {
            Err(Stop::unknown(unknown.what.clone()).fallible())
        }
        (Value::List(items), Value::Int(index)) => {
            Ok(usize::try_from(*index).ok().and_then(|at| items.get(at)).cloned())
        }
        (_, Value::Text(key)) => match (parent.get(key), parent.other_keys()) {
            // It may be absent, which only `has` and `?` take without an error.
            (None, Some(unknown)) => Err(Stop::unknown(unknown.what.clone())),
            (Some(Value::Null), Some(_)) => Ok(None),
            (found, _) => Ok(found.cloned()),
        },
        _ => Ok(None),
    }
}
