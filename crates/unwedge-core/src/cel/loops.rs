//! The constructs that declare names: comprehensions, and the macros that the parser leaves unexpanded.

use cel::IdedExpr;
use cel::common::ast::ComprehensionExpr;

use super::Stop;
use super::eval::Evaluator;
use super::syntax::identifier;
use super::val::{Outcome, Val, data, logic, unsupported};
use crate::value::Value;

impl<'a> Evaluator<'a> {
    /// Runs `body` with `names` in scope.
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
            Val::Data(ref map) if let Some(others) = map.other_keys() => {
                Err(Stop::unknown(others.what.clone()))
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

    pub(super) fn comprehension(&mut self, it: &'a ComprehensionExpr) -> Outcome {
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

    pub(super) fn macro_call(
        &mut self,
        function: &str,
        target: &'a IdedExpr,
        arguments: &'a [IdedExpr],
    ) -> Outcome {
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
