//! The files that a source gives to Helm, from its chart or from a source with a `ref`.
//!
//! `getResolvedValueFiles` in <https://github.com/argoproj/argo-cd/blob/v3.4.3/reposerver/repository/repository.go>

use std::path::{Path as FilePath, PathBuf};

use super::application::{filled, refusal};
use super::pattern::PathPattern;
use super::source::Source;
use crate::bounds::{cleaned, from_root};
use crate::download::RemoteChart;
use crate::helm::release::{ChartSource, Release};
use crate::helm::values::Layer;
use crate::installer::checkout::{Checkout, Pin};
use crate::installer::context::is_true;
use crate::read::read_text;
use crate::tool::RenderError;
use crate::unread::Obstacle;

/// The signs that make a name a pattern.
const WILDCARDS: [char; 3] = ['*', '?', '['];

pub(super) enum ChartPlace<'a> {
    /// A folder of this checkout.
    Local(&'a Checkout, &'a FilePath),
    Remote(RemoteChart),
}

impl ChartPlace<'_> {
    pub fn source(&self) -> ChartSource {
        match self {
            Self::Local(_, folder) => ChartSource::Local(folder.to_path_buf()),
            Self::Remote(chart) => ChartSource::Remote(chart.clone()),
        }
    }
}

/// Where a name is looked for.
enum Start {
    /// From this folder of a checkout.
    Folder(Checkout, PathBuf),
    DownloadedChart,
}

#[derive(PartialEq)]
enum File {
    OnDisk(PathBuf),
    InDownloadedChart(PathBuf),
}

/// The layers of `valueFiles`.
pub(super) fn layers(source: &Source<'_>, chart: &ChartPlace<'_>) -> Result<Vec<Layer>, RenderError> {
    let may_be_absent = is_true(&source.body["helm"]["ignoreMissingValueFiles"]);
    let (mut all, mut named) = (Vec::new(), Vec::new());
    for written in source.body["helm"]["valueFiles"].items() {
        let (start, name) = locate(source, written.str(), chart)?;
        if name.contains(WILDCARDS) {
            let matches = matching(source, &start, &name, chart)?;
            if matches.is_empty() && !may_be_absent {
                return Err(refusal(format_args!("no file of values matches {name:?}")).into());
            }
            all.extend(matches);
            continue;
        }
        match file(&start, &name) {
            Ok(file) => {
                named.push(all.len());
                all.push(file);
            }
            Err(_) if may_be_absent && is_missing(&start, &name) => {}
            Err(obstacle) => return Err(obstacle.into()),
        }
    }
    let mut layers = Vec::new();
    for (at, file) in all.iter().enumerate() {
        // A file counts once: where it is first named, or else where a pattern first matches it.
        let first_named = named.iter().copied().find(|other| all[*other] == *file);
        if first_named.or_else(|| all.iter().position(|other| other == file)) == Some(at) {
            layers.push(match file {
                File::OnDisk(path) => Layer::file(path).map_err(Obstacle::values)?,
                File::InDownloadedChart(name) => Layer::in_chart(&name.to_string_lossy(), may_be_absent),
            });
        }
    }
    Ok(layers)
}

/// The text of the file that one of `fileParameters` names.
pub(super) fn text(
    source: &Source<'_>,
    written: &str,
    chart: &ChartPlace<'_>,
) -> Result<String, RenderError> {
    let (start, name) = locate(source, written, chart)?;
    match file(&start, &name)? {
        File::OnDisk(path) => Ok(read_text(&path)?),
        File::InDownloadedChart(_) => {
            Err(Obstacle::unsupported("its `fileParameters` are inside a downloaded chart").into())
        }
    }
}

/// Where to look for a file as it is written, and under which name.
fn locate(source: &Source<'_>, written: &str, chart: &ChartPlace<'_>) -> Result<(Start, String), Obstacle> {
    // Among several sources, a `$` at the start is always a ref and never a variable.
    if let Some(lent) = written.strip_prefix('$').filter(|_| !source.application.listed_sources().is_empty())
    {
        let (reference, name) = lent.split_once('/').unwrap_or((lent, ""));
        let name = source.with_environment(name);
        let checkout = lender(source, reference, &name)?;
        let root = checkout.0.clone();
        return Ok((Start::Folder(checkout, root), name));
    }
    let name = source.with_environment(written);
    if name.contains("://") {
        return Err(Obstacle::values("a file of its values is at an address, where it is not read"));
    }
    let start = match chart {
        ChartPlace::Local(checkout, folder) => {
            Start::Folder(Checkout(checkout.0.clone()), folder.to_path_buf())
        }
        ChartPlace::Remote(_) => Start::DownloadedChart,
    };
    Ok((start, name))
}

/// The checkout of the source with this ref, in which `path` is wanted.
fn lender(source: &Source<'_>, reference: &str, path: &str) -> Result<Checkout, Obstacle> {
    let lender = source.application.listed_sources().iter().find(|it| it["ref"].str() == reference);
    let lender = lender.ok_or_else(|| Obstacle::source(format!("no source has the ref {reference:?}")))?;
    if filled(&lender["chart"]).is_some() {
        return Err(refusal(format_args!("it takes a file from {reference:?}, which is a chart")));
    }
    let top = path.split('/').find(|it| !it.is_empty()).unwrap_or_default();
    let (address, pin) = (lender["repoURL"].as_str(), Pin::of_argo_cd(lender["targetRevision"].str()));
    let find = |path: &str| Checkout::at_pin(source.application.context, address, path, pin);
    find(path).or_else(|error| find(top).or_else(|_| find("")).map_err(|_| error))
}

fn file(start: &Start, name: &str) -> Result<File, Obstacle> {
    match start {
        Start::Folder(checkout, folder) => checkout.beside(folder, name).map(File::OnDisk),
        Start::DownloadedChart => Ok(File::InDownloadedChart(from_root(name))),
    }
}

/// Whether nothing is at `name`, as opposed to its leading out of the checkout.
fn is_missing(start: &Start, name: &str) -> bool {
    let Start::Folder(checkout, folder) = start else { return false };
    let from = if name.starts_with('/') { &checkout.0 } else { folder };
    let path = cleaned(&from.join(name.trim_start_matches('/')));
    path.starts_with(&checkout.0) && path.symlink_metadata().is_err()
}

fn matching(
    source: &Source<'_>,
    start: &Start,
    pattern: &str,
    chart: &ChartPlace<'_>,
) -> Result<Vec<File>, RenderError> {
    let Start::Folder(checkout, folder) = start else {
        let context = source.application.context;
        let release =
            Release { has_secrets: context.has_secrets.get(), ..context.release(chart.source(), "", "") };
        let names = PathPattern::new(pattern)?.select(context.workshop.prepare(release)?.chart.files.keys());
        return Ok(names.into_iter().map(|name| File::InDownloadedChart(name.into())).collect());
    };
    let plain =
        pattern.split(|letter| letter == '{' || WILDCARDS.contains(&letter)).next().unwrap_or_default();
    let (top, rest) = pattern.split_at(plain.rfind('/').map_or(0, |at| at + 1));
    if is_missing(start, top) {
        return Ok(Vec::new());
    }
    let top = checkout.beside(folder, top)?;
    let names = PathPattern::new(rest)?.files_in(&top)?;
    let files = names.iter().map(|name| checkout.beside(&top, name).map(File::OnDisk));
    Ok(files.collect::<Result<_, _>>()?)
}
