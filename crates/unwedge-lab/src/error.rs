//! Why the lab could not do what it was asked.

use std::path::PathBuf;

/// A failure of the lab itself. A wedged cluster is a result, never an error.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A control-plane program is not where it should be.
    #[error("{name} is in neither {dir} nor its bin folder")]
    MissingBinary {
        /// The program's file name.
        name: &'static str,
        /// The folder that was searched.
        dir: PathBuf,
    },
    /// The API server is too old, or is no API server.
    #[error("the drill needs Kubernetes 1.20 or later, but kube-apiserver --version says {0:?}")]
    UnsupportedVersion(String),
    /// A control-plane process ended by itself.
    #[error("{name} stopped ({status}); its log ends:\n{log}")]
    ComponentDied {
        /// The program's file name.
        name: &'static str,
        /// How it ended.
        status: std::process::ExitStatus,
        /// The last lines that it wrote.
        log: String,
    },
    /// Something that had to happen did not.
    #[error("gave up waiting for {0}")]
    TimedOut(String),
    /// A request that the staging depends on failed.
    #[error("could not {action}: {reason}")]
    Request {
        /// What was tried.
        action: String,
        /// What the server or the transport said.
        reason: String,
    },
    /// The thing to take away is not one that the scenario can take.
    #[error("cannot lose {object}: {reason}")]
    CannotLose {
        /// What was named.
        object: crate::ObjectId,
        /// Why it will not do.
        reason: &'static str,
    },
    /// An upgrade was asked for, with nothing to upgrade.
    #[error("an upgrade needs the version that runs before it")]
    NoPreviousVersion,
    /// The two versions of an upgrade name different installers.
    #[error("an upgrade needs the installer that installed the version before it")]
    OtherInstaller,
    /// Argo CD was to be started where others could reach it.
    #[error("Argo CD opens ports, so it runs only in a network namespace with nothing but loopback")]
    NetworkNotPrivate,
    /// A text does not name an object.
    #[error("{0:?} is neither Kind/namespace/name nor Kind/name")]
    BadObjectId(String),
    /// A file, socket or process could not be used.
    #[error("could not {action}")]
    Io {
        /// What was tried.
        action: String,
        /// The operating system's reason.
        source: std::io::Error,
    },
    /// A key or certificate could not be made.
    #[error("could not make a certificate")]
    Certificate(#[from] rcgen::Error),
    /// A client could not be set up.
    #[error("could not set up a Kubernetes client")]
    Client(#[source] Box<kube::Error>),
}

impl Error {
    /// For `map_err`: says what was being done when the operating system refused.
    pub(crate) fn io(action: impl Into<String>) -> impl FnOnce(std::io::Error) -> Self {
        move |source| Self::Io { action: action.into(), source }
    }

    /// For `map_err`: says what a failed request was for.
    pub(crate) fn request<E: ToString>(action: impl Into<String>) -> impl FnOnce(E) -> Self {
        move |reason| Self::Request { action: action.into(), reason: reason.to_string() }
    }
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;
