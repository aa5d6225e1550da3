//! Writes Jsonnet out again with other imports: <https://jsonnet.org/ref/spec.html#lexing>
//!
//! The result has no comment and no text block, so `jsonnet` cannot find an import in it where none was found here.
//! Each line keeps its number.

/// What an import makes of its file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Import {
    /// `import`.
    Code,
    /// `importstr` or `importbin`.
    Data,
}

/// `code` with the path of each import replaced. Fails with what makes it invalid.
pub(super) fn with_imports(
    code: &str,
    mut replace: impl FnMut(&str, Import) -> String,
) -> Result<String, &'static str> {
    let (mut written, mut rest, mut import) = (String::new(), code, None);
    while !rest.is_empty() {
        let (token, length) = next_token(rest)?;
        let (text, after) = rest.split_at(length);
        let line_breaks = || "\n".repeat(text.matches('\n').count());
        match (token, import) {
            (Token::Space, _) => written += &format!(" {}", line_breaks()),
            (Token::String(path), Some(kind)) => {
                written += &(quoted(&replace(&path, kind)) + &line_breaks());
                import = None;
            }
            (_, Some(_)) => return Err("an import names its file by something else than a string"),
            (Token::String(value), None) => written += &(quoted(&value) + &line_breaks()),
            (Token::Other, None) => {
                written += text;
                import = match text {
                    "import" => Some(Import::Code),
                    "importstr" | "importbin" => Some(Import::Data),
                    _ => None,
                };
            }
        }
        rest = after;
    }
    Ok(written)
}

fn quoted(value: &str) -> String {
    serde_json::Value::from(value).to_string()
}

enum Token {
    /// White space or a comment.
    Space,
    /// A string in any spelling, and its value.
    String(String),
    /// A word, or one sign.
    Other,
}

/// The first token of `code`, which is not empty, and its length.
fn next_token(code: &str) -> Result<(Token, usize), &'static str> {
    let run_of = |belongs: fn(char) -> bool| code.find(|letter| !belongs(letter)).unwrap_or(code.len());
    let is_in_word = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    let string = |(value, rest): (String, &str)| (Token::String(value), code.len() - rest.len());
    Ok(match code.as_bytes() {
        [b'#', ..] | [b'/', b'/', ..] => (Token::Space, run_of(|letter| letter != '\n')),
        [b'/', b'*', ..] => (Token::Space, code[2..].find("*/").ok_or("a comment does not end")? + 4),
        [b' ' | b'\t' | b'\r' | b'\n', ..] => (Token::Space, run_of(|letter| " \t\r\n".contains(letter))),
        [b'|', b'|', b'|', ..] => string(text_block(&code[3..]).ok_or("a text block is invalid")?),
        [b'@', quote @ (b'"' | b'\''), ..] => {
            string(verbatim(&code[2..], char::from(*quote)).ok_or("a string does not end")?)
        }
        [quote @ (b'"' | b'\''), ..] => {
            string(escaped(&code[1..], char::from(*quote)).ok_or("a string is invalid")?)
        }
        _ => (Token::Other, run_of(is_in_word).max(code.ceil_char_boundary(1))),
    })
}

/// The value of an ordinary string, and what follows its closing `quote`. Its escapes are JSON's, and `\'`.
fn escaped(text: &str, quote: char) -> Option<(String, &str)> {
    let (mut json, mut letters) = (String::from('"'), text.chars());
    loop {
        match letters.next()? {
            letter if letter == quote => {
                return Some((serde_json::from_str(&(json + "\"")).ok()?, letters.as_str()));
            }
            '\\' => match letters.next()? {
                '\'' => json.push('\''),
                letter => json.extend(['\\', letter]),
            },
            letter @ ('"' | '\0'..' ') => json += &format!("\\u{:04x}", u32::from(letter)),
            letter => json.push(letter),
        }
    }
}

/// The same for a string in which only a doubled `quote` stands for something else.
fn verbatim(mut text: &str, quote: char) -> Option<(String, &str)> {
    let mut value = String::new();
    loop {
        let (part, rest) = text.split_once(quote)?;
        value += part;
        let Some(more) = rest.strip_prefix(quote) else { return Some((value, rest)) };
        value.push(quote);
        text = more;
    }
}

/// The same after `|||`. The block ends at the first line that is neither empty nor indented as its first one is.
fn text_block(text: &str) -> Option<(String, &str)> {
    let (opening, mut rest) = text.split_once('\n')?;
    let drops_last_break = match opening.trim_end_matches([' ', '\t', '\r']) {
        "" => false,
        "-" => true,
        _ => return None,
    };
    let first = rest.trim_start_matches('\n');
    let indent = Some(&first[..first.find(|it| it != ' ' && it != '\t')?]).filter(|it| !it.is_empty())?;
    let mut value = String::new();
    while let Some(line) = if rest.starts_with('\n') { Some(rest) } else { rest.strip_prefix(indent) } {
        let (own, after) = line.split_once('\n')?;
        value.extend([own, "\n"]);
        rest = after;
    }
    if drops_last_break {
        value.pop();
    }
    Some((value, rest.trim_start_matches([' ', '\t']).strip_prefix("|||")?))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn marked(code: &str) -> Result<String, &'static str> {
        with_imports(code, |path, kind| format!("{kind:?} {path}"))
    }

    #[test]
    fn each_import_is_found_and_nothing_that_only_looks_like_one() {
        let cases = [
            ("// import \"a\nimportstr \"b\"", "  \nimportstr \"Data b\""),
            ("import/* ' */'a\\u002fb'", "import \"Code a/b\""),
            ("# \"\nimportbin\n@'a''b\\'", "  \nimportbin \n\"Data a'b\\\\\""),
            ("'import \"a\"'+reimport.import_", "\"import \\\"a\\\"\"+reimport.import_"),
            (
                "|||\n  import 'a'\n\n   |||\n |||+import\"b\"",
                "\"import 'a'\\n\\n |||\\n\"\n\n\n\n+import\"Code b\"",
            ),
            ("|||-\n a\n|||", "\"a\"\n\n"),
        ];
        for (code, expected) in cases {
            assert_eq!(marked(code).as_deref(), Ok(expected), "{code}");
        }
        for invalid in ["import ('a')", "import 'a", "/* import 'a'", "|||\nimport 'a'\n|||"] {
            assert!(marked(invalid).is_err(), "{invalid}");
        }
    }
}
