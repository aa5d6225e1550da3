//! What an installer would do.

use std::path::PathBuf;

use unwedge_core::cluster::{self, Installer};
use unwedge_core::value::{Path, Value};

use super::Amendment;
use super::substitute::Variables;
use crate::folder::LeftOut;
use crate::helm::release::Release;
use crate::overlay::Overlay;
use crate::unread::Obstacle;

#[derive(Default)]
pub(crate) struct Plan {
    pub jobs: Vec<Job>,
    /// How its objects are applied, and what they wait for.
    pub order: cluster::Release,
    /// The Namespace that it creates, unless that is there.
    pub namespace: Option<Value>,
    /// Folders of which nothing else is installed, besides those that its jobs read.
    pub folders: Vec<PathBuf>,
    /// What its controller does to each object that the jobs give.
    pub amendment: Option<Amendment>,
    /// What it asks for and the jobs do not follow.
    pub gap: Option<Obstacle>,
}

impl Plan {
    pub fn new(installer: Installer, jobs: Vec<Job>) -> Self {
        Self { jobs, order: cluster::Release { installer, ..Default::default() }, ..Self::default() }
    }
}

/// One run of a tool, or one thing to add without any. Objects that name no namespace go to `namespace`.
pub(crate) enum Job {
    Chart(Box<Release>),
    Kustomize {
        overlay: Box<Overlay>,
        namespace: String,
        variables: Option<Variables>,
    },
    Files {
        folder: PathBuf,
        files: Vec<PathBuf>,
        namespace: String,
    },
    /// Manifests that are made already; out of the `template` in the owner, if there is one.
    Text {
        text: String,
        namespace: String,
        template: Option<Path>,
    },
    Bootstrap(Box<Step>),
    LeaveOut(LeftOut),
}

/// A release that a person installs, before any controller runs.
#[derive(Clone, Debug)]
pub(crate) struct Step {
    pub name: String,
    pub namespace: String,
    /// The keys of the steps that come before it.
    pub needs: Vec<String>,
    /// Whether those after it wait for its workloads.
    pub waits: bool,
    pub stores_only_definitions: bool,
    /// The files and folders that are given to kubectl before or after it.
    pub applied_by_hooks: Vec<PathBuf>,
    /// The file that it is written in, which another may include.
    pub file: PathBuf,
    /// Where it, or what includes it, is written.
    pub field: Path,
    /// It is asked for only if no controller takes the release over.
    pub content: Result<Content, Obstacle>,
}

/// What a step installs.
#[derive(Clone, Debug)]
pub(crate) enum Content {
    Chart(Box<Release>),
    /// What its own tool has rendered out of `chart`.
    Rendered {
        text: String,
        chart: PathBuf,
    },
}

impl Step {
    pub fn new(name: &str, namespace: &str, content: Result<Content, Obstacle>) -> Self {
        Self {
            name: name.to_owned(),
            namespace: namespace.to_owned(),
            needs: Vec::new(),
            waits: false,
            stores_only_definitions: false,
            applied_by_hooks: Vec::new(),
            file: PathBuf::new(),
            field: Path::default(),
            content,
        }
    }

    /// Its chart, if that may be on this machine.
    pub fn local_chart(&self) -> Option<&PathBuf> {
        match self.content.as_ref().ok()? {
            Content::Chart(release) => release.local_chart(),
            Content::Rendered { chart, .. } => Some(chart),
        }
    }

    /// Its `namespace/name`.
    pub fn key(&self) -> String {
        format!("{}/{}", self.namespace, self.name)
    }
}

impl From<Release> for Job {
    fn from(release: Release) -> Self {
        Self::Chart(Box::new(release))
    }
}
