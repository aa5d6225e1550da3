//! What the unread parts of a repository speak of.
//!
//! A script, a Terraform module or a release that was not rendered may store a definition before the controllers need
//! it. To do so it has to name the project: `victoriametrics` in an address, `kube-prometheus-stack` as a chart.

use std::collections::HashSet;
use std::path::{Path as FilePath, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use walkdir::{DirEntry, WalkDir};

use super::files::{is_helmfile, other_installer, text_of};
use crate::bounds::TOOLS_OWN;

/// Words that stand in the name of any project.
const COMMON: &[&str] = &[
    "api",
    "app",
    "apps",
    "base",
    "chart",
    "charts",
    "cloud",
    "cluster",
    "com",
    "config",
    "controller",
    "controllers",
    "core",
    "crd",
    "crds",
    "definitions",
    "dev",
    "example",
    "helm",
    "infra",
    "infrastructure",
    "k8s",
    "kube",
    "kubernetes",
    "net",
    "operator",
    "org",
    "stack",
    "system",
];

/// The words of all that was not read.
#[derive(Debug, Default)]
pub(crate) struct Clues {
    words: HashSet<String>,
    /// The names of the folders that a bootstrap gives to kubectl, or gives a file of.
    applied_folders: HashSet<String>,
    /// Whether any is from something that people run to prepare a cluster.
    pub has_bootstrap: bool,
    /// Whether that creates namespaces. It often does so in a loop, and so may create any.
    pub creates_namespaces: bool,
}

fn words_of(text: &str) -> impl Iterator<Item = String> {
    text.split(|letter: char| !letter.is_ascii_alphanumeric())
        .filter(|it| it.len() > 2)
        .map(str::to_ascii_lowercase)
}

fn folders_in(command: &str) -> impl Iterator<Item = String> {
    let paths =
        command.split([' ', '"', '\'', '=']).filter(|word| word.contains('/') && !word.contains("://"));
    let names =
        paths.filter_map(|path| path.rsplit('/').find(|name| !name.is_empty() && !name.contains('.')));
    // Every application of a repository has folders of these names.
    names.filter(|name| !["app", "base"].contains(name)).map(str::to_owned)
}

impl Clues {
    pub fn add(&mut self, text: &str) {
        self.words.extend(words_of(text));
    }

    /// Whether they hold a telling word of `name`.
    pub fn speak_of(&self, name: &str) -> bool {
        words_of(name).any(|word| !COMMON.contains(&word.as_str()) && self.words.contains(&word))
    }

    /// Whether a bootstrap may apply the folder of this name, as in `kubectl apply -k crds/`.
    pub fn speak_of_folder(&self, name: &str) -> bool {
        self.applied_folders.contains(name)
    }

    /// Takes in the files under `folder` that install into a cluster, wherever a check has started.
    pub fn add_bootstrap_in(&mut self, folder: &FilePath) {
        for file in files_in(folder) {
            if let Some(lines) = installing_lines(&file, folder) {
                self.has_bootstrap = true;
                self.creates_namespaces |= ["create namespace", "create ns", "kubernetes_namespace"]
                    .iter()
                    .any(|it| lines.contains(it));
                self.add(&lines);
                self.applied_folders
                    .extend(lines.lines().filter(|line| line.contains("kubectl")).flat_map(folders_in));
            }
        }
    }

    /// Takes in all files under `path`, but for documentation.
    pub fn add_all_in(&mut self, path: &FilePath) {
        for file in files_in(path).filter(|file| file.extension().is_none_or(|it| it != "md")) {
            self.add(&text_of(&file));
        }
    }
}

/// The files under `folder` that people have written, in the order of their names.
pub(crate) fn files_in(folder: &FilePath) -> impl Iterator<Item = PathBuf> {
    let is_source = |entry: &DirEntry| {
        let is_tools_own = TOOLS_OWN.iter().chain(&["node_modules"]).any(|name| entry.file_name() == *name);
        entry.depth() == 0
            || !(is_tools_own || entry.file_type().is_dir() && entry.path().join("CACHEDIR.TAG").exists())
    };
    let entries = WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(is_source).flatten();
    entries.filter(|entry| entry.file_type().is_file()).map(DirEntry::into_path)
}

/// The lines by which `file` may install something, if it is a bootstrap. The names of `checkout` and of the folders
/// above it say nothing of the file.
fn installing_lines(file: &FilePath, checkout: &FilePath) -> Option<String> {
    static INSTALLS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"kubectl\b.*\b(apply|create)\b|helm\b.*\b(install|upgrade|template)\b|extraManifests|kubernetes\.core\.")
            .expect("the pattern is valid")
    });
    let name = file.file_name()?.to_string_lossy().to_lowercase();
    let is_whole = is_helmfile(file)
        || (name.ends_with(".tf") || name.ends_with(".tofu")) && other_installer(file).is_some();
    let is_in_tool_folder = || {
        let within = file.parent().and_then(|folder| folder.strip_prefix(checkout).ok());
        let folders = within.into_iter().flatten().map(|it| it.to_string_lossy());
        folders
            .into_iter()
            .any(|it| ["talos", "ansible", "taskfiles", "mise"].iter().any(|tool| it.contains(tool)))
    };
    let is_script =
        [".sh", ".bash", ".just", "justfile", "makefile", ".mk"].iter().any(|it| name.ends_with(it))
            || name.starts_with("taskfile")
            || (name.contains(".y") && is_in_tool_folder());
    let text =
        (is_whole || is_script).then(|| text_of(file)).filter(|text| is_whole || INSTALLS.is_match(text))?;
    // A script also has lines that only look at a cluster.
    let may_install =
        |line: &str| is_whole || INSTALLS.is_match(line) || line.contains("://") || line.contains("crd");
    let is_aside = |line: &str| line.trim_start().starts_with('#') || line.contains("create secret");
    let lines = text.lines().filter(|line| !is_aside(line) && may_install(line));
    Some(lines.collect::<Vec<_>>().join("\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_folder_within_the_checkout_makes_a_file_a_tools() {
        for (checkout, file, is_bootstrap) in [
            ("fleet", "ansible/a.yaml", true),
            ("talos/fleet", "docs/a.yaml", false),
            ("talos-fleet", "a.yaml", false),
        ] {
            let top = tempfile::tempdir().unwrap();
            let (checkout, mut clues) = (top.path().join(checkout), Clues::default());
            std::fs::create_dir_all(checkout.join(file).parent().unwrap()).unwrap();
            std::fs::write(checkout.join(file), "run: kubectl apply -f doors.yaml").unwrap();
            clues.add_bootstrap_in(&checkout);
            assert_eq!(
                (clues.has_bootstrap, clues.speak_of("doors")),
                (is_bootstrap, is_bootstrap),
                "{file}"
            );
        }
    }
}
