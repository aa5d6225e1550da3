//! Renders what the core found. Text from the input stays text in every format.
//!
//! **Internal** to unwedge, with no stable API.
//!
//! [`View::new`] resolves a report's positions once; each format then renders that same value.

mod baseline;
mod clusters;
pub mod explanation;
pub mod html;
mod markup;
pub mod picture;
pub mod plan;
pub mod sarif;
pub mod text;
mod view;

pub use baseline::Baseline;
pub use clusters::ClustersView;
pub use view::{FindingView, LocationView, SCHEMA_VERSION, View};

/// `text` with every character that could steer a terminal spelled out.
pub fn plain(text: &str) -> String {
    let steers = |letter: char| {
        (letter.is_control() && letter != '\n')
            || matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    text.chars()
        .map(|letter| if steers(letter) { letter.escape_unicode().to_string() } else { letter.to_string() })
        .collect()
}

/// `word` as one argument of a shell command.
pub fn shell_word(word: &str) -> String {
    let is_safe = !word.is_empty()
        && word.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_./=:,@".contains(letter));
    if is_safe { word.to_owned() } else { format!("'{}'", plain(word).replace('\'', r"'\''")) }
}

/// `1 webhook`, `2 webhooks`.
pub fn count(number: usize, noun: &str) -> String {
    match (number, noun.strip_suffix('y')) {
        (1, _) => format!("1 {noun}"),
        (_, Some(stem)) => format!("{number} {stem}ies"),
        _ => format!("{number} {noun}s"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_text() {
        assert_eq!(plain("a\u{1b}[2J\u{202e}é\n"), "a\\u{1b}[2J\\u{202e}é\n");
        assert_eq!(shell_word("a/b=c"), "a/b=c");
        assert_eq!(shell_word("it's $(x)"), r"'it'\''s $(x)'");
    }
}
