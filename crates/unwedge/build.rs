//! Tells the tests which of their extras are at hand, so that the others are reported as ignored, with the reason.

use std::env;
use std::path::Path;

/// The programs that some tests need, and that cannot be fetched as a package that stands alone.
const PROGRAMS: [&str; 4] = ["chromium", "git", "jsonnet", "promtool"];
/// With this variable set, a test whose program is absent runs, and fails.
const SKIP_NOTHING: &str = "UNWEDGE_SKIP_NO_TEST";

fn main() {
    println!("cargo::rustc-check-cfg=cfg(shared, {})", PROGRAMS.join(", "));
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-env-changed=PATH");
    println!("cargo::rerun-if-env-changed={SKIP_NOTHING}");

    // Watching a file that is absent would rebuild the crate every time.
    let shared = Path::new("../../../shared/errors.jsonl");
    if shared.is_file() {
        println!("cargo::rerun-if-changed={}", shared.display());
        println!("cargo::rustc-cfg=shared");
    }
    let path = env::var_os("PATH").unwrap_or_default();
    for program in PROGRAMS {
        let is_on_path = env::split_paths(&path).any(|folder| folder.join(program).is_file());
        if is_on_path || env::var_os(SKIP_NOTHING).is_some() {
            println!("cargo::rustc-cfg={program}");
        }
    }
}
