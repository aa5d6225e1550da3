//! Of a text that may hold anything, the part that the analysis reads.

use unwedge_core::vocabulary::without_credentials;

/// Stands for a text that the analysis does not read.
pub(super) const REDACTED: &str = "redacted";

pub(super) fn address(text: &str) -> String {
    without_credentials(text).unwrap_or(REDACTED.into())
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

/// The host and the path of one of Traefik's rules, which may also ask for a header with a token.
pub(super) fn traefik_rule(rule: &str) -> String {
    let argument = |matcher: &str| rule.split_once(matcher)?.1.split('`').nth(1);
    let host = argument("Host(").map(|host| format!("Host(`{host}`)"));
    let path = argument("PathPrefix(").map(|path| format!("PathPrefix(`{}`)", route_path(path)));
    host.into_iter().chain(path).collect::<Vec<_>>().join(" && ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_keeps_only_its_host_and_port() {
        let cases = [
            ("https://user:hush@vault.example.com:8200/hush?token=hush", "https://vault.example.com:8200"),
            ("user:hush@db/hush", "db"),
            ("db:5432?password=hush", "db:5432"),
            ("https://[::1]:6443", "https://[::1]:6443"),
            ("https://user:12/hush@example.com", REDACTED),
            ("token=hush https://example.com", REDACTED),
            ("user:hush", REDACTED),
        ];
        for (written, kept) in cases {
            assert_eq!(address(written), kept);
        }
    }
}
