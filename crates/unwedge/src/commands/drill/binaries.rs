//! Finds or fetches the control plane that the flags ask for, Helm, and the programs of policy engines.

use std::path::PathBuf;

use anyhow::ensure;
use indicatif::{ProgressBar, ProgressStyle};
use unwedge_core::cluster::Input;
use unwedge_core::model::KubeVersion;
use unwedge_lab::{Binaries, Engine, FetchError, FetchProgress, Fetcher};

use super::Args;
use crate::output;

pub(super) fn find(args: &Args, input: &Input) -> anyhow::Result<Binaries> {
    // The flag or the config file asks for a version. A snapshot only records one, which no channel may have.
    let wanted = if input.observed.is_some() { args.manifests.kube_version } else { input.settings.version };
    let Some(dir) = &args.control_plane else {
        return newest_up_to(&args.channel, wanted);
    };
    let binaries = Binaries::in_dir(dir)?;
    if let Some(wanted) = wanted {
        ensure!(
            u32::from(wanted.0) == binaries.minor(),
            "Kubernetes {wanted} is asked for, but the kube-apiserver in {} is {}",
            dir.display(),
            binaries.version(),
        );
    }
    Ok(binaries)
}

/// The `helm` on PATH, which has also rendered the chart. A stream may have been rendered elsewhere.
pub(super) fn helm(args: &Args) -> anyhow::Result<PathBuf> {
    let folders = std::env::var_os("PATH").unwrap_or_default();
    let on_path = std::env::split_paths(&folders)
        .filter(|it| it.is_absolute())
        .map(|it| it.join("helm"))
        .find(|it| it.is_file());
    let fetch = || Ok(Fetcher::new(&args.channel)?.package("kubernetes-helm", None, &|_| ())?.join("helm"));
    on_path.map_or_else(fetch, Ok)
}

/// Always the channel's, since the lab reads the output of one series.
pub(super) fn judge(args: &Args, engine: Engine) -> anyhow::Result<PathBuf> {
    let show = |progress: FetchProgress<'_>| {
        if let FetchProgress::Index = progress {
            output::log(format_args!("fetching {}, which decides on the input's policies", engine.program()));
        }
    };
    Ok(Fetcher::new(&args.channel)?.judge_of(engine, &show)?)
}

/// A version that the channel does not have yet is stood in for by its newest.
fn newest_up_to(channel: &str, wanted: Option<KubeVersion>) -> anyhow::Result<Binaries> {
    let checked = wanted.unwrap_or(KubeVersion::NEWEST);
    let binaries = match fetch(channel, wanted.map(|version| version.to_string()).as_deref()) {
        Err(error) if matches!(error.downcast_ref(), Some(FetchError::Unavailable { .. })) => {
            fetch(channel, None).ok().filter(|newest| newest.minor() < checked.0.into()).ok_or(error)?
        }
        fetched => fetched?,
    };
    if binaries.minor() < checked.0.into() {
        let version = binaries.version();
        output::log(format_args!(
            "note: `check` is for Kubernetes {checked}, but the newest server at hand is {version}; the drill and its prediction are for that"
        ));
    }
    Ok(binaries)
}

fn fetch(channel: &str, series: Option<&str>) -> anyhow::Result<Binaries> {
    // The bar draws nothing unless stderr is a terminal.
    let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes}")?;
    let bar = ProgressBar::no_length().with_style(style);
    let show = |progress: FetchProgress<'_>| match progress {
        FetchProgress::Index => {
            output::log("looking the control plane up in the channel; what is fetched is cached")
        }
        FetchProgress::Downloading { file, done, total } => {
            bar.set_message(file.to_owned());
            bar.set_length(total);
            bar.set_position(done);
        }
        FetchProgress::Unpacking(file) => {
            bar.suspend(|| output::log(format_args!("{file}: checksum verified")))
        }
    };
    let fetched = Fetcher::new(channel).and_then(|fetcher| fetcher.control_plane(series, &show));
    bar.finish_and_clear();
    Ok(fetched?)
}
