//! Changes the fewest bytes of a document that make it say something else.
//!
//! Splicing by position keeps comments, quoting and line ends for YAML and JSON alike, which no
//! YAML-editing crate does. The caller reads the result back, so a wrong splice is never kept.

use std::ops::Range;

use unwedge_core::value::Value;

use crate::emit;
use crate::outline::{Node, Shape};
use crate::source::{line_end, line_start};

/// `text`, which says `old`, rewritten to say `new`.
pub(super) fn rewrite(text: &str, old: &Value, new: &Value) -> Option<String> {
    let mut splicer =
        Splicer { text, newline: if text.contains("\r\n") { "\r\n" } else { "\n" }, splices: Vec::new() };
    splicer.patch(&Node::parse(text, 0..text.len())?, old, new).then_some(())?;
    // Of two insertions at one place the deeper one was made first, and has to stay first.
    splicer.splices.sort_by_key(|(range, _)| range.start);
    let (mut result, mut done) = (String::new(), 0);
    for (range, replacement) in splicer.splices {
        result += text.get(done..range.start)?;
        result += &replacement;
        done = range.end;
    }
    Some(result + text.get(done..)?)
}

struct Splicer<'a> {
    text: &'a str,
    newline: &'static str,
    splices: Vec<(Range<usize>, String)>,
}

impl Splicer<'_> {
    fn column(&self, offset: usize) -> usize {
        offset - line_start(self.text, offset)
    }

    fn indented(&self, lines: &[String], column: usize) -> String {
        lines.join(&format!("{}{}", self.newline, " ".repeat(column)))
    }

    /// Changes `node` from within; false if it has to be replaced as a whole.
    fn patch(&mut self, node: &Node, old: &Value, new: &Value) -> bool {
        match (&node.shape, old, new) {
            _ if old == new => {}
            _ if !emit::is_block(old) || !emit::is_block(new) => return false,
            (Shape::Map { flow, .. }, Value::Map(_), Value::Map(_)) => self.patch_map(node, *flow, old, new),
            (Shape::List { flow, items }, Value::List(old), Value::List(new)) => {
                return self.patch_list(items, *flow, old, new);
            }
            _ => return false,
        }
        true
    }

    fn patch_map(&mut self, node: &Node, flow: bool, old: &Value, new: &Value) {
        let Shape::Map { entries, .. } = &node.shape else { return };
        let spans: Vec<Range<usize>> =
            entries.iter().map(|entry| entry.key_span.start..entry.value.span.end).collect();
        for (at, _) in entries
            .iter()
            .enumerate()
            .filter(|(_, it)| old.get(&it.key).is_some() && new.get(&it.key).is_none())
        {
            self.remove(&spans, at..at + 1, flow);
        }
        let changed = || new.entries().iter().filter(|(key, value)| old.get(key) != Some(value));
        for (entry, key, value) in changed().filter_map(|(key, value)| Some((node.entry(key)?, key, value))) {
            if self.patch(&entry.value, &old[key.as_str()], value) {
                continue;
            }
            let column = self.column(entry.key_span.start);
            self.splices.push(match entry.value.shape {
                _ if flow => (entry.value.span.clone(), value.to_json().to_string()),
                Shape::Leaf { inline: true } if !emit::is_block(value) => {
                    (entry.value.span.clone(), emit::lines(value).concat())
                }
                _ => (
                    entry.key_span.start..entry.value.span.end,
                    self.indented(&emit::entry(key, value), column),
                ),
            });
        }
        // A key that came from a merge is overridden by writing it out.
        for (key, value) in changed().filter(|(key, _)| node.entry(key).is_none()) {
            let lines = if flow {
                vec![format!("{}: {}", Value::from(key).to_json(), value.to_json())]
            } else {
                emit::entry(key, value)
            };
            self.insert_after(&spans[spans.len() - 1], &lines, flow);
        }
    }

    fn patch_list(&mut self, items: &[Node], flow: bool, old: &[Value], new: &[Value]) -> bool {
        let dash = |item: &Node| if flow { item.span.start } else { self.dash_before(item.span.start) };
        let spans: Vec<Range<usize>> = items.iter().map(|item| dash(item)..item.span.end).collect();
        let written = |value: &Value| {
            if flow { vec![value.to_json().to_string()] } else { emit::lines(&Value::from_iter([value])) }
        };
        let same_start = old.iter().zip(new).take_while(|(a, b)| a == b).count();
        let same_end = old[same_start..]
            .iter()
            .rev()
            .zip(new[same_start..].iter().rev())
            .take_while(|(a, b)| a == b)
            .count();
        let (gone, come) = (same_start..old.len() - same_end, &new[same_start..new.len() - same_end]);
        if gone.len() == come.len() {
            for (at, value) in gone.zip(come) {
                if !self.patch(&items[at], &old[at], value) {
                    self.splices.push((
                        spans[at].clone(),
                        self.indented(&written(value), self.column(spans[at].start)),
                    ));
                }
            }
        } else if come.is_empty() {
            self.remove(&spans, gone, flow);
        } else if gone.is_empty() && same_start > 0 {
            come.iter().for_each(|value| self.insert_after(&spans[same_start - 1], &written(value), flow));
        } else {
            return false;
        }
        true
    }

    /// The dash that opens the block item at `offset`, which may stand before an anchor or on an earlier line.
    fn dash_before(&self, offset: usize) -> usize {
        let opens_item = |at: &usize| {
            self.text[at + 1..].starts_with([' ', '\r', '\n'])
                && self.text[line_start(self.text, *at)..*at].trim_matches([' ', '-']).is_empty()
        };
        self.text[..offset].rmatch_indices('-').map(|(at, _)| at).find(opens_item).unwrap_or(offset)
    }

    fn insert_after(&mut self, sibling: &Range<usize>, lines: &[String], flow: bool) {
        let column = self.column(sibling.start);
        let starts_line = self.text[sibling.start - column..sibling.start].trim().is_empty();
        let fresh_line = format!("{}{}", self.newline, " ".repeat(column));
        let (at, separator) = match flow {
            true if starts_line => (sibling.end, format!(",{fresh_line}")),
            true => (sibling.end, ", ".to_owned()),
            false => (line_end(self.text, sibling.end), fresh_line),
        };
        self.splices.push((at..at, separator + &self.indented(lines, column)));
    }

    fn remove(&mut self, spans: &[Range<usize>], gone: Range<usize>, flow: bool) {
        let (first, last) = (&spans[gone.start], &spans[gone.end - 1]);
        let start = line_start(self.text, first.start);
        let range = match (spans.get(gone.end), gone.start.checked_sub(1)) {
            _ if !flow && start > 0 && self.text[start..first.start].trim().is_empty() => {
                start - self.newline.len().min(start)..line_end(self.text, last.end)
            }
            (Some(next), _) => first.start..next.start,
            (None, Some(previous)) => spans[previous].end..last.end,
            (None, None) => first.start..last.end,
        };
        self.splices.push((range, String::new()));
    }
}

#[cfg(test)]
mod tests {
    use unwedge_core::value::yaml;

    use super::*;

    #[test]
    fn touches_only_what_changes() {
        let cases = [
            ("a: 'x' # why\nb: 1\n", "{a: z, b: 1}", "a: z # why\nb: 1\n"),
            (
                "a:\r\n  b: 1 # one\r\n\r\nc: 2\r\n",
                "{a: {b: 1, d: [e]}, c: 2}",
                "a:\r\n  b: 1 # one\r\n  d:\r\n  - e\r\n\r\nc: 2\r\n",
            ),
            (
                "a:\n    - p: 1\n      q: 2",
                "{a: [{p: 1, q: 2}, {p: 3}]}",
                "a:\n    - p: 1\n      q: 2\n    - p: 3",
            ),
            (
                "a:\n- p: 1\n# second\n- p: 2\n- p: 3\n",
                "{a: [{p: 2}, {p: 3}]}",
                "a:\n# second\n- p: 2\n- p: 3\n",
            ),
            ("a: {}\nb:\nc: 1\n", "{a: {k: 'on'}, b: [1], c: 1}", "a:\n  k: \"on\"\nb:\n- 1\nc: 1\n"),
            ("a: |\n  text\n\nb: 1\n", "{a: short, b: 1}", "a: short\n\nb: 1\n"),
            ("a: |\n  text\n", "{a: \"text\\n\", b: 1}", "a: |\n  text\nb: 1\n"),
            ("{\n  \"a\": [1, 2]\n}", "{a: [1, 2, 3], b: c}", "{\n  \"a\": [1, 2, 3],\n  \"b\": \"c\"\n}"),
            ("a: &x {k: 1}\nb: *x\n", "{a: {k: 1}, b: {k: 2}}", "a: &x {k: 1}\nb:\n  k: 2\n"),
            (
                "a: &x {k: 1}\nb:\n  <<: *x\n",
                "{a: {k: 1}, b: {k: 2}}",
                "a: &x {k: 1}\nb:\n  <<: *x\n  k: 2\n",
            ),
        ];
        for (text, new, expected) in cases {
            let (old, new) = (yaml::parse(text).unwrap(), yaml::parse(new).unwrap());
            assert_eq!(rewrite(text, &old, &new).as_deref(), Some(expected));
            assert_eq!(yaml::parse(expected).unwrap(), new);
        }
    }
}
