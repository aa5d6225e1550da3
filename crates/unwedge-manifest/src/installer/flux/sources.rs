//! What Flux's objects refer to: sources, and one another.

use std::path::PathBuf;

use unwedge_core::finding::Reason;
use unwedge_core::value::Value;

use super::artifact_generator::{self, Copied};
use super::elsewhere::{Elsewhere, check_includes, submodules};
use crate::bounds::from_root;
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
    pub elsewhere: Elsewhere,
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
    let (reference, folder, path) = match reference["kind"].str() {
        "ExternalArtifact" => {
            let Copied { source, root, path } = artifact_generator::copied(context, reference, path)?;
            (source, Some(root), path)
        }
        _ => (reference.clone(), None, path.to_owned()),
    };
    let in_source = folder.as_ref().map_or(path.clone(), |folder| format!("{folder}/{path}"));
    let (whole, spec) = checkout(context, &reference, &in_source)?;
    let (ignored, elsewhere) = (ignored(spec, &whole), Elsewhere::of(spec, &whole.0));
    elsewhere.check(&whole.0.join(from_root(&in_source)))?;
    let checkout = match folder {
        Some(folder) => whole.under(&folder)?,
        None => whole,
    };
    let found = checkout.path(&path)?;
    if ignored.holds_all_of(&found) {
        return Err(Obstacle::source(format!("its source leaves {path:?} out")));
    }
    Ok(Files { path: found, checkout, ignored, elsewhere })
}

/// A source's checkout, and its spec.
fn checkout<'a>(
    context: &Context<'a>,
    reference: &Value,
    path: &str,
) -> Result<(Checkout, &'a Value), Obstacle> {
    Ok(match reference["kind"].str() {
        // `flux bootstrap` makes the GitRepository, so the input often lacks it.
        "GitRepository" => {
            let spec = source(context, reference).unwrap_or(&Value::Null);
            check_includes(spec, path)?;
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
    })
}

fn ignored(spec: &Value, checkout: &Checkout) -> Ignored {
    // A layer that is copied is not packed again.
    if spec["layerSelector"]["operation"].str() == "copy" {
        return Ignored::default();
    }
    let is_git = !spec.is_null() && !spec["url"].str().starts_with("oci://");
    let lacks_submodules = is_git && !is_true(&spec["recurseSubmodules"]);
    Ignored {
        root: Some(checkout.0.clone()),
        more: (!spec.is_null()).then(|| spec["ignore"].str().to_owned()),
        sparse: spec["sparseCheckout"].items().iter().map(|it| from_root(it.str())).collect(),
        submodules: if lacks_submodules { submodules(&checkout.0) } else { Vec::new() },
    }
}

/// To Flux, an empty text is the same as none.
fn given(field: &Value) -> Option<&str> {
    field.as_str().filter(|text| !text.is_empty())
}

/// A commit outranks the name of a reference, that a range of versions, and that a tag.
fn pin(reference: &Value) -> Pin<'_> {
    let mut fields = ["commit", "name", "semver", "tag"]
        .into_iter()
        .filter_map(|key| Some((key, given(&reference[key])?)));
    match fields.next() {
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
            .find_map(|key| given(&wanted[key]))
            .unwrap_or("latest"),
        is_range: given(&wanted["digest"]).is_none() && given(&wanted["semver"]).is_some(),
        filter: given(&wanted["semverFilter"]),
        layer: given(&spec["layerSelector"]["mediaType"]),
        is_insecure: is_true(&spec["insecure"]),
    }
}
