//! How to render.

use std::collections::BTreeMap;
use std::path::PathBuf;

use unwedge_core::model::KubeVersion;
use unwedge_core::value::Value;

/// One `key=value`, as Helm's flag of the same name reads it.
#[derive(Clone, Debug)]
pub enum Assignment {
    /// `--set`.
    Set(String),
    /// `--set-string`.
    SetString(String),
    /// `--set-json`.
    SetJson(String),
}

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
    /// What charts see as served, besides what that version and the input serve.
    pub api_versions: Vec<String>,
    /// Whether the input is to replace a version that runs.
    pub replaces_another: bool,
    /// Whether nothing is downloaded.
    pub is_offline: bool,
    /// If set, Argo CD and Flux objects are rendered too.
    pub gitops: Option<GitOps>,
    /// Whether the kustomizations that are named are known to belong to one cluster.
    pub is_one_cluster: bool,
    /// The folder or archive that stands for a chart in a repository, by `ADDRESS/NAME` or by its name alone.
    pub charts: BTreeMap<String, PathBuf>,
    /// Where downloads and renderings are kept between runs.
    pub cache: Option<PathBuf>,
    /// Told how many renderings of a round are done, and how many there are.
    pub progress: Option<fn(usize, usize)>,
}

/// Where GitOps objects find their sources.
#[derive(Clone, Debug, Default)]
pub struct GitOps {
    /// The local folder of each Git repository, by its address.
    pub repositories: BTreeMap<String, PathBuf>,
    /// The name or address of the Argo CD destination to render for; Argo CD's own cluster by default.
    pub destination: Option<String>,
    /// The destinations of the other clusters that are checked in their own right; none stands for Argo CD's.
    pub other_destinations: Vec<Option<String>>,
    /// The cluster's `labels` and `annotations`, if the user gives them, for generators and Fleet's targets.
    pub cluster_metadata: Option<Value>,
    /// What each of Argo CD's plugins runs, by its name, where the user says.
    pub plugins: BTreeMap<String, Renderer>,
    /// The environment to run helmfile for, if the user lets it run.
    pub helmfile: Option<String>,
}

/// What a plugin of Argo CD comes down to.
#[derive(Clone, Copy, Debug)]
pub enum Renderer {
    /// `kustomize build --enable-helm`.
    Kustomize,
    /// `helm template`, with the chart's own values.
    Helm,
    /// The manifests in the folder and below.
    Directory,
}
