//! An ArtifactGenerator, as far as it copies folders of one source.
//!
//! <https://github.com/fluxcd/source-watcher/blob/main/internal/builder/builder.go>

use std::path::{Path as FilePath, PathBuf};

use unwedge_core::value::Value;

use crate::bounds::from_root;
use crate::installer::context::Context;
use crate::unread::Obstacle;

const NOT_A_COPY: &str =
    "its ExternalArtifact is not a plain copy from one source by an ArtifactGenerator in the input";

/// Where a path of an artifact comes from.
pub(super) struct Copied {
    /// The reference to a source.
    pub source: Value,
    /// The folder of that source which the artifact's root stands for.
    pub root: String,
    /// The path, from there.
    pub path: String,
}

/// A folder of a source, and its place in the artifact.
#[derive(Debug, PartialEq)]
struct Copy<'a> {
    alias: &'a str,
    from: PathBuf,
    to: PathBuf,
}

/// Where `path` of the artifact that `reference` names comes from.
pub(super) fn copied(context: &Context<'_>, reference: &Value, path: &str) -> Result<Copied, Obstacle> {
    let (name, home) =
        (reference["name"].str(), reference["namespace"].as_str().unwrap_or(&context.id.namespace));
    let mut generators = context
        .of_kind("ArtifactGenerator")
        .filter(|it| it.body["metadata"]["namespace"].as_str().is_none_or(|own| own == home));
    let found = generators.find_map(|generator| {
        let spec = &generator.body["spec"];
        let artifact = spec["artifacts"].items().iter().find(|artifact| artifact["name"].str() == name)?;
        let copies: Vec<Copy<'_>> = artifact["copy"].items().iter().map(copy_of).collect::<Option<_>>()?;
        let source = spec["sources"]
            .items()
            .iter()
            .find(|it| copies.iter().all(|copy| it["alias"].str() == copy.alias))?;
        let (root, path) = origin_of(&copies, &from_root(path))?;
        let source = source.with("namespace", source["namespace"].or(home));
        Some(Copied { source, root: root.display().to_string(), path: path.display().to_string() })
    });
    found.ok_or_else(|| Obstacle::source(NOT_A_COPY))
}

/// `from: @alias/a/b/**` copies what is in `b`, and `from: @alias/a/b/` copies `b` itself.
fn copy_of(copy: &Value) -> Option<Copy<'_>> {
    let (alias, from) = copy["from"].str().strip_prefix('@')?.split_once('/')?;
    let to = from_root(copy["to"].str().strip_prefix("@artifact")?);
    let folder = from.strip_suffix("**").or(Some(from).filter(|it| it.ends_with('/')))?;
    if folder.contains(['*', '?', '[', '{']) || !copy["exclude"].is_null() || !copy["strategy"].is_null() {
        return None;
    }
    let to = if from.ends_with("**") { to } else { to.join(FilePath::new(folder).file_name()?) };
    Some(Copy { alias, from: from_root(folder), to })
}

/// The folder of the source that stands for the artifact's root, and `path` from there.
fn origin_of(copies: &[Copy<'_>], path: &FilePath) -> Option<(PathBuf, PathBuf)> {
    let root_of = |copy: &Copy<'_>| {
        let depth = copy.from.iter().count().checked_sub(copy.to.iter().count())?;
        copy.from.ends_with(&copy.to).then(|| copy.from.iter().take(depth).collect::<PathBuf>())
    };
    let is_copied = copies.iter().any(|copy| path.starts_with(&copy.to));
    match copies {
        [first, ..]
            if is_copied
                && let Some(root) = root_of(first)
                && copies.iter().all(|it| root_of(it).as_ref() == Some(&root)) =>
        {
            Some((root, path.to_owned()))
        }
        [only] if let Ok(rest) = path.strip_prefix(&only.to) => Some((only.from.clone(), rest.to_owned())),
        // For a folder with no kustomization, Flux makes one of all that is below it.
        [only] if only.to.starts_with(path) => Some((PathBuf::new(), only.from.clone())),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use unwedge_core::map;

    use super::*;

    #[test]
    fn a_path_leads_back_to_the_folder_that_was_copied() {
        type Pair = (&'static str, &'static str);
        let cases: [(&str, &[Pair], &str, Option<Pair>); 6] = [
            (
                "the layout is kept",
                &[("@r/apps/**", "@artifact/apps/"), ("@r/base/**", "@artifact/base/")],
                "./apps/a",
                Some(("", "apps/a")),
            ),
            ("a folder is the root", &[("@r/k8s/apps/**", "@artifact/")], "./a", Some(("k8s/apps", "a"))),
            ("a folder is renamed", &[("@r/apps/**", "@artifact/all/")], "all/a", Some(("apps", "a"))),
            (
                "a folder lands in its namesake",
                &[("@r/apps/a/", "@artifact/apps/a/")],
                "apps/a",
                Some(("", "apps/a")),
            ),
            ("the path is not copied", &[("@r/apps/**", "@artifact/apps/")], "base", None),
            (
                "two folders are merged",
                &[("@r/a/**", "@artifact/all/"), ("@r/b/**", "@artifact/all/")],
                "all",
                None,
            ),
        ];
        for (name, written, path, expected) in cases {
            let written: Vec<Value> =
                written.iter().map(|(from, to)| map! { "from" => *from, "to" => *to }).collect();
            let copies: Vec<Copy<'_>> = written.iter().filter_map(copy_of).collect();
            assert_eq!(
                origin_of(&copies, &from_root(path)),
                expected.map(|(root, path)| (root.into(), path.into())),
                "{name}"
            );
        }
    }
}
