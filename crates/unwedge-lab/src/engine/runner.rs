//! Runs an engine's program on a few files, away from the user's environment and from the network.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, OnceLock};
use std::time::{Duration, Instant};
use std::{fmt, fs, io};

use crate::plane::sandbox::Sandbox;

const LIMIT: Duration = Duration::from_secs(60);
const UNSHARE: &str = "/usr/bin/unshare";
const WITHOUT_NETWORK: [&str; 2] = ["--map-root-user", "--net"];

/// No rule that asks for the network is passed to a program. Where the system allows it, the program also has none.
static CAN_UNSHARE: LazyLock<bool> = LazyLock::new(|| {
    let mut command = Command::new(UNSHARE);
    command.args(WITHOUT_NETWORK).arg("/bin/true").env_clear().stderr(Stdio::null());
    command.status().is_ok_and(|status| status.success())
});

pub(super) struct Runner {
    /// The program, or why there is none.
    program: Result<PathBuf, String>,
    sandbox: OnceLock<io::Result<Sandbox>>,
    runs: AtomicUsize,
}

/// One run of the program, with a folder that goes when this is dropped.
pub(super) struct Run<'a> {
    program: &'a Path,
    sandbox: &'a Sandbox,
    name: String,
}

impl Runner {
    pub(super) fn new(program: &Path) -> Self {
        Self::of(std::path::absolute(program).map_err(|error| error.to_string()))
    }

    pub(super) fn unavailable(reason: String) -> Self {
        Self::of(Err(reason))
    }

    fn of(program: Result<PathBuf, String>) -> Self {
        Self { program, sandbox: OnceLock::new(), runs: AtomicUsize::new(0) }
    }

    pub(super) fn prepare(&self) -> io::Result<Run<'_>> {
        let program = self.program.as_ref().map_err(|reason| io::Error::other(reason.clone()))?;
        let sandbox = self.sandbox.get_or_init(Sandbox::new).as_ref();
        let sandbox = sandbox.map_err(|error| io::Error::other(error.to_string()))?;
        let run =
            Run { program, sandbox, name: format!("run-{}", self.runs.fetch_add(1, Ordering::Relaxed)) };
        fs::create_dir(run.path(""))?;
        Ok(run)
    }
}

impl fmt::Debug for Runner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.program.fmt(f)
    }
}

impl Run<'_> {
    /// The path of a file as the program is told it. It is relative, so that messages name no temporary folder.
    pub(super) fn argument(&self, file: &str) -> String {
        format!("{}/{file}", self.name)
    }

    pub(super) fn path(&self, file: &str) -> PathBuf {
        self.sandbox.dir().join(self.argument(file))
    }

    /// Writes a file, and returns its [`Run::argument`].
    pub(super) fn write(&self, file: &str, content: &str) -> io::Result<String> {
        fs::write(self.path(file), content)?;
        Ok(self.argument(file))
    }

    /// All that the program prints. Its exit status does not tell a denial from a failure.
    pub(super) fn output(&self, arguments: &[String]) -> io::Result<String> {
        let (mut program, mut all) = (self.program, Vec::new());
        if *CAN_UNSHARE {
            all.extend(WITHOUT_NETWORK.map(String::from));
            all.push(program.to_string_lossy().into());
            program = UNSHARE.as_ref();
        }
        all.extend_from_slice(arguments);
        let log = self.path("output.log");
        fs::write(&log, "")?;
        let mut child = self.sandbox.spawn(&self.argument("output"), program, &all, &[])?;
        let started = Instant::now();
        while child.try_wait()?.is_none() {
            if started.elapsed() > LIMIT {
                child.kill()?;
                child.wait()?;
                return Err(io::Error::other(format!("the program gave no answer in {} s", LIMIT.as_secs())));
            }
            std::thread::sleep(Duration::from_millis(5));
        }
        fs::read_to_string(log)
    }
}

impl Drop for Run<'_> {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(self.path(""));
    }
}

/// An error for output that holds no answer.
pub(super) fn complaint(program: &str, output: &str) -> io::Error {
    let words: Vec<_> = output.split_whitespace().take(60).collect();
    io::Error::other(format!("{program} says: {}", words.join(" ")))
}
