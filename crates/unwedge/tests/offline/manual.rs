//! The commands in the README and the docs.
//!
//! In a `console` block each `$ unwedge` command is run, and must print the lines under it, in order. Commands
//! that need a cluster are in `sh` blocks: their flags are checked here, and the cluster tests run them.

use std::fs;

use crate::fixture::*;

fn blocks(language: &str) -> Vec<(String, String)> {
    let pages = fs::read_dir(repository().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = pages
        .chain([repository().join("README.md")])
        .filter(|page| page.extension().is_some_and(|it| it == "md"));
    let of_page = |page: std::path::PathBuf| {
        let text = fs::read_to_string(&page).unwrap();
        let fenced = text
            .split("```")
            .skip(1)
            .step_by(2)
            .filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n'));
        fenced.map(|block| (page.display().to_string(), block.replace("\\\n", ""))).collect::<Vec<_>>()
    };
    pages.flat_map(of_page).collect()
}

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

#[test]
fn each_other_command_has_only_flags_that_exist() {
    for (page, block) in blocks("sh") {
        for arguments in block.lines().filter_map(|line| line.strip_prefix("unwedge ")) {
            let words =
                arguments.split_whitespace().take_while(|word| !word.starts_with(['#', '|', '>', '<', '&']));
            let arguments = words.map(|word| word.trim_matches(['"', '\''])).collect::<Vec<_>>().join(" ");
            let run = run(&format!("{arguments} --help"), "");
            assert_eq!(run.status, 0, "{page}: {arguments}\n{}", run.stderr);
        }
    }
}
