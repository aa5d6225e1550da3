//! The flags that choose a live cluster, and what the commands that talk to one share.

use std::path::PathBuf;

use tokio::runtime::Runtime;
use tokio::signal::unix::{SignalKind, signal};
use unwedge_cluster::evidence::{self, Probing};
use unwedge_cluster::{Reading, Target};
use unwedge_core::check::Options;
use unwedge_core::cluster::{Input, ListFailure, Settings};
use unwedge_core::live::dry_run::Workloads;
use unwedge_core::model::KubeVersion;
use unwedge_core::words::shell_word;

use super::choices::PLATFORMS;
use super::config::Config;
use super::trial::RUNNING;
use super::{InputArgs, read_profiles};
use crate::output::{self, Status};

#[derive(Clone, Default, clap::Args)]
pub struct ClusterArgs {
    /// The kubeconfig [default: $KUBECONFIG, ~/.kube/config, or the pod's service account]
    #[arg(long, value_name = "FILE", help_heading = "Cluster")]
    pub kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context [default: the current one]
    #[arg(long, value_name = "NAME", help_heading = "Cluster")]
    pub context: Option<String>,
}

/// Which dry runs a live cluster is sent.
#[derive(Clone, Copy, Default, clap::Args)]
pub struct ProbeArgs {
    /// Send server-side dry runs, to each webhook and of each essential workload's pod; nothing is stored
    #[arg(long, help_heading = "Cluster")]
    probe: bool,
    /// Like --probe, and with the pod of every other workload too, ten in a second
    #[arg(long, help_heading = "Cluster")]
    probe_all: bool,
}

impl ProbeArgs {
    /// Whose pods are tried; none if no dry run is sent.
    pub fn workloads(self) -> Option<Workloads> {
        if self.probe_all { Some(Workloads::All) } else { self.probe.then_some(Workloads::Essential) }
    }
}

/// The flags of a command that can lay manifests over a live cluster.
#[derive(Clone, Default, clap::Args)]
pub struct OverlayArgs {
    /// Read the live cluster as what runs now, and lay PATH over it; the default namespace is the context's
    #[arg(long, group = RUNNING, help_heading = "Cluster")]
    pub cluster: bool,
    #[command(flatten)]
    pub probe: ProbeArgs,
    #[command(flatten)]
    pub connection: ClusterArgs,
}

/// The flags of a command that reads nothing but a cluster.
#[derive(Clone, clap::Args)]
pub struct LiveArgs {
    /// The server's version, in place of the detected one
    #[arg(long, value_name = "VERSION")]
    kube_version: Option<KubeVersion>,
    #[arg(long, value_name = "NAME", help = format!("The platform, in place of the detected one [{PLATFORMS}]"))]
    platform: Option<String>,
    /// Read more program or platform profiles; may be repeated
    #[arg(long, value_name = "FILE")]
    profile: Vec<PathBuf>,
    /// Read accepted findings and profiles [default: unwedge.yaml, if there is one]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    pub cluster: ClusterArgs,
}

impl ClusterArgs {
    pub fn target(&self) -> Target {
        Target { kubeconfig: self.kubeconfig.clone(), context: self.context.clone() }
    }

    /// Lists the cluster once, and looks at the evidence; with `probe`, that includes dry runs.
    pub fn read(&self, reading: Reading, probe: ProbeArgs) -> anyhow::Result<Input> {
        runtime()?.block_on(async {
            let api = self.target().connect().await?;
            let mut view = unwedge_cluster::read(&api, reading).await?;
            let probing = if probe.workloads().is_some() { Probing::All } else { Probing::Off };
            evidence::examine(&api, &mut view, probing).await;
            if let Some(workloads) = probe.workloads() {
                evidence::try_pods(&api, &mut view, workloads).await;
            }
            Ok(view.input)
        })
    }

    /// The same flags, for a command that is printed.
    pub fn words(&self) -> String {
        let kubeconfig =
            self.kubeconfig.as_ref().map(|path| ("kubeconfig", path.to_string_lossy().into_owned()));
        let flags = kubeconfig.into_iter().chain(self.context.clone().map(|name| ("context", name)));
        flags.map(|(flag, value)| format!(" --{flag}={}", shell_word(&value))).collect()
    }
}

impl OverlayArgs {
    pub fn names_a_cluster(&self) -> bool {
        self.cluster || self.connection.context.is_some() || self.connection.kubeconfig.is_some()
    }
}

impl LiveArgs {
    /// The arguments that read the snapshot in `paths`, or the live cluster if there are none.
    pub fn or_snapshot(&self, paths: &[PathBuf]) -> InputArgs {
        InputArgs {
            paths: paths.to_vec(),
            kube_version: self.kube_version,
            platform: self.platform.clone(),
            profile: self.profile.clone(),
            config: self.config.clone(),
            overlay: OverlayArgs {
                cluster: paths.is_empty(),
                probe: ProbeArgs::default(),
                connection: self.cluster.clone(),
            },
            ..InputArgs::default()
        }
    }

    pub fn resolve(&self) -> anyhow::Result<(Reading, Options)> {
        let config = Config::find(self.config.as_deref())?;
        let profiles = read_profiles(&config, &self.profile)?;
        let dependencies = super::dependencies::declared(&config, None);
        let settings = Settings {
            version: self.kube_version,
            profiles,
            dependencies,
            pod_security: config.pod_security,
            enforces_network_policies: config.enforces_network_policies,
            ..Settings::default()
        };
        let settings = settings.on_platform(self.platform.as_deref()).map_err(anyhow::Error::msg)?;
        let reading = Reading { settings, overlay: Vec::new() };
        Ok((reading, Options { accepted: config.accept, ..Options::default() }))
    }
}

/// Reports each resource that could not be listed.
pub fn completeness(input: &Input) -> Status {
    let Some(observed) = &input.observed else { return Status::Clean };
    for (resource, failure) in &observed.unread {
        if let ListFailure::Error(message) = failure {
            output::error(format_args!("cannot read {resource}: {message}"));
        }
    }
    let forbidden: Vec<String> = observed.forbidden().map(ToString::to_string).collect();
    if !forbidden.is_empty() {
        output::error(format_args!(
            "RBAC does not grant `list` on {}; deploy/rbac/reader.yaml has the role",
            forbidden.join(", ")
        ));
    }
    if observed.unread.is_empty() { Status::Clean } else { Status::Incomplete }
}

/// Two threads keep up with any API server, and each further one would hold memory of its own.
pub fn runtime() -> std::io::Result<Runtime> {
    tokio::runtime::Builder::new_multi_thread()
        .worker_threads(2)
        .thread_stack_size(crate::STACK_BYTES)
        .enable_all()
        .build()
}

/// Catches Ctrl-C, SIGTERM and a lost terminal from now on, and completes at the first.
pub fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let mut hangup = signal(SignalKind::hangup())?;
    Ok(async move {
        tokio::select! { _ = interrupt.recv() => (), _ = terminate.recv() => (), _ = hangup.recv() => () }
    })
}

/// Where rescues keep their records and backups.
pub fn state_folder(chosen: Option<&PathBuf>) -> PathBuf {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let home = variable("XDG_STATE_HOME").or_else(|| Some(variable("HOME")?.join(".local/state")));
    chosen.cloned().unwrap_or_else(|| home.unwrap_or_else(std::env::temp_dir).join("unwedge"))
}
