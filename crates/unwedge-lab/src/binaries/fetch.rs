//! Downloads programs from a conda channel, once.
//!
//! The packages in question hold self-contained Go programs, so no dependency is resolved.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use ring::digest;

use super::channel::{self, Build, Channel};
use super::{Binaries, OLDEST_MINOR, archive};
use crate::Engine;

const SERVER_PACKAGE: &str = "kubernetes-server";

/// Why a package could not be fetched.
#[derive(Debug, thiserror::Error)]
pub enum FetchError {
    /// The channel is neither a name, a URL nor a folder.
    #[error("not a conda channel: {0}")]
    BadChannel(String),
    /// There is nowhere to keep downloads.
    #[error("neither XDG_CACHE_HOME nor HOME is set, so there is no cache folder")]
    NoCache,
    /// The channel lacks the version for this platform.
    #[error("{wanted} is not available for {platform}; available: {}", list(available))]
    Unavailable {
        /// The package, and the version if one was asked for.
        wanted: String,
        /// Conda's name for this platform.
        platform: String,
        /// The versions that would do.
        available: Vec<String>,
    },
    /// The download is not what the index promised, or the index promises nothing.
    #[error("{0} does not have the SHA-256 checksum that the channel's index gives")]
    Checksum(String),
    /// The channel or the cache could not be used.
    #[error("could not {action}")]
    Io {
        /// What was tried.
        action: String,
        /// The reason.
        source: io::Error,
    },
    /// The package does not hold a usable control plane.
    #[error(transparent)]
    Unusable(#[from] crate::Error),
}

fn list(versions: &[String]) -> String {
    if versions.is_empty() { "none".into() } else { versions.join(", ") }
}

fn failed_to(action: impl Into<String>) -> impl FnOnce(io::Error) -> FetchError {
    move |source| FetchError::Io { action: action.into(), source }
}

/// How far a fetch has come. Nothing is reported for what is cached.
#[derive(Clone, Copy, Debug)]
pub enum FetchProgress<'a> {
    /// The channel's index is being read.
    Index,
    /// Part of a file has arrived.
    Downloading {
        /// The package's file name.
        file: &'a str,
        /// Bytes so far.
        done: u64,
        /// Bytes in all.
        total: u64,
    },
    /// The named file has passed its checksum and is being unpacked.
    Unpacking(&'a str),
}

/// Fetches packages into a cache that any number of processes can share. Its methods block.
#[derive(Clone, Debug)]
pub struct Fetcher {
    channel: String,
    cache: PathBuf,
}

impl Fetcher {
    /// The channel that has Kubernetes' servers and tools.
    pub const DEFAULT_CHANNEL: &str = "conda-forge";

    /// Fetches from a channel's name, a mirror's URL or a folder, into the user's cache folder.
    pub fn new(channel: &str) -> Result<Self, FetchError> {
        let folder = |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
        let caches = folder("XDG_CACHE_HOME").or_else(|| Some(folder("HOME")?.join(".cache")));
        Ok(Self::with_cache(channel, &caches.ok_or(FetchError::NoCache)?.join("unwedge")))
    }

    /// Like [`Fetcher::new`], with a cache folder of the caller's choice.
    pub fn with_cache(channel: &str, cache: &Path) -> Self {
        Self { channel: channel.into(), cache: cache.join(channel::subdir()) }
    }

    /// The newest control plane of a series such as `1.34`, or of all.
    pub fn control_plane(
        &self,
        series: Option<&str>,
        progress: &dyn Fn(FetchProgress),
    ) -> Result<Binaries, FetchError> {
        let (kubernetes, etcd) = ((SERVER_PACKAGE, series), ("etcd", None));
        self.ensure(&[kubernetes, etcd], progress)?;
        Ok(Binaries::in_dirs(&self.folder(kubernetes), &self.folder(etcd))?)
    }

    /// The `bin` folder of any other package of self-contained programs, such as
    /// `kubernetes-client`, `kubernetes-helm`, `kustomize` or `actionlint`.
    pub fn package(
        &self,
        name: &str,
        series: Option<&str>,
        progress: &dyn Fn(FetchProgress),
    ) -> Result<PathBuf, FetchError> {
        self.ensure(&[(name, series)], progress)?;
        Ok(self.folder((name, series)).join("bin"))
    }

    /// The program that judges for an engine, of the series whose output the lab is known to read.
    pub fn judge_of(&self, engine: Engine, progress: &dyn Fn(FetchProgress)) -> Result<PathBuf, FetchError> {
        let (package, series) = match engine {
            Engine::Kyverno => ("kyverno-cli", "1.17"),
            Engine::Gatekeeper => ("opa", "1.17"),
        };
        Ok(self.package(package, Some(series), progress)?.join(engine.program()))
    }

    fn folder(&self, (name, series): (&str, Option<&str>)) -> PathBuf {
        self.cache.join(series.map_or(name.into(), |series| format!("{name}-{series}")))
    }

    fn ensure(
        &self,
        wanted: &[(&str, Option<&str>)],
        progress: &dyn Fn(FetchProgress),
    ) -> Result<(), FetchError> {
        let missing = || wanted.iter().copied().filter(|&package| !self.folder(package).is_dir());
        if missing().next().is_none() {
            return Ok(());
        }
        let _lock = self.lock().map_err(failed_to(format!("use the cache {}", self.cache.display())))?;
        // Whoever held the lock may have fetched the same packages.
        let names: Vec<_> = missing().map(|(name, _)| name).collect();
        if names.is_empty() {
            return Ok(());
        }
        progress(FetchProgress::Index);
        let channel = Channel::named(&self.channel)?;
        let builds = channel.builds(&names).map_err(failed_to("read the channel's index"))?;
        for package @ (name, series) in missing() {
            let build = choose(&builds, package)?;
            // "The newest" is a link to its series, so that asking either way downloads once.
            let own_series = build.version.split('.').take(2).collect::<Vec<_>>().join(".");
            let folder = self.folder((name, series.or(Some(&own_series))));
            if !folder.is_dir() {
                self.install(&channel, build, &folder, progress)?;
            }
            if let (None, Some(target)) = (series, folder.file_name()) {
                let link = self.folder(package);
                let _ = fs::remove_file(&link);
                std::os::unix::fs::symlink(target, &link)
                    .map_err(failed_to(format!("create {}", link.display())))?;
            }
        }
        Ok(())
    }

    fn lock(&self) -> io::Result<File> {
        fs::create_dir_all(&self.cache)?;
        let file = File::create(self.cache.join("lock"))?;
        file.lock()?;
        Ok(file)
    }

    /// A package's folder appears by a rename, so it is either whole or absent.
    fn install(
        &self,
        channel: &Channel,
        build: &Build,
        folder: &Path,
        progress: &dyn Fn(FetchProgress),
    ) -> Result<(), FetchError> {
        let partial = self.cache.join("partial");
        let (archive, unpacked) = (partial.join("archive"), partial.join("unpacked"));
        // A killed process may have left one behind.
        let _ = fs::remove_dir_all(&partial);
        fs::create_dir_all(&unpacked).map_err(failed_to(format!("create {}", unpacked.display())))?;

        let installed = (|| {
            let checksum = download(channel, build, &archive, progress);
            if Some(checksum.map_err(failed_to(format!("download {}", build.file)))?) != build.sha256 {
                return Err(FetchError::Checksum(build.file.clone()));
            }
            progress(FetchProgress::Unpacking(&build.file));
            archive::unpack_programs(&archive, &build.file, &unpacked)
                .and_then(|()| fs::rename(&unpacked, folder))
                .map_err(failed_to(format!("unpack {}", build.file)))
        })();
        let _ = fs::remove_dir_all(&partial);
        installed
    }
}

fn choose<'a>(builds: &'a [Build], (name, series): (&str, Option<&str>)) -> Result<&'a Build, FetchError> {
    let usable = |&(major, minor): &(u32, u32)| name != SERVER_PACKAGE || (major, minor) >= (1, OLDEST_MINOR);
    let is_usable = |build: &&Build| channel::series_of(std::slice::from_ref(build), name).iter().all(usable);
    if let Some(build) = channel::newest(builds, name, series).filter(is_usable) {
        return Ok(build);
    }
    let available = channel::series_of(builds, name).into_iter().filter(usable);
    Err(FetchError::Unavailable {
        wanted: series.map_or(name.into(), |series| format!("{name} {series}")),
        platform: channel::subdir(),
        available: available.map(|(major, minor)| format!("{major}.{minor}")).collect(),
    })
}

/// Saves a build's file, and returns its SHA-256 checksum in hexadecimal.
fn download(
    channel: &Channel,
    build: &Build,
    to: &Path,
    progress: &dyn Fn(FetchProgress),
) -> io::Result<String> {
    let (mut source, mut file) = (channel.open(&build.file)?, File::create(to)?);
    let mut checksum = digest::Context::new(&digest::SHA256);
    let mut buffer = vec![0; 1 << 18];
    let mut done = 0;
    loop {
        let length = source.read(&mut buffer)?;
        if length == 0 {
            return Ok(checksum.finish().as_ref().iter().map(|byte| format!("{byte:02x}")).collect());
        }
        checksum.update(&buffer[..length]);
        file.write_all(&buffer[..length])?;
        done += length as u64;
        progress(FetchProgress::Downloading { file: &build.file, done, total: build.size });
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// A channel in a folder, with packages whose one program holds the package's version.
    fn channel_with(dir: &Path, package: &str, versions: &[&str]) -> Fetcher {
        let files = dir.join("channel").join(channel::subdir());
        fs::create_dir_all(&files).unwrap();
        let mut index = json!({"packages": {"unrelated-1.0-0.tar.bz2": {"odd": []}}});
        for version in versions {
            let mut tar =
                tar::Builder::new(bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast()));
            let mut header = tar::Header::new_gnu();
            header.set_size(version.len() as u64);
            header.set_mode(0o755);
            tar.append_data(&mut header, "bin/tool", version.as_bytes()).unwrap();
            let bytes = tar.into_inner().unwrap().finish().unwrap();
            let sum = digest::digest(&digest::SHA256, &bytes);
            let sum: String = sum.as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
            let file = format!("{package}-{version}-0.tar.bz2");
            fs::write(files.join(&file), bytes).unwrap();
            index["packages"][file] = json!({"name": package, "version": version, "sha256": sum});
        }
        fs::write(files.join("repodata.json"), index.to_string()).unwrap();
        Fetcher::with_cache(dir.join("channel").to_str().unwrap(), &dir.join("cache"))
    }

    #[test]
    fn the_newest_of_a_series_is_fetched_once() {
        let dir = tempfile::tempdir().unwrap();
        let fetcher = channel_with(dir.path(), "tool", &["1.2.9", "1.2.10", "1.20.0"]);
        let bin = fetcher.package("tool", Some("1.2"), &|_| ()).unwrap();
        assert_eq!(fs::read_to_string(bin.join("tool")).unwrap(), "1.2.10");

        fs::remove_dir_all(dir.path().join("channel")).unwrap();
        assert_eq!(fetcher.package("tool", Some("1.2"), &|_| ()).unwrap(), bin);
    }

    #[test]
    fn an_altered_package_is_refused_and_not_cached() {
        let dir = tempfile::tempdir().unwrap();
        let fetcher = channel_with(dir.path(), "tool", &["1.0"]);
        let file = dir.path().join("channel").join(channel::subdir()).join("tool-1.0-0.tar.bz2");
        fs::write(file, "something else").unwrap();
        assert!(matches!(fetcher.package("tool", None, &|_| ()), Err(FetchError::Checksum(_))));
        let left: Vec<_> =
            fs::read_dir(&fetcher.cache).unwrap().map(|entry| entry.unwrap().file_name()).collect();
        assert_eq!(left, ["lock"]);
    }

    #[test]
    fn an_unavailable_version_lists_the_usable_ones() {
        let dir = tempfile::tempdir().unwrap();
        let fetcher = channel_with(dir.path(), SERVER_PACKAGE, &["1.18.8", "1.20.1", "1.20.3", "1.34.3"]);
        for series in ["1.27", "1.18"] {
            let error = fetcher.control_plane(Some(series), &|_| ()).unwrap_err().to_string();
            assert!(error.ends_with("available: 1.20, 1.34"), "{error}");
        }
    }
}
