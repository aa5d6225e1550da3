//! Argo CD's two kinds of pattern: one for a whole text, and one for a path, name by name.

use std::path::Path as FilePath;

use regex::Regex;
use walkdir::WalkDir;

use crate::unread::Obstacle;

/// A pattern in which `*` also crosses slashes: <https://github.com/gobwas/glob#example>
#[derive(Debug)]
pub(super) struct Pattern(Option<Regex>);

impl Pattern {
    /// One that is invalid matches nothing.
    pub fn new(pattern: &str) -> Self {
        let (mut expression, mut letters) = (String::new(), pattern.chars().peekable());
        let (mut open_braces, mut is_in_class) = (0, false);
        let plain = |letter: char| regex::escape(&letter.to_string());
        while let Some(letter) = letters.next() {
            match letter {
                '\\' => expression.extend(letters.next().map(plain)),
                ']' if is_in_class => {
                    is_in_class = false;
                    expression.push(']');
                }
                '-' if is_in_class => expression.push('-'),
                _ if is_in_class => expression += &plain(letter),
                '[' => {
                    is_in_class = true;
                    expression += if letters.next_if_eq(&'!').is_some() { "[^" } else { "[" };
                }
                '{' => {
                    open_braces += 1;
                    expression += "(?:";
                }
                '}' if open_braces > 0 => {
                    open_braces -= 1;
                    expression.push(')');
                }
                ',' if open_braces > 0 => expression.push('|'),
                '*' => expression += ".*",
                '?' => expression.push('.'),
                _ => expression += &plain(letter),
            }
        }
        Self(Regex::new(&format!("(?s)^{expression}$")).ok())
    }

    pub fn matches(&self, text: &str) -> bool {
        self.0.as_ref().is_some_and(|expression| expression.is_match(text))
    }
}

/// A pattern in which only `**` crosses slashes: <https://github.com/bmatcuk/doublestar#patterns>
pub(super) struct PathPattern(Vec<Segment>);

enum Segment {
    AnyFolders,
    Name(Pattern),
}

impl PathPattern {
    pub fn new(pattern: &str) -> Result<Self, Obstacle> {
        let mut segments = Vec::new();
        for name in pattern.split('/').filter(|name| !matches!(*name, "" | ".")) {
            segments.push(match (name, Pattern::new(&name.replace("[^", "[!"))) {
                ("**", _) => Segment::AnyFolders,
                ("..", _) | (_, Pattern(None)) => {
                    return Err(Obstacle::unsupported(format_args!(
                        "the pattern {pattern:?} is not understood"
                    )));
                }
                (_, valid) => Segment::Name(valid),
            });
        }
        // Each one more multiplies the ways to match.
        if segments.iter().filter(|it| matches!(it, Segment::AnyFolders)).count() > 3 {
            return Err(Obstacle::unsupported(format_args!("the pattern {pattern:?} has too many `**`")));
        }
        Ok(Self(segments))
    }

    /// The paths that match, by name, and with the files of a folder before those of the folders in it.
    pub fn select<'a>(&self, paths: impl IntoIterator<Item = &'a String>) -> Vec<String> {
        let with_key = |path: &'a String| {
            let names: Vec<&str> = path.split('/').collect();
            Some((taken_by(&self.0, &names)?, path))
        };
        let mut matches: Vec<_> = paths.into_iter().filter_map(with_key).collect();
        matches.sort();
        matches.into_iter().map(|(_, path)| path.clone()).collect()
    }

    /// The same among the files under `folder`.
    pub fn files_in(&self, folder: &FilePath) -> Result<Vec<String>, Obstacle> {
        let is_deep = self.0.iter().any(|segment| matches!(segment, Segment::AnyFolders));
        let depth = if is_deep { usize::MAX } else { self.0.len() };
        let mut files = Vec::new();
        let walk = WalkDir::new(folder).min_depth(1).max_depth(depth);
        for entry in walk.into_iter().filter_entry(|it| it.file_name() != ".git") {
            let entry = entry.map_err(Obstacle::source)?;
            if !entry.path().is_dir() {
                files.extend(entry.path().strip_prefix(folder).map(|it| it.to_string_lossy().into_owned()));
            } else if entry.path_is_symlink() && entry.depth() < depth {
                return Err(Obstacle::unsupported(
                    "a pattern of it is not followed through a link to a folder",
                ));
            }
        }
        Ok(self.select(&files))
    }
}

/// The names that each segment takes, if all match.
fn taken_by<'a>(segments: &[Segment], names: &[&'a str]) -> Option<Vec<Vec<&'a str>>> {
    let Some((segment, rest)) = segments.split_first() else { return names.is_empty().then(Vec::new) };
    let mut counts = match segment {
        Segment::AnyFolders => 0..=names.len(),
        Segment::Name(pattern) if pattern.matches(names.first()?) => 1..=1,
        Segment::Name(_) => return None,
    };
    counts.find_map(|count| Some([vec![names[..count].to_vec()], taken_by(rest, &names[count..])?].concat()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_crosses_slashes_only_in_a_text() {
        let pattern = Pattern::new("{*.yml,config.json}");
        assert!(pattern.matches("deep/a.yml"));
        assert!(!pattern.matches("configxjson"));
        assert!(!Pattern::new("{a").matches("a"));

        let paths = ["a/b.yml", "c.yml", "a/a/b.yml", "b.yml", "b.txt"].map(String::from);
        let select = |pattern| PathPattern::new(pattern).unwrap().select(&paths);
        assert_eq!(select("./*.yml"), ["b.yml", "c.yml"]);
        assert_eq!(select("**/*.yml"), ["b.yml", "c.yml", "a/b.yml", "a/a/b.yml"]);
        assert!(PathPattern::new("{a/b,c}/*").is_err());
    }
}
