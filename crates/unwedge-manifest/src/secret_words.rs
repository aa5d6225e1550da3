//! Recognises a Secret's values in any text, so that one place can keep them out of all output.
//!
//! A value seldom arrives whole: `db.Corp.example` may come as `db-corp`, or inside a longer name. So a value is known
//! by its clues: each short word of it, and each stretch of eight letters. A clue that is also written in the clear
//! somewhere tells nothing, and is dropped.

use std::borrow::Cow;
use std::collections::BTreeSet;

use aho_corasick::AhoCorasick;

/// What stands in the place of a secret word.
const HIDDEN: &str = "***";
const LONGEST_CLUE: usize = 8;
/// A shorter word is a clue only if it is a whole value.
const SHORTEST_WORD: usize = 4;

/// The clues to some secret values.
#[derive(Clone, Debug, Default)]
pub struct SecretWords {
    clues: Vec<Vec<u8>>,
    /// None if there is no clue.
    finder: Option<AhoCorasick>,
}

fn is_letter(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || !byte.is_ascii()
}

/// `text` with the same length, and without the differences that making a name or a host of it brings.
fn normalised(text: &str) -> Vec<u8> {
    text.bytes().map(|it| if matches!(it, b'-' | b'_') { b'.' } else { it.to_ascii_lowercase() }).collect()
}

/// The words of `text` that are long enough to be a clue.
pub(crate) fn words_of(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| it.is_ascii() && !it.is_ascii_alphanumeric()).filter(|it| it.len() >= SHORTEST_WORD)
}

impl SecretWords {
    pub(crate) fn of<'a>(values: impl IntoIterator<Item = &'a str>) -> Self {
        let mut clues = BTreeSet::new();
        for value in values {
            let whole = normalised(value.trim());
            // Other signs are escaped differently in each format, so no clue reaches across one.
            let pieces = whole.split(|it| !is_letter(*it) && *it != b'.');
            for piece in pieces.flat_map(|piece| piece.split(|it| *it == b'.').chain([piece])) {
                if piece.len() >= SHORTEST_WORD {
                    clues.extend(piece.windows(LONGEST_CLUE.min(piece.len())).map(<[u8]>::to_vec));
                }
            }
            if !whole.contains(&b'\n') && whole.len() <= 4 * LONGEST_CLUE {
                clues.insert(whole);
            }
        }
        Self::with_clues(clues.into_iter().filter(|clue| clue.iter().any(|it| is_letter(*it))).collect())
    }

    fn with_clues(clues: Vec<Vec<u8>>) -> Self {
        let build = || AhoCorasick::new(&clues).expect("the limit on the input keeps the clues few enough");
        Self { finder: (!clues.is_empty()).then(build), clues }
    }

    /// The same without the clues that any of `public` holds.
    #[must_use]
    pub fn except_in(self, public: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let Some(finder) = &self.finder else { return self };
        let mut is_public = vec![false; self.clues.len()];
        for text in public {
            for found in finder.find_overlapping_iter(&normalised(text.as_ref())) {
                is_public[found.pattern()] = true;
            }
        }
        let kept = self.clues.into_iter().zip(is_public).filter(|(_, is_public)| !is_public);
        Self::with_clues(kept.map(|(clue, _)| clue).collect())
    }

    /// Whether there is nothing to hide.
    pub fn is_empty(&self) -> bool {
        self.clues.is_empty()
    }

    /// `text` with `***` for each word that a clue touches. Quotes and brackets stay, so markup keeps its shape.
    pub fn hidden_in<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let Some(finder) = &self.finder else { return text.into() };
        let mut is_clue = vec![false; text.len()];
        for found in finder.find_overlapping_iter(&normalised(text)) {
            is_clue[found.range()].fill(true);
        }
        if !is_clue.contains(&true) {
            return text.into();
        }
        let (mut shown, mut start) = (String::new(), 0);
        for run in text.as_bytes().chunk_by(|a, b| is_letter(*a) == is_letter(*b)) {
            let range = start..start + run.len();
            start = range.end;
            let is_secret_word = is_letter(run[0]) && is_clue[range.clone()].contains(&true);
            shown += if is_secret_word { HIDDEN } else { &text[range] };
        }
        shown.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_hidden_in_each_shape_that_it_takes() {
        let words = SecretWords::of(["db.Corp-nine.example", "hunter2", "p@$$w0rd", "xq7"])
            .except_in(["gate.example"]);
        let cases = [
            ("waits for db.corp-nine.example:5432", "waits for ***.***-***.***:5432"),
            ("Service CORP_NINE", "Service ***_***"),
            ("name: myhunter2x", "name: ***"),
            ("<a title='p@$$w0rd'>", "<a title='***@$$***'>"),
            ("namespace xq7", "namespace ***"),
            ("gate.example → db", "gate.example → db"),
        ];
        for (text, shown) in cases {
            assert_eq!(words.hidden_in(text), shown);
        }
    }

    #[test]
    fn a_value_that_is_also_written_in_the_clear_is_no_secret() {
        assert!(
            SecretWords::of(["Fail", "true", ""]).except_in(["failurePolicy: Fail", "a: true"]).is_empty()
        );
    }
}
