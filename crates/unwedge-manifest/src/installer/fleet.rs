//! A Fleet bundle: <https://fleet.rancher.io/ref-fleet-yaml>

use std::path::{Path as FilePath, PathBuf};

use glob::Pattern;
use unwedge_core::cluster::{self, CaveatKind, Conduct, Installer};
use unwedge_core::finding::Reason;
use unwedge_core::map;
use unwedge_core::model::{Selector, Truth};
use unwedge_core::value::{Path, Value, yaml};
use walkdir::WalkDir;

use super::caveats::KnownFields;
use super::context::{Context, Definition, Lent, Trigger, is_true, namespace_by_helm};
use super::plan::{Job, Plan};
use crate::bounds::{Bounds, resolved};
use crate::download::RemoteChart;
use crate::helm::chart::is_chart;
use crate::helm::release::{ChartSource, Release};
use crate::helm::values::{Home, Layer, merge};
use crate::kustomize::file::file_in;
use crate::overlay::Overlay;
use crate::read::{first_document, read_text};
use crate::stand_in;
use crate::tool::RenderError;
use crate::unread::Obstacle;
use crate::unread::files::is_manifest;

pub(super) const DEFINITION: Definition =
    Definition { trigger: Trigger::File(is_bundle), rank: 0, tally: |extent| &mut extent.applications, plan };

pub(super) const FIELDS: KnownFields = &[(
    "",
    "allowedTargetNamespaceSelector contentsId correctDrift createNamespace defaultNamespace deleteCRDResources \
     deleteNamespace dependsOn diff downstreamResources forceSyncGeneration helm ignore imageScans keepResources kustomize \
     labels name namespace namespaceAnnotations namespaceLabels overrideTargets overwrites paused rolloutStrategy \
     serviceAccount targetCustomizationMode targetCustomizations targetRestrictions targets yaml",
)];

const NO_LABELS: &str = "it differs by cluster; give this one's `labels` under `clusters` in unwedge.yaml";

fn is_bundle(file: &FilePath) -> bool {
    (file.ends_with("fleet.yaml") || file.ends_with("fleet.yml")) && first_document(file)["kind"].is_null()
}

fn plan(context: &Context<'_>) -> Result<Plan, RenderError> {
    if !matches!(context.body, Value::Map(_))
        && read_text(context.file).map_or(true, |it| yaml::parse(&it).map_or(true, |it| !it.is_null()))
    {
        return Err(
            Obstacle::new(Reason::Skipped, "it is named like a Fleet bundle, and is no YAML map").into()
        );
    }
    let (target, folder) = (target(context)?, resolved(&context.file.with_file_name("")));
    if is_true(&target["doNotDeploy"]) {
        return Ok(Plan::default());
    }
    let mut body = map! {}.merged(context.body).to_json();
    merge(&mut body, target.to_json());
    let body = Value::from(&body);
    if !body["yaml"]["overlays"].items().is_empty() {
        return Err(Obstacle::unsupported("its `yaml.overlays` are not read").into());
    }
    let namespace = body["namespace"].as_str().or(body["defaultNamespace"].as_str()).unwrap_or("default");
    let within = |name: &str| match folder.join(name) {
        path if !path.exists() => Err(Obstacle::source(format!("{name:?} is not in the bundle"))),
        path if !context.workshop.bounds.holds(&path) => {
            Err(Obstacle::outside(format_args!("its part {name}")))
        }
        path => Ok(resolved(&path)),
    };
    let (helm, name) = (&body["helm"], body["helm"]["chart"].str());
    let chart = match helm["repo"].as_str().filter(|it| !it.is_empty()) {
        Some(repository) => {
            Some(ChartSource::Remote(RemoteChart::new(repository, name, helm["version"].str())))
        }
        None if name.contains("://") => {
            Some(ChartSource::Remote(RemoteChart::new(name, "", helm["version"].str())))
        }
        None => Some(within(name)?).filter(|path| !name.is_empty() || is_chart(path)).map(ChartSource::Local),
    };
    let overlay = Some(within(body["kustomize"]["dir"].str())?).filter(|folder| file_in(folder).is_some());
    let job = match (chart.map(|it| release(context, helm, it, namespace, &within)).transpose()?, overlay) {
        (Some(release), None) => release.into(),
        (release, Some(folder)) => {
            let bounds = context.workshop.bounds.clone();
            let overlay = Box::new(Overlay { folder, release, bounds, ..Overlay::default() });
            Job::Kustomize { overlay, namespace: namespace.into(), variables: None }
        }
        (None, None) => Job::Files {
            files: manifests(context, &folder),
            folder: folder.clone(),
            namespace: namespace.into(),
        },
    };
    // Fleet makes a Helm release of every bundle.
    let mut plan = Plan::new(Installer::Helm, vec![job]);
    plan.folders.push(folder.clone());
    let creates_namespace = body["createNamespace"] != Value::Bool(false);
    plan.namespace = creates_namespace.then(|| namespace_by_helm(namespace)).map(|it| {
        let labels = Path::of("metadata.labels");
        it.with_at(&labels, it.at(&labels).merged(&body["namespaceLabels"]))
    });
    Ok(Plan { order: order(context, &body), ..plan })
}

/// `body` is the bundle with its customization for this cluster.
fn order(context: &Context<'_>, body: &Value) -> cluster::Release {
    let helm = &body["helm"];
    let conduct = Conduct {
        waits: is_true(&helm["atomic"]) || helm["timeoutSeconds"].as_int().is_some_and(|seconds| seconds > 0),
        waits_for_jobs: is_true(&helm["waitForJobs"]),
        ..Conduct::default()
    };
    let mut caveats = context.unknown_fields(FIELDS);
    if is_true(&body["paused"]) {
        caveats.push(context.caveat(CaveatKind::Halts, Path::of("paused")));
    }
    // A bundle's name and labels come from its GitRepo, which is seldom in the repository.
    if !body["dependsOn"].items().is_empty() {
        caveats.push(context.caveat(CaveatKind::NotFollowed, Path::of("dependsOn")));
    }
    if !body["serviceAccount"].str().is_empty() {
        caveats.push(context.caveat(CaveatKind::NotFollowed, Path::of("serviceAccount")));
    }
    if is_true(&body["deleteNamespace"]) {
        caveats.push(context.caveat(CaveatKind::NotFollowedInUpgrade, Path::of("deleteNamespace")));
    }
    cluster::Release {
        installer: Installer::Helm,
        install: Conduct { uninstalls_to_retry: is_true(&helm["atomic"]), ..conduct },
        upgrade: conduct,
        takes_ownership: is_true(&helm["takeOwnership"]),
        outlives_owner: is_true(&body["keepResources"]),
        caveats,
        ..Default::default()
    }
}

/// The first customization that is for this cluster.
fn target(context: &Context<'_>) -> Result<Value, Obstacle> {
    for target in context.body["targetCustomizations"].items() {
        let labels =
            &context.options.cluster_metadata.as_ref().ok_or_else(|| Obstacle::values(NO_LABELS))?["labels"];
        if !target["clusterGroup"].is_null() || !target["clusterGroupSelector"].is_null() {
            return Err(Obstacle::values("it differs by cluster group, which the input does not show"));
        }
        let selector =
            target.get("clusterSelector").map(|_| Selector::read(target, &Path::of("clusterSelector")));
        let by_labels =
            selector.transpose().map_err(Obstacle::values)?.map(|it| it.matches(labels) == Truth::Yes);
        let by_name =
            target["clusterName"].as_str().map(|name| context.options.destination.as_deref() == Some(name));
        if by_labels.or(by_name).is_some() && by_labels != Some(false) && by_name != Some(false) {
            return Ok(target.clone());
        }
    }
    Ok(map! {})
}

fn release(
    context: &Context<'_>,
    helm: &Value,
    chart: ChartSource,
    namespace: &str,
    within: &dyn Fn(&str) -> Result<PathBuf, Obstacle>,
) -> Result<Release, RenderError> {
    // Fleet's own default also has the name of the GitRepo, which the bundle does not show.
    let folder =
        context.id.name.rsplit('/').nth(1).unwrap_or("bundle").to_lowercase().replace(['_', '.'], "-");
    let mut release = context.release(chart, helm["releaseName"].as_str().unwrap_or(&folder), namespace);
    release.layers.push(Layer { home: Home::Field(Path::of("helm.values")), values: helm["values"].clone() });
    for name in helm["valuesFiles"].items() {
        release.layers.push(Layer::file(&within(name.str())?).map_err(Obstacle::values)?);
    }
    if !helm["templateValues"].entries().is_empty() {
        release.hidden_values = Some("`helm.templateValues`".into());
    }
    // Fleet fills these in from what it knows of each cluster.
    for layer in release.layers.iter_mut().filter(|_| !is_true(&helm["disablePreProcess"])) {
        let is_filled_in =
            |text: &str| text.contains("${") || text.starts_with("global.fleet.clusterLabels.");
        let leaves = stand_in::leaves(&layer.values).into_iter().filter(|(_, leaf)| is_filled_in(leaf.str()));
        layer.values =
            leaves.fold(layer.values.clone(), |values, (path, _)| values.with_at(&path, stand_in::of("")));
    }
    for (at, from) in helm["valuesFrom"].items().iter().enumerate() {
        for (kind, reference) in
            [("ConfigMap", from.get("configMapKeyRef")), ("Secret", from.get("secretKeyRef"))]
        {
            let Some(reference) = reference else { continue };
            let (name, key) = (reference["name"].str(), reference["key"].as_str().unwrap_or("values.yaml"));
            let field = Path::of("helm.valuesFrom").index(at);
            let layer = context.borrow(Lent { kind, name, key, is_optional: false, field }, &mut release)?;
            release.layers.extend(layer);
        }
    }
    Ok(release)
}

/// A folder with a bundle of its own is no part of this one.
fn manifests(context: &Context<'_>, folder: &FilePath) -> Vec<PathBuf> {
    let is_own = |entry: &walkdir::DirEntry| {
        let is_other = entry.path().join("fleet.yaml").is_file()
            || entry.file_name().as_encoded_bytes().starts_with(b".");
        if !is_other && is_ignored(entry, context.workshop.bounds) {
            context.left_out.borrow_mut().push(resolved(entry.path()));
            return false;
        }
        entry.depth() == 0 || !is_other
    };
    let files = WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(is_own)
        .flatten()
        .map(walkdir::DirEntry::into_path);
    files.filter(|file| is_manifest(file) && !is_bundle(file)).collect()
}

/// Whether a `.fleetignore` of the bundle leaves `entry` out. Unlike Git's, its patterns see only the last name
/// of a path, `name/*` means any folder of that name, and nothing is negated.
///
/// <https://github.com/rancher/fleet/blob/main/internal/bundlereader/loaddirectory.go>
fn is_ignored(entry: &walkdir::DirEntry, bounds: &Bounds) -> bool {
    let name = entry.file_name().to_string_lossy();
    let matches = |line: &str| match line.strip_suffix("/*") {
        Some(folder) => entry.file_type().is_dir() && folder == name,
        // Go negates a class with a caret, and takes an exclamation mark for itself.
        None if line.contains("[!") || line.contains('/') => false,
        None => Pattern::new(&line.replace("[^", "[!").replace("**", "*")).is_ok_and(|it| it.matches(&name)),
    };
    let folders = entry.path().ancestors().skip(1).take(entry.depth());
    let files = folders.map(|folder| folder.join(".fleetignore")).filter(|file| bounds.holds(file));
    let mut lists = files.filter_map(|file| read_text(&file).ok());
    lists.any(|list| list.lines().map(str::trim_end).filter(|it| !it.starts_with('#')).any(matches))
}
