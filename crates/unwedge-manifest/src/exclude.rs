//! Patterns that take paths out of the question.

use std::path::{Path as FilePath, PathBuf};

use glob::{MatchOptions, Pattern};
use walkdir::WalkDir;

use crate::bounds::{Bounds, TOOLS_OWN, cleaned};
use crate::read::read_text;

/// One pattern. As in `.gitignore`, one without a slash matches a name at any depth, and one that matches a
/// folder matches all that is in it.
#[derive(Clone, Debug)]
pub struct Exclusion {
    /// As it was written.
    pub text: String,
    pattern: Pattern,
    is_anchored: bool,
    /// The folders that it is relative to.
    bases: Vec<PathBuf>,
}

impl Exclusion {
    /// Reads a pattern that is relative to each of `bases`.
    pub fn new<'a>(text: &str, bases: impl IntoIterator<Item = &'a FilePath>) -> Result<Self, String> {
        let trimmed = text.trim_end_matches("/**").trim_end_matches('/');
        let relative = trimmed.trim_start_matches("./").trim_start_matches('/');
        let pattern =
            Pattern::new(relative).map_err(|error| format!("{text:?} is no pattern: {}", error.msg))?;
        let root = text.starts_with('/').then(|| PathBuf::from("/"));
        // A base may be reached through a link, and a path be known by either spelling.
        let spellings = |base: &FilePath| {
            let base = FilePath::new(".").join(base);
            base.canonicalize().into_iter().chain([cleaned(&base)])
        };
        let bases = bases.into_iter().flat_map(spellings).chain(root).collect();
        Ok(Self {
            text: text.to_owned(),
            pattern,
            is_anchored: text.trim_end_matches('/').contains('/'),
            bases,
        })
    }

    /// A pattern of an ignore file, to which a leading slash is that file's folder.
    pub(crate) fn within(text: &str, folder: &FilePath) -> Option<Self> {
        let mut exclusion = Self::new(text, [folder]).ok()?;
        exclusion.bases.retain(|base| base.parent().is_some());
        Some(exclusion)
    }

    pub(crate) fn matches(&self, path: &FilePath) -> bool {
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        let is_it = |part: &FilePath| {
            let part = if self.is_anchored { part } else { part.file_name().unwrap_or_default().as_ref() };
            !part.as_os_str().is_empty() && self.pattern.matches_path_with(part, options)
        };
        let path = cleaned(path);
        self.bases
            .iter()
            .filter_map(|base| path.strip_prefix(base).ok())
            .flat_map(FilePath::ancestors)
            .any(is_it)
    }
}

/// The first pattern that `path` matches.
pub(crate) fn excluding<'a>(all: &'a [Exclusion], path: &FilePath) -> Option<&'a str> {
    all.iter().find(|exclusion| exclusion.matches(path)).map(|exclusion| exclusion.text.as_str())
}

const IGNORE_FILE: &str = ".sourceignore";
/// What Flux leaves out of a source that has no pattern of its own anywhere: pictures, archives and tools' settings.
///
/// <https://fluxcd.io/flux/components/source/gitrepositories/#default-exclusions>
const DEFAULT_EXTENSIONS: [&str; 8] = [".flv", ".gif", ".jpeg", ".jpg", ".png", ".tar.gz", ".wmv", ".zip"];
const DEFAULT_NAMES: [&str; 12] = [
    ".circleci",
    ".drone.yml",
    ".flux.yaml",
    ".github",
    ".gitlab-ci.yml",
    ".goreleaser.yml",
    ".sops.yaml",
    ".travis.yml",
    "appveyor.yml",
    "cloudbuild.yaml",
    "codeship-services.yml",
    "codeship-steps.yml",
];

/// The files of a checkout that Flux leaves out of its artifact.
#[derive(Clone, Debug, Default)]
pub(crate) struct Ignored {
    /// The checkout, unless nothing is ignored.
    pub root: Option<PathBuf>,
    /// The source's own `spec.ignore`, which outranks the `.sourceignore` files; none if the source is not known.
    pub more: Option<String>,
    /// If there are any, the only folders that are checked out, from the root.
    pub sparse: Vec<PathBuf>,
    /// The submodules that are not checked out, from the root.
    pub submodules: Vec<PathBuf>,
}

fn patterns_in(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'))
}

impl Ignored {
    pub fn holds(&self, path: &FilePath) -> bool {
        let (Some(root), path) = (&self.root, cleaned(path)) else { return false };
        let Ok(relative) = path.strip_prefix(root) else { return false };
        if !self.is_checked_out(relative) || self.is_ignored_by_default(root, relative) {
            return true;
        }
        let mut folders: Vec<&FilePath> =
            path.ancestors().skip(1).take_while(|it| it.starts_with(root)).collect();
        folders.reverse();
        let files = folders.into_iter().map(|folder| (self.read(root, &folder.join(IGNORE_FILE)), folder));
        let mut is_ignored = false;
        for (text, folder) in files.chain([(self.more.clone().unwrap_or_default(), root.as_path())]) {
            for line in patterns_in(&text) {
                if Exclusion::within(line.trim_start_matches('!'), folder).is_some_and(|it| it.matches(&path))
                {
                    is_ignored = !line.starts_with('!');
                }
            }
        }
        is_ignored
    }

    /// Whether nothing is left of the file or folder `path`. A later pattern may take a part of a folder back in.
    pub fn holds_all_of(&self, path: &FilePath) -> bool {
        let mut files = files_in(path).peekable();
        files.peek().is_some() && files.all(|file| self.holds(&file))
    }

    fn is_checked_out(&self, relative: &FilePath) -> bool {
        let is_in = |folders: &[PathBuf]| folders.iter().any(|it| relative.starts_with(it));
        (self.sparse.is_empty() || is_in(&self.sparse)) && !is_in(&self.submodules)
    }

    fn is_ignored_by_default(&self, root: &FilePath, relative: &FilePath) -> bool {
        let is_default = |name: &str| {
            DEFAULT_NAMES.contains(&name) || DEFAULT_EXTENSIONS.iter().any(|it| name.ends_with(it))
        };
        let is_empty = |text: &str| patterns_in(text).next().is_none();
        relative.iter().any(|name| is_default(&name.to_string_lossy()))
            && self.more.as_deref().is_some_and(is_empty)
            && files_in(root).filter(|it| it.ends_with(IGNORE_FILE)).all(|it| is_empty(&self.read(root, &it)))
    }

    fn read(&self, root: &FilePath, file: &FilePath) -> String {
        let is_there = file.strip_prefix(root).is_ok_and(|it| self.is_checked_out(it)) && file.is_file();
        if is_there && Bounds::only(root).holds(file) {
            read_text(file).unwrap_or_default()
        } else {
            String::new()
        }
    }
}

fn files_in(folder: &FilePath) -> impl Iterator<Item = PathBuf> {
    let entries = WalkDir::new(folder).into_iter();
    let entries =
        entries.filter_entry(|it| it.depth() == 0 || !TOOLS_OWN.iter().any(|name| it.file_name() == *name));
    entries.flatten().filter(|it| !it.file_type().is_dir()).map(|it| it.into_path())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_match_as_in_gitignore() {
        let cases = [
            ("old", "apps/old/a.yaml", true),
            ("old/", "apps/old/a.yaml", true),
            ("old", "apps/older/a.yaml", false),
            ("*.tf", "deep/main.tf", true),
            ("apps/old", "apps/old/a.yaml", true),
            ("./old", "apps/old/a.yaml", false),
            ("/apps", "apps/a.yaml", true),
            ("/repo/apps", "apps/a.yaml", true),
            ("apps/*.yaml", "apps/old/a.yaml", false),
            ("apps/**", "apps", true),
            ("**/old/*.yaml", "apps/old/a.yaml", true),
            ("repo", "a.yaml", false),
        ];
        for (pattern, path, expected) in cases {
            let base = FilePath::new("/repo");
            assert_eq!(
                Exclusion::new(pattern, [base]).unwrap().matches(&base.join(path)),
                expected,
                "{pattern}"
            );
        }
    }
}
