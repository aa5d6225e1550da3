//! Turns the flags that `check`, `explain`, `fix` and `drill` share into something to analyse.

mod base;
pub mod blame;
pub mod chart;
pub mod choices;
mod clusters;
pub mod config;
mod copies;
mod dependencies;
pub mod live;
mod previous;
mod render;
pub mod trial;
mod trust;
pub mod twin;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, anyhow, bail, ensure};
use unwedge_cluster::{Reading, snapshot};
use unwedge_core::Analysis;
use unwedge_core::check::Options;
use unwedge_core::cluster::{Input, Installer, Settings};
use unwedge_core::finding::{Coverage, Reason, Report};
use unwedge_core::model::{KubeVersion, Object, ObjectId, Origin, Place};
use unwedge_core::profile::Profiles;
use unwedge_core::value::yaml::Detail;
use unwedge_core::value::{FieldError, Value};
use unwedge_core::words::one_line;
use unwedge_manifest::{Loader, Manifests, Source, served_by};

use self::base::Base;
use self::choices::{PLATFORMS, one_of};
use self::config::Config;
use self::copies::Shadowed;
use self::live::OverlayArgs;
use self::render::RenderArgs;
use self::trial::TrialArgs;
use crate::output::{self, Status};

/// The flags that say how to read manifests. A command that also offers `trial` or `overlay` fills those in.
#[derive(Clone, Default, clap::Args)]
pub struct InputArgs {
    /// Files, folders, charts and kustomizations, or - for standard input
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// The namespace of objects that name none [default: default]
    #[arg(short, long)]
    pub namespace: Option<String>,
    /// The server's version, such as 1.30 [default: the newest known]
    #[arg(long, value_name = "VERSION")]
    pub kube_version: Option<KubeVersion>,
    #[arg(long, value_name = "NAME")]
    #[arg(help = format!("The platform, whose system workloads are added [{PLATFORMS}; default: each is tried]"))]
    pub platform: Option<String>,
    /// The tool whose order an install follows
    #[arg(long, value_name = "TOOL", value_parser = one_of(Installer::ALL))]
    pub installer: Option<Installer>,
    /// Read more program or platform profiles; may be repeated
    #[arg(long, value_name = "FILE")]
    pub profile: Vec<PathBuf>,
    /// Read accepted findings and namespace labels [default: unwedge.yaml, if there is one]
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    #[command(flatten)]
    pub render: RenderArgs,
    #[arg(skip)]
    pub trial: TrialArgs,
    #[arg(skip)]
    pub overlay: OverlayArgs,
}

/// Something to analyse.
pub struct Loaded {
    pub input: Input,
    pub options: Options,
    /// The text that it came from.
    pub manifests: Manifests,
    /// `Incomplete` if something had to be left out, which has been reported.
    pub status: Status,
    /// Whether a chart was rendered into `default` only because no namespace was given.
    pub guesses_namespace: bool,
    pub base: Base,
    shadowed: Vec<Shadowed>,
}

impl Loaded {
    /// Checks `input`, which is what was loaded or an edit of it, with the copies that it does not hold.
    pub fn check(&self, input: &Input, mut options: Options) -> anyhow::Result<Report> {
        let copies = copies::that_matter(&self.shadowed, input, &options, &self.manifests.sources);
        options.coverage.unread.extend(copies);
        Analysis::new(input).check(&options).map_err(anyhow::Error::msg)
    }

    /// Refuses a `--lose` or a `--scenario` that this input does not allow.
    pub fn check_selection(&self) -> anyhow::Result<()> {
        let selection = &self.options.selection;
        if selection.lose.is_none() && selection.named.is_empty() {
            return Ok(());
        }
        selection.check(Analysis::new(&self.input).cluster()).map_err(anyhow::Error::msg)
    }

    /// For a command that has no findings to say it with.
    pub fn note_what_is_not_rendered(&self) {
        note_unread(&self.manifests);
    }
}

fn note_unread(manifests: &Manifests) {
    for unread in &manifests.coverage.unread {
        output::log(one_line(&format!("note: left out: {unread}")));
    }
}

impl InputArgs {
    pub fn load(&self) -> anyhow::Result<Loaded> {
        self.load_with(Detail::Relevant)
    }

    pub fn load_with(&self, detail: Detail) -> anyhow::Result<Loaded> {
        if let Some(cluster) = self.chosen_cluster()? {
            return cluster.load_with(detail);
        }
        let config = self.read_config(self.config.as_deref())?;
        self.check_named(self.render.chart.values.iter().chain(&self.profile))?;
        self.note_empty_files();
        // A schema that has changed is a write too.
        let detail =
            if self.trial.from.is_empty() && self.trial.base.is_none() { detail } else { Detail::Whole };
        let loaded = self.load_as(&config, detail)?;
        // Only now is it known what the live cluster serves, which its charts would ask it.
        let has_charts = loaded.options.coverage.extent.releases.total > 0
            || loaded.manifests.sources.all.iter().any(Source::is_from_chart);
        let loaded = if self.overlay.cluster && has_charts && self.paths.iter().all(|path| path != "-") {
            let mut again = Self { kube_version: loaded.input.settings.version, ..self.clone() };
            let live = loaded.input.objects.iter().filter(|object| object.origin == Origin::Cluster);
            again.render.chart.api_versions.extend(live.flat_map(|object| served_by(&object.body)));
            again.load_as(&config, detail)?
        } else {
            loaded
        };
        loaded.manifests.problems.iter().for_each(output::error);
        let loaded = self.with_base(self.with_previous(loaded, &config)?)?;
        let of_names = dependencies::check_names(&loaded, &config)?;
        Ok(Loaded { status: loaded.status.max(live::completeness(&loaded.input)).max(of_names), ..loaded })
    }

    /// An export that fails leaves an empty file, and the rest may pass without what that should have held.
    fn note_empty_files(&self) {
        let named =
            self.paths.iter().chain(&self.trial.from).chain(&self.render.chart.values).chain(&self.config);
        for file in named.filter(|file| file.metadata().is_ok_and(|it| it.is_file() && it.len() == 0)) {
            output::log(one_line(&format!("note: {} is empty", file.display())));
        }
    }

    /// The PATHs, with nothing that they replace.
    pub fn load_alone(&self, detail: Detail) -> anyhow::Result<Loaded> {
        self.check_named(self.render.chart.values.iter().chain(&self.profile))?;
        self.load_as(&self.read_config(self.config.as_deref())?, detail)
    }

    fn load_as(&self, config: &Config, detail: Detail) -> anyhow::Result<Loaded> {
        let mut manifests = self.manifests(config, detail)?;
        let objects = self.render.check(&manifests).and_then(|()| self.objects(&manifests));
        let objects = objects.inspect_err(|_| manifests.problems.iter().for_each(output::error))?;
        let installer = self.installer.or(implied_installer(&manifests, &objects));
        let mut releases = manifests.releases(&objects);
        // A GitOps object says itself how it is installed, unless a stream or a backup is applied in its place.
        let is_gitops = releases.iter().any(|it| it.owner.is_some())
            && !matches!(self.installer, Some(Installer::Kubectl | Installer::Velero));
        if installer.is_some() && !is_gitops {
            releases.clear();
        }
        let own = self.settings(config)?;
        let has_gaps = |coverage: &Coverage| {
            coverage.unread.iter().any(|it| it.reason != Reason::OtherCluster)
                || coverage.extent.excluded.values().any(|matches| !matches.is_empty())
        };
        let has_unread_parts = !manifests.problems.is_empty() || has_gaps(&manifests.coverage);
        manifests.coverage.set_harmless_aside(|group, kind| {
            unwedge_core::reads::is_workload_or_gate(&own.profiles, group, kind)
        });
        // With nothing left out, the user's word outranks a script that may install more.
        let is_whole =
            config.whole == Some(true) && manifests.problems.is_empty() && !has_gaps(&manifests.coverage);
        let settings = Settings {
            installer,
            is_installer_stated: self.installer.is_some(),
            releases,
            is_declared_whole: is_whole,
            has_unread_parts,
            has_unread_installer: manifests.has_unread_installer && !is_whole,
            may_be_seeded: if is_whole { Vec::new() } else { manifests.may_be_seeded.clone() },
            seeded: seeded(config, &objects),
            helm_waits: self.render.wait,
            ..manifests.with_installation(&objects, own)
        };
        let selection = self.trial.selection();
        let shadowed = copies::shadowed(&objects, &manifests.sources);
        let mut input = Input::new(objects, settings);
        if manifests.has_stand_ins() {
            let unknown = manifests.unknown_in(Analysis::new(&input).cluster());
            manifests.coverage.unread.extend(unknown);
        }
        if self.overlay.cluster {
            let settings = Settings { releases: Vec::new(), ..input.settings };
            input = self
                .overlay
                .connection
                .read(Reading { settings, overlay: input.objects }, self.overlay.probe)?;
        } else {
            ensure!(
                self.overlay.probe.workloads().is_none(),
                "--probe needs a live cluster: give no PATH, or --cluster"
            );
            snapshot::recognise(&mut input).map_err(anyhow::Error::msg)?;
        }
        Ok(Loaded {
            input,
            options: Options {
                selection,
                accepted: config.accept.clone(),
                coverage: manifests.coverage.clone(),
                ..Options::default()
            },
            status: if manifests.problems.is_empty() { Status::Clean } else { Status::Incomplete },
            guesses_namespace: manifests.charts > 0 && self.namespace.is_none() && !self.overlay.cluster,
            base: Base::default(),
            shadowed,
            manifests,
        })
    }

    fn manifests(&self, config: &Config, detail: Detail) -> anyhow::Result<Manifests> {
        let namespace = match &self.namespace {
            Some(namespace) => namespace.clone(),
            None if self.overlay.cluster => self.overlay.connection.target().namespace()?,
            None => "default".into(),
        };
        let mut loader = Loader::new(&namespace, detail);
        loader.rendering = self.render.options(config, self.kube_version);
        loader.rendering.replaces_another =
            !self.trial.from.is_empty() || self.trial.base.is_some() || self.overlay.cluster;
        loader.exclusions = self.render.exclusions(config, &self.paths)?;
        loader.bounds = self.allowed()?;
        config
            .repositories
            .values()
            .chain(config.charts.values())
            .for_each(|folder| loader.bounds.allow(folder));
        self.paths.iter().for_each(|path| loader.add_path(path));
        let manifests = loader.finish();
        output::secrets::hide(manifests.secret_words.clone());
        Ok(manifests)
    }

    fn objects(&self, manifests: &Manifests) -> anyhow::Result<Vec<Arc<Object>>> {
        let objects = manifests.objects().map_err(|problems| {
            problems.iter().for_each(output::error);
            anyhow!("an API server would refuse this input, so it was not analysed")
        })?;
        if self.paths.is_empty() {
            ensure!(
                self.overlay.cluster,
                "no Kubernetes object could be read from the command line: give a PATH"
            );
        } else if objects.is_empty() {
            note_unread(manifests);
            let paths: Vec<String> = self.paths.iter().map(|path| path.display().to_string()).collect();
            bail!("no Kubernetes object could be read from {}", paths.join(", "));
        }
        Ok(objects)
    }

    fn settings(&self, config: &Config) -> anyhow::Result<Settings> {
        let settings = Settings {
            version: self.kube_version,
            node_pools: config.node_pools.clone(),
            pod_security: config.pod_security.clone(),
            enforces_network_policies: config.enforces_network_policies,
            namespace_labels: config.namespace_labels(),
            dependencies: dependencies::declared(config, self.render.cluster_name.as_deref()),
            profiles: read_profiles(config, &self.profile)?,
            ..Settings::default()
        };
        settings.on_platform(self.platform.as_deref()).map_err(anyhow::Error::msg)
    }
}

/// The config names no API group, so an object of the input stands for its namesake.
fn seeded(config: &Config, objects: &[Arc<Object>]) -> Vec<ObjectId> {
    let with_group = |id: ObjectId| {
        let is_it =
            |own: &&ObjectId| own.kind == id.kind && own.namespace == id.namespace && own.name == id.name;
        objects.iter().map(|object| &object.id).find(is_it).cloned().unwrap_or(id.clone())
    };
    config.seeded.iter().filter_map(|name| name.parse().ok()).map(with_group).collect()
}

/// The order of an install is known for one chart, and for one stream unless that is a server's dump.
fn implied_installer(manifests: &Manifests, objects: &[Arc<Object>]) -> Option<Installer> {
    if manifests.is_one_chart() {
        return Some(Installer::Helm);
    }
    let is_dump = objects.iter().any(|object| object.is_from_server());
    (manifests.sources.all.len() == 1 && !is_dump).then_some(Installer::Kubectl)
}

/// The built-in profiles, and those in `config` and in `files`.
pub fn read_profiles(config: &Config, files: &[PathBuf]) -> anyhow::Result<Profiles> {
    let mut profiles = Profiles::built_in();
    for file in config.profiles.iter().chain(files) {
        let mut is_empty = true;
        let add = |document: &Value| {
            is_empty = false;
            profiles.add(document)
        };
        each_document(file, add).context("a profile is invalid")?;
        // An export that fails leaves such a file, and what its profile would have said may be the deadlock.
        ensure!(
            !is_empty,
            one_line(&format!("{} holds no profile; write one, or leave the file out", file.display()))
        );
    }
    for (at, image) in config.images.iter().enumerate() {
        let invalid =
            |why| anyhow!(one_line(&format!("the config file is invalid: images[{at}].program: {why}")));
        profiles.add_image(image.clone()).map_err(invalid)?;
    }
    Ok(profiles)
}

/// Hands each document of one of unwedge's own files to `read`, and gives its errors a line.
pub fn each_document(
    file: &Path,
    mut read: impl FnMut(&Value) -> Result<(), FieldError>,
) -> anyhow::Result<()> {
    let (sources, documents) = unwedge_manifest::read_documents(file)?;
    documents.into_iter().try_for_each(|(body, document)| {
        read(&body).map_err(|error| {
            let origin = Origin::File(Place { source: 0, document, within: Default::default() });
            let place = sources
                .locate(&origin, &error.path)
                .map_or(file.display().to_string(), |location| location.to_string());
            anyhow!(one_line(&format!("{place}: {error}")))
        })
    })
}
