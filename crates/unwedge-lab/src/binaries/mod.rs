//! Where the control plane's programs are, and which version they have.

#[cfg(feature = "fetch")]
mod archive;
#[cfg(feature = "fetch")]
mod channel;
#[cfg(feature = "fetch")]
pub(crate) mod fetch;

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::error::{Error, Result};
use crate::plane::Component;

/// Older servers cannot send every webhook call through a unix socket.
const OLDEST_MINOR: u32 = 20;

/// etcd, kube-apiserver, kube-controller-manager and kube-scheduler on disk.
#[derive(Clone, Debug)]
pub struct Binaries {
    etcd: PathBuf,
    api_server: PathBuf,
    controller_manager: PathBuf,
    scheduler: PathBuf,
    version: String,
    minor: u32,
}

impl Binaries {
    /// Finds the four programs in `dir` or `dir/bin`, and asks the API server for its version.
    pub fn in_dir(dir: &Path) -> Result<Self> {
        Self::in_dirs(dir, dir)
    }

    pub(crate) fn in_dirs(kubernetes: &Path, etcd: &Path) -> Result<Self> {
        let api_server = locate(kubernetes, Component::ApiServer)?;
        let controller_manager = locate(kubernetes, Component::ControllerManager)?;
        let scheduler = locate(kubernetes, Component::Scheduler)?;
        let etcd = locate(etcd, Component::Etcd)?;

        let output = Command::new(&api_server).arg("--version").env_clear().output();
        let output = output.map_err(Error::io(format!("run {}", api_server.display())))?;
        let said = String::from_utf8_lossy(&output.stdout);
        let (version, minor) =
            parse_version(&said).ok_or_else(|| Error::UnsupportedVersion(said.trim().into()))?;
        Ok(Self { etcd, api_server, controller_manager, scheduler, version, minor })
    }

    /// The API server's version, such as `1.34.3`.
    pub fn version(&self) -> &str {
        &self.version
    }

    /// The middle number of the version, such as 34.
    pub fn minor(&self) -> u32 {
        self.minor
    }

    pub(crate) fn path(&self, component: Component) -> &Path {
        match component {
            Component::Etcd => &self.etcd,
            Component::ApiServer => &self.api_server,
            Component::ControllerManager => &self.controller_manager,
            Component::Scheduler => &self.scheduler,
        }
    }
}

fn locate(dir: &Path, component: Component) -> Result<PathBuf> {
    let name = component.name();
    let found = [dir.join(name), dir.join("bin").join(name)].into_iter().find(|path| path.is_file());
    let path = found.ok_or_else(|| Error::MissingBinary { name, dir: dir.into() })?;
    // The programs run in the lab's own folder, where a relative path would mean something else.
    std::path::absolute(&path).map_err(Error::io(format!("resolve {}", path.display())))
}

fn parse_version(said: &str) -> Option<(String, u32)> {
    let version = said.trim().strip_prefix("Kubernetes v")?.split(['-', '+']).next()?;
    let minor = version.strip_prefix("1.")?.split('.').next()?.parse().ok()?;
    (minor >= OLDEST_MINOR).then(|| (version.into(), minor))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_from_1_20_on_are_accepted() {
        assert_eq!(parse_version("Kubernetes v1.34.3\n"), Some(("1.34.3".into(), 34)));
        assert_eq!(parse_version("Kubernetes v1.20.3-dirty"), Some(("1.20.3".into(), 20)));
        assert_eq!(parse_version("Kubernetes v1.18.8"), None);
        assert_eq!(parse_version("usage: something else"), None);
    }

    #[test]
    fn a_missing_program_is_named() {
        let empty = tempfile::tempdir().unwrap();
        let error = Binaries::in_dir(empty.path()).unwrap_err();
        assert!(matches!(error, Error::MissingBinary { name: "kube-apiserver", .. }), "{error}");
    }
}
