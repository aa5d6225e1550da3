//! The real Helm and the real Argo CD, set to work on the lab's cluster.

mod argocd;
mod helm;
pub(crate) mod relay;

use std::collections::BTreeSet;
use std::path::PathBuf;

pub use argocd::{ArgoCd, ArgoCdPrograms};
use serde_json::Value;

use self::helm::Helm;
use self::relay::Relay;
use crate::Lab;
use crate::error::Result;

/// Objects that a real installer is given. It alone decides what to apply when, and what to wait for or delete.
#[derive(Clone, Debug)]
pub struct Release {
    /// Who installs them.
    pub installer: Installer,
    /// Helm's `--namespace`, or the Application's destination.
    pub namespace: String,
    /// The objects, with the hooks of every occasion.
    pub objects: Vec<Value>,
}

/// A real installer, and how it is told to go about its work.
#[derive(Clone, Debug)]
pub enum Installer {
    /// `helm install` or `helm upgrade`.
    Helm {
        /// The `helm` program.
        program: PathBuf,
        /// Whether it gets `--wait`.
        waits: bool,
        /// The names of the CustomResourceDefinitions that are in the chart's `crds` folder.
        crds: BTreeSet<String>,
    },
    /// An automated sync of a Git folder. It runs only in a network namespace: see [`ArgoCd::start`].
    ArgoCd {
        /// Its programs.
        programs: ArgoCdPrograms,
        /// The Application's `syncPolicy`.
        sync_policy: Value,
    },
}

/// What Helm is told to do. To Argo CD, each is a sync.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Task {
    Install,
    Upgrade,
    UpgradeWithoutHooks,
}

/// How one run of an installer has ended.
#[derive(Debug, PartialEq)]
pub(crate) enum Ending {
    Succeeded,
    /// With the installer's own words.
    Failed(String),
}

/// An installer that is ready to run, any number of times.
pub(crate) enum Running {
    Helm(Box<Helm>),
    ArgoCd(Box<ArgoCd>),
}

impl Running {
    /// The installer reaches the API server through `relay`.
    pub(crate) async fn start(lab: &Lab, installer: &Installer, relay: &Relay) -> Result<Self> {
        Ok(match installer {
            Installer::Helm { .. } => Self::Helm(Box::new(Helm::new(lab, &relay.kubeconfig))),
            Installer::ArgoCd { programs, .. } => {
                let mut argo_cd = ArgoCd::start_with(lab, programs, &relay.kubeconfig).await?;
                argo_cd.start_controller(installer).await?;
                Self::ArgoCd(Box::new(argo_cd))
            }
        })
    }

    /// Begins a run.
    pub(crate) async fn begin(&mut self, release: &Release, task: Task) -> Result<()> {
        match self {
            Self::Helm(helm) => helm.begin(release, task),
            Self::ArgoCd(argo_cd) => argo_cd.begin(release).await,
        }
    }

    /// How the run has ended, if it has.
    pub(crate) async fn ending(&mut self) -> Result<Option<Ending>> {
        match self {
            Self::Helm(helm) => helm.ending().await,
            Self::ArgoCd(argo_cd) => argo_cd.ending().await,
        }
    }

    /// How often Argo CD has looked at the cluster anew. Helm watches it, and so is never behind.
    pub(crate) fn refreshes(&self) -> Option<usize> {
        match self {
            Self::Helm(_) => None,
            Self::ArgoCd(argo_cd) => Some(argo_cd.refreshes),
        }
    }

    /// What Argo CD says that its sync waits for. Helm says nothing.
    pub(crate) fn awaited(&self) -> Option<&str> {
        match self {
            Self::Helm(_) => None,
            Self::ArgoCd(argo_cd) => argo_cd.awaited.as_deref(),
        }
    }

    pub(crate) fn name(&self) -> &'static str {
        match self {
            Self::Helm(_) => "Helm",
            Self::ArgoCd(_) => "Argo CD",
        }
    }
}
