//! Walks an expression's tree: names, fields, logic and loops. Functions live in the library.

use std::net::IpAddr;

use cel::IdedExpr;
use cel::common::ast::{
    CallExpr, ComprehensionExpr, EntryExpr, Expr, ListExpr, LiteralValue, MapExpr, operators as op,
};

use super::syntax::{declared_names, identifier};
use super::{Bindings, Failure, Stop, guard, library};
use crate::value::{Text, Value, text};

/// Bounds the work of one evaluation, as the API server's cost budget does.
const MAX_STEPS: usize = 2_000_000;

/// A CEL value: data, or one of the types that only exist during evaluation.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Val {
    Data(Value),
    Optional(Option<Value>),
    Type(&'static str),
    Quantity(f64),
    Url(Text),
    Ip(IpAddr),
    Cidr(IpAddr, u32),
}

pub(super) type Outcome = Result<Val, Stop>;

pub(super) fn data(value: impl Into<Value>) -> Outcome {
    Ok(Val::Data(value.into()))
}

pub(super) fn unsupported(what: &str) -> Stop {
    Stop::unknown(text!("{what}, which unwedge does not evaluate"))
}

impl Val {
    pub(super) fn into_data(self) -> Result<Value, Stop> {
        match self {
            Self::Data(value) => Ok(value),
            _ => Err(unsupported("a stored value of an extension type")),
        }
    }

    fn weight(&self) -> usize {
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

pub(super) struct Evaluator<'a> {
    bindings: &'a Bindings,
    locals: Vec<(&'a str, Outcome)>,
    steps: usize,
    absent_as_empty: bool,
}

impl<'a> Evaluator<'a> {
    pub(super) fn new(bindings: &'a Bindings) -> Self {
        Self { bindings, locals: Vec::new(), steps: 0, absent_as_empty: false }
    }

    pub(super) fn reading_absent_as_empty(self) -> Self {
        Self { absent_as_empty: true, ..self }
    }

    pub(super) fn truth(&mut self, node: &'a IdedExpr) -> Result<bool, Stop> {
        match self.eval(node)? {
            Val::Data(Value::Bool(flag)) => Ok(flag),
            Val::Data(Value::Unknown(unknown)) if unknown.prefix.is_none() => {
                Err(Stop::unknown(unknown.what.clone()))
            }
            _ => Err(Stop::no_overload()),
        }
    }

    fn spend(&mut self, steps: usize) -> Result<(), Stop> {
        self.steps += steps;
        if self.steps > MAX_STEPS {
            Err(Stop::unknown("an expression too costly to evaluate").fallible())
        } else {
            Ok(())
        }
    }

    pub(super) fn eval(&mut self, node: &'a IdedExpr) -> Outcome {
        self.spend(1)?;
        match &node.expr {
            Expr::Literal(literal) => literal_value(literal),
            Expr::Ident(name) => self.name(name),
            Expr::Select(select) => {
                if let Some(root @ ("variables" | "authorizer")) = identifier(&select.operand) {
                    return self.name(&text!("{root}.{}", select.field));
                }
                let parent = self.eval(&select.operand).map_err(|stop| self.failed_in(node, stop))?;
                let key = select.field.as_str().into();
                if select.test {
                    data(lookup(&parent, &key)?.is_some())
                } else {
                    self.read(node, &parent, &key)
                }
            }
            Expr::List(list) => self.list(list),
            Expr::Map(map) => self.map(map),
            Expr::Comprehension(comprehension) => self.comprehension(comprehension),
            Expr::Call(call) => self.call(node, call),
            Expr::Struct(_) | Expr::Unspecified => Err(unsupported("an object literal")),
        }
    }

    fn name(&self, name: &str) -> Outcome {
        if let Some((_, local)) = self.locals.iter().rev().find(|(local, _)| *local == name) {
            return local.clone();
        }
        match self.bindings.get(name) {
            Some(bound) => bound.clone().map(Val::Data),
            None => library::type_named(name).ok_or_else(|| Stop::error(text!("no such attribute: {name}"))),
        }
    }

    fn read(&self, node: &IdedExpr, parent: &Val, key: &Value) -> Outcome {
        match (lookup(parent, key)?, parent) {
            (found, Val::Optional(_)) => Ok(Val::Optional(found)),
            (Some(value), _) => data(value),
            (None, _) if self.absent_as_empty => data(""),
            (None, _) => Err(Stop::Error(Failure {
                message: match key.as_int() {
                    Some(index) => text!("index out of bounds: {index}"),
                    None => text!("no such key: {}", key.str()),
                },
                presence_test: self.presence_test(node),
            })),
        }
    }

    /// A chain of fields failed part of the way; its guard has to cover the rest too.
    fn failed_in(&self, chain: &IdedExpr, stop: Stop) -> Stop {
        match stop {
            Stop::Error(Failure { message, presence_test: Some(partial) }) => {
                Stop::Error(Failure { message, presence_test: self.presence_test(chain).or(Some(partial)) })
            }
            other => other.fallible(),
        }
    }

    fn presence_test(&self, chain: &IdedExpr) -> Option<Text> {
        guard::presence_test(chain, |root| self.bindings.get(root) == Some(&Ok(Value::Null))).map(Text::from)
    }

    /// Evaluates every node: a sure error outweighs a doubt, since strict functions pass errors on.
    fn all_of(&mut self, nodes: impl Iterator<Item = &'a IdedExpr>) -> Result<Vec<Val>, Stop> {
        let (mut values, mut doubt) = (Vec::new(), None::<Stop>);
        for node in nodes {
            match self.eval(node) {
                Ok(value) => values.push(value),
                Err(error @ Stop::Error(_)) => return Err(error),
                Err(new) if new.may_fail() || doubt.is_none() => doubt = Some(new),
                Err(_) => {}
            }
        }
        self.spend(values.iter().map(Val::weight).sum())?;
        doubt.map_or(Ok(values), Err)
    }

    fn list(&mut self, list: &'a ListExpr) -> Outcome {
        let items =
            self.all_of(list.elements.iter())?.into_iter().enumerate().filter_map(|(at, item)| match item {
                Val::Optional(item) if list.optional_indices.contains(&at) => item.map(Ok),
                item => Some(item.into_data()),
            });
        items.collect::<Result<Value, Stop>>().map(Val::Data)
    }

    fn map(&mut self, map: &'a MapExpr) -> Outcome {
        let mut entries = Vec::new();
        for entry in &map.entries {
            let EntryExpr::MapEntry(entry) = &entry.expr else { return Err(Stop::no_overload()) };
            match <[Val; 2]>::try_from(
                self.all_of([&entry.key, &entry.value].into_iter()).map_err(Stop::fallible)?,
            ) {
                Ok([Val::Data(Value::Text(key)), Val::Optional(value)]) if entry.optional => {
                    entries.extend(value.map(|value| (key, value)));
                }
                Ok([Val::Data(Value::Text(key)), value]) => entries.push((key, value.into_data()?)),
                _ => return Err(unsupported("a map whose keys are not known strings")),
            }
        }
        data(Value::Map(entries.into()))
    }

    fn with<T>(&mut self, names: &[(&'a str, Outcome)], body: impl FnOnce(&mut Self) -> T) -> T {
        self.locals.extend_from_slice(names);
        let result = body(self);
        self.locals.truncate(self.locals.len() - names.len());
        result
    }

    /// The index or key, and the value, of each member of a list or map.
    fn members(&mut self, range: &'a IdedExpr) -> Result<(Vec<(Value, Value)>, bool), Stop> {
        match self.eval(range).map_err(Stop::fallible)? {
            Val::Data(Value::List(items)) => {
                Ok(((0..).map(Value::Int).zip(items.iter().cloned()).collect(), false))
            }
            Val::Data(Value::Map(entries)) => {
                Ok((entries.iter().map(|(k, v)| (k.into(), v.clone())).collect(), true))
            }
            Val::Data(Value::Unknown(unknown)) => Err(Stop::unknown(unknown.what.clone()).fallible()),
            Val::Data(Value::Text(text)) if self.absent_as_empty && text.is_empty() => {
                Ok((Vec::new(), false))
            }
            _ => Err(Stop::no_overload()),
        }
    }

    fn comprehension(&mut self, it: &'a ComprehensionExpr) -> Outcome {
        let (members, is_map) = self.members(&it.iter_range)?;
        let mut total = self.eval(&it.accu_init);
        for (key, value) in members {
            self.spend(1)?;
            let names = [
                (it.accu_var.as_str(), total.clone()),
                (it.iter_var.as_str(), data(if is_map { key } else { value })),
            ];
            match self.with(&names, |inner| {
                (inner.truth(&it.loop_cond) != Ok(false)).then(|| inner.eval(&it.loop_step))
            }) {
                Some(next) => total = next,
                None => break,
            }
        }
        self.with(&[(it.accu_var.as_str(), total)], |inner| inner.eval(&it.result)).map_err(Stop::conditional)
    }

    fn call(&mut self, node: &IdedExpr, call: &'a CallExpr) -> Outcome {
        let function = call.func_name.as_str();
        match (function, call.args.as_slice()) {
            (op::LOGICAL_AND | op::LOGICAL_OR, sides) => {
                logic(function == op::LOGICAL_OR, sides.iter().map(|side| self.truth(side)))
                    .map_err(Stop::conditional)
                    .and_then(data)
            }
            (op::NOT_STRICTLY_FALSE, [inner]) => data(self.truth(inner) != Ok(false)),
            (op::CONDITIONAL, [condition, then, otherwise]) => match self.truth(condition) {
                Ok(holds) => self.eval(if holds { then } else { otherwise }).map_err(Stop::conditional),
                Err(error @ Stop::Error(_)) => Err(error),
                Err(doubt) => match (self.eval(then), self.eval(otherwise)) {
                    (Ok(Val::Data(Value::Bool(a))), Ok(Val::Data(Value::Bool(b))))
                        if a == b && !doubt.may_fail() =>
                    {
                        data(a)
                    }
                    (a, b) if [&a, &b].iter().any(|side| side.as_ref().is_err_and(Stop::may_fail)) => {
                        Err(doubt.fallible())
                    }
                    _ => Err(doubt),
                },
            },
            (op::INDEX | op::OPT_INDEX | op::OPT_SELECT, [parent, key]) => {
                let operands = self.all_of([parent, key].into_iter());
                let operands = if function == op::INDEX {
                    operands.map_err(|stop| self.failed_in(node, stop))?
                } else {
                    operands?
                };
                let [parent, Val::Data(key)] = operands.as_slice() else { return Err(Stop::no_overload()) };
                if function == op::INDEX {
                    self.read(node, parent, key)
                } else {
                    lookup(parent, key).map(Val::Optional)
                }
            }
            ("orValue" | "or", [fallback]) if call.target.is_some() => {
                match call.target.as_deref().map(|target| self.eval(target)).transpose()? {
                    Some(Val::Optional(None)) => self.eval(fallback).map_err(Stop::conditional),
                    Some(Val::Optional(Some(value))) if function == "orValue" => data(value),
                    Some(present @ Val::Optional(_)) => Ok(present),
                    _ => Err(Stop::no_overload()),
                }
            }
            (_, arguments) => match call.target.as_deref() {
                Some(target) if declared_names(function, arguments.len()) > 0 => {
                    self.macro_call(function, target, arguments).map_err(Stop::conditional)
                }
                Some(target)
                    if let Some(space) = identifier(target).filter(|name| self.is_namespace(name)) =>
                {
                    library::call(&text!("{space}.{function}"), self.all_of(arguments.iter()))
                }
                target => {
                    let result = library::call(function, self.all_of(target.into_iter().chain(arguments)))?;
                    self.spend(result.weight())?;
                    Ok(result)
                }
            },
        }
    }

    fn is_namespace(&self, name: &str) -> bool {
        matches!(name, "sets" | "optional" | "strings" | "lists" | "format" | "ip")
            && self.name(name).is_err()
    }

    fn macro_call(&mut self, function: &str, target: &'a IdedExpr, arguments: &'a [IdedExpr]) -> Outcome {
        let name = |at: usize| identifier(&arguments[at]).ok_or_else(Stop::no_overload);
        let body = &arguments[arguments.len() - 1];
        match function {
            "bind" => {
                let bound = [(name(0)?, self.eval(&arguments[1]))];
                self.with(&bound, |inner| inner.eval(body))
            }
            "optMap" | "optFlatMap" => match self.eval(target).map_err(Stop::fallible)? {
                Val::Optional(Some(value)) => {
                    match self.with(&[(name(0)?, data(value))], |inner| inner.eval(body))? {
                        mapped if function == "optMap" => Ok(Val::Optional(Some(mapped.into_data()?))),
                        optional => Ok(optional),
                    }
                }
                Val::Optional(None) => Ok(Val::Optional(None)),
                _ => Err(Stop::no_overload()),
            },
            "all" | "exists" => {
                let (first, second) = (name(0)?, name(1)?);
                let tests = self.members(target)?.0.into_iter().map(|(key, value)| {
                    self.with(&[(first, data(key)), (second, data(value))], |inner| inner.truth(body))
                });
                logic(function == "exists", tests).and_then(data)
            }
            "existsOne" | "exists_one" | "transformList" | "transformMap" => {
                let mut results = Vec::new();
                for (key, value) in self.members(target)?.0 {
                    let names = [(name(0)?, data(&key)), (name(1)?, data(value))];
                    let result = self.with(&names, |inner| {
                        let kept = arguments.len() == 3 || inner.truth(&arguments[2])?;
                        kept.then(|| inner.eval(body)?.into_data()).transpose()
                    });
                    results.extend(result.map_err(Stop::fallible)?.map(|result| (key, result)));
                }
                match function {
                    "transformList" => data(results.into_iter().map(|(_, result)| result).collect::<Value>()),
                    "transformMap" => {
                        data(Value::Map(results.into_iter().map(|(k, v)| (k.str().into(), v)).collect()))
                    }
                    _ => data(results.iter().filter(|(_, result)| *result == true.into()).count() == 1),
                }
            }
            _ => Err(unsupported(&format!("{function}()"))),
        }
    }
}

fn literal_value(literal: &LiteralValue) -> Outcome {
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

fn lookup(parent: &Val, key: &Value) -> Result<Option<Value>, Stop> {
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
        (_, Value::Text(key)) => Ok(parent.get(key).cloned()),
        _ => Ok(None),
    }
}
