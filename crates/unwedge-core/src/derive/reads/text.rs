//! Of a text that may hold anything, the part that the analysis reads.

use regex::Regex;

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
    if value.contains("://") || value.contains(['@', '?']) { address(value) } else { value.into() }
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
