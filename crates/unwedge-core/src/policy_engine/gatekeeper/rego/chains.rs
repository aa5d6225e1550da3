//! Old Rego lets bodies share a head: `deny[why] { a } { b }`. The interpreter does not, so the head is repeated.

use std::sync::LazyLock;

use regex::Regex;

/// A comment, a string, a bracket, or the end of a line.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"#.*|"(?:\\.|[^"\\])*"|`[^`]*`|[(){}\[\]\n]"#).expect("the pattern is valid")
});

/// `code` with a rule of its own for each chained body.
pub(super) fn unchained(code: &str) -> String {
    let (mut result, mut copied) = (String::new(), 0);
    let (mut depth, mut line_start) = (0_usize, 0);
    // The head of the last body that was opened, and where that body has ended.
    let (mut head, mut body_end) = (None, 0);
    for token in TOKEN.find_iter(code) {
        match (token.as_str(), depth) {
            ("\n", 0) => line_start = token.end(),
            ("{", 0) => {
                match head.filter(|_| code[body_end..token.start()].trim().is_empty()) {
                    Some(head) => {
                        result.extend([&code[copied..token.start()], "\n", head]);
                        copied = token.start();
                    }
                    None => head = Some(&code[line_start..token.start()]).filter(|it| is_whole_head(it)),
                }
                depth += 1;
            }
            ("(" | "[" | "{", _) => depth += 1,
            (")" | "]" | "}", _) => {
                depth = depth.saturating_sub(1);
                if depth == 0 && token.as_str() == "}" {
                    body_end = token.end();
                }
            }
            _ => {}
        }
    }
    result + &code[copied..]
}

/// After `name :=` or `name contains`, a brace opens a value and no body.
fn is_whole_head(text: &str) -> bool {
    let text = text.trim_end();
    !text.is_empty() && !text.ends_with(['=', '|', '&', '-']) && !text.ends_with(" contains")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repeats_the_head_of_a_body_but_not_of_a_value() {
        let cases = [
            ("a[{\"b\": c}] { x } { y }", "a[{\"b\": c}] { x } \na[{\"b\": c}] { y }"),
            ("a = {1} { x } {\ny }", "a = {1} { x } \na = {1} {\ny }"),
            ("a = {1} { x }\nb { \"} {\" } # } {", "a = {1} { x }\nb { \"} {\" } # } {"),
        ];
        for (code, expected) in cases {
            assert_eq!(unchained(code), expected);
        }
    }
}
