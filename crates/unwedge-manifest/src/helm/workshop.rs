//! Gets a release's chart ready: fetched, with its dependencies, and with the values that it is to have.

use std::path::Path as FilePath;
use std::sync::Arc;

use unwedge_core::finding::Reason;
use unwedge_core::value::Value;

use super::chart::{CHART_FILE, Chart, MAX_DEPTH, VALUES_FILE, is_chart};
use super::release::{ChartSource, Prepared, Release};
use super::values::{Home, merged};
use crate::bounds::{Bounds, resolved};
use crate::download::{Downloads, RemoteChart};
use crate::emit::to_yaml;
use crate::exclude::{Exclusion, excluding};
use crate::options::RenderOptions;
use crate::stand_in;
use crate::tool::RenderError;
use crate::tool::parallel::Memo;
use crate::unread::Obstacle;
use crate::unread::documents::{SOPS_VALUE, has_encrypted_value};

/// The charts that have been read, by path.
pub(crate) type Charts = Memo<Result<Arc<Chart>, RenderError>>;

/// What rendering has to work with, on any thread.
#[derive(Clone, Copy)]
pub(crate) struct Workshop<'a> {
    pub options: &'a RenderOptions,
    pub bounds: &'a Bounds,
    pub downloads: &'a Downloads,
    pub charts: &'a Charts,
}

impl Workshop<'_> {
    pub fn prepare(&self, mut release: Release) -> Result<Prepared, RenderError> {
        let read = |path: &FilePath| {
            self.charts.get(path.display().to_string(), || self.complete(path, 0).map(Arc::new))
        };
        let mut chart = match &release.source {
            ChartSource::Local(path) => read(path)?.without(&release.ignored),
            ChartSource::Remote(remote) => read(&self.fetch(remote, release.has_secrets)?)?,
            ChartSource::Given(chart) => chart.clone(),
        };
        for layer in release.defaults.iter_mut().chain(&mut release.layers) {
            let Home::InChart(name, is_optional) = &layer.home else { continue };
            layer.values = stand_in::for_encrypted(&chart.document(name));
            if !is_optional && !chart.files.contains_key(name) {
                return Err(Obstacle::values(format!("its chart has no file {name:?}")).into());
            }
        }
        if !release.defaults.is_empty() {
            let own = Arc::make_mut(&mut chart);
            own.files.insert(VALUES_FILE.into(), merged(&release.defaults).to_string().into_bytes().into());
            own.packed = None;
        }
        if chart.text(VALUES_FILE).is_some_and(|it| it.contains(SOPS_VALUE))
            && has_encrypted_value(&chart.document(VALUES_FILE))
        {
            return Err(Obstacle::new(Reason::Encrypted, "its values.yaml is encrypted with SOPS").into());
        }
        Ok(Prepared { release, chart })
    }

    fn fetch(&self, remote: &RemoteChart, has_secrets: bool) -> Result<std::path::PathBuf, Obstacle> {
        if format!("{}{}{}", remote.repository, remote.name, remote.version).contains(stand_in::MARK) {
            return Err(Obstacle::values("a secret value says which chart it takes"));
        }
        remote.fetch(self.options, self.downloads).map_err(|obstacle| match obstacle.reason {
            Reason::Download if has_secrets => {
                Obstacle::new(Reason::Download, "its chart could not be downloaded")
            }
            _ => obstacle,
        })
    }

    /// The chart at `path`, with what `helm dependency build` would add. Nothing is written there.
    fn complete(&self, path: &FilePath, depth: usize) -> Result<Chart, RenderError> {
        let bounds = self.bounds.with_source(path);
        let mut chart = Chart::read(path, &bounds)?;
        let lock = chart.document("Chart.lock");
        for dependency in if path.is_dir() { chart.dependencies("") } else { Vec::new() } {
            let (name, repository) = (dependency["name"].str(), dependency["repository"].str());
            if repository.is_empty() || chart.subchart("", name).is_some() {
                continue;
            }
            if depth == MAX_DEPTH {
                return Err(RenderError::Refused(format!(
                    "dependencies nest past the limit of {MAX_DEPTH} levels"
                )));
            }
            let locked = lock["dependencies"].items().iter().find(|it| it["name"].str() == name);
            let version = &locked.unwrap_or(&dependency)["version"];
            let source = match repository.strip_prefix("file://").map(|it| path.join(it)) {
                Some(folder) if !is_chart(&folder) => {
                    return Err(Obstacle::source(format!("its dependency {name} is not there")).into());
                }
                Some(folder) if !bounds.with_source(&folder).holds(&folder) => {
                    return Err(Obstacle::outside(format_args!("its dependency {name}")).into());
                }
                Some(folder) => resolved(&folder),
                None => self.fetch(&RemoteChart::new(repository, name, version.str()), false)?,
            };
            add_subchart(&mut chart, self.complete(&source, depth + 1)?, version);
        }
        Ok(chart)
    }
}

/// Helm ignores the alias of a dependency whose version is another, as that of a folder given for it may be.
fn add_subchart(chart: &mut Chart, mut subchart: Chart, version: &Value) {
    if semver::Version::parse(version.str().trim_start_matches('v')).is_ok() {
        let description = to_yaml(&subchart.document(CHART_FILE).with("version", version));
        subchart.files.insert(CHART_FILE.into(), description.into_bytes().into());
    }
    // Packaging it would leave these out.
    let root = FilePath::new("/chart");
    let lines = subchart.text(".helmignore").unwrap_or_default().lines().map(str::trim);
    let patterns = lines.filter(|line| !line.is_empty() && !line.starts_with(['#', '!']));
    let ignored: Vec<Exclusion> = patterns.filter_map(|line| Exclusion::within(line, root)).collect();
    subchart
        .files
        .retain(|name, _| name.starts_with("charts/") || excluding(&ignored, &root.join(name)).is_none());
    let prefix = format!("charts/dependency-{}/", chart.files.len());
    chart
        .files
        .extend(subchart.files.into_iter().map(|(name, content)| (format!("{prefix}{name}"), content)));
    chart
        .folders
        .extend(subchart.folders.into_iter().map(|(own, folder)| (format!("{prefix}{own}"), folder)));
    chart.packed = None;
}
