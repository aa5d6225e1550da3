//! A throwaway Kubernetes control plane on which outages are staged for real.
//!
//! This crate is internal to unwedge. It is the independent witness: which webhook is called, and
//! what is refused, is decided by a real kube-apiserver, and nothing here knows unwedge's analysis.
//!
//! - [`Binaries`] finds etcd and the Kubernetes servers; with the `fetch` feature, `Fetcher`
//!   downloads them.
//! - [`Input`] holds the objects to install, as [`Program`]s what their containers would do, and
//!   as [`Step`]s how an installer applies them. A [`Release`] leaves that to the real Helm or Argo CD.
//! - [`Drill`] stages one [`Scenario`] from start to finish, and returns a [`Report`].
//! - [`Lab`] is the running cluster, for tests that act between the steps.
//! - A [`Judge`] asks the real `kyverno` or `opa` what a policy engine makes of a request.
//! - [`random`] generates clusters and requests from a seed.
//!
//! Kubelets and webhook backends are tasks on the caller's Tokio runtime. A test that blocks, to
//! run a command for instance, needs `#[tokio::test(flavor = "multi_thread")]`.
//!
//! ```no_run
//! use std::time::Duration;
//! use unwedge_lab::{Binaries, Input, Lab, Options, Verdict};
//!
//! # async fn example(objects: Vec<serde_json::Value>) -> Result<(), unwedge_lab::Error> {
//! let binaries = Binaries::in_dir("control-plane".as_ref())?;
//! let input = Input::new(objects, "default");
//! let mut lab = Lab::start(&binaries, Options::default()).await?;
//! lab.bring_up(&input).await?;
//! lab.cold_start().await?;
//! assert_eq!(lab.settle().await?.verdict, Verdict::Deadlock);
//!
//! // Free the cluster through `lab.kubeconfig()` or `lab.client()`, then:
//! lab.wait_until_serving("gate.example.com", Duration::from_secs(60)).await?;
//! # Ok(())
//! # }
//! ```

mod api;
mod attacher;
mod audit;
mod backend;
mod binaries;
mod drill;
mod engine;
mod error;
mod fleet;
mod input;
mod installer;
mod kubelet;
mod lab;
mod object;
mod plane;
pub mod random;
mod report;
mod stage;
mod steps;
mod world;

pub use audit::{Refuser, Write};
pub use backend::Call;
pub use binaries::Binaries;
#[cfg(feature = "fetch")]
pub use binaries::fetch::{FetchError, FetchProgress, Fetcher};
pub use drill::{Drill, Scenario};
pub use engine::{Denial, Engine, Installation, Judge, Ruling};
pub use error::Error;
pub use input::{Input, Program};
pub use installer::{ArgoCd, ArgoCdPrograms, Installer, Release};
pub use lab::{Lab, Options, Progress};
pub use object::ObjectId;
pub use plane::pki::KeyAndCertificate;
pub use report::{Event, NotStaged, Outcome, Race, RefusedWrite, Report, Verdict};
pub use steps::{Operation, Step};
