//! A source's `kustomize` options, most of which Argo CD hands to `kustomize edit`:
//! <https://github.com/argoproj/argo-cd/blob/v3.4.3/util/kustomize/kustomize.go>

use std::collections::BTreeMap;
use std::path::{Path as FilePath, PathBuf};

use unwedge_core::value::Value;
use unwedge_core::{list, map};

use super::application::{filled, refusal};
use super::helm;
use super::source::Source;
use crate::installer::checkout::Checkout;
use crate::installer::context::is_true;
use crate::kustomize::command::LoadRestrictor;
use crate::kustomize::file::file_in;
use crate::kustomize::post_render::inline_patches;
use crate::overlay::Overlay;
use crate::read::{first_document, read_text};
use crate::tool::RenderError;
use crate::unread::Obstacle;

/// The options of a source, and the kustomization that they edit.
struct Edits<'a> {
    source: &'a Source<'a>,
    options: &'a Value,
    checkout: &'a Checkout,
    folder: &'a FilePath,
    /// What the kustomization says by itself.
    own: Value,
}

pub(super) fn overlay(
    source: &Source<'_>,
    checkout: &Checkout,
    folder: PathBuf,
) -> Result<Overlay, RenderError> {
    let (application, options) = (source.application, &source.body["kustomize"]);
    let file = file_in(&folder)
        .ok_or_else(|| refusal("its folder is meant for kustomize and has no kustomization"))?;
    let build = application.settings.build_options(filled(&options["version"]))?;
    if let Some(flag) = build.unknown_flag {
        application
            .note_gap(format_args!("{flag} in the `kustomize.buildOptions` of argocd-cm is not followed"));
    }
    let bounds = checkout.bounds(application.context);
    // A link out of the checkout is refused when it is built.
    let own = if bounds.holds(&file) { first_document(&file) } else { Value::Null };
    let edits = Edits { source, options, checkout, folder: &folder, own };
    let fields = map! {
        "namespace" => filled(&options["namespace"]),
        "namePrefix" => filled(&options["namePrefix"]),
        "nameSuffix" => filled(&options["nameSuffix"]),
        "commonAnnotations" => edits.annotations()?,
        "replicas" => edits.replicas()?,
        "images" => edits.images()?,
        "patches" => edits.patches(build.restrictor)?,
    };
    Ok(Overlay {
        fields: fields.merged(&edits.labels()?),
        components: edits.components()?,
        restrictor: build.restrictor,
        bar_to_charts: build.bar_to_charts,
        stated: helm::capabilities(source, options)?,
        folder,
        bounds,
        ..Overlay::default()
    })
}

impl Edits<'_> {
    fn expanded(&self, pairs: &Value) -> Value {
        let entries = pairs.entries().iter();
        Value::map(
            entries.map(|(key, value)| (key.clone(), self.source.with_environment(value.str()).into())),
        )
    }

    /// `kustomize edit add` replaces a key only if the option `force` tells it to.
    fn check_new(&self, pairs: &Value, present: &Value, force: &str) -> Result<(), Obstacle> {
        match pairs.entries().iter().find(|(key, _)| present.get(key).is_some()) {
            Some((key, _)) if !is_true(&self.options[force]) => {
                Err(refusal(format_args!("its kustomization already has {key}, and `{force}` is not set")))
            }
            _ => Ok(()),
        }
    }

    fn annotations(&self) -> Result<Option<Value>, Obstacle> {
        let pairs = &self.options["commonAnnotations"];
        if pairs.entries().is_empty() {
            return Ok(None);
        }
        self.check_new(pairs, &self.own["commonAnnotations"], "forceCommonAnnotations")?;
        let expands = is_true(&self.options["commonAnnotationsEnvsubst"]);
        Ok(Some(if expands { self.expanded(pairs) } else { pairs.clone() }))
    }

    /// The field of the kustomization that gets the labels.
    fn labels(&self) -> Result<Value, Obstacle> {
        let pairs = self.expanded(&self.options["commonLabels"]);
        let in_templates = is_true(&self.options["labelIncludeTemplates"]);
        if pairs.entries().is_empty() {
            return Ok(map! {});
        }
        if is_true(&self.options["labelWithoutSelector"]) {
            for entry in self.own["labels"].items() {
                if !is_true(&entry["includeSelectors"]) && is_true(&entry["includeTemplates"]) == in_templates
                {
                    self.check_new(&pairs, &entry["pairs"], "forceCommonLabels")?;
                }
            }
            return Ok(
                map! { "labels" => list![map! { "pairs" => pairs, "includeTemplates" => in_templates }] },
            );
        }
        if in_templates {
            return Err(refusal("`labelIncludeTemplates` needs `labelWithoutSelector`"));
        }
        self.check_new(&pairs, &self.own["commonLabels"], "forceCommonLabels")?;
        Ok(map! { "commonLabels" => pairs })
    }

    fn replicas(&self) -> Result<Value, Obstacle> {
        let with_number = |entry: &Value| {
            let count = entry["count"].as_int().or(entry["count"].str().parse().ok());
            Ok(entry.with("count", count.ok_or_else(|| refusal("a count of its `replicas` is no number"))?))
        };
        self.options["replicas"].items().iter().map(with_number).collect()
    }

    /// All images, the kustomization's too, as they are then sorted by name and each may rename what the next matches.
    fn images(&self) -> Result<Value, Obstacle> {
        let mut by_name = BTreeMap::new();
        for written in self.options["images"].items() {
            let image = image(&self.source.with_environment(written.str()))
                .ok_or_else(|| refusal("one of its `images` has no new name, tag or digest"))?;
            by_name.insert(image["name"].str().to_owned(), image);
        }
        if by_name.is_empty() {
            return Ok(list![]);
        }
        for own in self.own["images"].items() {
            let image = by_name.entry(own["name"].str().to_owned()).or_insert(own.clone());
            *image = with_kept_parts(image, own);
        }
        Ok(by_name.values().map(|image| with_kept_parts(image, &Value::Null)).collect())
    }

    /// The patches, with the text of each that is in a file.
    fn patches(&self, restrictor: LoadRestrictor) -> Result<Value, RenderError> {
        let mut patches = Vec::new();
        for patch in self.options["patches"].items() {
            let Some(path) = filled(&patch["path"]) else {
                patches.push(patch.clone());
                continue;
            };
            if filled(&patch["patch"]).is_some() {
                return Err(refusal("one of its `patches` has both `path` and `patch`").into());
            }
            let file = self.checkout.beside(self.folder, path)?;
            let is_within = file.canonicalize()?.starts_with(self.folder.canonicalize()?);
            if restrictor == LoadRestrictor::RootOnly && !is_within {
                return Err(refusal(format_args!("its patch {path:?} is outside its folder")).into());
            }
            patches.push(patch.with("patch", read_text(&file)?));
        }
        Ok(inline_patches(&Value::from_iter(patches)))
    }

    fn components(&self) -> Result<Vec<PathBuf>, Obstacle> {
        let mut components = Vec::new();
        // One that the kustomization lists already keeps its place.
        let listed = self.own["components"].items();
        for name in self.options["components"].items().iter().filter(|it| !listed.contains(it)) {
            match self.checkout.beside(self.folder, name.str()) {
                Err(_) if is_true(&self.options["ignoreMissingComponents"]) => {}
                found => components.push(found?),
            }
        }
        Ok(components)
    }
}

/// `[old=]new[:tag][@digest]`, as `kustomize edit set image` reads it. A name alone is invalid.
fn image(text: &str) -> Option<Value> {
    let (old, new) = text.split_once('=').map_or((None, text), |(old, new)| (Some(old), new));
    let (new, digest) = new.split_once('@').map_or((new, None), |(new, digest)| (new, Some(digest)));
    let tagged = new.rsplit_once(':').filter(|(_, tag)| !tag.contains('/'));
    let (new, tag) = tagged.map_or((new, None), |(new, tag)| (new, Some(tag)));
    old.or(tag).or(digest)?;
    Some(
        map! { "name" => old.unwrap_or(new), "newName" => old.and(Some(new)), "newTag" => tag, "digest" => digest },
    )
}

/// A `*` keeps that part of the entry that is replaced, as in `web=*:2`.
fn with_kept_parts(image: &Value, replaced: &Value) -> Value {
    let kept = ["newName", "newTag", "digest"].into_iter().filter(|part| image[*part].str() == "*");
    kept.fold(image.clone(), |image, part| image.with(part, &replaced[part]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_is_not_a_tag() {
        assert_eq!(image("a=host:5000/b"), Some(map! { "name" => "a", "newName" => "host:5000/b" }));
        assert_eq!(image("b:2"), Some(map! { "name" => "b", "newTag" => "2" }));
        assert_eq!(image("host:5000/b"), None);
    }
}
