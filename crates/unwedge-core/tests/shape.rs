//! The crate's modules depend one way, and those that give words run no analysis.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;
use walkdir::WalkDir;

/// Tests may use any module, and `lib.rs` names them all.
const EXEMPT: [&str; 3] = ["lib.rs", "fixture.rs", "tests.rs"];

struct SourceFile {
    /// Its path under `src`.
    path: PathBuf,
    /// The module of the crate's root that it belongs to.
    module: String,
    /// Its text without comment lines and inline tests.
    code: String,
}

fn source() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

fn source_files() -> Vec<SourceFile> {
    let read = |full: &Path| {
        let path = full.strip_prefix(source()).unwrap().to_owned();
        let module = path.iter().next().unwrap().to_string_lossy().trim_end_matches(".rs").to_owned();
        let text = fs::read_to_string(full).unwrap();
        let lines = text.lines().take_while(|line| *line != "mod tests {");
        let code: Vec<&str> = lines.filter(|line| !line.trim_start().starts_with("//")).collect();
        SourceFile { path, module, code: code.join("\n") }
    };
    let files = WalkDir::new(source()).into_iter().map(Result::unwrap).filter(|it| it.file_type().is_file());
    let is_test = |path: &Path| path.parent().is_some_and(|folder| folder.ends_with("tests"));
    let code = files.filter(|it| it.path().extension().is_some_and(|it| it == "rs") && !is_test(it.path()));
    code.filter(|it| !EXEMPT.iter().any(|name| it.file_name() == *name)).map(|it| read(it.path())).collect()
}

/// The modules as the tour in `lib.rs` lists them.
fn listed_modules() -> Vec<String> {
    let tour = fs::read_to_string(source().join("lib.rs")).unwrap();
    let lists =
        tour.lines().filter(|line| line.starts_with("//! - ")).filter_map(|line| line.split(':').next());
    let names = lists.flat_map(|list| list.split('`').skip(1).step_by(2));
    names.map(|name| name.trim_start_matches("mod@").to_owned()).collect()
}

#[test]
fn each_module_uses_only_those_listed_before_it() {
    let (order, files) = (listed_modules(), source_files());
    assert_eq!(BTreeSet::from_iter(&order), files.iter().map(|file| &file.module).collect());

    let import = Regex::new(r"\bcrate::(\w+)").unwrap();
    let mut violations = BTreeSet::new();
    for file in &files {
        let later: Vec<&String> = order.iter().skip_while(|it| **it != file.module).skip(1).collect();
        for found in import.captures_iter(&file.code).filter(|found| later.iter().any(|it| **it == found[1]))
        {
            violations.insert(format!("{} uses {}", file.path.display(), &found[1]));
        }
    }
    assert_eq!(violations, BTreeSet::new());
}

#[test]
fn findings_and_wording_run_no_analysis() {
    // `#[derive(…)]` is not the module.
    let analysis = Regex::new(r"\b(Engine|Admission|crate::derive)\b").unwrap();
    for file in source_files().iter().filter(|file| ["finding", "wording"].contains(&file.module.as_str())) {
        let found = analysis.find(&file.code).map(|found| found.as_str());
        assert_eq!(found, None, "{}", file.path.display());
    }
}
