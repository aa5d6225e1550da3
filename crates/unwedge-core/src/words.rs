//! Puts text from the input into messages and commands, where it must stay text.

/// Whether a terminal would act on `letter` instead of showing it.
pub fn steers(letter: char) -> bool {
    // Unicode's property Bidi_Control.
    let reorders_text = matches!(
        letter,
        '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}'
    );
    reorders_text || (letter.is_control() && letter != '\n')
}

/// Whether a CI runner that reads `line` in a job's output would take it for a command.
pub fn is_command_for_ci(line: &str) -> bool {
    line.trim_start().starts_with("::") || line.contains("##[") || line.contains("##vso[")
}

/// `text` with every character spelled out that could steer a terminal, or make a line a command for CI.
pub fn plain(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        let is_command = is_command_for_ci(line);
        let indent = line.len() - line.trim_start().len();
        for (at, letter) in line.char_indices() {
            if steers(letter) || (is_command && (letter == '#' || (letter == ':' && at == indent))) {
                shown.extend(letter.escape_unicode());
            } else {
                shown.push(letter);
            }
        }
    }
    shown
}

/// The same for a piece of a line: its line breaks are spelled out too, so that it starts no line of its own.
pub fn one_line(text: &str) -> String {
    let shown = plain(text);
    let is_break = |letter: char| matches!(letter, '\n' | '\u{2028}' | '\u{2029}');
    if !shown.contains(is_break) {
        return shown;
    }
    shown.chars().map(|it| if is_break(it) { it.escape_default().to_string() } else { it.into() }).collect()
}

/// The same JSON, with an escape for each character that could steer a terminal or that YAML does not allow.
pub fn plain_json(json: &str) -> String {
    let mut shown = String::with_capacity(json.len());
    for letter in json.chars() {
        if steers(letter) || matches!(letter, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
        {
            shown += &format!("\\u{:04x}", u32::from(letter));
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
    } else if word.chars().any(|letter| steers(letter) || letter == '\n') {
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
    fn nothing_is_a_command_for_a_ci_runner() {
        for text in ["a\n  ::error::b", "a ##[error]b", "###vso[task.complete]"] {
            assert!(
                text.lines().any(is_command_for_ci) && !plain(text).lines().any(is_command_for_ci),
                "{text}"
            );
        }
        assert_eq!(one_line("a::b #1\nc"), r"a::b #1\nc");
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
