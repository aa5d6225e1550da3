//! An OCI artifact of manifests, which Helm cannot pull. No credentials are sent.
//!
//! <https://github.com/opencontainers/distribution-spec/blob/main/spec.md#pull>

use std::io;
use std::path::PathBuf;

use semver::{Version, VersionReq};
use serde_json::Value as Json;

use super::address::{host_of, is_loopback};
use super::ledger::{Downloads, Wanted, is_exact};
use super::{archive, http};
use crate::read::read_bytes;
use crate::tool::RenderError;
use crate::tool::cache::sha256;
use crate::unread::Obstacle;

const MANIFESTS: &str =
    "application/vnd.oci.image.manifest.v1+json, application/vnd.docker.distribution.manifest.v2+json";

/// An artifact in a registry.
#[derive(Default)]
pub(crate) struct Artifact<'a> {
    /// `oci://host/name`.
    pub address: &'a str,
    /// A tag, a digest, or a range of versions.
    pub reference: &'a str,
    pub is_range: bool,
    /// The media type of the layer to take; the first by default.
    pub layer: Option<&'a str>,
    pub is_insecure: bool,
}

impl Artifact<'_> {
    /// The folder in the cache that holds its files.
    pub fn fetch(&self, downloads: &Downloads) -> Result<PathBuf, Obstacle> {
        let is_fixed = is_exact(self.reference) || self.reference.starts_with("sha256:");
        let version = format!("{} {}", self.reference, self.layer.unwrap_or_default());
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

    fn layer(&self, downloads: &Downloads) -> io::Result<Vec<u8>> {
        let whole = self
            .address
            .strip_prefix("oci://")
            .and_then(|it| it.split_once('/'))
            .filter(|(host, _)| !host.contains('@'));
        let (host, name) = whole.ok_or_else(|| io::Error::other("its address is not oci://HOST/NAME"))?;
        let scheme = if self.is_insecure || is_loopback(host) { "http" } else { "https" };
        let host = if host == "docker.io" { "registry-1.docker.io" } else { host };
        let mut registry = Registry::new(format!("{scheme}://{host}/v2/{name}"), downloads);
        let reference = match self.is_range {
            true => newest(&serde_json::from_slice(&registry.get("tags", "list")?)?, self.reference)?,
            false => self.reference.to_owned(),
        };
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
}

/// The highest of a registry's tags within a range, which is written as Helm and Flux write it.
fn newest(list: &Json, range: &str) -> io::Result<String> {
    let requirement = |text: &str| {
        let text = ["> ", "< ", "= "]
            .iter()
            .fold(text.replace(['v', ','], " "), |text, sign| text.replace(sign, sign.trim()));
        let bound = |it: &str| {
            if it.starts_with(char::is_numeric) && !it.ends_with(['x', '*']) {
                format!("={it}")
            } else {
                it.into()
            }
        };
        VersionReq::parse(&text.split_whitespace().map(bound).collect::<Vec<_>>().join(","))
    };
    let alternatives: Vec<VersionReq> =
        range.split("||").map(requirement).collect::<Result<_, _>>().map_err(io::Error::other)?;
    let tags = list["tags"].as_array().into_iter().flatten().filter_map(Json::as_str);
    let versions = tags.filter_map(|tag| Some((Version::parse(tag.trim_start_matches('v')).ok()?, tag)));
    let newest = versions.filter(|(version, _)| alternatives.iter().any(|it| it.matches(version))).max();
    newest.map(|(_, tag)| tag.to_owned()).ok_or_else(|| io::Error::other("no tag is within its range"))
}

struct Registry<'a> {
    agent: ureq::Agent,
    base: String,
    token: Option<String>,
    downloads: &'a Downloads,
}

impl<'a> Registry<'a> {
    fn new(base: String, downloads: &'a Downloads) -> Self {
        Self { agent: http::agent(), base, token: None, downloads }
    }

    /// What is asked for by digest has to have that digest.
    fn get(&mut self, part: &str, name: &str) -> io::Result<Vec<u8>> {
        let mut request = self.agent.get(format!("{}/{part}/{name}", self.base)).header("Accept", MANIFESTS);
        if let Some(token) = &self.token {
            request = request.header("Authorization", format!("Bearer {token}"));
        }
        let response = request.call().map_err(io::Error::other)?;
        let challenge = response.headers().get("www-authenticate").and_then(|it| it.to_str().ok());
        if let Some(challenge) = challenge.filter(|_| response.status() == 401 && self.token.is_none()) {
            self.token = Some(self.anonymous_token(challenge)?);
            return self.get(part, name);
        }
        if !response.status().is_success() {
            return Err(io::Error::other(format!("the registry answered {}", response.status())));
        }
        let bytes = read_bytes(response.into_body().into_reader(), 0)?;
        match name.strip_prefix("sha256:") {
            Some(digest) if digest != sha256(&bytes) => {
                Err(io::Error::other("its content does not match its digest"))
            }
            _ => Ok(bytes),
        }
    }

    fn anonymous_token(&self, challenge: &str) -> io::Result<String> {
        let field = |name: &str| challenge.split_once(&format!("{name}=\""))?.1.split('"').next();
        let refused = || io::Error::other("the registry wants credentials");
        let realm = field("realm").filter(|_| challenge.starts_with("Bearer")).ok_or_else(refused)?;
        self.downloads.note_asked(host_of(realm));
        let query = ["service", "scope"].into_iter().filter_map(|name| Some((name, field(name)?)));
        let response = self.agent.get(realm).query_pairs(query).call().map_err(io::Error::other)?;
        let answer: Json = serde_json::from_slice(&read_bytes(response.into_body().into_reader(), 0)?)
            .map_err(|_| refused())?;
        answer["token"].as_str().or(answer["access_token"].as_str()).map(str::to_owned).ok_or_else(refused)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_takes_its_highest_tag() {
        let list = serde_json::json!({"tags": ["latest", "1.2.0", "v1.10.0", "2.0.0", "3.0.0-rc.1"]});
        for (range, tag) in
            [("1.x", "v1.10.0"), ("*", "2.0.0"), (">= 1.0.0 <1.5.0", "1.2.0"), ("1.2.0 || 9.x", "1.2.0")]
        {
            assert_eq!(newest(&list, range).unwrap(), tag, "{range}");
        }
    }
}
