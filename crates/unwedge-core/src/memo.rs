//! Remembers what was compiled, because the planner reads the same objects and profiles again and again.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use crate::value::Text;

/// A guard runs for months, so the memory has a bound.
const KEPT: usize = 1024;

/// Results by the text that they were made from.
#[derive(Debug)]
pub(crate) struct Memo<T>(RefCell<FxHashMap<Text, T>>);

impl<T> Memo<T> {
    pub fn new() -> Self {
        Self(RefCell::default())
    }

    /// Hands the compiled form of `source` to `apply`.
    pub fn with<R>(&self, source: &str, compile: impl FnOnce(&str) -> T, apply: impl FnOnce(&T) -> R) -> R {
        let mut known = self.0.borrow_mut();
        if let Some(compiled) = known.get(source) {
            return apply(compiled);
        }
        if known.len() >= KEPT {
            known.clear();
        }
        apply(known.entry(source.into()).or_insert_with(|| compile(source)))
    }
}
