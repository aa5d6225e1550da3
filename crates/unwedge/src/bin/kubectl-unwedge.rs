//! Makes `kubectl unwedge` work after `cargo install`, by becoming the `unwedge` beside it.

use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

fn main() -> ExitCode {
    let beside =
        std::env::current_exe().and_then(|own| own.canonicalize()).map(|own| own.with_file_name("unwedge"));
    let program = beside.ok().filter(|program| program.is_file()).unwrap_or_else(|| "unwedge".into());
    let error = Command::new(&program).arg0("kubectl unwedge").args(std::env::args_os().skip(1)).exec();
    eprintln!("error: could not run {}: {error}", program.display());
    ExitCode::from(2)
}
