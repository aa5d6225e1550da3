//! `helm pull`.

use std::path::PathBuf;
use std::process::Command;

use unwedge_core::finding::Reason;

use super::address::{host_of, is_loopback, normalised};
use super::ledger::{Downloads, Wanted, is_exact};
use crate::options::RenderOptions;
use crate::tool::{self, RenderError};
use crate::unread::Obstacle;

/// A chart in a repository or a registry.
#[derive(Clone, Debug, Default)]
pub(crate) struct RemoteChart {
    pub repository: String,
    /// Empty if `repository` is the chart's own address.
    pub name: String,
    pub version: String,
    /// Whether its registry speaks plain HTTP.
    pub is_insecure: bool,
}

impl RemoteChart {
    pub fn new(repository: &str, name: &str, version: &str) -> Self {
        Self { repository: repository.into(), name: name.into(), version: version.into(), is_insecure: false }
    }

    fn address(&self) -> String {
        format!("{}/{}", self.repository.trim_end_matches('/'), self.name).trim_end_matches('/').to_owned()
    }

    /// The folder or archive that the user gives for it, or else its archive in the cache.
    pub fn fetch(&self, options: &RenderOptions, downloads: &Downloads) -> Result<PathBuf, Obstacle> {
        let address = self.address();
        let whole = normalised(address.split("@sha256:").next().unwrap_or_default());
        let given = |wanted: &str, suffix: &str| {
            options
                .charts
                .iter()
                .find(|(known, _)| known.strip_suffix(suffix).is_some_and(|it| normalised(it) == wanted))
        };
        let (name, version) = (whole.rsplit('/').next().unwrap_or_default(), format!("@{}", self.version));
        let keys = [(&*whole, &*version), (name, &version), (&whole, ""), (name, "")];
        if let Some((_, path)) = keys.into_iter().find_map(|(wanted, suffix)| given(wanted, suffix)) {
            return Ok(path.clone());
        }
        // Any other scheme selects a downloader plugin.
        if !matches!(address.split_once("://"), Some(("oci" | "http" | "https", _))) {
            return Err(Obstacle::new(Reason::Download, "only http, https and oci repositories are read"));
        }
        let is_fixed = is_exact(&self.version) || address.contains("@sha256:");
        downloads.get(
            &Wanted { noun: "chart", address: &address, version: &self.version, is_fixed },
            |digest| downloads.cache.archive("charts", digest).map(|(file, _)| file),
            || Ok(downloads.cache.add_archive("charts", &self.pull()?)?),
        )
    }

    fn pull(&self) -> Result<Vec<u8>, RenderError> {
        let Self { repository, name, version, is_insecure } = self;
        let (folder, index) = (tempfile::tempdir()?, tempfile::tempdir()?);
        let mut helm = Command::new("helm");
        helm.arg("pull").current_dir(folder.path());
        helm.args((!version.is_empty()).then(|| format!("--version={version}")));
        if repository.starts_with("oci://") {
            let is_plain = *is_insecure || host_of(repository).is_some_and(|host| is_loopback(&host));
            helm.args(is_plain.then_some("--plain-http")).arg("--").arg(self.address());
        } else if name.is_empty() {
            helm.arg("--").arg(repository);
        } else {
            helm.arg(format!("--repo={repository}")).arg("--").arg(name);
        }
        // Helm 4 would keep a second copy of the archive.
        helm.env("HELM_CONTENT_CACHE", index.path());
        tool::run(helm, "", "helm")?;
        let archive = std::fs::read_dir(folder.path())?.flatten().next();
        Ok(std::fs::read(
            archive.ok_or_else(|| RenderError::Refused("`helm pull` gave no chart".into()))?.path(),
        )?)
    }
}
