//! kustomize's `helmCharts`. kustomize would pass their fields to Helm as flags, so they are rendered here.

use std::path::{Path as FilePath, PathBuf};
use std::sync::Arc;

use unwedge_core::value::{Path, Value};

use crate::bounds::{Bounds, resolved};
use crate::download::RemoteChart;
use crate::helm::chart::is_chart;
use crate::helm::release::{Capabilities, ChartSource, Output, Prepared, Release};
use crate::helm::values::{Home, Layer};
use crate::helm::workshop::Workshop;
use crate::kustomize::file::file_in;
use crate::tool::RenderError;
use crate::unread::Obstacle;

/// One entry of `helmCharts`, rendered.
#[derive(Clone, Debug)]
pub(crate) struct Inflated {
    pub release: Arc<Prepared>,
    pub output: Output,
    /// The file of the kustomization, and the entry in it.
    pub file: PathBuf,
    pub entry: Path,
}

impl Inflated {
    pub fn text(&self) -> String {
        self.output.iter().map(|(_, text)| text.as_str()).collect()
    }
}

/// Renders the chart with this position in the kustomization of `folder`.
pub(super) fn inflate(
    kustomization: &Value,
    at: usize,
    folder: &FilePath,
    bounds: &Bounds,
    stated: &Capabilities,
    workshop: Workshop<'_>,
) -> Result<Inflated, RenderError> {
    let (file, entry) = (resolved(&file_in(folder).unwrap_or_default()), Path::of("helmCharts").index(at));
    let inline = Home::Within(file.clone(), entry.key("valuesInline"));
    let release = release(kustomization, kustomization.at(&entry), inline, folder, bounds, workshop)?;
    let (release, output) = rendered(Release { stated: stated.clone(), ..release }, workshop)?;
    Ok(Inflated { release: Arc::new(release), output, file, entry })
}

/// Fails where a value that is not known may steer the chart.
pub(super) fn rendered(release: Release, workshop: Workshop<'_>) -> Result<(Prepared, Output), RenderError> {
    let (prepared, cache) = (workshop.prepare(release)?, &workshop.downloads.cache);
    let output = prepared.render(cache)?;
    match prepared.has_unknown_values().then(|| prepared.doubt(&output, cache)).flatten() {
        Some(doubt) => Err(doubt.into()),
        None => Ok((prepared, output)),
    }
}

fn release(
    kustomization: &Value,
    chart: &Value,
    inline: Home,
    folder: &FilePath,
    bounds: &Bounds,
    workshop: Workshop<'_>,
) -> Result<Release, RenderError> {
    let within = |path: PathBuf| match bounds.holds(&path) {
        true => Ok(resolved(&path)),
        false => Err(Obstacle::outside("a part of its `helmCharts`")),
    };
    let (name, version) = (chart["name"].str(), chart["version"].str());
    let home = folder.join(kustomization["helmGlobals"]["chartHome"].as_str().unwrap_or("charts"));
    let source = match [home.join(format!("{name}-{version}")).join(name), home.join(name)]
        .into_iter()
        .find(|it| is_chart(it))
    {
        Some(folder) => ChartSource::Local(within(folder)?),
        None if chart["repo"].is_null() => {
            return Err(Obstacle::source(format!("its chart {name} is not there")).into());
        }
        None => ChartSource::Remote(RemoteChart::new(chart["repo"].str(), name, version)),
    };
    let namespace = chart["namespace"].as_str().or(kustomization["namespace"].as_str()).unwrap_or("default");
    let mut release = Release::new(
        source,
        chart["releaseName"].as_str().unwrap_or("release-name"),
        namespace,
        workshop.options,
    );
    release.with_crds = chart["includeCRDs"] == Value::Bool(true);
    release.with_hooks = chart["skipHooks"] != Value::Bool(true);
    release.api_versions.extend(chart["apiVersions"].items().iter().map(|it| it.str().to_owned()));

    let file =
        |name: &Value| -> Result<Layer, RenderError> { Ok(Layer::file(&within(folder.join(name.str()))?)?) };
    let inline = Layer { home: inline, values: chart["valuesInline"].clone() };
    let own = chart.get("valuesFile").map(file).transpose()?;
    release.layers = match chart["valuesMerge"].str() {
        "replace" if !inline.values.is_null() => vec![inline],
        "merge" => vec![inline, own.unwrap_or(Layer::in_chart("values.yaml", true))],
        _ => own.into_iter().chain([inline]).collect(),
    };
    for name in chart["additionalValuesFiles"].items() {
        release.layers.push(file(name)?);
    }
    Ok(release)
}
