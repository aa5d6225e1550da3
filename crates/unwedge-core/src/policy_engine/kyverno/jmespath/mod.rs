//! JMESPath as Kyverno runs it. The `jmespath` crate parses; evaluation is ours, because values may be unknown.
//!
//! Kyverno's fork makes an absent key an error, which only some operators forgive: `a.b || ''` is `''`, and `a.b` fails.
//! <https://github.com/kyverno/go-jmespath/blob/master/interpreter.go>

mod arithmetic;
mod functions;
mod strings;

use jmespath::ast::{Ast, Comparator};

pub(super) use self::strings::{json_text, scalar_text};
use super::run::{Run, Stop};
use super::wildcard::value_fits;
use crate::model::Truth;
use crate::value::{Text, Value, text};

/// Parsing and evaluation recurse, at worst once for each character that is no letter.
const MOST_OPERATORS: usize = 400;

/// A parsed expression.
#[derive(Debug)]
pub(super) struct Query {
    source: Text,
    tree: Ast,
}

pub(super) type Answer = Result<Value, Stop>;

impl Query {
    pub fn parse(source: &str) -> Result<Self, Stop> {
        if source.matches(['.', '[', '(', '{', '|', '&', '!', '=', '<', '>']).count() > MOST_OPERATORS {
            return Err(Stop::NotEvaluated("one of its expressions is too long".into()));
        }
        // Kyverno's parser takes a little more than the standard does, so this is no proof of an error.
        let unread = |_| Stop::NotEvaluated("one of its expressions does not parse".into());
        Ok(Self { source: source.into(), tree: jmespath::parse(source).map_err(unread)? })
    }

    pub fn search(&self, run: &Run, data: &Value) -> Answer {
        Search { run, source: &self.source }.eval(&self.tree, data)
    }
}

struct Search<'a> {
    run: &'a Run,
    source: &'a str,
}

impl Search<'_> {
    fn eval(&self, node: &Ast, current: &Value) -> Answer {
        self.run.spend(1)?;
        Ok(match node {
            Ast::Identity { .. } => current.clone(),
            Ast::Literal { value, .. } => Value::from(&serde_json::to_value(&**value).unwrap_or_default()),
            Ast::Field { name, .. } if is_map(current) => {
                self.run.field(current, name).ok_or_else(|| Stop::NoSuchKey(name.into()))?
            }
            Ast::Field { .. } => Value::Null,
            // The parser makes one node of `a | b` and `a.b`, of which only the first forgives.
            Ast::Subexpr { offset, lhs, rhs } if self.source.as_bytes().get(*offset) == Some(&b'|') => {
                self.forgiving(rhs, &self.forgiving(lhs, current)?)?
            }
            Ast::Subexpr { lhs, rhs, .. } => self.eval(rhs, &self.eval(lhs, current)?)?,
            Ast::Index { .. } | Ast::Slice { .. } if is_opaque(current) => current.clone(),
            Ast::Index { idx, .. } => {
                let items = current.items();
                let at = if *idx < 0 { items.len() as i64 + i64::from(*idx) } else { i64::from(*idx) };
                usize::try_from(at).ok().and_then(|at| items.get(at)).into()
            }
            Ast::Slice { start, stop, step, .. } => slice(current, *start, *stop, *step)?,
            Ast::Or { lhs, rhs, .. } => match self.forgiving(lhs, current)? {
                left if self.is_true(&left) => left,
                _ => self.forgiving(rhs, current)?,
            },
            Ast::And { lhs, rhs, .. } => match self.forgiving(lhs, current)? {
                left if self.is_true(&left) => self.eval(rhs, current)?,
                left => left,
            },
            Ast::Not { node, .. } => (!self.is_true(&self.forgiving(node, current)?)).into(),
            Ast::Condition { predicate, then, .. } if self.is_true(&self.forgiving(predicate, current)?) => {
                self.forgiving(then, current)?
            }
            Ast::Condition { .. } => Value::Null,
            Ast::Comparison { comparator, lhs, rhs, .. } => {
                self.compare(comparator, &self.forgiving(lhs, current)?, &self.forgiving(rhs, current)?)
            }
            Ast::Projection { lhs, rhs, .. } => self.project(lhs, rhs, current)?,
            Ast::Flatten { node, .. } => flattened(&self.ignoring_errors(node, current)?),
            Ast::ObjectValues { node, .. } => match self.ignoring_errors(node, current)? {
                ref map if let Some(others) = map.other_keys() => Value::opaque(&others.what),
                Value::Map(entries) => entries.iter().map(|(_, value)| value).collect(),
                other if is_opaque(&other) => other,
                _ => Value::Null,
            },
            Ast::MultiList { .. } | Ast::MultiHash { .. } if current.is_null() => Value::Null,
            Ast::MultiList { elements, .. } => self.each(elements, current)?.into_iter().collect(),
            Ast::MultiHash { elements, .. } => {
                let entries =
                    elements.iter().map(|it| Ok((Text::from(&it.key), self.forgiving(&it.value, current)?)));
                Value::Map(entries.collect::<Result<_, Stop>>()?)
            }
            Ast::Function { name, args, .. } => self.call(name, args, current)?,
            Ast::Expref { .. } => return Err(Stop::Error("only a function takes an expression".into())),
        })
    }

    fn each(&self, nodes: &[Ast], current: &Value) -> Result<Vec<Value>, Stop> {
        let values: Vec<Value> =
            nodes.iter().map(|it| self.forgiving(it, current)).collect::<Result<_, _>>()?;
        // `[@, @] | [@, @]` doubles a value in one step, so its size has to be paid for.
        values.iter().try_for_each(|value| self.pay_for(value))?;
        Ok(values)
    }

    fn pay_for(&self, value: &Value) -> Result<(), Stop> {
        self.run.spend(1 + value.str().len() / 16)?;
        value
            .items()
            .iter()
            .chain(value.entries().iter().map(|(_, it)| it))
            .try_for_each(|it| self.pay_for(it))
    }

    /// An absent key reads as null.
    fn forgiving(&self, node: &Ast, current: &Value) -> Answer {
        match self.eval(node, current) {
            Err(Stop::NoSuchKey(_)) => Ok(Value::Null),
            answer => answer,
        }
    }

    /// So does any other error.
    fn ignoring_errors(&self, node: &Ast, current: &Value) -> Answer {
        match self.forgiving(node, current) {
            Err(Stop::Error(_)) => Ok(Value::Null),
            answer => answer,
        }
    }

    fn project(&self, list: &Ast, each: &Ast, current: &Value) -> Answer {
        let is_filter = matches!(each, Ast::Condition { .. });
        let list =
            if is_filter { self.ignoring_errors(list, current)? } else { self.forgiving(list, current)? };
        let Value::List(items) = &list else { return Ok(if is_opaque(&list) { list } else { Value::Null }) };
        let results = items.iter().map(|item| self.forgiving(each, item));
        results.filter(|result| !matches!(result, Ok(Value::Null))).collect()
    }

    fn is_true(&self, value: &Value) -> bool {
        match value {
            Value::Null | Value::Bool(false) => false,
            Value::Text(text) => !text.is_empty(),
            Value::List(items) => !items.is_empty(),
            Value::Map(entries) => !entries.is_empty(),
            Value::Unknown(unknown) if unknown.prefix.is_none() => self.run.either(unknown),
            _ => true,
        }
    }

    fn compare(&self, comparator: &Comparator, left: &Value, right: &Value) -> Value {
        let order = match (comparator, left.first_unknown().or(right.first_unknown())) {
            (Comparator::Equal, _) => return self.run.holds(equal(left, right)).into(),
            (Comparator::NotEqual, _) => return (!self.run.holds(equal(left, right))).into(),
            (_, Some(unknown)) => return self.run.either(unknown).into(),
            _ => number(left).zip(number(right)).map(|(left, right)| left.total_cmp(&right)),
        };
        let holds = order.map(|order| match comparator {
            Comparator::LessThan => order.is_lt(),
            Comparator::LessThanEqual => order.is_le(),
            Comparator::GreaterThan => order.is_gt(),
            _ => order.is_ge(),
        });
        holds.into()
    }
}

fn is_opaque(value: &Value) -> bool {
    matches!(value, Value::Unknown(unknown) if unknown.prefix.is_none())
}

fn is_map(value: &Value) -> bool {
    matches!(value, Value::Map(_)) || is_opaque(value)
}

pub(super) fn number(value: &Value) -> Option<f64> {
    match value {
        Value::Int(number) => Some(*number as f64),
        Value::Float(number) => Some(*number),
        _ => None,
    }
}

/// A whole number is written without a fraction.
fn from_number(number: f64) -> Value {
    if number.fract() == 0.0 && number.abs() < 1e15 {
        Value::Int(number as i64)
    } else {
        Value::Float(number)
    }
}

pub(super) fn equal(left: &Value, right: &Value) -> Truth {
    match (left, right) {
        (Value::Unknown(unknown), other) | (other, Value::Unknown(unknown)) => match (other, &unknown.prefix)
        {
            (Value::Text(text), Some(_))
                if value_fits(text, &Value::Unknown(unknown.clone())) == Truth::No =>
            {
                Truth::No
            }
            (Value::Text(_) | Value::Unknown(_), _) => Truth::Unknown(unknown.what.clone()),
            (Value::Null, _) | (_, Some(_)) => Truth::No,
            _ => Truth::Unknown(unknown.what.clone()),
        },
        (Value::List(left), Value::List(right)) if left.len() == right.len() => left
            .iter()
            .zip(right.iter())
            .fold(Truth::Yes, |all, (left, right)| all.and(|| equal(left, right))),
        (Value::Map(_), Value::Map(_)) if let Some(others) = left.other_keys().or(right.other_keys()) => {
            Truth::Unknown(others.what.clone())
        }
        (Value::Map(own), Value::Map(others)) if own.len() == others.len() => {
            own.iter().fold(Truth::Yes, |all, (key, value)| {
                all.and(|| right.get(key).map_or(Truth::No, |it| equal(value, it)))
            })
        }
        _ if let Some((left, right)) = number(left).zip(number(right)) => (left == right).into(),
        _ => (left == right).into(),
    }
}

fn flattened(list: &Value) -> Value {
    let Value::List(items) = list else { return if is_opaque(list) { list.clone() } else { Value::Null } };
    match items.iter().find(|item| is_opaque(item)) {
        Some(unknown) => unknown.clone(),
        None => {
            let members = items.iter().flat_map(|item| match item {
                Value::List(inner) => inner.iter(),
                _ => std::slice::from_ref(item).iter(),
            });
            members.collect()
        }
    }
}

fn slice(list: &Value, start: Option<i32>, stop: Option<i32>, step: i32) -> Answer {
    let Value::List(items) = list else { return Ok(Value::Null) };
    let (length, step) = (items.len() as i64, i64::from(step));
    let (first, last) = if step < 0 { (-1, length - 1) } else { (0, length) };
    let bound = |written: Option<i32>, default| {
        written
            .map(i64::from)
            .map_or(default, |at| (if at < 0 { at + length } else { at }).clamp(first, last))
    };
    let positions: Vec<i64> = match step {
        0 => return Err(Stop::Error(text!("a slice cannot have the step 0"))),
        1.. => (bound(start, first)..bound(stop, last)).collect(),
        _ => (bound(stop, first) + 1..=bound(start, last)).rev().collect(),
    };
    Ok(positions.into_iter().step_by(step.unsigned_abs() as usize).map(|at| &items[at as usize]).collect())
}
