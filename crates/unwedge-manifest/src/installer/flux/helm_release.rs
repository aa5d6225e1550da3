//! A HelmRelease: <https://fluxcd.io/flux/components/helm/helmreleases/>

use unwedge_core::map;
use unwedge_core::value::{Path, Value};

use super::order;
use super::sources::{self, Files, artifact, check_cluster, source};
use crate::download::RemoteChart;
use crate::helm::release::{ChartSource, Release};
use crate::helm::values::Layer;
use crate::installer::context::{Context, Definition, Lent, Trigger, is_true, namespace_by_helm};
use crate::installer::plan::Plan;
use crate::kustomize::post_render::inline_patches;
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
    let (chart, defaults) = chart(context)?;
    let mut release = Release { defaults, ..context.release(chart, &name, target.unwrap_or(&id.namespace)) };
    release.with_crds = install["crds"].str() != "Skip" && !is_true(&install["skipCRDs"]);
    release.with_hooks = !is_true(&install["disableHooks"]);
    release.post_renderers = post_renderers(spec);
    release.post_renders_hooks = spec["postRenderStrategy"].str() != "nohooks";
    add_values(context, &mut release)?;

    Ok(Plan {
        jobs: vec![release.into()],
        order: order::of_helm_release(context),
        namespace: target.filter(|_| is_true(&install["createNamespace"])).map(namespace_by_helm),
        ..Plan::default()
    })
}

fn shortened(name: &str) -> String {
    match name.get(..MAX_NAME - 13).filter(|_| name.len() > MAX_NAME) {
        Some(start) => format!("{start}-{}", &sha256(name.as_bytes())[..12]),
        None => name.to_owned(),
    }
}

/// The chart, and the `valuesFiles` that take the place of its own values.
fn chart(context: &Context<'_>) -> Result<(ChartSource, Vec<Layer>), Obstacle> {
    let chart = match &context.spec()["chartRef"] {
        Value::Null => &context.spec()["chart"]["spec"],
        reference if reference["kind"].str() == "HelmChart" => source(context, reference)?,
        reference if reference["kind"].str() == "ExternalArtifact" => {
            return Ok((ChartSource::Local(sources::files(context, reference, "")?.path), Vec::new()));
        }
        reference => return Ok((ChartSource::Remote(oci_chart(source(context, reference)?)), Vec::new())),
    };
    let (reference, name) = (&chart["sourceRef"], chart["chart"].str());
    let (files, may_be_absent) =
        (chart["valuesFiles"].items().iter().map(Value::str), is_true(&chart["ignoreMissingValuesFiles"]));
    if reference["kind"].str() == "HelmRepository" {
        let repository = source(context, reference)?;
        let remote = RemoteChart::new(repository["url"].str(), name, chart["version"].str());
        let remote = RemoteChart { is_insecure: is_true(&repository["insecure"]), ..remote };
        return Ok((
            ChartSource::Remote(remote),
            files.map(|it| Layer::in_chart(it, may_be_absent)).collect(),
        ));
    }
    let Files { checkout, path, .. } = sources::files(context, reference, name)?;
    let files = files.map(|file| checkout.path(file)).filter(|file| file.is_ok() || !may_be_absent);
    let defaults =
        files.map(|file| Layer::file(&file?).map_err(Obstacle::values)).collect::<Result<_, _>>()?;
    Ok((ChartSource::Local(path), defaults))
}

fn oci_chart(spec: &Value) -> RemoteChart {
    let artifact = artifact(spec);
    let chart = match artifact.reference {
        digest if digest.starts_with("sha256:") => {
            RemoteChart::new(&format!("{}@{digest}", artifact.address), "", "")
        }
        "latest" => RemoteChart::new(artifact.address, "", ""),
        version => RemoteChart::new(artifact.address, "", &version.replace('_', "+")),
    };
    RemoteChart { is_insecure: artifact.is_insecure, ..chart }
}

/// A value with a `targetPath` outranks even the inline ones.
fn add_values(context: &Context<'_>, release: &mut Release) -> Result<(), Obstacle> {
    borrow_values(context, release, false)?;
    release.layers.push(Layer::field(context.body, "spec.values"));
    borrow_values(context, release, true)
}

fn borrow_values(context: &Context<'_>, release: &mut Release, with_target: bool) -> Result<(), Obstacle> {
    let references = context.spec()["valuesFrom"].items().iter().enumerate();
    for (at, reference) in references.filter(|(_, it)| it["targetPath"].as_str().is_some() == with_target) {
        let lent = Lent {
            kind: reference["kind"].str(),
            name: reference["name"].str(),
            key: reference["valuesKey"].as_str().unwrap_or("values.yaml"),
            target: reference["targetPath"].as_str(),
            is_optional: is_true(&reference["optional"]),
            field: Path::of("spec.valuesFrom").index(at),
        };
        let layer = context.borrow(lent, release)?;
        release.layers.extend(layer);
    }
    Ok(())
}

fn post_renderers(spec: &Value) -> Vec<Value> {
    let of_kustomize = |own: &Value| {
        let inline = |patch: &Value, target: &Value| map! { "patch" => patch.to_json().to_string(), "target" => target };
        let merges = own["patchesStrategicMerge"].items().iter().map(|it| inline(it, &Value::Null));
        let operations = own["patchesJson6902"].items().iter().map(|it| inline(&it["patch"], &it["target"]));
        map! { "patches" => inline_patches(&own["patches"]).extended(merges.chain(operations)), "images" => &own["images"] }
    };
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
            let chart = oci_chart(&yaml::parse(&format!("{{url: 'oci://r/c', ref: {reference}}}")).unwrap());
            assert_eq!((chart.repository.as_str(), chart.version.as_str()), (repository, version));
        }
    }
}
