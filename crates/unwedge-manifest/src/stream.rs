//! Reads a long YAML stream on several cores. No document can refer to another, so it is cut between them.

use std::ops::Range;
use std::thread;

use memchr::memmem;
use unwedge_core::value::yaml::{self, Detail, Documents, SyntaxError};

/// A shorter part is read sooner than a thread starts.
const MIN_PART_BYTES: usize = 16_000;

/// Every document of `text`.
pub(crate) fn documents(text: &str, detail: Detail) -> Result<Documents, SyntaxError> {
    let parts = match text.len() / MIN_PART_BYTES {
        0 | 1 => 1,
        most => thread::available_parallelism().map_or(1, usize::from).min(most),
    };
    // Only a read from the start tells which fault comes first, and whether a limit is really passed.
    in_parts(text, detail, parts).map_or_else(|| yaml::documents(text, detail), Ok)
}

/// None if `text` cannot be cut, or a part cannot be read alone.
fn in_parts(text: &str, detail: Detail, count: usize) -> Option<Documents> {
    let parts = cut(text, count);
    let (first, others) = parts.split_first().filter(|(_, others)| !others.is_empty())?;
    let read = |part: &Range<usize>| {
        let mut documents = yaml::documents_of_part(&text[part.clone()], detail, parts.len()).ok()?;
        for (_, bytes) in &mut documents {
            *bytes = part.start + bytes.start..part.start + bytes.end;
        }
        Some(documents)
    };
    thread::scope(|scope| {
        let spawn = |part| thread::Builder::new().spawn_scoped(scope, move || read(part)).ok();
        let readers: Vec<_> = others.iter().map(spawn).collect();
        let mut documents = read(first)?;
        for reader in readers {
            documents.extend(reader?.join().ok()??);
        }
        Some(documents)
    })
}

/// At most `count` ranges of about one size, each but the first starting with a document's marker.
fn cut(text: &str, count: usize) -> Vec<Range<usize>> {
    let marker_after = |from: usize| {
        let mut lines = memmem::find_iter(&text.as_bytes()[from..], "\n---").map(|at| from + at + 1);
        lines.find(|line| text[line + 3..].starts_with([' ', '\r', '\n']))
    };
    let starts = (1..count).map_while(|part| marker_after(text.len() / count * part));
    let mut bounds: Vec<usize> = [0].into_iter().chain(starts).chain([text.len()]).collect();
    bounds.dedup();
    bounds.windows(2).map(|pair| pair[0]..pair[1]).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    const LINES: &[&str] = &[
        "---\n",
        "---\n",
        "---\n",
        "---\r\n",
        "--- # note\n",
        "--- |+\n",
        "--- {a: ü}\n",
        "---x: 1\n",
        "...\n",
        "a: 1\n",
        "a: 1\n",
        "b: |+\n  text\n",
        "c: &c [1]\n",
        "d: *c\n",
        "e: \"open\n",
        "shut\"\n",
        "\n",
        "# note\n",
        "  \n",
        "%YAML 1.1\n",
        "\u{feff}",
        "\0",
        "last",
    ];

    #[test]
    fn an_ordinary_stream_is_read_in_parts() {
        let text = "---\nkind: A\n".repeat(9);
        assert_eq!(cut(&text, 3).len(), 3);
        assert_eq!(in_parts(&text, Detail::Whole, 3), Some(yaml::documents(&text, Detail::Whole).unwrap()));
    }

    proptest! {
        #![proptest_config(Config { cases: 5000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn parts_give_what_one_read_gives(lines in prop::collection::vec(prop::sample::select(LINES), 0..10), count in 2..5_usize) {
            let text = lines.concat();
            if let Some(documents) = in_parts(&text, Detail::Whole, count) {
                prop_assert_eq!(Ok(documents), yaml::documents(&text, Detail::Whole));
            }
        }
    }
}
