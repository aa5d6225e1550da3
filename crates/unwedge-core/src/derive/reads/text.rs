//! Of a text that may hold anything, the part that the analysis reads.

use regex::Regex;

use crate::cel::Vocabulary;
use crate::model::Address;

/// Stands for a text that the analysis does not read.
pub(super) const REDACTED: &str = "redacted";

pub(super) fn address(text: &str) -> String {
    Address::parse(text).without_credentials().unwrap_or(REDACTED.into())
}

/// A value that is read: a name, a number, a list or an address. A script may go on after it.
pub(super) fn setting(text: &str) -> String {
    let is_list = text.starts_with('[');
    let value = if is_list { text } else { text.split_whitespace().next().unwrap_or_default() };
    // A whole file of settings may stand in a variable, with credentials among them.
    if !is_list && value.contains(['{', '"']) {
        return REDACTED.into();
    }
    if let Some(members) = named_addresses(value) {
        return members;
    }
    if value.contains("://") || value.contains(['@', '?']) { address(value) } else { value.into() }
}

/// A list such as `a=http://db-0:2380,b=http://db-1:2380`, without any credentials; none if `value` is no such list.
fn named_addresses(value: &str) -> Option<String> {
    let each = value.split(',').map(|member| {
        let (name, url) = member
            .split_once('=')
            .filter(|(name, url)| !name.contains([':', '@', '?']) && url.contains("://"))?;
        Some(format!("{name}={}", address(url)))
    });
    Some(each.collect::<Option<Vec<_>>>()?.join(","))
}

/// A webhook's path is read only where it names an API of the server itself, as in `/apis/GROUP/VERSION/…`.
pub(super) fn api_path(path: &str) -> String {
    match path.strip_prefix("/apis/") {
        Some(rest) => format!("/apis/{}", rest.split(['/', '?']).take(2).collect::<Vec<_>>().join("/")),
        None => format!("/{REDACTED}"),
    }
}

/// A route is followed for a host's root and for a registry's `/v2/`. Any other path has to stay one that fits neither.
pub(super) fn route_path(path: &str) -> String {
    if "/v2/".starts_with(path) { path.into() } else { format!("/{REDACTED}") }
}

/// The parts of `text` that `pattern` matches.
pub(super) fn matching(pattern: &str, text: &str) -> String {
    let Ok(pattern) = Regex::new(pattern) else { return REDACTED.into() };
    pattern.find_iter(text).map(|found| found.as_str()).collect::<Vec<_>>().join(" ")
}

/// The words that a profile looks for, line by line as `text` holds them. A comment stays one.
pub(super) fn mentioned(profiles: &Vocabulary, text: &str) -> String {
    let (mut kept, mut is_in_block) = (String::new(), false);
    for line in text.lines().map(str::trim_start) {
        is_in_block |= line.starts_with("/*");
        let is_comment = is_in_block || line.starts_with('#') || line.starts_with("//");
        is_in_block &= !line.contains("*/");
        let found = profiles.fragments.iter().filter(|word| line.contains(word.as_str()));
        let words: String = found.map(|word| format!(" {word}")).collect();
        if !words.is_empty() {
            kept.extend(["\n", if is_comment { "#" } else { "" }, &words]);
        }
    }
    kept
}
