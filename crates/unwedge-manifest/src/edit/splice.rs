//! Changes the fewest bytes of a document that make it say something else.
//!
//! Splicing by position keeps comments, quoting and line ends for YAML and JSON alike, which no
//! YAML-editing crate does. The caller reads the result back, so a wrong splice is never kept.

use std::cmp::Reverse;
use std::ops::Range;

use unwedge_core::value::Value;

use crate::emit;
use crate::outline::{Entry, Node, Shape};
use crate::position::{line_end, line_start, newline_of};

/// `text`, which says `old`, rewritten to say `new`.
pub(super) fn rewrite(text: &str, old: &Value, new: &Value) -> Option<String> {
    let mut splicer = Splicer { text, newline: newline_of(text), splices: Vec::new() };
    splicer.patch(&Node::parse(text, 0..text.len())?, old, new).then_some(())?;
    // Of two insertions at one place the deeper one was made first, and has to stay first.
    splicer.splices.sort_by_key(|(range, _)| (range.start, range.end));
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

/// A list as it is written, and what it is to say.
struct List<'a> {
    items: &'a [Node],
    /// The bytes of each item, with its dash.
    spans: Vec<Range<usize>>,
    flow: bool,
    old: &'a [Value],
    new: &'a [Value],
}

impl List<'_> {
    fn written(&self, item: &Value) -> Vec<String> {
        if self.flow { vec![emit::flow(item)] } else { emit::lines(&Value::from_iter([item])) }
    }
}

fn is_removed(entry: &Entry, old: &Value, new: &Value) -> bool {
    old.get(&entry.key).is_some() && new.get(&entry.key).is_none()
}

/// How many scalars two values have in common.
fn likeness(old: &Value, new: &Value) -> usize {
    match old {
        Value::Map(entries) => entries.iter().map(|(key, value)| likeness(value, &new[key.as_str()])).sum(),
        // Most items of a long list stay where they are, counted from one end or the other.
        Value::List(items) => {
            let new = new.items();
            let has_stayed = |at: usize, item| {
                new.get(at) == Some(item)
                    || (new.len() + at).checked_sub(items.len()).is_some_and(|at| new[at] == *item)
            };
            items.iter().enumerate().filter(|(at, item)| has_stayed(*at, *item) || new.contains(item)).count()
        }
        scalar => usize::from(scalar == new),
    }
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
            (Shape::Map { flow, entries }, Value::Map(_), Value::Map(_)) => {
                if entries.iter().all(|entry| is_removed(entry, old, new)) {
                    return false;
                }
                self.patch_map(node, *flow, old, new);
            }
            (Shape::List { flow, items }, Value::List(old), Value::List(new)) => {
                let start = |at: usize| if *flow { at } else { self.dash_before(at) };
                let spans = items.iter().map(|item| start(item.span.start)..item.span.end).collect();
                self.patch_list(&List { items, spans, flow: *flow, old, new }, 0..old.len(), 0..new.len());
            }
            _ => return false,
        }
        true
    }

    fn patch_map(&mut self, node: &Node, flow: bool, old: &Value, new: &Value) {
        let Shape::Map { entries, .. } = &node.shape else { return };
        let spans: Vec<Range<usize>> =
            entries.iter().map(|entry| entry.key_span.start..entry.value.span.end).collect();
        let (mut start, mut last_kept) = (0, 0);
        for run in entries.chunk_by(|a, b| is_removed(a, old, new) == is_removed(b, old, new)) {
            let end = start + run.len();
            if is_removed(&run[0], old, new) {
                self.remove(&spans, start..end, flow);
            } else {
                last_kept = end - 1;
            }
            start = end;
        }
        let changed = || new.entries().iter().filter(|(key, value)| old.get(key) != Some(value));
        for (entry, key, value) in changed().filter_map(|(key, value)| Some((node.entry(key)?, key, value))) {
            if self.patch(&entry.value, &old[key.as_str()], value) {
                continue;
            }
            let column = self.column(entry.key_span.start);
            self.splices.push(match entry.value.shape {
                _ if flow => (entry.value.span.clone(), emit::flow(value)),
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
                vec![format!("{}: {}", emit::flow(&key.into()), emit::flow(value))]
            } else {
                emit::entry(key, value)
            };
            self.insert_after(&spans[last_kept], &lines, flow);
        }
    }

    /// Turns the items at `old` into those at `new`. Each is made from the one most like it, which so keeps
    /// its comments.
    fn patch_list(&mut self, list: &List<'_>, mut old: Range<usize>, mut new: Range<usize>) {
        while !old.is_empty() && !new.is_empty() && list.old[old.start] == list.new[new.start] {
            (old.start, new.start) = (old.start + 1, new.start + 1);
        }
        while !old.is_empty() && !new.is_empty() && list.old[old.end - 1] == list.new[new.end - 1] {
            (old.end, new.end) = (old.end - 1, new.end - 1);
        }
        let pairs = old.clone().flat_map(|from| new.clone().map(move |to| (from, to)));
        let closest = pairs.min_by_key(|(from, to)| {
            let (from, to) = (&list.old[*from], &list.new[*to]);
            Reverse((from == to, likeness(from, to)))
        });
        match closest {
            Some((from, to)) => {
                self.patch_list(list, old.start..from, new.start..to);
                self.patch_item(list, from, &list.new[to]);
                self.patch_list(list, from + 1..old.end, to + 1..new.end);
            }
            None if !old.is_empty() => self.remove(&list.spans, old, list.flow),
            None => list.new[new].iter().for_each(|item| self.insert_item(list, old.start, item)),
        }
    }

    fn patch_item(&mut self, list: &List<'_>, at: usize, new: &Value) {
        if !self.patch(&list.items[at], &list.old[at], new) {
            let span = list.spans[at].clone();
            let text = self.indented(&list.written(new), self.column(span.start));
            self.splices.push((span, text));
        }
    }

    fn insert_item(&mut self, list: &List<'_>, at: usize, item: &Value) {
        let lines = list.written(item);
        match at.checked_sub(1) {
            Some(previous) => self.insert_after(&list.spans[previous], &lines, list.flow),
            None => self.insert_before(list.spans[0].start, &lines, list.flow),
        }
    }

    /// The dash that opens the block item at `offset`, which may stand before an anchor or on an earlier line.
    fn dash_before(&self, offset: usize) -> usize {
        let opens_item = |at: &usize| {
            self.text[at + 1..].starts_with([' ', '\r', '\n'])
                && self.text[line_start(self.text, *at)..*at].trim_matches([' ', '-']).is_empty()
        };
        self.text[..offset].rmatch_indices('-').map(|(at, _)| at).find(opens_item).unwrap_or(offset)
    }

    /// What stands between the entry or item at `offset` and its neighbour.
    fn separator(&self, offset: usize, flow: bool) -> String {
        let column = self.column(offset);
        let fresh_line = format!("{}{}", self.newline, " ".repeat(column));
        let starts_line = self.text[offset - column..offset].trim().is_empty();
        match (flow, starts_line) {
            (true, true) => format!(",{fresh_line}"),
            (true, false) => ", ".to_owned(),
            (false, _) => fresh_line,
        }
    }

    fn insert_before(&mut self, sibling: usize, lines: &[String], flow: bool) {
        let text = self.indented(lines, self.column(sibling)) + &self.separator(sibling, flow);
        self.splices.push((sibling..sibling, text));
    }

    fn insert_after(&mut self, sibling: &Range<usize>, lines: &[String], flow: bool) {
        let at = if flow { sibling.end } else { line_end(self.text, sibling.end) };
        let text = self.separator(sibling.start, flow) + &self.indented(lines, self.column(sibling.start));
        self.splices.push((at..at, text));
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
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use unwedge_core::map;
    use unwedge_core::value::yaml;

    use super::*;

    /// So few keys and scalars that two documents have much in common.
    fn documents() -> impl Strategy<Value = Value> {
        let values = "[a-c]".prop_map(Value::from).prop_recursive(3, 24, 4, |inner| {
            let maps = prop::collection::btree_map("[p-s]", inner.clone(), 0..4);
            let maps =
                maps.prop_map(|map| Value::map(map.into_iter().map(|(key, value)| (key.into(), value))));
            prop_oneof![prop::collection::vec(inner, 0..4).prop_map(Value::from_iter), maps]
        });
        prop::collection::vec(values, 0..4).prop_map(|items| map! { "items" => Value::from_iter(items) })
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 2000,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn any_document_can_be_made_into_any_other(old in documents(), new in documents()) {
            let (block, json) = (emit::to_yaml(&old), old.to_json());
            for text in [block.replace('\n', " # note\r\n"), block, format!("{json}"), format!("{json:#}")] {
                let rewritten = rewrite(&text, &old, &new);
                let read = rewritten.as_ref().and_then(|text| yaml::parse(text).ok()).map(|it| it.to_json());
                prop_assert_eq!(read, Some(new.to_json()), "{:?} became {:?}", text, rewritten);
            }
        }
    }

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
            (
                "a:\n- w # 1\n- x # 2\n- p # 3\n- z # 4\n",
                "{a: [v, x, z, q]}",
                "a:\n- v # 1\n- x # 2\n- z # 4\n- q\n",
            ),
            (
                "a:\n- p: 1 # gone\n  v: 1\n# kept\n- p: 2 # too\n  v: 1\n  r: [b, c, d]\n",
                "{a: [{p: 2, v: 1, r: [c]}]}",
                "a:\n# kept\n- p: 2 # too\n  v: 1\n  r: [c]\n",
            ),
            ("a:\n  - b # kept\nc: [2]\n", "{a: [z, b], c: [1, 2]}", "a:\n  - z\n  - b # kept\nc: [1, 2]\n"),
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
