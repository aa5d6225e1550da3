//! Runs what a person would type.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use unwedge_lab::Fetcher;

use crate::control_plane::unwedge;
use crate::stage::{Ended, Running, Stage};

/// The system's, after this build and the tools that the docs use.
static PATH: LazyLock<OsString> = LazyLock::new(|| {
    let programs = [
        PathBuf::from(unwedge().get_program()),
        tool("kubernetes-client", "kubectl"),
        tool("kubernetes-helm", "helm"),
        tool("kustomize", "kustomize"),
    ];
    let system = std::env::var_os("PATH").unwrap();
    let ours = programs.iter().filter_map(|program| program.parent()).map(Path::to_owned);
    std::env::join_paths(ours.chain(std::env::split_paths(&system))).unwrap()
});

/// A program from the lab's cache.
pub fn tool(package: &str, name: &str) -> PathBuf {
    Fetcher::new(Fetcher::DEFAULT_CHANNEL).unwrap().package(package, None, &|_| ()).unwrap().join(name)
}

impl Stage {
    /// Starts a line in the stage's folder, with `pasted` on standard input.
    pub fn type_as(&self, kubeconfig: &Path, line: &str, pasted: &str) -> Running {
        let (mut shell, folder) = (Command::new("sh"), self.folder.path());
        // `exec` lets a signal reach the command. It cannot run `kill`, which a base system has only in its shell.
        let exec = if line.starts_with("kill ") { "" } else { "exec" };
        shell.args(["-c", &format!("exec <\"$0\"; {exec} {line}"), &self.file("pasted", pasted)]);
        shell.current_dir(folder).env("PATH", &*PATH).env("KUBECONFIG", kubeconfig).env("NO_COLOR", "1");
        Running::start(shell.env("KUBECACHEDIR", folder).env("XDG_STATE_HOME", folder))
    }

    /// Runs a line as the administrator.
    pub async fn shell(&self, line: &str) -> Ended {
        self.type_as(self.lab.kubeconfig(), line, "").end().await
    }
}
