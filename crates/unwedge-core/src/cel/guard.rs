//! Writes the test that would have kept a read of an absent field from failing.

use std::ops::Range;

use cel::IdedExpr;
use cel::common::ast::{Expr, LiteralValue, operators};

use super::eval::Evaluator;
use super::{Bindings, Expression, Failure, Stop, quote};

/// Fields that every request and object has, and that therefore need no test.
const ALWAYS_PRESENT: &[&str] =
    &["object.metadata", "oldObject.metadata", "request.userInfo", "request.resource", "request.kind"];

/// `source` with its first failing operand guarded. Only that operand changes, and only where it was an
/// error, so every request that had an answer keeps it.
pub(super) fn guarded(source: &str, bindings: &Bindings) -> Option<String> {
    let mut all = Vec::new();
    operands(source, 0..source.len(), &mut all);
    all.into_iter().find_map(|range| {
        let operand = &source[range.clone()];
        let expression =
            Expression::parse(operand).ok().filter(|_| !operand.contains("//") || operand.contains("://"))?;
        let Err(Stop::Error(Failure { presence_test: Some(present), .. })) = expression.test(bindings) else {
            return None;
        };
        let guarded = match Evaluator::new(bindings).reading_absent_as_empty().truth(&expression.tree) {
            Ok(false) => format!("{present} && ({operand})"),
            _ => format!("!({present}) || ({operand})"),
        };
        Some(if range.len() == source.len() {
            guarded
        } else {
            format!("{}({guarded}){}", &source[..range.start], &source[range.end..])
        })
    })
}

/// The operands of the `&&`, `||`, `!` and parentheses that enclose `range`.
fn operands(source: &str, range: Range<usize>, found: &mut Vec<Range<usize>>) {
    let text = source[range.clone()].trim();
    let start = range.end - source[range.clone()].trim_start().len();
    let outermost = outermost(text);
    let is_conditional = outermost.iter().any(|at| text[*at..].starts_with(':'));
    let operator =
        outermost.iter().find(|at| text[**at..].starts_with("&&") || text[**at..].starts_with("||"));
    let opening = text.len() - text.trim_start_matches(['!', ' ']).len();
    match operator {
        Some(at) if !is_conditional => {
            operands(source, start..start + at, found);
            operands(source, start + at + 2..start + text.len(), found);
        }
        None if text[opening..].starts_with('(')
            && text.ends_with(')')
            && outermost.iter().all(|at| *at < opening) =>
        {
            operands(source, start + opening + 1..start + text.len() - 1, found);
        }
        _ => found.push(start..start + text.len()),
    }
}

/// The positions in `text` that are in no brackets and no string.
fn outermost(text: &str) -> Vec<usize> {
    let (mut positions, mut depth, mut quote, mut escaped) = (Vec::new(), 0, None, false);
    for (at, letter) in text.char_indices() {
        match (quote, letter) {
            (Some(_), _) if std::mem::take(&mut escaped) => {}
            (Some(_), '\\') => escaped = true,
            (Some(open), _) => quote = Some(open).filter(|open| *open != letter),
            (None, '\'' | '"') => quote = Some(letter),
            (None, '(' | '[' | '{') => depth += 1,
            (None, ')' | ']' | '}') => depth -= 1,
            (None, _) => positions.extend((depth == 0).then_some(at)),
        }
    }
    positions
}

/// For a chain of fields and literal keys from a request's variable: a test that all of it is present.
pub(super) fn presence_test(node: &IdedExpr, root_is_null: impl Fn(&str) -> bool) -> Option<String> {
    let mut tests = Vec::new();
    let chain = spell(node, &mut tests)?;
    let root = chain.split(['.', '[']).next()?;
    if root_is_null(root) {
        tests.insert(0, format!("{root} != null"));
    }
    (!tests.is_empty()).then(|| tests.join(" && "))
}

fn spell(node: &IdedExpr, tests: &mut Vec<String>) -> Option<String> {
    match &node.expr {
        Expr::Ident(name) => {
            ["object", "oldObject", "request", "params"].contains(&name.as_str()).then(|| name.clone())
        }
        Expr::Select(select) if !select.test => {
            let chain = format!("{}.{}", spell(&select.operand, tests)?, select.field);
            if !ALWAYS_PRESENT.contains(&chain.as_str()) {
                tests.push(format!("has({chain})"));
            }
            Some(chain)
        }
        Expr::Call(call) if call.func_name == operators::INDEX => {
            let [map, key] = call.args.as_slice() else { return None };
            let Expr::Literal(LiteralValue::String(key)) = &key.expr else { return None };
            let (map, key) = (spell(map, tests)?, quote(key.inner()));
            tests.push(format!("{key} in {map}"));
            Some(format!("{map}[{key}]"))
        }
        _ => None,
    }
}
