//! Variables that count a loop's rounds.
//!
//! Between the numbers that a script compares with, one round is like the next. So with `[ $n -lt 30 ]`, `n` goes
//! 0, 1, 30, 31, and `[ $n -eq 30 ] && exit 1` after the loop is settled.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::state::{State, is_name_letter};

const COMPARISONS: [&str; 6] = ["-eq", "-ne", "-lt", "-le", "-gt", "-ge"];

#[derive(Default)]
pub(super) struct Counters {
    /// The numbers that something has been compared with.
    bounds: BTreeSet<i64>,
    /// The counters that have moved before. By then the tests of their loop have been seen.
    moved: FxHashSet<String>,
}

impl Counters {
    pub fn note_comparison(&mut self, operator: &str, right: &str) {
        self.bounds.extend(right.parse::<i64>().ok().filter(|_| COMPARISONS.contains(&operator)));
    }

    /// Moves a counter if `written` is a step such as `n=$((n + 1))`, `n+=5` or `n--`, and says whether it was.
    pub fn step(&mut self, state: &mut State, written: &str) -> bool {
        let Some((name, now, next)) = read_step(state, written) else { return false };
        let may_skip = !self.moved.insert(name.clone()) && !self.bounds.contains(&now);
        let ahead = if next > now {
            self.bounds.range(next..).next()
        } else {
            self.bounds.range(..=next).next_back()
        };
        state.assign(&name, ahead.filter(|_| may_skip).unwrap_or(&next).to_string());
        true
    }
}

/// The counter's name, its value, and its value after the step.
fn read_step(state: &State, written: &str) -> Option<(String, i64, i64)> {
    let bare = written.replace("expr ", "").replace([' ', '$', '(', ')', '{', '}', '`', '"'], "");
    let (name, rest) = bare.split_at(bare.find(|it| !is_name_letter(it))?);
    let (sign, amount) = match rest {
        "++" | "--" => (&rest[..1], "1"),
        _ if rest.starts_with("+=") || rest.starts_with("-=") => (&rest[..1], &rest[2..]),
        _ => rest.strip_prefix('=')?.strip_prefix(name)?.split_at_checked(1)?,
    };
    let number = |word: &str| state.variables.get(word).map_or(word, String::as_str).parse::<i64>().ok();
    let (now, amount) = (number(name)?, number(amount)?);
    let next = match sign {
        "+" => now.checked_add(amount)?,
        "-" => now.checked_sub(amount)?,
        _ => return None,
    };
    Some((name.to_owned(), now, next))
}
