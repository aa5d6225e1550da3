//! Makes `not` mean what it does in OPA.
//!
//! OPA evaluates the arguments of a negated call outside the negation, so `not allowed(pod.absent)` fails, where the
//! interpreter has it hold. Each such argument gets a statement before it that fails if the argument is undefined.

use regorus::unstable::{BoolOp, Expr, Literal, LiteralStmt, Module, Query, Rule, RuleHead};

/// `code`, of which `module` is the parsed form, with those statements.
pub(super) fn guarded(code: &str, module: &Module) -> String {
    let rules = module.policy.iter().map(|rule| name_of(rule)).collect();
    let mut guards = Guards { rules, insertions: Vec::new() };
    module.policy.iter().for_each(|rule| guards.visit_rule(rule));
    guards.insertions.sort();
    let (mut guarded, mut copied) = (String::new(), 0);
    for (at, text) in guards.insertions {
        guarded.extend([&code[copied..at as usize], &text]);
        copied = at as usize;
    }
    guarded + &code[copied..]
}

struct Guards<'a> {
    /// Unlike a local variable, the name of a rule can be undefined.
    rules: Vec<&'a str>,
    /// Text to put in at a position.
    insertions: Vec<(u32, String)>,
}

impl Guards<'_> {
    fn visit_rule(&mut self, rule: &Rule) {
        let Rule::Spec { head, bodies, .. } = rule else { return };
        match head {
            RuleHead::Compr { assign, .. } | RuleHead::Func { assign, .. } => {
                assign.iter().for_each(|it| self.visit(&it.value));
            }
            RuleHead::Set { key, .. } => key.iter().for_each(|it| self.visit(it)),
        }
        for body in bodies {
            body.assign.iter().for_each(|it| self.visit(&it.value));
            // A body of one statement may be written without braces.
            if let [only] = body.query.stmts.as_slice()
                && matches!(only.literal, Literal::NotExpr { .. })
                && !body.query.span.text().ends_with('}')
            {
                self.insertions.extend([(only.span.start - 1, " {".into()), (only.span.end, "}".into())]);
            }
            self.visit_query(&body.query);
        }
    }

    fn visit_query(&mut self, query: &Query) {
        for statement in &query.stmts {
            match &statement.literal {
                Literal::SomeVars { .. } => {}
                Literal::Expr { expr, .. } | Literal::SomeIn { collection: expr, .. } => self.visit(expr),
                Literal::Every { domain, query, .. } => {
                    self.visit(domain);
                    self.visit_query(query);
                }
                Literal::NotExpr { expr, .. } => {
                    self.guard(statement, expr);
                    self.visit(expr);
                }
            }
        }
    }

    fn visit(&mut self, expression: &Expr) {
        match expression {
            Expr::ArrayCompr { term, query, .. }
            | Expr::SetCompr { term, query, .. }
            | Expr::ObjectCompr { value: term, query, .. } => {
                self.visit(term);
                self.visit_query(query);
            }
            _ => operands(expression).into_iter().for_each(|it| self.visit(it)),
        }
    }

    fn guard(&mut self, statement: &LiteralStmt, negated: &Expr) {
        let modifiers: String = statement.with_mods.iter().map(|it| format!(" {}", it.span.text())).collect();
        for part in outside(negated).into_iter().flat_map(|it| self.undefinable(it)).collect::<Vec<_>>() {
            self.insertions.push((statement.span.start, format!("type_name({part}){modifiers}; ")));
        }
    }

    /// The text of each part by which `expression` can be undefined.
    fn undefinable<'e>(&self, expression: &'e Expr) -> Vec<&'e str> {
        match expression {
            Expr::Call { span, .. } | Expr::RefDot { span, .. } | Expr::RefBrack { span, .. } => {
                vec![span.text()]
            }
            Expr::Var { span, .. } if self.rules.contains(&span.text()) => vec![span.text()],
            _ => operands(expression).into_iter().flat_map(|it| self.undefinable(it)).collect(),
        }
    }
}

/// The parts of a negated expression that OPA evaluates first. A reference stays inside, also as a side of an equation.
fn outside(negated: &Expr) -> Vec<&Expr> {
    match negated {
        Expr::BoolExpr { op: BoolOp::Eq, lhs, rhs, .. } | Expr::AssignExpr { lhs, rhs, .. } => {
            [outside_reference(lhs), outside_reference(rhs)].concat()
        }
        Expr::RefDot { .. } | Expr::RefBrack { .. } => outside_reference(negated),
        _ => operands(negated),
    }
}

fn outside_reference(expression: &Expr) -> Vec<&Expr> {
    match expression {
        Expr::Var { .. } => Vec::new(),
        Expr::RefDot { refr, .. } => outside_reference(refr),
        Expr::RefBrack { refr, index, .. } => [outside_reference(refr), vec![index]].concat(),
        other => vec![other],
    }
}

/// The expressions directly within one that is no comprehension.
fn operands(expression: &Expr) -> Vec<&Expr> {
    match expression {
        Expr::Array { items, .. } | Expr::Set { items, .. } | Expr::Call { params: items, .. } => {
            items.iter().map(AsRef::as_ref).collect()
        }
        Expr::Object { fields, .. } => fields.iter().flat_map(|(_, key, value)| [&**key, &**value]).collect(),
        Expr::UnaryExpr { expr, .. } | Expr::RefDot { refr: expr, .. } => vec![expr],
        Expr::RefBrack { refr: lhs, index: rhs, .. }
        | Expr::Membership { value: lhs, collection: rhs, .. }
        | Expr::BinExpr { lhs, rhs, .. }
        | Expr::BoolExpr { lhs, rhs, .. }
        | Expr::ArithExpr { lhs, rhs, .. }
        | Expr::AssignExpr { lhs, rhs, .. } => vec![lhs, rhs],
        _ => Vec::new(),
    }
}

fn name_of(rule: &Rule) -> &str {
    match rule {
        Rule::Default { refr, .. }
        | Rule::Spec {
            head: RuleHead::Compr { refr, .. } | RuleHead::Set { refr, .. } | RuleHead::Func { refr, .. },
            ..
        } => refr.span().text(),
    }
}
