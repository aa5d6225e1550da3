//! Words come last: chains, doubts, remedies and impacts as people read them. Nothing is decided here.

mod chain;
mod dependency;
pub(crate) mod guess;
mod impact;
mod names;
pub(crate) mod order;
mod plan;
mod refusal;
mod remedy;
mod shortage;
pub(crate) mod trust;
mod unsolved;
pub(crate) mod withheld;

pub use chain::{Link, chain};
pub use impact::Impact;
pub use names::doubts;
pub use plan::{Edit, Plan};
pub use unsolved::instruction;

/// `a`, `a and b`, `a, b, c and 4 more`.
pub fn some_of<T: std::fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    const SHOWN: usize = 3;
    let distinct: indexmap::IndexSet<String> = items.into_iter().map(|item| format!("{item:#}")).collect();
    let mut names: Vec<String> = distinct.into_iter().collect();
    if names.len() > SHOWN + 1 {
        let more = format!("{} more", names.split_off(SHOWN).len());
        names.push(more);
    }
    all_of(names)
}

/// `a`, `a and b`, `a, b, c, d and e`.
pub fn all_of<T: std::fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    let mut names: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    let last = names.pop().unwrap_or_default();
    if names.is_empty() { last } else { format!("{} and {last}", names.join(", ")) }
}
