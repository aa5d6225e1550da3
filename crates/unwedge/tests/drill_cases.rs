//! Drills outages that were recorded on another control plane, and compares the outcomes.
//!
//! The recordings are not part of the repository: `UNWEDGE_CASES` names their folder.

mod control_plane;

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use control_plane::{json_values, setting, sorted, unwedge};
use serde_json::Value;

/// Nothing if the drill saw what was recorded, or else both.
fn difference(folder: &Path) -> Option<String> {
    let case: Value = serde_json::from_slice(&std::fs::read(folder.join("case.json")).unwrap()).unwrap();
    let (setup, recorded) = (&case["setup"], &case["observed"]);
    let mut command = unwedge();
    command.args(["drill", "-o", "json"]);
    command.args(setup["files"].as_array().unwrap().iter().map(|file| folder.join(file.as_str().unwrap())));
    let lost = match setup["scenario"].as_str() {
        Some("pod-loss") => "workload",
        Some("lost-object") => "object",
        _ => "",
    };
    for (flag, key) in [
        ("--scenario", "scenario"),
        ("--kube-version", "kube-version"),
        ("-n", "namespace"),
        ("--lose", lost),
    ] {
        command.args(setup[key].as_str().map(|value| [flag, value]).into_iter().flatten());
    }
    let seen = json_values(&mut command).remove(0)["scenarios"][0].take();
    // A recording may hold only some of the webhooks that a program registers.
    let (down, recorded_down) = (sorted(&seen["webhooksDown"]), sorted(&recorded["webhooks_down"]));
    let same_webhooks = match setup.get("at-run-time") {
        Some(_) => recorded_down.iter().all(|webhook| down.contains(webhook)),
        None => down == recorded_down,
    };
    println!("{}: {}", folder.file_name()?.display(), seen["verdict"]);
    let same = seen["verdict"] == recorded["verdict"] && same_webhooks;
    (!same).then(|| {
        format!(
            "{}: recorded {} {recorded_down:?}, seen {} {down:?}",
            folder.display(),
            recorded["verdict"],
            seen["verdict"]
        )
    })
}

#[test]
#[ignore = "drills every recorded case, which takes a quarter of an hour"]
fn recorded_cases_are_reproduced() {
    let usual = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/cases");
    let root = std::env::var_os("UNWEDGE_CASES").map_or_else(usual, PathBuf::from);
    let folders: Vec<_> = std::fs::read_dir(&root).unwrap().map(|entry| entry.unwrap().path()).collect();
    let (total, queue, differences) = (folders.len(), Mutex::new(folders), Mutex::new(Vec::new()));
    let next = || queue.lock().unwrap().pop();
    std::thread::scope(|threads| {
        for _ in 0..setting("UNWEDGE_DRILLS_AT_ONCE", 2) {
            threads.spawn(|| {
                while let Some(folder) = next() {
                    let found = difference(&folder);
                    differences.lock().unwrap().extend(found);
                }
            });
        }
    });
    let differences = differences.into_inner().unwrap();
    println!("{total} cases, {} differences", differences.len());
    assert!(total > 0 && differences.is_empty(), "{}", differences.join("\n"));
}
