//! What the tests that need a real control plane share.
#![allow(dead_code)] // Each test program uses its own part.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

use serde_json::Value;
use unwedge_lab::{Binaries, Fetcher};

/// The binaries of a series such as `1.34`, fetched into the user's cache on first use.
pub fn binaries(series: &str) -> Binaries {
    let fetcher = Fetcher::new(Fetcher::DEFAULT_CHANNEL).unwrap();
    fetcher.control_plane(Some(series), &|_| ()).unwrap()
}

/// The command under test: this build, or the one that `UNWEDGE_BINARY` names.
pub fn unwedge() -> Command {
    let mut command =
        Command::new(std::env::var_os("UNWEDGE_BINARY").unwrap_or(env!("CARGO_BIN_EXE_unwedge").into()));
    command.env("NO_COLOR", "1");
    command
}

/// Runs a command, and reads each JSON value that it prints.
pub fn json_values(command: &mut Command) -> Vec<Value> {
    let output = command.output().unwrap();
    let values: Result<Vec<_>, _> =
        serde_json::Deserializer::from_slice(&output.stdout).into_iter().collect();
    let values = values.ok().filter(|values| !values.is_empty());
    values.unwrap_or_else(|| {
        panic!("{command:?} printed no JSON:\n{}", String::from_utf8_lossy(&output.stderr))
    })
}

/// What `check` says of one scenario: its entry in the JSON output.
pub fn predict(manifest: &Path, flags: &[String]) -> Value {
    json_values(unwedge().args(["check", "-o", "json"]).arg(manifest).args(flags)).remove(0)["scenarios"][0]
        .take()
}

/// The drill's verdict on what `fix` makes of `files`, or why `fix` gave up.
pub fn drill_repaired(files: &[PathBuf], flags: &[String]) -> String {
    let fixed = unwedge().args(["fix", "-o", "yaml"]).args(files).args(flags).output().unwrap();
    if !fixed.status.success() {
        return String::from_utf8_lossy(&fixed.stderr).into_owned();
    }
    let repaired = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&repaired, fixed.stdout).unwrap();
    let seen =
        json_values(unwedge().args(["drill", "-o", "json"]).arg(repaired.path()).args(flags)).remove(0);
    seen["scenarios"][0]["verdict"].as_str().unwrap().to_owned()
}

/// The complaints of `work` about each item, a few items at a time.
pub fn side_by_side<T: Sync>(items: &[T], work: impl Fn(&T) -> Option<String> + Sync) -> Vec<String> {
    let (queue, complaints) = (Mutex::new(items.iter()), Mutex::new(Vec::new()));
    let next = || queue.lock().unwrap().next();
    std::thread::scope(|threads| {
        for _ in 0..setting("UNWEDGE_DRILLS_AT_ONCE", 2) {
            threads.spawn(|| {
                while let Some(item) = next() {
                    let complaint = work(item);
                    complaints.lock().unwrap().extend(complaint);
                }
            });
        }
    });
    complaints.into_inner().unwrap()
}

/// The strings of a JSON array, sorted.
pub fn sorted(list: &Value) -> Vec<&str> {
    let mut strings: Vec<_> = list.as_array().into_iter().flatten().filter_map(Value::as_str).collect();
    strings.sort_unstable();
    strings
}

/// A number from the environment, or the default.
pub fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name)
        .map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} is not a number")))
}

/// Each kind of run has seeds of its own. `UNWEDGE_SEED_OFFSET` moves them all to unused ones.
pub fn seeds_from(first: u64) -> impl Iterator<Item = u64> {
    first + setting("UNWEDGE_SEED_OFFSET", 0)..
}

/// Where inputs and observations are left, for whoever has to look into a disagreement.
pub fn records() -> PathBuf {
    let usual = || PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("differential");
    let folder = std::env::var_os("UNWEDGE_RECORDS").map_or_else(usual, PathBuf::from);
    std::fs::create_dir_all(&folder).unwrap();
    folder
}

/// Prints how often each outcome came about, and fails on any disagreement.
pub fn tally(results: &[(String, Option<String>)]) {
    let mut tally = BTreeMap::new();
    results.iter().for_each(|(outcome, _)| *tally.entry(outcome).or_insert(0) += 1);
    tally.iter().for_each(|(outcome, count)| println!("{count:5} {outcome}"));
    let disagreements: Vec<_> =
        results.iter().filter_map(|(_, disagreement)| disagreement.as_deref()).collect();
    println!("{} seeds, {} disagreements", results.len(), disagreements.len());
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
}
