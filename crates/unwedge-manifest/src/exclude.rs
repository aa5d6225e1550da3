//! Patterns that take paths out of the question.

use std::path::{Path as FilePath, PathBuf};

use glob::{MatchOptions, Pattern};

use crate::bounds::{Bounds, cleaned};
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

/// Flux's `.sourceignore` files, by which a checkout's files are left out of its artifact.
#[derive(Clone, Debug, Default)]
pub(crate) struct Ignored {
    /// The checkout, unless nothing is ignored.
    pub root: Option<PathBuf>,
    /// The source's own `spec.ignore`, which outranks the files.
    pub more: String,
}

impl Ignored {
    pub fn holds(&self, path: &FilePath) -> bool {
        let (Some(root), path) = (&self.root, cleaned(path)) else { return false };
        let mut folders: Vec<&FilePath> =
            path.ancestors().skip(1).take_while(|it| it.starts_with(root)).collect();
        folders.reverse();
        let bounds = Bounds::only(root);
        let read = |folder| {
            let file = Some(FilePath::join(folder, ".sourceignore")).filter(|file| bounds.holds(file));
            (file.and_then(|file| read_text(&file).ok()).unwrap_or_default(), folder)
        };
        let mut is_ignored = false;
        for (text, folder) in folders.into_iter().map(read).chain([(self.more.clone(), root.as_path())]) {
            for line in text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'))
            {
                if Exclusion::within(line.trim_start_matches('!'), folder).is_some_and(|it| it.matches(&path))
                {
                    is_ignored = !line.starts_with('!');
                }
            }
        }
        is_ignored
    }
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
