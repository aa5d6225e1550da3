//! Runs Helm and kustomize, and leads from their output back to the files that people edit.
//!
//! No post-renderer or plugin is ever enabled, and text from the input reaches a tool only on its standard
//! input, after `--`, or as the value in `--flag=value`.

pub(crate) mod helm;
pub(crate) mod kustomize;
mod tool;
mod trace;
mod value_hint;

use std::path::{Path as FilePath, PathBuf};

use unwedge_core::model::KubeVersion;

pub use helm::Assignment;
pub(crate) use trace::Rendering;

use crate::gitops::GitOps;
use crate::problem::Problem;

/// How to render the charts, kustomizations and GitOps objects that a [`Loader`](crate::Loader) meets.
#[derive(Clone, Debug, Default)]
pub struct RenderOptions {
    /// The name of a chart's release; the chart's own name by default.
    pub release: Option<String>,
    /// Files of values, each laid over those before it.
    pub values: Vec<PathBuf>,
    /// Single values, laid over the files.
    pub set: Vec<Assignment>,
    /// The version that charts see.
    pub kube_version: Option<KubeVersion>,
    /// If set, Argo CD and Flux objects are rendered too.
    pub gitops: Option<GitOps>,
    /// Whether the kustomizations that are named are known to belong to one cluster.
    pub is_one_cluster: bool,
}

/// Why a tool gave no manifests.
#[derive(Debug, thiserror::Error)]
pub(crate) enum RenderError {
    #[error("rendering this needs {0} on PATH")]
    MissingTool(&'static str),
    #[error("`{command}` failed: {said}")]
    Failed { command: String, said: String },
    #[error("`{command}` was stopped after {seconds} s")]
    TimedOut { command: String, seconds: u64 },
    #[error("{0}")]
    Refused(String),
    #[error(transparent)]
    Unreadable(#[from] Problem),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

impl RenderError {
    /// The same without the tool's own words, for a run that was given a Secret's values.
    pub fn without_quotation(self) -> Self {
        let Self::Failed { command, .. } = self else { return self };
        Self::Failed { command, said: "its words are left out, as they could quote a Secret".into() }
    }
}

/// One spelling for each file: free of links and dots, and relative if it is under the current folder.
pub(crate) fn resolved(path: &FilePath) -> PathBuf {
    let Ok(whole) = FilePath::new(".").join(path).canonicalize() else { return path.to_owned() };
    let here = FilePath::new(".").canonicalize();
    match here.ok().and_then(|here| whole.strip_prefix(here).ok()) {
        Some(relative) if relative.as_os_str().is_empty() => ".".into(),
        Some(relative) => relative.to_owned(),
        None => whole,
    }
}
