//! A Kustomization: <https://fluxcd.io/flux/components/kustomize/kustomizations/>

use std::path::{Path as FilePath, PathBuf};

use unwedge_core::map;
use unwedge_core::value::Value;

use super::order;
use super::sources::{Files, check_cluster, files};
use crate::folder::Contents;
use crate::installer::context::{Context, Definition, Trigger, is_true};
use crate::installer::plan::{Job, Plan};
use crate::installer::substitute::Variables;
use crate::kustomize::command::LoadRestrictor;
use crate::kustomize::file::file_in;
use crate::kustomize::post_render::inline_patches;
use crate::overlay::Overlay;
use crate::read::read_text;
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
    let Files { checkout, ignored, path: folder } = files(context, &spec["sourceRef"], spec["path"].str())?;
    let components = spec["components"].items().iter().map(|it| checkout.beside(&folder, it.str()));
    let components = components.filter(|it| it.is_ok() || !is_true(&spec["ignoreMissingComponents"]));
    let labels = spec["commonMetadata"].get("labels").map(|pairs| map! { "pairs" => pairs });
    let mut overlay = Overlay {
        components: components.collect::<Result<_, _>>()?,
        fields: map! {
            "namespace" => &spec["targetNamespace"],
            "namePrefix" => &spec["namePrefix"],
            "nameSuffix" => &spec["nameSuffix"],
            "images" => &spec["images"],
            "labels" => Value::from_iter(labels),
            "patches" => inline_patches(&spec["patches"]),
        },
        restrictor: LoadRestrictor::None,
        is_under_flux: true,
        bounds: checkout.bounds(context),
        folder,
        ignored,
        ..Overlay::default()
    };
    let mut jobs =
        if file_in(&overlay.folder).is_some() { Vec::new() } else { list_resources(context, &mut overlay)? };
    jobs.push(Job::Kustomize {
        overlay: Box::new(overlay),
        namespace: "default".into(),
        variables: variables(context),
    });

    Ok(Plan { jobs, order: order::of_kustomization(context), ..Plan::default() })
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

/// For a folder with no kustomization, Flux makes one of its manifests and its outermost kustomizations.
/// Gives the jobs for the YAML files that show no object but could stand for one, and for what else is left out.
fn list_resources(context: &Context<'_>, overlay: &mut Overlay) -> Result<Vec<Job>, Obstacle> {
    let Contents { manifests, mut left_out, problems, .. } =
        Contents::of(&overlay.folder, &overlay.bounds, context.exclusions);
    problems.first().map_or(Ok(()), |problem| Err(Obstacle::source(problem)))?;
    let is_ignored = |path: &FilePath| overlay.ignored.holds(file_in(path).as_deref().unwrap_or(path));
    left_out.unread.retain(|(path, _)| !is_ignored(path));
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
