//! `helm pull`.

use std::path::PathBuf;
use std::process::Command;

use unwedge_core::finding::Reason;

use super::address::{host_of, is_loopback, normalised};
use super::artifact::{Artifact, CHART_LAYER};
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
    pub choice: Choice,
}

/// How `version` leads to a chart.
#[derive(Clone, Debug, Default)]
pub(crate) enum Choice {
    /// As Helm reads it, which also has the user's credentials.
    #[default]
    ByHelm,
    /// It is a tag that is no version, such as `latest`.
    Tag,
    /// It is a range, among the tags that this regular expression matches.
    Filtered(String),
}

impl RemoteChart {
    pub fn new(repository: &str, name: &str, version: &str) -> Self {
        Self { repository: repository.into(), name: name.into(), version: version.into(), ..Self::default() }
    }

    pub fn of_artifact(artifact: &Artifact<'_>) -> Self {
        let Artifact { address, reference, is_range, filter, is_insecure, .. } = *artifact;
        if reference.starts_with("sha256:") {
            return Self { is_insecure, ..Self::new(&format!("{address}@{reference}"), "", "") };
        }
        let version = reference.replace('_', "+");
        let (version, choice) = match filter {
            Some(filter) if is_range => (reference, Choice::Filtered(filter.to_owned())),
            _ if is_range || is_exact(&version) => (version.as_str(), Choice::ByHelm),
            _ => (reference, Choice::Tag),
        };
        Self { is_insecure, choice, ..Self::new(address, "", version) }
    }

    /// None if Helm can pull it.
    fn artifact(&self) -> Option<Artifact<'_>> {
        let filter = match &self.choice {
            Choice::ByHelm => return None,
            Choice::Tag => None,
            Choice::Filtered(filter) => Some(filter.as_str()),
        };
        Some(Artifact {
            address: &self.repository,
            reference: &self.version,
            is_range: filter.is_some(),
            filter,
            layer: Some(CHART_LAYER),
            is_insecure: self.is_insecure,
        })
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
        let artifact = self.artifact();
        let version = artifact.as_ref().map_or(self.version.clone(), Artifact::choice);
        let download = || match &artifact {
            Some(artifact) => Ok(artifact.layer(downloads)?),
            None => self.pull(),
        };
        downloads.get(
            &Wanted { noun: "chart", address: &address, version: &version, is_fixed },
            |digest| downloads.cache.archive("charts", digest).map(|(file, _)| file),
            || Ok(downloads.cache.add_archive("charts", &download()?)?),
        )
    }

    fn pull(&self) -> Result<Vec<u8>, RenderError> {
        let Self { repository, name, version, is_insecure, .. } = self;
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
