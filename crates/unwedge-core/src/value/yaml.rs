//! Reads YAML text into values as kubectl does: YAML 1.1 scalars, merge keys, and the last of two equal keys.

use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use granit_parser::{Event, Parser, ScalarStyle, Span, StrInput, Tag};
use rustc_hash::FxHashMap;

use super::{Text, Value};

/// How deep collections may nest.
pub const MAX_DEPTH: usize = 200;
/// How many values the aliases of one stream may stand for.
pub const MAX_ALIASED_VALUES: usize = 5_000_000;
/// Toward that limit, a text counts once more for each so many bytes: whoever writes it out repeats them.
const BYTES_PER_VALUE: usize = 64;

/// Text that is not YAML, or that passes a limit.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct SyntaxError {
    /// The byte at which reading stopped.
    pub offset: usize,
    /// What is wrong there.
    pub message: String,
}

/// Whether to build the parts of an object that no analysis reads.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Detail {
    /// Leave out CRD schemas and `managedFields`, which are most of the bytes.
    #[default]
    Relevant,
    /// Keep everything.
    Whole,
}

/// Documents, each with the bytes that its content covers.
pub type Documents = Vec<(Value, Range<usize>)>;

/// Reads every document of `text`.
pub fn documents(text: &str, detail: Detail) -> Result<Documents, SyntaxError> {
    documents_of_part(text, detail, 1)
}

/// The same for one of several `parts` of a stream, which share its limit on aliases.
pub fn documents_of_part(text: &str, detail: Detail, parts: usize) -> Result<Documents, SyntaxError> {
    let mut reader = Reader {
        parser: Parser::new_from_str(text),
        anchors: FxHashMap::default(),
        detail,
        values: 0,
        aliased: 0,
        max_aliased: MAX_ALIASED_VALUES / parts,
        deepest: 0,
        items: Vec::new(),
        entries: Vec::new(),
    };
    let mut documents = Vec::new();
    loop {
        match reader.next()? {
            (Event::StreamEnd { .. }, _) => return Ok(documents),
            (Event::DocumentStart { .. }, opening) => {
                reader.anchors.clear();
                let (event, first) = reader.next()?;
                let value = reader.node(event, first, 0)?;
                let (_, closing) = reader.next()?;
                documents.push((value, start(opening)..start(closing).max(start(opening))));
            }
            _ => {}
        }
    }
}

/// Reads the first document of `text`; null if there is none.
pub fn parse(text: &str) -> Result<Value, SyntaxError> {
    Ok(documents(text, Detail::Whole)?.into_iter().next().map(|(value, _)| value).unwrap_or_default())
}

/// What an unquoted scalar means in YAML 1.1.
pub fn plain_scalar(text: &str) -> Value {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => true.into(),
        "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => false.into(),
        _ if text.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first)) => {
            number(&text.replace('_', "")).unwrap_or_else(|| text.into())
        }
        _ => text.into(),
    }
}

fn number(text: &str) -> Option<Value> {
    let digits = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = [("0x", 16), ("0X", 16), ("0o", 8), ("0b", 2), ("0", 8)]
        .into_iter()
        .find_map(|(prefix, radix)| Some((radix, digits.strip_prefix(prefix)?)))
        .filter(|(_, rest)| !rest.is_empty())
        .unwrap_or((10, digits));
    if let (Ok(whole), false) = (i64::from_str_radix(digits, radix), digits.starts_with(['+', '-'])) {
        return Some(Value::Int(if text.starts_with('-') { -whole } else { whole }));
    }
    text.parse().ok().filter(|number: &f64| number.is_finite()).map(Value::Float)
}

fn start(span: Span) -> usize {
    span.start.byte_offset().unwrap_or_default()
}

fn refuse(span: Span, message: impl Into<String>) -> SyntaxError {
    SyntaxError { offset: start(span), message: message.into() }
}

struct Anchored {
    value: Value,
    size: usize,
    height: usize,
}

struct Reader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    anchors: FxHashMap<usize, Anchored>,
    detail: Detail,
    /// Values seen so far, counting an alias as all that it stands for.
    values: usize,
    aliased: usize,
    max_aliased: usize,
    deepest: usize,
    /// The members of all open lists and maps, so that each is allocated once, at its final size.
    items: Vec<Value>,
    entries: Vec<(Text, Value)>,
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Result<(Event<'a>, Span), SyntaxError> {
        match self.parser.next_event() {
            Some(Ok(event)) => Ok(event),
            Some(Err(error)) => Err(SyntaxError {
                offset: error.marker().byte_offset().unwrap_or_default(),
                message: error.info(),
            }),
            None => Err(SyntaxError { offset: 0, message: "the text ends early".into() }),
        }
    }

    fn node(&mut self, event: Event<'a>, span: Span, depth: usize) -> Result<Value, SyntaxError> {
        let (values_before, deepest_before) = (self.values, std::mem::replace(&mut self.deepest, depth));
        self.reach(depth, span)?;
        self.values += 1;
        let anchor = event.anchor_id();
        let value = match event {
            Event::Scalar { value, style, tag, .. } => {
                self.values += value.len() / BYTES_PER_VALUE;
                scalar(&value, style, tag.as_deref())
            }
            Event::SequenceStart { .. } => self.list(depth)?,
            Event::MappingStart { .. } => self.map(depth)?,
            Event::Alias { anchor_id, .. } => self.alias(anchor_id, span, depth)?,
            _ => return Err(refuse(span, "expected a value")),
        };
        if let Some(anchor) = anchor {
            let (size, height) = (self.values - values_before, self.deepest - depth);
            self.anchors.insert(anchor, Anchored { value: value.clone(), size, height });
        }
        self.deepest = self.deepest.max(deepest_before);
        Ok(value)
    }

    fn reach(&mut self, depth: usize, span: Span) -> Result<(), SyntaxError> {
        self.deepest = self.deepest.max(depth);
        if depth > MAX_DEPTH {
            return Err(refuse(span, format!("nesting passes the limit of {MAX_DEPTH} levels")));
        }
        Ok(())
    }

    fn alias(&mut self, anchor: usize, span: Span, depth: usize) -> Result<Value, SyntaxError> {
        let anchored = self.anchors.get(&anchor).ok_or_else(|| refuse(span, "an alias refers to itself"))?;
        let (value, height) = (anchored.value.clone(), anchored.height);
        self.values += anchored.size;
        self.aliased += anchored.size;
        if self.aliased > self.max_aliased {
            return Err(refuse(
                span,
                format!("aliases expand past the limit of {MAX_ALIASED_VALUES} values"),
            ));
        }
        self.reach(depth + height, span)?;
        Ok(value)
    }

    fn list(&mut self, depth: usize) -> Result<Value, SyntaxError> {
        let first = self.items.len();
        loop {
            match self.next()? {
                (Event::SequenceEnd { .. }, _) => {
                    return Ok(Value::List(self.items.drain(first..).collect()));
                }
                (event, span) => {
                    let item = self.node(event, span, depth + 1)?;
                    self.items.push(item);
                }
            }
        }
    }

    fn map(&mut self, depth: usize) -> Result<Value, SyntaxError> {
        let first = self.entries.len();
        loop {
            let (event, span) = self.next()?;
            if matches!(event, Event::MappingEnd { .. }) {
                return Ok(Value::from_written_entries(self.entries.drain(first..)));
            }
            let is_merge = matches!(event.scalar(), Some(("<<", ScalarStyle::Plain { .. })));
            let key = key_text(self.node(event, span, depth + 1)?)
                .ok_or_else(|| refuse(span, "a key must be a scalar"))?;
            if self.detail == Detail::Relevant && matches!(key.as_str(), "openAPIV3Schema" | "managedFields")
            {
                self.skip(depth + 1)?;
                continue;
            }
            let (event, span) = self.next()?;
            match self.node(event, span, depth + 1)? {
                value if !is_merge => self.entries.push((key, value)),
                Value::Map(merged) => self.entries.extend_from_slice(&merged),
                // In a list of maps to merge, the earlier one wins.
                Value::List(maps) => self.entries.extend(maps.iter().rev().flat_map(Value::entries).cloned()),
                _ => return Err(refuse(span, "`<<` merges only maps")),
            }
        }
    }

    /// Passes over one value, building only what an alias elsewhere may refer to.
    fn skip(&mut self, depth: usize) -> Result<(), SyntaxError> {
        let mut open = 0;
        loop {
            match self.next()? {
                (event, span) if event.anchor_id().is_some() => drop(self.node(event, span, depth + open)?),
                (Event::SequenceStart { .. } | Event::MappingStart { .. }, span) => {
                    open += 1;
                    self.reach(depth + open - 1, span)?;
                }
                (Event::SequenceEnd { .. } | Event::MappingEnd { .. }, _) => open -= 1,
                _ => {}
            }
            if open == 0 {
                return Ok(());
            }
        }
    }
}

fn scalar(text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Value {
    let is_binary =
        |tag: &Tag| tag.suffix_in_namespace("tag:yaml.org,2002:").is_some_and(|name| name == "binary");
    match tag.and_then(Tag::core_suffix) {
        Some("int" | "bool" | "float" | "null") => plain_scalar(text),
        None if tag.is_some_and(is_binary) => decoded(text).unwrap_or_else(|| text.to_owned()).into(),
        None if matches!(style, ScalarStyle::Plain { .. }) => plain_scalar(text),
        _ => text.into(),
    }
}

/// The text that a `!!binary` scalar stands for, if it is one.
fn decoded(base64: &str) -> Option<String> {
    String::from_utf8(STANDARD.decode(base64.split_whitespace().collect::<String>()).ok()?).ok()
}

fn key_text(key: Value) -> Option<Text> {
    match key {
        Value::Text(text) => Some(text),
        Value::List(_) | Value::Map(_) => None,
        scalar => Some(scalar.to_json().to_string().into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_what_kubectl_reads() {
        let cases = [
            ("a: yes\nb: 'yes'\nc: off", r#"{"a":true,"b":"yes","c":false}"#),
            ("[0440, 0x1f, 1_000, -7, 1.5, 1.2.3, 0, 10m, .]", r#"[288,31,1000,-7,1.5,"1.2.3",0,"10m","."]"#),
            ("a: 1\nb: 2\na: 3", r#"{"a":3,"b":2}"#),
            ("x: &x {a: 1, b: 2}\nz: {<<: *x, b: 3}", r#"{"x":{"a":1,"b":2},"z":{"a":1,"b":3}}"#),
            ("z: {<<: [{a: 1}, {a: 2}]}", r#"{"z":{"a":1}}"#),
            ("a:\nb: !!str 1\n80: http", r#"{"a":null,"b":"1","80":"http"}"#),
            ("a: !!binary RmFpbA==", r#"{"a":"Fail"}"#),
        ];
        for (yaml, json) in cases {
            assert_eq!(parse(yaml).unwrap().to_json().to_string(), json, "{yaml}");
        }
    }

    #[test]
    fn an_anchor_in_a_skipped_schema_still_resolves() {
        let read = documents("openAPIV3Schema: {a: &kept [1]}\nb: *kept", Detail::Relevant).unwrap();
        assert_eq!(read[0].0.to_json().to_string(), r#"{"b":[1]}"#);
    }

    #[test]
    fn refuses_input_past_a_limit() {
        let level = |n: usize| format!("k{n}: &k{n} [{}]\n", vec![format!("*k{}", n - 1); 9].join(","));
        let laughs = format!("k0: &k0 [x]\n{}", (1..12).map(level).collect::<String>());
        assert!(parse(&laughs).unwrap_err().message.contains("aliases expand"));
        let repeated = format!("a: &a {}\nb: [{}]", "x".repeat(640_000), ["*a"; 501].join(","));
        assert!(parse(&repeated).unwrap_err().message.contains("aliases expand"));

        let chain = (1..300).map(|n| format!("k{n}: &k{n} [*k{}]\n", n - 1)).collect::<String>();
        assert!(parse(&format!("k0: &k0 x\n{chain}")).unwrap_err().message.contains("nesting"));
        assert!(
            parse(&format!("{}{}", "[".repeat(210), "]".repeat(210)))
                .unwrap_err()
                .message
                .contains("nesting")
        );
    }
}
