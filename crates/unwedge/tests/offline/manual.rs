//! In a `console` block of the docs, each `$ unwedge` command must print the lines under it, in order.
//!
//! The `sh` blocks need tools and a cluster, so the live tests run those.

use crate::docs::blocks;
use crate::fixture::*;

#[test]
fn each_shown_command_prints_what_is_shown() {
    let blocks = blocks("console");
    assert!(!blocks.is_empty());
    for (page, block) in blocks {
        for shown in format!("\n{block}").split("\n$ unwedge ").skip(1) {
            let (arguments, expected) = shown.split_once('\n').unwrap_or((shown, ""));
            let run = run(arguments, "");
            let printed = run.stderr + &run.stdout;
            assert!(run.status < 2, "{page}: {arguments}\n{printed}");
            let mut lines = printed.lines().map(str::trim);
            for line in expected.lines().map(str::trim).filter(|line| *line != "...") {
                assert!(
                    lines.any(|it| it == line),
                    "{page}: `{arguments}` does not print\n{line}\nbut\n{printed}"
                );
            }
        }
    }
}
