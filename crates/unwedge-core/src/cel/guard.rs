//! Writes the test that would have kept a read of an absent field from failing.

use cel::IdedExpr;
use cel::common::ast::{Expr, LiteralValue, operators};

use super::quote;

/// Fields that every request and object has, and that therefore need no test.
const ALWAYS_PRESENT: &[&str] =
    &["object.metadata", "oldObject.metadata", "request.userInfo", "request.resource", "request.kind"];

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
