//! `unwedge register`: the command line of the `unwedge-register` library.

pub mod json;
mod source;
mod text;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, bail};
use clap::ValueEnum;
use unwedge_core::model::KubeVersion;
use unwedge_register::{Error, Note, Registration, Report};
use unwedge_report::plain;

use self::json::RegisterView;
use self::source::Source;
use crate::input::choices::PLATFORMS;
use crate::input::live::{ClusterArgs, runtime};
use crate::output::{self, Status};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: Source,
    /// Keep only these integrations' webhooks, and those always needed [default: the program's own settings]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    enable: Option<Vec<String>>,
    /// Say which webhooks serve an integration; may be repeated
    #[arg(long, value_name = "NAME=WEBHOOK,…", value_parser = mapping)]
    integration: Vec<(String, String)>,
    /// Label the configurations; if an item is invalid, none is used
    #[arg(long, value_name = "K:V,…", allow_hyphen_values = true)]
    webhook_labels: Option<String>,
    /// Have every webhook skip these namespaces too
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    ignored_namespaces: Vec<String>,
    #[arg(long, value_name = "NAME")]
    #[arg(help = format!("Skip this platform's namespaces [{PLATFORMS}; default: detected]"))]
    platform: Option<String>,
    /// Do not skip the platform's namespaces; exempt only what recovery needs there
    #[arg(long)]
    cover_platform_namespaces: bool,
    /// PEM certificates by which to trust the backend [default: keep the registered caBundle]
    #[arg(long, value_name = "FILE")]
    ca_bundle: Option<PathBuf>,
    /// Also remove the manifest's unneeded webhooks that someone else registered
    #[arg(long)]
    prune: bool,
    /// How long to wait for the backend before giving up on failing closed
    #[arg(long, value_name = "DURATION", default_value = "1m", value_parser = humantime::parse_duration)]
    timeout: Duration,
    /// Write nothing, and exit 1 if a webhook is missing, is left over, or cannot be called
    #[arg(long, conflicts_with_all = ["remove", "dry_run"])]
    verify: bool,
    /// Unregister what unwedge registered
    #[arg(long, conflicts_with = "dry_run")]
    remove: bool,
    /// Write nothing, and show the result
    #[arg(long, value_enum, value_name = "WHERE", num_args = 0..=1, require_equals = true, default_missing_value = "client")]
    dry_run: Option<DryRun>,
    /// The format of the result
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Format,
    /// The server's version for --dry-run, such as 1.30 [default: the newest known]
    #[arg(long, value_name = "VERSION")]
    kube_version: Option<String>,
    /// The namespace of objects that name none
    #[arg(short, long)]
    namespace: Option<String>,
    /// Read more program or platform profiles; may be repeated
    #[arg(long, value_name = "FILE")]
    profile: Vec<PathBuf>,
    #[command(flatten)]
    cluster: ClusterArgs,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum DryRun {
    /// From the manifest alone, with no cluster
    Client,
    /// Against the cluster
    Server,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
enum Format {
    #[default]
    Text,
    Yaml,
    Json,
}

fn mapping(text: &str) -> Result<(String, String), String> {
    let parts = text.split_once('=').filter(|(name, webhooks)| !name.is_empty() && !webhooks.is_empty());
    parts.map(|(name, webhooks)| (name.into(), webhooks.into())).ok_or("expected NAME=WEBHOOK,…".into())
}

pub fn run(args: &Args) -> anyhow::Result<Status> {
    if args.output == Format::Yaml && (args.verify || args.remove) {
        bail!("-o yaml prints what is registered, so it goes with neither --verify nor --remove");
    }
    tracing_subscriber::fmt().with_writer(std::io::stderr).without_time().with_target(false).init();
    let registration = args.registration()?;
    let in_file = || args.source.path.display().to_string();
    let has_work = registration.has_configurations().with_context(in_file)?;
    if !has_work && (args.verify || args.remove) {
        bail!(
            "the program in {} registers its own webhooks, so unwedge has none to verify or remove",
            in_file()
        );
    }
    let result = if args.dry_run == Some(DryRun::Client) || !has_work {
        registration.render()
    } else {
        runtime()?.block_on(args.act(&registration))?
    };
    let report = match result {
        Err(ref refusal @ Error::Deadlock { ref reasons, .. }) => {
            output::error(refusal);
            if args.output == Format::Json {
                output::json(&RegisterView::new(&Report::default(), reasons))?;
            }
            return Ok(Status::Findings);
        }
        result => result?,
    };
    args.print(&report)?;
    if report.notes.iter().any(|note| matches!(note, Note::Unsupported(_))) {
        return Ok(Status::Incomplete);
    }
    Ok(if args.verify && !report.differences.is_empty() { Status::Findings } else { Status::Clean })
}

impl Args {
    fn registration(&self) -> anyhow::Result<Registration> {
        let read =
            |path: &Path| unwedge_manifest::read_text(path).with_context(|| path.display().to_string());
        let namespace = self.namespace.as_deref().unwrap_or("default");
        let mut registration =
            Registration::from_yaml(&self.source.read(namespace, self.version_to_render_for()?)?)
                .namespace(namespace)
                .webhook_labels(self.webhook_labels.as_deref().unwrap_or_default())
                .ignored_namespaces(&self.ignored_namespaces)
                .skip_platform_namespaces(!self.cover_platform_namespaces)
                .prune(self.prune)
                .timeout(self.timeout);
        if let Some(names) = &self.enable {
            registration = registration.enable(names);
        }
        if let Some(name) = &self.platform {
            registration = registration.platform(name);
        }
        if let Some(version) = &self.kube_version {
            registration = registration.kube_version(version);
        }
        if let Some(file) = &self.ca_bundle {
            registration = registration.ca_bundle(read(file)?);
        }
        for (name, webhooks) in &self.integration {
            registration = registration.integration(name, webhooks.split(','));
        }
        self.profile.iter().try_fold(registration, |registration, file| Ok(registration.profile(read(file)?)))
    }

    /// A chart may give other webhooks for another version, so it is told the server's.
    fn version_to_render_for(&self) -> anyhow::Result<Option<KubeVersion>> {
        let version = match &self.kube_version {
            _ if !self.source.is_rendered() => return Ok(None),
            _ if self.dry_run != Some(DryRun::Client) => {
                let asking = async { self.cluster.target().connect().await?.get("/version").await };
                runtime()?.block_on(asking)?["gitVersion"].str().to_owned()
            }
            Some(version) => version.clone(),
            None => return Ok(None),
        };
        version.parse().map(Some).map_err(anyhow::Error::msg)
    }

    fn print(&self, report: &Report) -> std::io::Result<()> {
        let settings = text::program_settings(report);
        match self.output {
            Format::Text if self.verify => output::styled(&plain(&text::verdict(report))),
            Format::Text => {
                output::styled(&plain(&(text::summary(report, self.dry_run.is_some()) + &settings)))
            }
            Format::Yaml => output::raw(&(text::as_comments(&settings) + &report.yaml)),
            Format::Json => output::json(&RegisterView::new(report, &[])),
        }
    }

    /// The outer error is about the connection, the inner one about the registration.
    async fn act(&self, registration: &Registration) -> anyhow::Result<Result<Report, Error>> {
        let api = self.cluster.target().connect().await?;
        let client = api.client();
        let result = match self.dry_run {
            _ if self.verify => registration.verify(&client).await,
            _ if self.remove => registration.remove(&client).await,
            Some(_) => registration.preview(&client).await,
            None => registration.apply(&client).await,
        };
        match result {
            Err(error @ Error::Cluster { .. }) => Err(error).context(api.server().to_owned()),
            result => Ok(result),
        }
    }
}
