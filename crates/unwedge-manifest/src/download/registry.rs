//! Asks an OCI registry. No credentials are sent.
//!
//! <https://github.com/opencontainers/distribution-spec/blob/main/spec.md#pull>

use std::io;

use serde_json::Value as Json;
use ureq::Body;
use ureq::http::Response;

use super::address::{host_of, is_loopback};
use super::http;
use super::ledger::Downloads;
use crate::limits::MAX_BYTES;
use crate::read::read_bytes;
use crate::tool::cache::sha256;

const MANIFESTS: &str =
    "application/vnd.oci.image.manifest.v1+json, application/vnd.docker.distribution.manifest.v2+json";
/// A registry could go on for ever naming another page of tags.
const MAX_PAGES: usize = 200;

/// One repository of a registry.
pub(super) struct Registry<'a> {
    agent: ureq::Agent,
    /// `https://host`.
    origin: String,
    name: &'a str,
    token: Option<String>,
    downloads: &'a Downloads,
}

impl<'a> Registry<'a> {
    pub fn at(address: &'a str, is_insecure: bool, downloads: &'a Downloads) -> io::Result<Self> {
        let whole = address.strip_prefix("oci://").and_then(|it| it.split_once('/'));
        let (host, name) = whole
            .filter(|(host, _)| !host.contains('@'))
            .ok_or_else(|| io::Error::other("its address is not oci://HOST/NAME"))?;
        let scheme = if is_insecure || is_loopback(host) { "http" } else { "https" };
        let host = if host == "docker.io" { "registry-1.docker.io" } else { host };
        Ok(Self { agent: http::agent(), origin: format!("{scheme}://{host}"), name, token: None, downloads })
    }

    /// What is asked for by digest has to have that digest.
    pub fn get(&mut self, part: &str, name: &str) -> io::Result<Vec<u8>> {
        let response = self.ask(&format!("/v2/{}/{part}/{name}", self.name))?;
        let bytes = read_bytes(response.into_body().into_reader(), 0)?;
        match name.strip_prefix("sha256:") {
            Some(digest) if digest != sha256(&bytes) => {
                Err(io::Error::other("its content does not match its digest"))
            }
            _ => Ok(bytes),
        }
    }

    /// The tags on all pages. A part of them would give an old version for the newest, so it is an error.
    pub fn tags(&mut self) -> io::Result<Vec<String>> {
        let first = format!("/v2/{}/tags/list", self.name);
        // Large pages take fewer requests.
        let (mut tags, mut page, mut size) = (Vec::new(), format!("{first}?n=1000"), 0);
        for _ in 0..MAX_PAGES {
            let response = self.ask(&page)?;
            let links = response.headers().get_all("link").iter().filter_map(|it| it.to_str().ok());
            let next = links.filter_map(next_page).next().map(str::to_owned);
            let bytes = read_bytes(response.into_body().into_reader(), 0)?;
            size += bytes.len() as u64;
            if size > MAX_BYTES {
                break;
            }
            let list: Json = serde_json::from_slice(&bytes)?;
            tags.extend(
                list["tags"].as_array().into_iter().flatten().filter_map(Json::as_str).map(str::to_owned),
            );
            let Some(next) = next else { return Ok(tags) };
            page = match next.strip_prefix(&self.origin).unwrap_or(&next) {
                query if query.starts_with('?') => format!("{first}{query}"),
                path if path.starts_with('/') && !path.starts_with("//") => path.to_owned(),
                _ => return Err(io::Error::other("its list of tags goes on outside the registry")),
            };
        }
        Err(io::Error::other(format!(
            "its list of tags passes the limit of {MAX_PAGES} pages or {} MiB",
            MAX_BYTES >> 20
        )))
    }

    fn ask(&mut self, path: &str) -> io::Result<Response<Body>> {
        let mut request = self.agent.get(format!("{}{path}", self.origin)).header("Accept", MANIFESTS);
        if let Some(token) = &self.token {
            request = request.header("Authorization", format!("Bearer {token}"));
        }
        let response = request.call().map_err(io::Error::other)?;
        let challenge = response.headers().get("www-authenticate").and_then(|it| it.to_str().ok());
        if let Some(challenge) = challenge.filter(|_| response.status() == 401 && self.token.is_none()) {
            self.token = Some(self.anonymous_token(challenge)?);
            return self.ask(path);
        }
        if !response.status().is_success() {
            return Err(io::Error::other(format!("the registry answered {}", response.status())));
        }
        Ok(response)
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

/// The address in a header such as `</v2/a/tags/list?last=b>; rel="next"`.
fn next_page(header: &str) -> Option<&str> {
    let mut links = header.split('<').filter_map(|link| link.split_once('>'));
    links.find(|(_, fields)| fields.replace(['"', ' '], "").contains("rel=next")).map(|(address, _)| address)
}
