//! What Flux's objects refer to: sources, and one another.

use std::path::PathBuf;

use unwedge_core::finding::Reason;
use unwedge_core::value::Value;

use super::artifact_generator::{self, Copied};
use crate::download::Artifact;
use crate::download::revision::looks_pinned;
use crate::exclude::Ignored;
use crate::installer::checkout::{Checkout, Pin};
use crate::installer::context::{Context, is_true};
use crate::unread::Obstacle;

/// What `flux bootstrap` and a FluxInstance call the source of the cluster's own repository.
const OWN_SOURCE: &str = "flux-system";

/// A source's files.
pub(super) struct Files {
    pub checkout: Checkout,
    /// Those that it leaves out.
    pub ignored: Ignored,
    /// The file or folder that was asked for.
    pub path: PathBuf,
}

pub(super) fn check_cluster(context: &Context<'_>) -> Result<(), Obstacle> {
    match context.spec()["kubeConfig"] {
        Value::Null => Ok(()),
        _ => Err(Obstacle::new(Reason::OtherCluster, "it has a `kubeConfig`, so it goes to another cluster")),
    }
}

pub(super) fn source<'a>(context: &Context<'a>, reference: &Value) -> Result<&'a Value, Obstacle> {
    let (kind, name) = (reference["kind"].str(), reference["name"].str());
    let source = context.find(kind, &reference["namespace"], name).map(|document| &document.body["spec"]);
    source.ok_or_else(|| Obstacle::source(format!("its source, {kind} {name}, is not in the input")))
}

/// The files of a source, of which `path` is wanted.
pub(super) fn files(context: &Context<'_>, reference: &Value, path: &str) -> Result<Files, Obstacle> {
    if reference["kind"].str() != "ExternalArtifact" {
        let (checkout, ignored) = checkout(context, reference, path)?;
        return Ok(Files { path: checkout.path(path)?, checkout, ignored });
    }
    let Copied { source, root, path } = artifact_generator::copied(context, reference["name"].str(), path)?;
    let (whole, ignored) = checkout(context, &source, &format!("{root}/{path}"))?;
    let checkout = whole.under(&root)?;
    Ok(Files { path: checkout.path(&path)?, checkout, ignored })
}

fn checkout(context: &Context<'_>, reference: &Value, path: &str) -> Result<(Checkout, Ignored), Obstacle> {
    let (checkout, spec) = match reference["kind"].str() {
        // `flux bootstrap` makes the GitRepository, so the input often lacks it.
        "GitRepository" => {
            let spec = source(context, reference).unwrap_or(&Value::Null);
            let find = |address| Checkout::at_pin(context, address, path, pin(&spec["ref"]));
            // A repository that was renamed or forked still holds the path of its own source.
            let is_own = reference["name"].str() == OWN_SOURCE;
            let found = find(spec["url"].as_str());
            (found.or_else(|error| if is_own { find(None).map_err(|_| error) } else { Err(error) })?, spec)
        }
        "OCIRepository" => {
            let spec = source(context, reference)?;
            (Checkout::of_artifact(context, &artifact(spec))?, spec)
        }
        "" => return Err(Obstacle::source("it has no source")),
        kind => return Err(Obstacle::source(format!("a source of the kind {kind} is not read"))),
    };
    let ignored = Ignored { root: Some(checkout.0.clone()), more: spec["ignore"].str().to_owned() };
    Ok((checkout, ignored))
}

/// A commit outranks the name of a reference, that a range of versions, and that a tag.
fn pin(reference: &Value) -> Pin<'_> {
    let mut given = ["commit", "name", "semver", "tag"]
        .into_iter()
        .filter_map(|key| Some((key, reference[key].as_str()?)));
    match given.next() {
        Some(("name", name)) if !name.starts_with("refs/tags/") => Pin::None,
        Some(("semver", range)) if !looks_pinned(range) => Pin::None,
        Some((_, name)) => Pin::Sure(name),
        None => Pin::None,
    }
}

/// A digest outranks a range of versions, and that a tag.
pub(super) fn artifact(spec: &Value) -> Artifact<'_> {
    let wanted = &spec["ref"];
    Artifact {
        address: spec["url"].str(),
        reference: ["digest", "semver", "tag"]
            .into_iter()
            .find_map(|key| wanted[key].as_str())
            .unwrap_or("latest"),
        is_range: wanted["digest"].is_null() && !wanted["semver"].is_null(),
        layer: spec["layerSelector"]["mediaType"].as_str(),
        is_insecure: is_true(&spec["insecure"]),
    }
}
