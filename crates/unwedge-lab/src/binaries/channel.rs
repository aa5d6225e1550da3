//! A conda channel: its index, and its files.

use std::collections::BTreeSet;
use std::fmt;
use std::io::{self, BufReader, Read};
use std::time::Duration;

use rattler_conda_types::{ChannelConfig, Version};
use serde::Deserialize;
use serde::de::{DeserializeSeed, IgnoredAny, MapAccess, Visitor};
use ureq::tls::{RootCerts, TlsConfig};

use super::fetch::FetchError;
use crate::plane::pki;

/// One build of a package, as the index lists it.
#[derive(Debug, Deserialize)]
pub(super) struct Build {
    #[serde(skip)]
    pub(super) file: String,
    pub(super) name: String,
    pub(super) version: String,
    #[serde(default)]
    build_number: u64,
    pub(super) sha256: Option<String>,
    #[serde(default)]
    pub(super) size: u64,
}

pub(super) struct Channel {
    inner: rattler_conda_types::Channel,
    agent: ureq::Agent,
}

/// Conda's name for this operating system and processor.
pub(super) fn subdir() -> String {
    match (std::env::consts::OS, std::env::consts::ARCH) {
        ("macos", "aarch64") => "osx-arm64".into(),
        ("macos", _) => "osx-64".into(),
        (os, "x86_64") => format!("{os}-64"),
        (os, "powerpc64") => format!("{os}-ppc64le"),
        (os, arch) => format!("{os}-{arch}"),
    }
}

impl Channel {
    /// Takes a channel's name, a mirror's URL, or a local folder.
    pub(super) fn named(name: &str) -> Result<Self, FetchError> {
        let config = ChannelConfig::default_with_root_dir(std::env::current_dir().unwrap_or_default());
        let inner = rattler_conda_types::Channel::from_str(name, &config)
            .map_err(|reason| FetchError::BadChannel(reason.to_string()))?;
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(pki::provider())
            .build();
        let patience = Some(Duration::from_secs(60));
        let config = ureq::Agent::config_builder().tls_config(tls).timeout_connect(patience);
        Ok(Self { inner, agent: config.timeout_recv_response(patience).build().into() })
    }

    /// Opens one of this platform's files.
    pub(super) fn open(&self, file: &str) -> io::Result<Box<dyn Read>> {
        let url =
            self.inner.base_url.url().join(&format!("{}/{file}", subdir())).map_err(io::Error::other)?;
        if url.scheme() == "file" {
            let path = url.to_file_path().map_err(|()| io::Error::other("not a local path"))?;
            return Ok(Box::new(std::fs::File::open(path)?));
        }
        let response = self.agent.get(url.as_str()).call().map_err(ureq::Error::into_io)?;
        Ok(Box::new(response.into_body().into_reader()))
    }

    /// Every build of the named packages. The index is large, so the rest is skipped as it streams by.
    pub(super) fn builds(&self, packages: &[&str]) -> io::Result<Vec<Build>> {
        let index: Box<dyn Read> = match self.open("repodata.json.zst") {
            Ok(compressed) => Box::new(zstd::Decoder::new(compressed)?),
            Err(_) => self.open("repodata.json")?,
        };
        let mut json = serde_json::Deserializer::from_reader(BufReader::new(index));
        Ok(Wanted { packages }.deserialize(&mut json)?)
    }
}

/// The newest build of a package whose version is `series` or begins with it.
pub(super) fn newest<'a>(builds: &'a [Build], package: &str, series: Option<&str>) -> Option<&'a Build> {
    let in_series =
        |build: &Build| series.is_none_or(|s| format!("{}.", build.version).starts_with(&format!("{s}.")));
    let candidates = builds.iter().filter(|build| build.name == package && in_series(build));
    // Of two archives of one build, the `.conda` one unpacks much faster.
    candidates.max_by_key(|b| (b.version.parse::<Version>().ok(), b.build_number, b.file.ends_with(".conda")))
}

/// The `major.minor` series of a package, oldest first.
pub(super) fn series_of(builds: &[Build], package: &str) -> Vec<(u32, u32)> {
    let series = builds.iter().filter(|build| build.name == package).filter_map(|build| {
        let mut numbers = build.version.split('.').map(str::parse);
        Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
    });
    series.collect::<BTreeSet<_>>().into_iter().collect()
}

/// Reads the index, or one of its two tables of files.
#[derive(Clone, Copy)]
struct Wanted<'a> {
    packages: &'a [&'a str],
}

impl<'de> DeserializeSeed<'de> for Wanted<'_> {
    type Value = Vec<Build>;

    fn deserialize<D: serde::Deserializer<'de>>(self, deserializer: D) -> Result<Vec<Build>, D::Error> {
        deserializer.deserialize_map(self)
    }
}

impl<'de> Visitor<'de> for Wanted<'_> {
    type Value = Vec<Build>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a conda channel index")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Vec<Build>, A::Error> {
        let mut builds = Vec::new();
        while let Some(key) = map.next_key::<String>()? {
            // A file is named `package-version-build.extension`.
            let package = key.rsplitn(3, '-').nth(2);
            if key == "packages" || key == "packages.conda" {
                builds.extend(map.next_value_seed(self)?);
            } else if package.is_some_and(|package| self.packages.contains(&package)) {
                builds.push(Build { file: key, ..map.next_value()? });
            } else {
                map.next_value::<IgnoredAny>()?;
            }
        }
        Ok(builds)
    }
}
