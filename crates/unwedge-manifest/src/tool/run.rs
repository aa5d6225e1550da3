//! Runs one program, with a limit on its time and on its output.

use std::ffi::OsStr;
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path as FilePath, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use super::complaint;
use super::error::RenderError;
use crate::read::read_bytes;

const TIME_LIMIT: Duration = Duration::from_secs(120);

/// The file that a shell would run for `program`.
pub(super) fn on_path(program: &str) -> Option<PathBuf> {
    all_on_path(program.as_ref()).into_iter().next()
}

/// Every program of this name on PATH, in its order.
pub(super) fn all_on_path(program: &OsStr) -> Vec<PathBuf> {
    let is_executable =
        |file: &PathBuf| file.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0);
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders = std::env::split_paths(&path).filter_map(|folder| std::path::absolute(folder).ok());
    folders.map(|folder| folder.join(program)).filter(is_executable).collect()
}

/// Gives `input` to the command, and returns what it prints. `needs` names what to install if it is absent.
pub(crate) fn run(command: Command, input: &str, needs: &'static str) -> Result<String, RenderError> {
    run_with(command, input, needs, Command::spawn)
}

/// The same for a command that is started in a way of the caller's own.
pub(super) fn run_with(
    mut command: Command,
    input: &str,
    needs: &'static str,
    start: impl FnOnce(&mut Command) -> io::Result<Child>,
) -> Result<String, RenderError> {
    let words =
        FilePath::new(command.get_program()).file_name().into_iter().chain(command.get_args().take(1));
    let name = words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
    // Nobody is there to answer git when a remote base asks for a password.
    command.env("GIT_TERMINAL_PROMPT", "0");
    let spawned = start(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()));
    let mut child = spawned.map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => RenderError::MissingTool(needs),
        _ => error.into(),
    })?;
    let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
    let input = input.to_owned();
    thread::spawn(move || stdin.map(|mut pipe| pipe.write_all(input.as_bytes())));
    let complaints = thread::spawn(move || drain(stderr));
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || sender.send(drain(stdout)));

    let printed = match receiver.recv_timeout(TIME_LIMIT) {
        Ok(printed) => printed.map_err(RenderError::from),
        Err(_) => Err(RenderError::TimedOut { command: name.clone(), seconds: TIME_LIMIT.as_secs() }),
    };
    if printed.is_err() {
        child.kill()?;
    }
    let (status, printed) = (child.wait()?, printed?);
    if status.success() {
        return Ok(printed);
    }
    let said = complaints.join().ok().and_then(Result::ok).map(|said| complaint::shortened(&said));
    let said = said.filter(|said| !said.is_empty()).unwrap_or_else(|| status.to_string());
    Err(RenderError::Failed { command: name, said })
}

fn drain(pipe: Option<impl Read>) -> io::Result<String> {
    let bytes = pipe.map(|pipe| read_bytes(pipe, 0)).transpose()?.unwrap_or_default();
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
