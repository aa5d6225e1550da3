//! The one way to run a renderer: on a copy that holds only what it is entitled to, and kept from all else.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io;
use std::path::{Path as FilePath, PathBuf};
use std::process::{Child, Command};
use std::sync::{LazyLock, Mutex, PoisonError};

use tempfile::TempDir;

use super::confine;
use super::error::RenderError;
use super::parallel::Memo;
use super::run::{on_path, run_with};
use crate::bounds::cleaned;

/// Whether each program starts only with the user's own environment and files. That is asked once it has failed.
static IS_LAUNCHER: LazyLock<Memo<bool>> = LazyLock::new(Memo::default);
static LAUNCHERS: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());

/// The renderers that could not be confined, since a launcher such as a version manager's shim stands for them.
pub fn unconfined_renderers() -> Vec<&'static str> {
    LAUNCHERS.lock().unwrap_or_else(PoisonError::into_inner).iter().copied().collect()
}

/// A temporary folder, in which each file has its own path under another root.
pub(crate) struct Sandbox {
    /// Is the program's home, and holds the root.
    folder: PathBuf,
    _removal: TempDir,
}

impl Sandbox {
    pub fn new() -> io::Result<Self> {
        let folder = tempfile::tempdir()?;
        Ok(Self { folder: folder.path().canonicalize()?, _removal: folder })
    }

    fn root(&self) -> PathBuf {
        self.folder.join("copy")
    }

    /// Where `path` is in the copy. No path leads out of that: `/../a` is `/a`.
    pub fn place(&self, path: &FilePath) -> PathBuf {
        let absolute = cleaned(&FilePath::new("/").join(path));
        self.root().join(absolute.iter().skip(1).collect::<PathBuf>())
    }

    /// Puts a file into the copy, and gives its place.
    pub fn write(&self, path: &FilePath, content: &[u8]) -> io::Result<PathBuf> {
        let place = self.place(path);
        std::fs::create_dir_all(place.with_file_name(""))?;
        std::fs::write(&place, content)?;
        Ok(place)
    }

    /// Gives `input` to `program`, and returns what it prints. `needs` names what to install if it is absent.
    pub fn run(
        &self,
        program: &'static str,
        arguments: &[OsString],
        input: &str,
        needs: &'static str,
    ) -> Result<String, RenderError> {
        let file = on_path(program).ok_or(RenderError::MissingTool(needs))?;
        let confined = |arguments: &[OsString], input: &str| {
            let mut command = Command::new(&file);
            command.args(arguments).current_dir(&self.folder).env_clear();
            command.envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
            command.env("HOME", &self.folder).env("TMPDIR", &self.folder);
            let start =
                |command: &mut Command| -> io::Result<Child> { confine::spawn(command, &self.folder) };
            run_with(command, input, needs, start)
        };
        let unconfined = |arguments: &[OsString], input: &str| {
            let mut command = Command::new(&file);
            command.args(arguments);
            run_with(command, input, needs, Command::spawn)
        };
        // This question holds nothing of the input, so no input can get a renderer out of its confinement.
        let is_launcher = || {
            let help = ["--help".into()];
            confined(&help, "").is_err() && unconfined(&help, "").is_ok()
        };
        let printed = match confined(arguments, input) {
            Err(_) if IS_LAUNCHER.get(program.to_owned(), is_launcher) => {
                LAUNCHERS.lock().unwrap_or_else(PoisonError::into_inner).insert(program);
                unconfined(arguments, input)
            }
            printed => printed,
        };
        printed.map_err(|error| error.reworded(|said| said.replace(&self.root().display().to_string(), "")))
    }
}
