//! The files of a chart, read before Helm gets to see them.

use std::path::{Path as FilePath, PathBuf};
use std::sync::Arc;

use unwedge_core::value::{Value, yaml};
use walkdir::{DirEntry, WalkDir};

use crate::bounds::{Bounds, TOOLS_OWN};
use crate::download::archive::{self, Files};
use crate::exclude::Ignored;
use crate::limits::MAX_BYTES;
use crate::read::{first_document, read_bytes};
use crate::tool::{RenderError, Sandbox};
use crate::unread::Obstacle;

pub(crate) const CHART_FILE: &str = "Chart.yaml";
pub(crate) const VALUES_FILE: &str = "values.yaml";
/// How many charts may lie within one another.
pub(super) const MAX_DEPTH: usize = 10;

pub(crate) fn is_chart(path: &FilePath) -> bool {
    path.join(CHART_FILE).is_file() || (path.extension().is_some_and(|it| it == "tgz") && path.is_file())
}

pub(crate) fn is_library(chart: &FilePath) -> bool {
    first_document(&chart.join(CHART_FILE))["type"].str() == "library"
}

/// The chart's own name, as a release may be called; Helm's default for an archive.
pub(crate) fn release_name(chart: &FilePath) -> String {
    let description = first_document(&chart.join(CHART_FILE));
    description["name"].as_str().unwrap_or("release-name").to_lowercase().replace('_', "-")
}

/// A chart with its subcharts, each of which is a folder under `charts`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Chart {
    pub files: Files,
    /// The same as it was read, unless it has been changed since. A `.helmignore` does not reach into an archive,
    /// so Helm has to get one as it is.
    pub packed: Option<Packed>,
    /// Where the files that start with each prefix are on disk.
    pub folders: Vec<(String, PathBuf)>,
}

/// A chart whose archives are not unpacked.
#[derive(Clone, Debug)]
pub(crate) enum Packed {
    Archive(Arc<[u8]>),
    Folder(Files),
}

impl Chart {
    /// Reads a folder or an archive. Helm would follow every link, so none may lead out of `bounds`.
    pub(super) fn read(path: &FilePath, bounds: &Bounds) -> Result<Self, RenderError> {
        if path.is_file() {
            let bytes = read_bytes(std::fs::File::open(path)?, 0)?;
            let chart = Self::from_archive(&bytes)?;
            return Ok(Self { packed: Some(Packed::Archive(bytes.into())), ..chart });
        }
        let (mut files, mut size) = (Files::new(), 0);
        // A chart at the top of a checkout has these among its files, and any template could print them.
        let is_tools_own =
            |entry: &DirEntry| entry.depth() > 0 && TOOLS_OWN.iter().any(|it| entry.file_name() == *it);
        for entry in WalkDir::new(path).follow_links(true).into_iter().filter_entry(|it| !is_tools_own(it)) {
            let entry = entry.map_err(|error| RenderError::Refused(error.to_string()))?;
            if entry.path_is_symlink() && !bounds.holds(entry.path()) {
                return Err(Obstacle::outside(format_args!("its link {}", entry.path().display())).into());
            }
            // Folders that link to one another have more ways through them than could ever be walked.
            size += entry.metadata().map_or(0, |it| it.len()).max(4096);
            if size > MAX_BYTES {
                return Err(RenderError::Refused(format!(
                    "the chart passes the limit of {} MiB",
                    MAX_BYTES >> 20
                )));
            }
            if let (true, Ok(name)) = (entry.file_type().is_file(), entry.path().strip_prefix(path)) {
                files.insert(name.to_string_lossy().into_owned(), std::fs::read(entry.path())?.into());
            }
        }
        let folders = vec![(String::new(), path.to_owned())];
        Self { packed: Some(Packed::Folder(files.clone())), files, folders }.with_subcharts_unpacked()
    }

    pub(crate) fn from_archive(bytes: &[u8]) -> Result<Self, RenderError> {
        Self { files: without_top(archive::unpack(bytes)?), ..Self::default() }.with_subcharts_unpacked()
    }

    fn with_subcharts_unpacked(mut self) -> Result<Self, RenderError> {
        let is_packed = |name: &String, _: &mut Arc<[u8]>| {
            name.ends_with(".tgz") && name.rsplit('/').nth(1) == Some("charts")
        };
        for _ in 0..MAX_DEPTH {
            for (name, bytes) in self.files.extract_if(.., is_packed).collect::<Vec<_>>() {
                let (folder, files) = (name.trim_end_matches(".tgz"), without_top(archive::unpack(&bytes)?));
                self.files
                    .extend(files.into_iter().map(|(file, content)| (format!("{folder}/{file}"), content)));
                if self.files.values().map(|it| it.len() as u64).sum::<u64>() > MAX_BYTES {
                    return Err(RenderError::Refused(
                        "the chart's archives pass the limit on their size".into(),
                    ));
                }
            }
        }
        Ok(self)
    }

    /// The same without the files that its source leaves out.
    pub(super) fn without(mut self: Arc<Self>, ignored: &Ignored) -> Arc<Self> {
        let is_ignored = |name: &&String| {
            ignored.root.is_some() && self.on_disk(name).is_some_and(|it| ignored.holds(&it))
        };
        for name in self.files.keys().filter(is_ignored).cloned().collect::<Vec<_>>() {
            let own = Arc::make_mut(&mut self);
            own.files.remove(&name);
            if let Some(Packed::Folder(files)) = &mut own.packed {
                files.remove(&name);
            }
        }
        self
    }

    /// Puts it into `sandbox`, and gives its place there.
    pub(super) fn copy_into(&self, sandbox: &Sandbox) -> std::io::Result<PathBuf> {
        let files = match &self.packed {
            Some(Packed::Archive(bytes)) => return sandbox.write("chart.tgz".as_ref(), bytes),
            Some(Packed::Folder(files)) => files,
            None => &self.files,
        };
        let folder = FilePath::new("chart");
        for (name, content) in files {
            sandbox.write(&folder.join(name), content)?;
        }
        Ok(sandbox.place(folder))
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        str::from_utf8(self.files.get(name)?).ok()
    }

    /// What one of its YAML files says; null if it cannot be read, which Helm will say.
    pub fn document(&self, name: &str) -> Value {
        self.text(name).and_then(|text| yaml::parse(text).ok()).unwrap_or_default()
    }

    /// The text of its templates and values, and of its subcharts'.
    pub fn code(&self) -> impl Iterator<Item = &str> {
        let is_data =
            |name: &str| name.contains("crds/") && !name.contains("templates/") || name.ends_with(".md");
        self.files.keys().filter(move |name| !is_data(name)).filter_map(|name| self.text(name))
    }

    /// The lines on which it asks which kinds are served.
    pub fn questions(&self) -> String {
        let asks = |text: &&str| text.contains("APIVersions") || text.contains("apiVersions.has");
        self.code().filter(asks).flat_map(str::lines).filter(asks).collect()
    }

    /// What the chart at `prefix` lists as its dependencies.
    pub(super) fn dependencies(&self, prefix: &str) -> Vec<Value> {
        let of = |file| self.document(&format!("{prefix}{file}"))["dependencies"].items().to_vec();
        [of(CHART_FILE), of("requirements.yaml")].concat()
    }

    /// The prefix of the subchart of this name, within the chart at `prefix`.
    pub(super) fn subchart(&self, prefix: &str, name: &str) -> Option<String> {
        let start = format!("{prefix}charts/");
        let folders =
            self.files.keys().filter_map(|file| file.strip_prefix(&start)?.strip_suffix("/Chart.yaml"));
        let mut prefixes =
            folders.filter(|folder| !folder.contains('/')).map(|folder| format!("{start}{folder}/"));
        prefixes.find(|prefix| self.document(&format!("{prefix}{CHART_FILE}"))["name"].str() == name)
    }

    /// For a template as Helm names it: its name among the files, and the keys under which its values are given.
    pub fn template<'a>(&self, name: &'a str) -> Option<(String, Vec<&'a str>)> {
        let (mut prefix, mut keys, mut rest) = (String::new(), Vec::new(), name.split_once('/')?.1);
        while let Some((alias, inner)) = rest.strip_prefix("charts/").and_then(|it| it.split_once('/')) {
            let aliased = self.dependencies(&prefix).into_iter().find(|it| it["alias"].str() == alias);
            prefix = self.subchart(&prefix, aliased.as_ref().map_or(alias, |it| it["name"].str()))?;
            keys.push(alias);
            rest = inner;
        }
        Some((prefix + rest, keys)).filter(|(file, _)| self.files.contains_key(file))
    }

    /// Where one of its files is on disk, unless that is in an archive.
    pub fn on_disk(&self, name: &str) -> Option<PathBuf> {
        let files =
            self.folders.iter().filter_map(|(prefix, folder)| Some(folder.join(name.strip_prefix(prefix)?)));
        files.into_iter().find(|file| file.is_file())
    }
}

/// An archive holds its chart in one folder.
fn without_top(files: Files) -> Files {
    files
        .into_iter()
        .filter_map(|(name, content)| Some((name.split_once('/')?.1.to_owned(), content)))
        .collect()
}
