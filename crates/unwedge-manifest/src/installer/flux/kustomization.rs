//! A Kustomization: <https://fluxcd.io/flux/components/kustomize/kustomizations/>

use std::path::{Path as FilePath, PathBuf};

use unwedge_core::map;
use unwedge_core::value::Value;

use super::elsewhere::Elsewhere;
use super::order;
use super::sources::{Files, check_cluster, files};
use crate::folder::Contents;
use crate::installer::checkout::Checkout;
use crate::installer::context::{Context, Definition, Trigger, is_true};
use crate::installer::plan::{Job, Plan};
use crate::installer::substitute::{OPT_OUT, Variables};
use crate::kustomize::command::LoadRestrictor;
use crate::kustomize::file::file_in;
use crate::kustomize::post_render::flux_patches;
use crate::overlay::Overlay;
use crate::read::{first_document, read_text};
use crate::tool::RenderError;
use crate::unread::Obstacle;

pub(in crate::installer) const DEFINITION: Definition = Definition {
    trigger: Trigger::Object("kustomize.toolkit.fluxcd.io", "Kustomization"),
    rank: 0,
    tally: |extent| &mut extent.kustomizations,
    plan,
};

fn plan(context: &Context<'_>) -> Result<Plan, RenderError> {
    check_cluster(context)?;
    let spec = context.spec();
    let Files { checkout, ignored, elsewhere, path: folder } =
        files(context, &spec["sourceRef"], spec["path"].str())?;
    let own = file_in(&folder);
    if own.as_ref().is_some_and(|file| ignored.holds(file)) {
        return Err(without_kustomization().into());
    }
    let written = own
        .as_deref()
        .filter(|file| checkout.bounds(context).holds(file))
        .map(first_document)
        .unwrap_or_default();
    // Flux adds the common labels after the variables, so they opt no object out.
    let labels = map! { "pairs" => spec["commonMetadata"]["labels"].with(OPT_OUT, Value::Null) };
    let mut overlay = Overlay {
        components: components(spec, &checkout, &folder, &elsewhere)?,
        fields: map! {
            "namespace" => &spec["targetNamespace"],
            "namePrefix" => &spec["namePrefix"],
            "nameSuffix" => &spec["nameSuffix"],
            "images" => images(&spec["images"], &written["images"]),
            // With one entry here, kustomize builds a kustomization that is otherwise empty, as Flux does.
            "labels" => Value::from_iter([labels]),
            "patches" => flux_patches(spec),
        },
        restrictor: LoadRestrictor::None,
        is_under_flux: true,
        bounds: checkout.bounds(context),
        folder,
        ignored,
        ..Overlay::default()
    };
    let (mut jobs, mut gap) = (Vec::new(), None);
    if own.is_none() {
        (jobs, gap) = (list_resources(context, &mut overlay)?, elsewhere.under(&overlay.folder));
    }
    if !elsewhere.is_empty() {
        elsewhere.check_parts(&overlay.parts())?;
    }
    let variables = variables(context);
    let gap = gap.or(refused_variable(spec, variables.as_ref()));
    jobs.push(Job::Kustomize { overlay: Box::new(overlay), namespace: "default".into(), variables });

    Ok(Plan { jobs, order: order::of_kustomization(context), gap, ..Plan::default() })
}

fn components(
    spec: &Value,
    checkout: &Checkout,
    folder: &FilePath,
    elsewhere: &Elsewhere,
) -> Result<Vec<PathBuf>, Obstacle> {
    let mut found = Vec::new();
    for name in spec["components"].items().iter().map(Value::str) {
        if name.starts_with('/') || name.contains("://") {
            return Err(Obstacle::source("Flux refuses a component that is no relative path"));
        }
        elsewhere.check(&folder.join(name))?;
        match checkout.beside(folder, name) {
            Err(_) if is_true(&spec["ignoreMissingComponents"]) => {}
            component => found.push(component?),
        }
    }
    Ok(found)
}

/// Each of the `wanted` images, with what it leaves open taken from the kustomization's own entry. A tag and a digest
/// go together: <https://github.com/fluxcd/pkg/blob/main/kustomize/kustomize_generator.go>
fn images(wanted: &Value, own: &Value) -> Value {
    let completed = |image: &Value| {
        let own = own.items().iter().find(|it| it["name"] == image["name"]).unwrap_or(&Value::Null);
        let has_version = !image["newTag"].is_null() || !image["digest"].is_null();
        if has_version {
            own.with("newTag", Value::Null).with("digest", Value::Null).merged(image)
        } else {
            own.merged(image)
        }
    };
    wanted.items().iter().map(completed).collect()
}

fn refused_variable(spec: &Value, variables: Option<&Variables>) -> Option<Obstacle> {
    let inline = spec["postBuild"]["substitute"].entries();
    if let Some((name, _)) = inline.iter().find(|(_, value)| value.as_str().is_none() && !value.is_null()) {
        return Some(Obstacle::values(format!(
            "its variable {name} is no string, so the API server refuses it"
        )));
    }
    let is_valid = |name: &str| {
        !name.starts_with(|it: char| it.is_ascii_digit())
            && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')
    };
    let name = variables?.known.keys().find(|name| !is_valid(name))?;
    Some(Obstacle::values(format!("{name:?} is no name for a variable, so Flux applies nothing")))
}

/// A later source outranks an earlier one, so one whose keys are not known may set any variable anew.
fn variables(context: &Context<'_>) -> Option<Variables> {
    let (post_build, mut variables) = (&context.spec()["postBuild"], Variables::default());
    for reference in post_build["substituteFrom"].items() {
        match context.entries(
            reference["kind"].str(),
            reference["name"].str(),
            is_true(&reference["optional"]),
        ) {
            Some(entries) => variables.known.extend(entries),
            None => variables = Variables { is_open: true, ..Variables::default() },
        }
    }
    let inline = post_build["substitute"].entries().iter();
    variables.known.extend(inline.map(|(key, value)| (key.to_string(), value.str().to_owned())));
    Some(variables)
        .filter(|it| it.is_open || !it.known.is_empty() || post_build["substituteStrategy"].str() == "Always")
}

/// Flux then takes every manifest in the folder, as if it had none.
fn without_kustomization() -> Obstacle {
    Obstacle::unsupported("its source leaves the kustomization out, but not the rest of the folder")
}

/// For a folder with no kustomization, Flux makes one of its manifests and its outermost kustomizations.
/// Gives the jobs for the YAML files that show no object but could stand for one, and for what else is left out.
fn list_resources(context: &Context<'_>, overlay: &mut Overlay) -> Result<Vec<Job>, Obstacle> {
    let Contents { manifests, mut left_out, problems, .. } =
        Contents::of(&overlay.folder, &overlay.bounds, context.exclusions);
    problems.first().map_or(Ok(()), |problem| Err(Obstacle::source(problem)))?;
    let is_ignored = |path: &FilePath| overlay.ignored.holds(file_in(path).as_deref().unwrap_or(path));
    left_out.unread.retain(|(path, _)| !is_ignored(path));
    let is_laid_open =
        |path: &&PathBuf| path.is_dir() && is_ignored(path) && !overlay.ignored.holds_all_of(path);
    left_out
        .unread
        .extend(manifests.iter().filter(is_laid_open).map(|path| (path.clone(), without_kustomization())));
    let is_nested = |path: &PathBuf| manifests.iter().any(|other| other != path && path.starts_with(other));
    let is_taken = |path: &&PathBuf| {
        !is_nested(path)
            && !is_ignored(path)
            && (path.is_dir() || path.extension().is_some_and(|it| it != "json"))
    };
    let is_resource =
        |path: &PathBuf| path.is_dir() || read_text(path).map_or(true, |it| it.contains("metadata"));
    let (resources, files) = manifests.iter().filter(is_taken).cloned().partition(is_resource);
    overlay.listed = Some(resources);
    Ok(vec![
        Job::LeaveOut(left_out),
        Job::Files { folder: overlay.folder.clone(), files, namespace: "default".into() },
    ])
}
