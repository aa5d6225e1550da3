//! Puts text from the input into messages and commands, where it must stay text.

/// Whether a terminal would act on `letter` instead of showing it.
fn steers(letter: char) -> bool {
    let reorders_text = matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    reorders_text || (letter.is_control() && letter != '\n')
}

/// `text` with every character that could steer a terminal spelled out.
pub fn plain(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for letter in text.chars() {
        if steers(letter) {
            shown.extend(letter.escape_unicode());
        } else {
            shown.push(letter);
        }
    }
    shown
}

/// `word` as one argument of a shell command, safe to print.
pub fn shell_word(word: &str) -> String {
    let is_safe = |letter: char| letter.is_ascii_alphanumeric() || "-_./=:,@".contains(letter);
    if !word.is_empty() && word.chars().all(is_safe) {
        word.to_owned()
    } else if word.chars().any(steers) {
        // Only these quotes let the shell turn an escape back into the character.
        format!("$'{}'", word.as_bytes().escape_ascii())
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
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
    fn nothing_steers_the_terminal() {
        assert_eq!(plain("a\u{1b}[2J\u{202e}é\n"), "a\\u{1b}[2J\\u{202e}é\n");
    }

    #[test]
    fn a_word_is_quoted_as_far_as_it_needs() {
        let cases = [
            ("a/b=c", "a/b=c"),
            ("", "''"),
            ("it's $(x)", r"'it'\''s $(x)'"),
            ("it's\u{1b}[2J", r"$'it\'s\x1b[2J'"),
            ("\u{202e}\\", r"$'\xe2\x80\xae\\'"),
        ];
        for (word, quoted) in cases {
            assert_eq!(shell_word(word), quoted);
        }
    }
}
