//! Walks an expression's tree: names, fields, literals and calls. Functions live in the library.

use cel::IdedExpr;
use cel::common::ast::{CallExpr, EntryExpr, Expr, ListExpr, MapExpr, StructExpr, operators as op};

use super::syntax::{declared_names, identifier};
use super::val::{Outcome, Val, data, literal_value, logic, lookup, unsupported};
use super::{Bindings, Failure, Stop, guard, library};
use crate::value::{Text, Value, text};

/// Bounds the work of one evaluation, as the API server's cost budget does.
const MAX_STEPS: usize = 2_000_000;

pub(super) struct Evaluator<'a> {
    bindings: &'a Bindings,
    pub locals: Vec<(&'a str, Outcome)>,
    steps: usize,
    pub absent_as_empty: bool,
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

    pub(super) fn spend(&mut self, steps: usize) -> Result<(), Stop> {
        self.steps += steps;
        if self.steps > MAX_STEPS {
            Err(Stop::unevaluated("an expression too costly to evaluate").fallible())
        } else {
            Ok(())
        }
    }

    pub(super) fn eval(&mut self, node: &'a IdedExpr) -> Outcome {
        self.spend(1)?;
        match &node.expr {
            Expr::Literal(literal) => literal_value(literal),
            Expr::Ident(name) => self.name(name),
            Expr::Select(_) if let Some(present) = self.present(node) => data(present),
            Expr::Select(select) => {
                if let Some(root @ ("variables" | "authorizer")) = identifier(&select.operand) {
                    let name = text!("{root}.{}", select.field);
                    return if select.test {
                        data(self.bindings.get(&name).is_some())
                    } else {
                        self.name(&name)
                    };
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
            Expr::Struct(literal) => self.object(literal),
            Expr::Unspecified => Err(unsupported("this expression")),
        }
    }

    /// The value of a chain of fields that are all there, which is the usual case and needs no copies.
    fn present(&self, node: &IdedExpr) -> Option<&Value> {
        match &node.expr {
            Expr::Select(select) if !select.test => {
                self.present(&select.operand)?.get(&select.field).filter(|it| !it.is_null())
            }
            Expr::Ident(name) if self.locals.iter().all(|(local, _)| local != name) => {
                match self.bindings.get(name)? {
                    Ok(Val::Data(value)) => Some(value),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    fn name(&self, name: &str) -> Outcome {
        if let Some((_, local)) = self.locals.iter().rev().find(|(local, _)| *local == name) {
            return local.clone();
        }
        match self.bindings.get(name) {
            Some(bound) => bound.clone(),
            None => library::type_named(name).ok_or_else(|| Stop::error(text!("no such attribute: {name}"))),
        }
    }

    fn read(&self, node: &IdedExpr, parent: &Val, key: &Value) -> Outcome {
        let may_be_absent =
            |stop: Stop| if matches!(parent, Val::Optional(_)) { stop } else { stop.fallible() };
        match (lookup(parent, key).map_err(may_be_absent)?, parent) {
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
        guard::presence_test(chain, |root| self.bindings.get(root) == Some(&data(Value::Null)))
            .map(Text::from)
    }

    /// Evaluates every node: a sure error outweighs a doubt, since strict functions pass errors on.
    fn all_of(&mut self, nodes: impl Iterator<Item = &'a IdedExpr>) -> Result<Vec<Val>, Stop> {
        let (mut values, mut doubt) = (Vec::with_capacity(nodes.size_hint().0), None::<Stop>);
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

    /// `Object.spec{…}` and `JSONPatch{…}`, with which a policy writes a mutation, are maps.
    fn object(&mut self, literal: &'a StructExpr) -> Outcome {
        if !matches!(literal.type_name.split('.').next(), Some("Object" | "JSONPatch")) {
            return Err(unsupported("an object literal"));
        }
        let fields = literal.entries.iter().filter_map(|entry| match &entry.expr {
            EntryExpr::StructField(field) => Some(field),
            EntryExpr::MapEntry(_) => None,
        });
        let values = self.all_of(fields.clone().map(|field| &field.value))?;
        let mut entries = Vec::new();
        for (field, value) in fields.zip(values) {
            let value = match value {
                Val::Optional(None) if field.optional => continue,
                Val::Optional(Some(value)) if field.optional => value,
                value => value.into_data()?,
            };
            entries.push((field.field.as_str().into(), value));
        }
        data(Value::Map(entries.into()))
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
            (op::CONDITIONAL, [condition, then, otherwise]) => self.conditional(condition, then, otherwise),
            (op::INDEX, [parent, key]) => {
                let (parent, key) = self.indexing(parent, key).map_err(|stop| self.failed_in(node, stop))?;
                self.read(node, &parent, &key)
            }
            (op::OPT_INDEX | op::OPT_SELECT, [parent, key]) => {
                let (parent, key) = self.indexing(parent, key)?;
                lookup(&parent, &key).map(Val::Optional)
            }
            ("orValue" | "or", [fallback]) if let Some(target) = &call.target => match self.eval(target)? {
                Val::Optional(None) => self.eval(fallback).map_err(Stop::conditional),
                Val::Optional(Some(value)) if function == "orValue" => data(value),
                // cel-go hands back a value that is no optional at all, and policies rely on that.
                present => Ok(present),
            },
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

    /// Where the condition is unknown, the result is known only if both branches agree.
    fn conditional(
        &mut self,
        condition: &'a IdedExpr,
        then: &'a IdedExpr,
        otherwise: &'a IdedExpr,
    ) -> Outcome {
        let doubt = match self.truth(condition) {
            Ok(holds) => return self.eval(if holds { then } else { otherwise }).map_err(Stop::conditional),
            Err(error @ Stop::Error(_)) => return Err(error),
            Err(doubt) => doubt,
        };
        let may_fail = |branch: &Outcome| branch.as_ref().is_err_and(Stop::may_fail);
        match (self.eval(then), self.eval(otherwise)) {
            (a @ Ok(Val::Data(Value::Bool(_))), b) if a == b && !doubt.may_fail() => a,
            (a, b) if may_fail(&a) || may_fail(&b) => Err(doubt.fallible()),
            _ => Err(doubt),
        }
    }

    fn indexing(&mut self, parent: &'a IdedExpr, key: &'a IdedExpr) -> Result<(Val, Value), Stop> {
        match <[Val; 2]>::try_from(self.all_of([parent, key].into_iter())?) {
            Ok([parent, Val::Data(key)]) => Ok((parent, key)),
            _ => Err(Stop::no_overload()),
        }
    }

    fn is_namespace(&self, name: &str) -> bool {
        matches!(name, "sets" | "optional" | "strings" | "lists" | "format" | "ip" | "jsonpatch" | "user")
            && self.name(name).is_err()
    }
}
