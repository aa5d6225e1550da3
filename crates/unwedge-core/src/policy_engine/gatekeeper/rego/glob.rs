//! OPA's globs, in which `*` stops at a delimiter and `**` never does:
//! <https://www.openpolicyagent.org/docs/policy-reference/builtins/glob>

/// The regular expression that matches what `glob` does.
pub(super) fn as_regex(glob: &str, delimiters: &str) -> String {
    let any = if delimiters.is_empty() { ".".into() } else { format!("[^{}]", regex::escape(delimiters)) };
    let (mut regex, mut letters, mut open_braces) = (String::new(), glob.chars().peekable(), 0);
    while let Some(letter) = letters.next() {
        match letter {
            '*' if letters.next_if_eq(&'*').is_some() => regex.push_str(".*"),
            '*' => regex.extend([&any, "*"]),
            '?' => regex.push_str(&any),
            '[' => {
                let negation = letters.next_if_eq(&'!').map_or("", |_| "^");
                let members: String = letters.by_ref().take_while(|it| *it != ']').collect();
                regex.extend(["[", negation, &regex::escape(&members).replace("\\-", "-"), "]"]);
            }
            '{' => {
                open_braces += 1;
                regex.push_str("(?:");
            }
            ',' if open_braces > 0 => regex.push('|'),
            '}' if open_braces > 0 => {
                open_braces -= 1;
                regex.push(')');
            }
            '\\' => regex.extend(letters.next().map(|it| regex::escape(&it.to_string()))),
            _ => regex.push_str(&regex::escape(&letter.to_string())),
        }
    }
    format!("(?s)^(?:{regex})$")
}
