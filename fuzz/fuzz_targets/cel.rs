//! Any expression is refused or evaluated, and what it answers for an unknown name holds for a real one.

#![no_main]

use unwedge_core::cel::{Bindings, Expression};
use unwedge_core::value::Value;
use unwedge_core::{list, map};

fn bindings(name: Value) -> Bindings {
    let metadata = map! { "name" => name, "namespace" => "gate", "labels" => map! { "app" => "gäte" } };
    Bindings::default()
        .with("object", map! { "metadata" => metadata, "ports" => list![80, 443] })
        .with("oldObject", Value::Null)
        .with("request", map! { "userInfo" => map! { "username" => "jo", "groups" => list!["a", "b"] } })
}

libfuzzer_sys::fuzz_target!(|source: &str| {
    let Ok(expression) = Expression::parse(source) else { return };
    if let Ok(answer) = expression.test(&bindings(Value::unknown_text("a generated name", "gate-"))) {
        let real = expression.test(&bindings("gate-x7k2p".into()));
        // Where the real name leads to something that is not modelled, there is nothing to compare.
        assert!(
            matches!(real, Err(unwedge_core::cel::Stop::Unknown { .. })) || real == Ok(answer),
            "{real:?}"
        );
    }
});
