//! The `${…}` expressions of Flux. They look like a shell's, and differ in many details.
//!
//! <https://github.com/fluxcd/pkg/tree/main/envsubst>

use regex::Regex;

use crate::limits::MAX_BYTES;
use crate::stand_in;

/// How many expressions may lie within one another.
const MAX_DEPTH: usize = 32;
/// `:+` and `:?` give a default too, unlike in a shell.
const DEFAULT_SIGNS: [&str; 5] = [":=", ":-", ":+", ":?", "="];
/// A sign comes before any that it starts with.
const OTHER_SIGNS: [&str; 13] = [":", "^^", "^", ",,", ",", "##", "#", "%%", "%", "//", "/#", "/%", "/"];

/// A text with its expressions filled in.
#[derive(Debug, Default)]
pub(super) struct Expanded {
    pub text: String,
    /// The first variable that has neither a value nor a default. It counts as empty.
    pub unset: Option<String>,
    /// Whether a `${` starts no expression. It stays as it is.
    pub is_malformed: bool,
}

pub(super) fn expand(text: &str, value_of: &dyn Fn(&str) -> Option<String>) -> Expanded {
    let (mut reader, mut result) = (Reader { rest: text, value_of, unset: None }, Expanded::default());
    while let Some((plain, after)) = reader.rest.split_once('$') {
        result.text += plain;
        reader.rest = after;
        if !reader.take("{") {
            // `$$` stands for one sign.
            reader.take("$");
            result.text.push('$');
        } else if let Some(value) = reader.expression(0).filter(|_| result.text.len() as u64 <= MAX_BYTES) {
            result.text += &value;
        } else {
            result.is_malformed = true;
            result.text.push('$');
            result.text += &after[..after.len() - reader.rest.len()];
        }
    }
    result.text += reader.rest;
    Expanded { unset: reader.unset, ..result }
}

struct Reader<'a> {
    rest: &'a str,
    value_of: &'a dyn Fn(&str) -> Option<String>,
    unset: Option<String>,
}

/// Whether `$$`, `\/` and `\\` stand for their second sign.
#[derive(Clone, Copy, PartialEq)]
enum Escapes {
    Count,
    AreText,
}

impl<'a> Reader<'a> {
    fn take(&mut self, start: &str) -> bool {
        self.rest.strip_prefix(start).map(|rest| self.rest = rest).is_some()
    }

    fn take_while(&mut self, is_taken: impl Fn(char) -> bool) -> Option<&'a str> {
        let taken;
        (taken, self.rest) =
            self.rest.split_at(self.rest.find(|it| !is_taken(it)).unwrap_or(self.rest.len()));
        Some(taken).filter(|it| !it.is_empty())
    }

    /// The value of the expression whose `${` has just been read.
    fn expression(&mut self, depth: usize) -> Option<String> {
        let is_length = self.take("#");
        let name = self.take_while(|it| it.is_alphanumeric() || it == '_').filter(|_| depth < MAX_DEPTH)?;
        let mut signs = DEFAULT_SIGNS.into_iter().chain(OTHER_SIGNS);
        let sign = if is_length { "" } else { signs.find(|sign| self.take(sign)).unwrap_or_default() };
        let arguments = self.arguments(sign, depth)?;
        if !self.take("}") {
            return None;
        }
        let (value, is_default) = ((self.value_of)(name), DEFAULT_SIGNS.contains(&sign));
        if value.is_none() && !is_default {
            self.unset.get_or_insert(name.to_owned());
        }
        let value = value.unwrap_or_default();
        let is_unknown = |text: &String| text.contains(stand_in::MARK);
        let is_edited = is_length || !sign.is_empty();
        if (is_edited && is_unknown(&value)) || (!is_default && arguments.iter().any(is_unknown)) {
            Some(stand_in::of(name))
        } else if is_length {
            Some(value.len().to_string())
        } else if is_default && value.is_empty() {
            Some(arguments.concat())
        } else {
            edited(value, sign, &arguments)
        }
    }

    fn arguments(&mut self, sign: &str, depth: usize) -> Option<Vec<String>> {
        let mut arguments = Vec::new();
        if DEFAULT_SIGNS.contains(&sign) {
            while !self.rest.starts_with('}') {
                arguments.push(self.argument("}", Escapes::AreText, depth)?);
            }
        } else if sign == ":" {
            arguments.push(self.argument(":}", Escapes::AreText, depth)?);
            if self.take_while(|it| it == ':').is_some() {
                arguments.push(self.argument("}", Escapes::AreText, depth)?);
            }
        } else if sign.starts_with(['#', '%']) {
            arguments.push(self.argument("}", Escapes::AreText, depth)?);
        } else if sign.starts_with('/') {
            arguments.push(self.argument("/", Escapes::Count, depth)?);
            self.take_while(|it| it == '/')?;
            if !self.rest.starts_with('}') {
                arguments.push(self.argument("}", Escapes::Count, depth)?);
            }
        }
        Some(arguments)
    }

    /// An expression, or the text up to the next expression or to one of `ends`.
    fn argument(&mut self, ends: &str, escapes: Escapes, depth: usize) -> Option<String> {
        if self.take("${") {
            return self.expression(depth + 1);
        }
        let mut text = String::new();
        while let Some(letter) = self.rest.chars().next().filter(|_| !self.rest.starts_with("${")) {
            let escape =
                ["$$", "\\/", "\\\\"].into_iter().find(|it| escapes == Escapes::Count && self.take(it));
            match escape {
                Some(escape) => text += &escape[1..],
                None if ends.contains(letter) => break,
                None => {
                    text.push(letter);
                    self.rest = &self.rest[letter.len_utf8()..];
                }
            }
        }
        Some(text).filter(|it| !it.is_empty())
    }
}

fn edited(value: String, sign: &str, arguments: &[String]) -> Option<String> {
    let reversed = |text: &str| text.chars().rev().collect::<String>();
    let (first, rest) = value.split_at(value.chars().next().map_or(0, char::len_utf8));
    Some(match (sign, arguments) {
        ("^^", _) => value.to_uppercase(),
        (",,", _) => value.to_lowercase(),
        ("^", _) => first.to_uppercase() + rest,
        (",", _) => first.to_lowercase() + rest,
        (":", [start, length @ ..]) => part(&value, start, length.first())?,
        ("#" | "##", [pattern]) => without_start(&value, pattern, sign).to_owned(),
        ("%" | "%%", [pattern]) => reversed(without_start(&reversed(&value), &reversed(pattern), sign)),
        ("/", [old, new @ ..]) => value.replacen(old, &new.concat(), 1),
        ("//", [_, new]) if (value.len() as u64).saturating_mul(new.len() as u64) > MAX_BYTES => return None,
        ("//", [old, new @ ..]) => value.replace(old, &new.concat()),
        ("/#", [old, new]) if let Some(end) = value.strip_prefix(old) => format!("{new}{end}"),
        ("/%", [old, new]) if let Some(start) = value.strip_suffix(old) => format!("{start}{new}"),
        _ => value,
    })
}

/// `length` bytes from `start`, which counts from the end if it is negative. With what is no number, all of them.
fn part(value: &str, start: &str, length: Option<&String>) -> Option<String> {
    let (Ok(start), Ok(length)) = (start.parse::<isize>(), length.map_or(Ok(isize::MAX), |it| it.parse()))
    else {
        return Some(value.to_owned());
    };
    let start = usize::try_from(start).unwrap_or(value.len().saturating_add_signed(start));
    let bytes: Vec<u8> = value.bytes().skip(start).take(usize::try_from(length).ok()?).collect();
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

/// `value` without the shortest start that `pattern` matches, or the longest if the sign is doubled.
fn without_start<'a>(value: &'a str, pattern: &str, sign: &str) -> &'a str {
    let (mut expression, mut letters) = ("(?s)^".to_owned(), pattern.chars());
    let (any, mut is_in_class) = (if sign.len() == 2 { ".*" } else { ".*?" }, false);
    // What is taken off is never empty.
    if pattern.chars().all(|it| it == '*') && !pattern.is_empty() {
        expression.push('.');
    }
    while let Some(letter) = letters.next() {
        match (letter, is_in_class) {
            ('*', false) => expression += any,
            ('?', false) => expression.push('.'),
            ('[', false) | (']', true) => {
                is_in_class = !is_in_class;
                expression.push(letter);
            }
            ('^' | '-', true) => expression.push(letter),
            ('\\', _) => expression += &regex::escape(&letters.next().unwrap_or(letter).to_string()),
            _ => expression += &regex::escape(&letter.to_string()),
        }
    }
    Regex::new(&expression).ok().and_then(|it| it.find(value)).map_or(value, |found| &value[found.end()..])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expanded(text: &str) -> Expanded {
        let known =
            [("one", "1"), ("host", "a.b.c"), ("url", "x/y"), ("loud", "ÄB"), ("hidden", stand_in::MARK)];
        expand(text, &|name| known.iter().find(|it| it.0 == name).map(|it| it.1.to_owned()))
    }

    #[test]
    fn each_operation_gives_what_flux_gives() {
        let cases = [
            ("$one $$ $${one} $$${one}", "$one $ ${one} $1"),
            ("${one:=2} ${no:-3} ${no=4} ${no:+5} ${no:=<${one}>} ${no:=}", "1 3 4 5 <1> "),
            ("${#host} ${host^} ${host^^} ${loud,} ${loud,,}", "5 A.b.c A.B.C äB äb"),
            ("${host:2} ${host:${one}:2} ${host:9}| ${host:x}", "b.c .b | a.b.c"),
            (
                "${host#*.} ${host##*.} ${host%.*} ${host%%.*} ${host#[a-c]?} ${host#*}",
                "b.c c a.b a b.c .b.c",
            ),
            ("${host/./-} ${host//./} ${host/#a/z} ${host/%c/z} ${url/\\//-}", "a-b.c abc z.b.c a.b.z x-y"),
        ];
        for (text, expected) in cases {
            let found = expanded(text);
            assert_eq!((found.text.as_str(), found.unset, found.is_malformed), (expected, None, false));
        }
    }

    #[test]
    fn what_is_made_of_an_unknown_value_is_unknown() {
        for text in ["${#hidden}", "${hidden:0:2}", "${hidden:=a}", "${host#${hidden}}", "${no:=${hidden}}"] {
            assert!(expanded(text).text.starts_with(stand_in::MARK), "{text}");
        }
    }

    #[test]
    fn an_unset_variable_and_a_broken_expression_are_noted() {
        for text in ["${no}", "${no^^}", "${#no}", "${one:=${no}}"] {
            assert_eq!(expanded(text).unset.as_deref(), Some("no"), "{text}");
        }
        let deep = "${a:=".repeat(1000);
        for text in ["${}", "${a.b}", "${one-2}", "${host/.}", "${host#}", "${host:1:-1}", "${one", &deep] {
            let found = expanded(text);
            assert_eq!((found.text.as_str(), found.is_malformed), (text, true));
        }
    }
}
