//! A HelmRelease: <https://fluxcd.io/flux/components/helm/helmreleases/>

use unwedge_core::map;
use unwedge_core::value::{Path, Value};

use super::sources::{self, Files, artifact, check_cluster, source};
use super::values::add_values;
use super::{controllers, order};
use crate::bounds::from_root;
use crate::download::RemoteChart;
use crate::exclude::Ignored;
use crate::helm::chart::VALUES_FILE;
use crate::helm::release::{ChartSource, Release};
use crate::helm::values::{Home, Layer};
use crate::installer::context::{Context, Definition, Trigger, is_true, namespace_by_helm};
use crate::installer::plan::Plan;
use crate::kustomize::post_render::flux_patches;
use crate::tool::RenderError;
use crate::tool::cache::sha256;
use crate::unread::Obstacle;

pub(in crate::installer) const DEFINITION: Definition = Definition {
    trigger: Trigger::Object("helm.toolkit.fluxcd.io", "HelmRelease"),
    rank: 2,
    tally: |extent| &mut extent.releases,
    plan,
};

/// Helm's limit on the name of a release.
const MAX_NAME: usize = 53;

fn plan(context: &Context<'_>) -> Result<Plan, RenderError> {
    check_cluster(context)?;
    let (spec, id, install) = (context.spec(), context.id, &context.spec()["install"]);
    let target = spec["targetNamespace"].as_str();
    let default_name = target.map_or(id.name.to_string(), |target| format!("{target}-{}", id.name));
    let name = shortened(spec["releaseName"].as_str().unwrap_or(&default_name));
    let Chosen { source, defaults, ignored } = chart(context)?;
    let mut release =
        Release { defaults, ignored, ..context.release(source, &name, target.unwrap_or(&id.namespace)) };
    // The older `skipCRDs` is still accepted, and has no effect.
    release.with_crds = install["crds"].str() != "Skip";
    release.with_hooks = !is_true(&install["disableHooks"]);
    release.post_renderers = post_renderers(spec);
    release.post_renders_hooks = match spec["postRenderStrategy"].as_str() {
        Some(strategy) => strategy != "nohooks",
        None => release.post_renderers.is_empty() || controllers::post_renders_hooks(context.documents),
    };
    add_values(context, &mut release)?;

    Ok(Plan {
        jobs: vec![release.into()],
        order: order::of_helm_release(context),
        namespace: target.filter(|_| is_true(&install["createNamespace"])).map(namespace_by_helm),
        gap: is_true(&spec["upgrade"]["preserveValues"])
            .then(|| Obstacle::values("with `preserveValues`, it keeps values that only the cluster knows")),
        ..Plan::default()
    })
}

fn shortened(name: &str) -> String {
    match name.get(..MAX_NAME - 13).filter(|_| name.len() > MAX_NAME) {
        Some(start) => format!("{start}-{}", &sha256(name.as_bytes())[..12]),
        None => name.to_owned(),
    }
}

/// A chart as Flux packs it.
struct Chosen {
    source: ChartSource,
    /// The `valuesFiles`, which take the place of its own values.
    defaults: Vec<Layer>,
    ignored: Ignored,
}

fn remote(chart: RemoteChart, defaults: Vec<Layer>) -> Chosen {
    Chosen { source: ChartSource::Remote(chart), defaults, ignored: Ignored::default() }
}

fn chart(context: &Context<'_>) -> Result<Chosen, Obstacle> {
    let reference = &context.spec()["chartRef"];
    match reference["kind"].str() {
        "" => chart_of(context, &context.spec()["chart"]["spec"]),
        "HelmChart" => {
            // A HelmChart's source is in its own namespace, which need not be the release's.
            let spec = source(context, reference)?;
            chart_of(
                context,
                &spec.with("sourceRef", spec["sourceRef"].with("namespace", &reference["namespace"])),
            )
        }
        "ExternalArtifact" => chart_of(context, &map! { "sourceRef" => reference }),
        _ => Ok(remote(RemoteChart::of_artifact(&artifact(source(context, reference)?)), Vec::new())),
    }
}

/// <https://github.com/fluxcd/source-controller/tree/main/internal/helm/chart>
fn chart_of(context: &Context<'_>, spec: &Value) -> Result<Chosen, Obstacle> {
    let (reference, name) = (&spec["sourceRef"], spec["chart"].str());
    let (names, may_be_absent) = (values_files(spec), is_true(&spec["ignoreMissingValuesFiles"]));
    if reference["kind"].str() == "HelmRepository" {
        let repository = source(context, reference)?;
        let chart = RemoteChart::new(repository["url"].str(), name, spec["version"].str());
        let chart = RemoteChart { is_insecure: is_true(&repository["insecure"]), ..chart };
        return Ok(remote(chart, names.iter().map(|it| Layer::in_chart(it, may_be_absent)).collect()));
    }
    let Files { checkout, path, ignored, elsewhere } = sources::files(context, reference, name)?;
    elsewhere.under(&path).map_or(Ok(()), Err)?;
    let mut defaults = Vec::new();
    for name in names {
        elsewhere.check(&checkout.0.join(from_root(name)))?;
        defaults.push(match checkout.path(name).ok().filter(|file| !ignored.holds(file)) {
            Some(file) => Layer::file(&file).map_err(Obstacle::values)?,
            // The chart loses its own values even if none of the files is there.
            None if may_be_absent => Layer { home: Home::Reference(Path::of("spec.chart")), values: map! {} },
            None => return Err(Obstacle::source(format!("{name:?} is not in the repository"))),
        });
    }
    Ok(Chosen { source: ChartSource::Local(path), defaults, ignored })
}

/// `values.yaml` alone means the chart's own, even in a Git source, where other names count from the root.
fn values_files(spec: &Value) -> Vec<&str> {
    let all = [&spec["valuesFile"]].into_iter().chain(spec["valuesFiles"].items());
    match all.filter_map(Value::as_str).collect::<Vec<_>>() {
        names if names.len() == 1 && names[0].trim_start_matches("./") == VALUES_FILE => Vec::new(),
        names => names,
    }
}

fn post_renderers(spec: &Value) -> Vec<Value> {
    let of_kustomize = |own: &Value| map! { "patches" => flux_patches(own), "images" => &own["images"] };
    let labels = spec["commonMetadata"]
        .get("labels")
        .map(|pairs| map! { "labels" => Value::from_iter([map! { "pairs" => pairs }]) });
    spec["postRenderers"]
        .items()
        .iter()
        .filter_map(|it| it.get("kustomize"))
        .map(of_kustomize)
        .chain(labels)
        .collect()
}

#[cfg(test)]
mod tests {
    use unwedge_core::value::yaml;

    use super::*;

    #[test]
    fn the_most_exact_reference_chooses_an_oci_chart() {
        let cases = [
            ("{tag: a}", "oci://r/c", "a"),
            ("{tag: a, semver: 1.x}", "oci://r/c", "1.x"),
            ("{tag: a, semver: 1.x, digest: 'sha256:0'}", "oci://r/c@sha256:0", ""),
        ];
        for (reference, repository, version) in cases {
            let spec = yaml::parse(&format!("{{url: 'oci://r/c', ref: {reference}}}")).unwrap();
            let chart = RemoteChart::of_artifact(&artifact(&spec));
            assert_eq!((chart.repository.as_str(), chart.version.as_str()), (repository, version));
        }
    }
}
