//! Checks on an expression's tree that need no values.

use std::collections::BTreeSet;

use cel::IdedExpr;
use cel::common::ast::{EntryExpr, Expr, LiteralValue, MapExpr, StructExpr};

use crate::value::Text;

const MAX_DEPTH: usize = 250;

/// Names that the language itself declares: types, and the namespaces of functions.
const BUILT_IN: &[&str] = &[
    "bool",
    "bytes",
    "double",
    "int",
    "uint",
    "string",
    "list",
    "map",
    "null_type",
    "type",
    "optional_type",
    "google",
    "optional",
    "sets",
    "strings",
    "lists",
    "format",
    "ip",
    "net",
    "kubernetes",
    "jsonpatch",
    "cel",
];

/// Calls that the parser leaves unexpanded although their first arguments declare names.
pub(super) fn declared_names(function: &str, arguments: usize) -> usize {
    match (function, arguments) {
        ("all" | "exists" | "existsOne" | "exists_one", 3) => 2,
        ("transformList" | "transformMap" | "transformMapEntry", 3 | 4) => 2,
        ("optMap" | "optFlatMap" | "sortBy", 2) | ("bind", 3) => 1,
        _ => 0,
    }
}

pub(super) fn identifier(node: &IdedExpr) -> Option<&str> {
    match &node.expr {
        Expr::Ident(name) => Some(name),
        _ => None,
    }
}

fn children(node: &IdedExpr) -> Vec<&IdedExpr> {
    match &node.expr {
        Expr::Call(call) => call.target.as_deref().into_iter().chain(&call.args).collect(),
        Expr::Comprehension(it) => {
            vec![&it.iter_range, &it.accu_init, &it.loop_cond, &it.loop_step, &it.result]
        }
        Expr::List(list) => list.elements.iter().collect(),
        Expr::Select(select) => vec![&select.operand],
        Expr::Map(MapExpr { entries }) | Expr::Struct(StructExpr { entries, .. }) => entries
            .iter()
            .flat_map(|entry| match &entry.expr {
                EntryExpr::MapEntry(entry) => vec![&entry.key, &entry.value],
                EntryExpr::StructField(field) => vec![&field.value],
            })
            .collect(),
        _ => Vec::new(),
    }
}

/// The same limit on parentheses and on chains of calls, before the parser spends quadratic time on them.
pub(super) fn check_runs(source: &str) -> Result<(), String> {
    // For each open bracket: how many members have been selected in a row within it.
    let (mut runs, mut quote, mut letters) = (vec![0], None, source.chars());
    while let Some(letter) = letters.next() {
        let innermost = runs.len() - 1;
        match (quote, letter) {
            (Some(_), '\\') => drop(letters.next()),
            (Some(opening), _) => quote = quote.filter(|_| letter != opening),
            (None, '"' | '\'') => quote = Some(letter),
            (None, '(' | '[' | '{') => runs.push(0),
            (None, ')' | ']' | '}') => runs.truncate(innermost.max(1)),
            (None, '.') => runs[innermost] += 1,
            (None, _) if ",&|+-*/%:<>=".contains(letter) => runs[innermost] = 0,
            _ => {}
        }
        if runs.len().max(runs[runs.len() - 1]) > MAX_DEPTH {
            return Err(format!("the expression nests past the limit of {MAX_DEPTH} levels"));
        }
    }
    Ok(())
}

pub(super) fn check_depth(root: &IdedExpr) -> Result<(), String> {
    let mut level = vec![root];
    for _ in 0..MAX_DEPTH {
        level = level.into_iter().flat_map(children).collect();
        if level.is_empty() {
            return Ok(());
        }
    }
    Err(format!("the CEL expression nests past the limit of {MAX_DEPTH} levels"))
}

pub(super) fn undeclared<'a>(node: &'a IdedExpr, scope: &mut Vec<&'a str>) -> Option<String> {
    let outer = scope.len();
    match &node.expr {
        Expr::Ident(name) if !scope.contains(&name.as_str()) && !BUILT_IN.contains(&name.as_str()) => {
            return Some(name.clone());
        }
        Expr::Comprehension(it) => scope.extend([it.iter_var.as_str(), it.accu_var.as_str()]),
        Expr::Call(call) => {
            let names = declared_names(&call.func_name, call.args.len());
            scope.extend(call.args[..names].iter().filter_map(identifier));
        }
        _ => {}
    }
    let found = children(node).into_iter().find_map(|child| undeclared(child, scope));
    scope.truncate(outer);
    found
}

/// The words by which expressions pick out data.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Vocabulary {
    /// The fields that they select, and the strings that they hold.
    pub names: BTreeSet<Text>,
    /// The strings that they look for within others.
    pub fragments: BTreeSet<Text>,
}

impl Vocabulary {
    pub(super) fn add(&mut self, node: &IdedExpr) {
        match &node.expr {
            Expr::Select(select) => _ = self.names.insert(select.field.as_str().into()),
            Expr::Call(call) if call.func_name == "contains" => {
                self.fragments.extend(call.args.iter().filter_map(string));
            }
            _ => self.names.extend(string(node)),
        }
        children(node).into_iter().for_each(|child| self.add(child));
    }
}

fn string(node: &IdedExpr) -> Option<Text> {
    if let Expr::Literal(LiteralValue::String(text)) = &node.expr { Some(text.inner().into()) } else { None }
}
