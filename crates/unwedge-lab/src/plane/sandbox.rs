//! A folder and a process group that do not outlive this process, however it ends.
//!
//! Two shells keep that promise. The *leader* heads the group that every component joins, and reads
//! a pipe whose other end only this process holds; when the pipe closes, it kills the group. The
//! *sweeper* reads a pipe from the leader, and so removes the folder once the group is dead.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

const LEADER: &str = "trap '' INT TERM HUP; read -r _; kill -s KILL 0";
/// A dying component can still add a file while the first `rm` runs.
const SWEEPER: &str = r#"trap '' INT TERM HUP; read -r _; rm -rf "$1"; sleep 0.2; rm -rf "$1""#;

/// Leaves room for the folder's and a socket's name in the 104 bytes of a unix socket address.
const LONGEST_TEMP_DIR: usize = 70;

pub(crate) struct Sandbox {
    dir: PathBuf,
    leader: Child,
    sweeper: Child,
}

impl Sandbox {
    pub(crate) fn new() -> io::Result<Self> {
        let usual = std::path::absolute(std::env::temp_dir())?;
        let parent = if usual.as_os_str().len() <= LONGEST_TEMP_DIR { usual } else { "/tmp".into() };
        let private = std::fs::Permissions::from_mode(0o700);
        let dir = tempfile::Builder::new().prefix("unwedge-").permissions(private).tempdir_in(parent)?;

        let mut leader = shell(LEADER).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let from_leader = leader.stdout.take().map_or_else(Stdio::null, Stdio::from);
        let sweeper = shell(SWEEPER).arg("sweeper").arg(dir.path()).stdin(from_leader).spawn()?;
        Ok(Self { dir: dir.keep(), leader, sweeper })
    }

    pub(crate) fn dir(&self) -> &Path {
        &self.dir
    }

    /// Starts a program in the folder and the group, with its output appended to `NAME.log`.
    ///
    /// Its environment is `env` alone, so that it sees no proxy, kubeconfig or cloud credentials.
    pub(crate) fn spawn(
        &self,
        name: &str,
        program: &Path,
        args: &[String],
        env: &[(&str, &str)],
    ) -> io::Result<Child> {
        let log = File::options().create(true).append(true).open(self.log(name))?;
        let group = i32::try_from(self.leader.id()).map_err(io::Error::other)?;
        Command::new(program)
            .args(args)
            .env_clear()
            .envs(env.iter().copied())
            .env("HOME", &self.dir)
            .env("TMPDIR", &self.dir)
            .current_dir(&self.dir)
            .process_group(group)
            .stdin(Stdio::null())
            .stdout(log.try_clone()?)
            .stderr(log)
            .spawn()
    }

    /// The last lines of a program's log, without the stack dumps that Go prints after a fatal error.
    pub(super) fn end_of_log(&self, name: &str) -> io::Result<String> {
        let mut file = File::open(self.log(name))?;
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(1 << 20)))?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        let text = String::from_utf8_lossy(&bytes);
        let before_dump = text.rfind("\ngoroutine 1 [").map_or(&*text, |at| &text[..at]);
        let lines: Vec<_> = before_dump.lines().collect();
        Ok(lines[lines.len().saturating_sub(15)..].join("\n"))
    }

    fn log(&self, name: &str) -> PathBuf {
        self.dir.join(format!("{name}.log"))
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        // `wait` closes the leader's input, which sets off the same steps as this process's death.
        let _ = self.leader.wait();
        let _ = self.sweeper.wait();
    }
}

/// A shell in a process group of its own, out of reach of the terminal's Ctrl-C.
fn shell(script: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", script]).env_clear().env("PATH", "/usr/bin:/bin").process_group(0);
    command.stdout(Stdio::null()).stderr(Stdio::null());
    command
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::ExitStatusExt;

    use super::*;

    #[test]
    fn dropping_kills_the_programs_and_removes_the_folder() {
        let sandbox = Sandbox::new().unwrap();
        let dir = sandbox.dir().to_owned();
        let mut sleeper = sandbox.spawn("sleep", "/bin/sleep".as_ref(), &["600".into()], &[]).unwrap();
        assert!(dir.join("sleep.log").exists());
        drop(sandbox);
        assert_eq!(sleeper.wait().unwrap().signal(), Some(9));
        assert!(!dir.exists());
    }

    #[test]
    fn programs_see_none_of_the_users_environment() {
        let sandbox = Sandbox::new().unwrap();
        sandbox.spawn("env", "/usr/bin/env".as_ref(), &[], &[]).unwrap().wait().unwrap();
        let log = sandbox.end_of_log("env").unwrap();
        let names: Vec<_> = log.lines().filter_map(|line| line.split('=').next()).collect();
        assert_eq!(names, ["HOME", "TMPDIR"]);
    }
}
