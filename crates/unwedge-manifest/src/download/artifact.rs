//! An OCI artifact that Helm cannot pull: one of manifests, or a chart that is chosen as only Flux can.

use std::io;
use std::path::PathBuf;

use regex::Regex;
use serde_json::Value as Json;

use super::archive;
use super::ledger::{Downloads, Wanted, is_exact};
use super::range::{Range, version_of};
use super::registry::Registry;
use crate::tool::RenderError;
use crate::unread::Obstacle;

pub(super) const CHART_LAYER: &str = "application/vnd.cncf.helm.chart.content.v1.tar+gzip";

/// An artifact in a registry.
#[derive(Default)]
pub(crate) struct Artifact<'a> {
    /// `oci://host/name`.
    pub address: &'a str,
    /// A tag, a digest, or a range of versions.
    pub reference: &'a str,
    pub is_range: bool,
    /// A regular expression for the tags among which a range chooses.
    pub filter: Option<&'a str>,
    /// The media type of the layer to take; the first by default.
    pub layer: Option<&'a str>,
    pub is_insecure: bool,
}

impl Artifact<'_> {
    /// The folder in the cache that holds its files.
    pub fn fetch(&self, downloads: &Downloads) -> Result<PathBuf, Obstacle> {
        let is_fixed = is_exact(self.reference) || self.reference.starts_with("sha256:");
        let version = self.choice();
        let find = |digest: &str| {
            let (file, layer) = downloads.cache.archive("artifacts", digest)?;
            let folder = file.with_extension("");
            archive::mirror(&archive::unpack(&layer).ok()?, &folder).ok().map(|()| folder)
        };
        let download = || -> Result<String, RenderError> {
            let layer = self.layer(downloads)?;
            archive::unpack(&layer)?;
            Ok(downloads.cache.add_archive("artifacts", &layer)?)
        };
        downloads.get(
            &Wanted { noun: "artifact", address: self.address, version: &version, is_fixed },
            find,
            download,
        )
    }

    /// All that says which layer of the repository is meant.
    pub(super) fn choice(&self) -> String {
        let filter = self.filter.map(|it| format!(" {it}")).unwrap_or_default();
        format!("{} {}{filter}", self.reference, self.layer.unwrap_or_default())
    }

    pub(super) fn layer(&self, downloads: &Downloads) -> io::Result<Vec<u8>> {
        let mut registry = Registry::at(self.address, self.is_insecure, downloads)?;
        let reference =
            if self.is_range { self.newest(registry.tags()?)? } else { self.reference.to_owned() };
        let manifest: Json = serde_json::from_slice(&registry.get("manifests", &reference)?)?;
        let mut layers = manifest["layers"].as_array().into_iter().flatten();
        let layer = layers.find(|layer| self.layer.is_none_or(|wanted| layer["mediaType"] == wanted));
        registry.get(
            "blobs",
            layer
                .and_then(|it| it["digest"].as_str())
                .ok_or_else(|| io::Error::other("it has no such layer"))?,
        )
    }

    /// The highest of `tags` that passes the filter and is within the range.
    fn newest(&self, tags: Vec<String>) -> io::Result<String> {
        let range =
            Range::parse(self.reference).ok_or_else(|| io::Error::other("its range is not understood"))?;
        let filter = Regex::new(self.filter.unwrap_or_default())
            .map_err(|_| io::Error::other("its `semverFilter` is not understood"))?;
        // No tag can have a `+`, so Helm writes `_`.
        let version = |tag: &str| {
            version_of(&if self.layer == Some(CHART_LAYER) { tag.replace('_', "+") } else { tag.into() })
        };
        let versions =
            tags.into_iter().filter(|tag| filter.is_match(tag)).filter_map(|tag| Some((version(&tag)?, tag)));
        let newest = versions.filter(|(version, _)| range.holds(version)).max();
        newest.map(|(_, tag)| tag).ok_or_else(|| io::Error::other("no tag is within its range"))
    }
}
