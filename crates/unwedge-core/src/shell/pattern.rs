//! The shell's patterns, as far as they hold only `*` and `?`.

use super::is_known;

/// Longer ones are not tried.
const LONGEST_TEXT: usize = 256;

/// Whether all of `text` fits `pattern`; none if that is not known.
pub(super) fn matches(pattern: &str, text: &str) -> Option<bool> {
    if pattern == "*" {
        return Some(true);
    }
    if !is_known(pattern)
        || !is_known(text)
        || pattern.contains(['[', '(', '\\'])
        || text.len() > LONGEST_TEXT
    {
        return None;
    }
    let letters: Vec<char> = text.chars().collect();
    // For each length, whether the pattern so far can stand for that much of the text.
    let mut covers: Vec<bool> = (0..=letters.len()).map(|length| length == 0).collect();
    for symbol in pattern.chars() {
        let mut next = vec![false; covers.len()];
        for length in 0..covers.len() {
            next[length] = match (symbol, length.checked_sub(1)) {
                ('*', shorter) => covers[length] || shorter.is_some_and(|it| next[it]),
                (_, Some(shorter)) => covers[shorter] && (symbol == '?' || symbol == letters[shorter]),
                (_, None) => false,
            };
        }
        covers = next;
    }
    covers.last().copied()
}

/// Which part of a value `${name#…}` and its like take away.
#[derive(Clone, Copy)]
pub(super) enum Trim {
    ShortestPrefix,
    LongestPrefix,
    ShortestSuffix,
    LongestSuffix,
}

/// `text` without the part that fits `pattern`; none if that is not known.
pub(super) fn trimmed<'a>(text: &'a str, pattern: &str, trim: Trim) -> Option<&'a str> {
    matches("", text)?;
    let mut cuts: Vec<usize> = (0..=text.len()).filter(|at| text.is_char_boundary(*at)).collect();
    if matches!(trim, Trim::LongestPrefix | Trim::ShortestSuffix) {
        cuts.reverse();
    }
    for (before, after) in cuts.into_iter().map(|at| text.split_at(at)) {
        let (removed, kept) = match trim {
            Trim::ShortestPrefix | Trim::LongestPrefix => (before, after),
            Trim::ShortestSuffix | Trim::LongestSuffix => (after, before),
        };
        if matches(pattern, removed)? {
            return Some(kept);
        }
    }
    Some(text)
}
