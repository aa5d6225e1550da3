//! Which release of its program a workload runs, or could be running.

use schemars::JsonSchema;
use serde::Deserialize;

use super::ProgramProfile;
use super::image::{ImageName, version_number};
use super::template::Template;
use crate::cel::Bindings;
use crate::value::{Text, Value};

const VERSION_LABEL: &str = "app.kubernetes.io/version";

/// A release, written as `1.6.3`.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "Text")]
#[schemars(with = "String")]
pub struct Version(pub(super) i64);

impl TryFrom<Text> for Version {
    type Error = &'static str;

    fn try_from(text: Text) -> Result<Self, Self::Error> {
        version_number(&text).map(Self).ok_or("expected a version such as 1.6.3")
    }
}

/// Stands for all releases that behave like it, where image and labels do not say which one runs.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Release {
    /// Its version.
    pub version: Version,
    /// Whether the manifest could be of this release; always, if absent.
    #[serde(default)]
    pub when: Template<bool>,
}

/// The versions that `image` could be, newest first: one if that is known, none if nothing is.
pub(super) fn possible_versions(
    profile: &ProgramProfile,
    image: &ImageName<'_>,
    labels: [&Value; 2],
    bindings: &Bindings,
) -> Result<Vec<i64>, String> {
    if let Some(version) = image.version() {
        return Ok(vec![version]);
    }
    // A label does not move with a moving tag.
    let labelled = labels.iter().find_map(|labels| version_number(labels[VERSION_LABEL].str()));
    if let Some(labelled) = labelled.filter(|_| !image.is_moving()) {
        let meant =
            profile.version_by_label.filled("versionByLabel", &bindings.clone().with("labelled", labelled));
        return Ok(vec![meant?.unwrap_or(labelled)]);
    }
    let mut versions = Vec::new();
    for release in &profile.releases {
        versions.extend(release.when.holds(bindings)?.then_some(release.version.0));
    }
    versions.sort_unstable_by(|a, b| b.cmp(a));
    versions.truncate(if image.is_moving() { 1 } else { versions.len() });
    Ok(versions)
}
