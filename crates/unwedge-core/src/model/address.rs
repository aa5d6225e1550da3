//! Where a URL, or a part of one, leads.

use std::fmt;
use std::net::IpAddr;

/// The parts of `scheme://user:password@host:port/path`, each of which may be left out but the host.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Address<'a> {
    scheme: Option<&'a str>,
    authority: &'a str,
    /// A name without its final dot, or an IP address without brackets.
    pub host: &'a str,
    /// The port, if it is given as a number.
    pub port: Option<i64>,
    /// The path and the query.
    pub path: &'a str,
}

impl<'a> Address<'a> {
    /// Splits `text`. Any text has some host, so this says nothing of whether it is an address.
    pub fn parse(text: &'a str) -> Self {
        let (scheme, rest) = match text.split_once("://") {
            Some((scheme, rest)) => (Some(scheme), rest),
            None => (None, text),
        };
        let (authority, path) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
        let (host, port) = split_port(without_user(authority));
        let port = port.and_then(|port| port.parse::<u16>().ok()).map(i64::from);
        Self { scheme, authority, host: host.trim_matches(['[', ']']).trim_end_matches('.'), port, path }
    }

    /// Its port, or else the usual one of its scheme.
    pub fn effective_port(&self) -> Option<i64> {
        match self.scheme {
            Some("http") => self.port.or(Some(80)),
            Some("https") => self.port.or(Some(443)),
            _ => self.port,
        }
    }

    /// Whether it is reached with no lookup.
    pub fn is_literal(&self) -> bool {
        self.is_loopback() || self.host.parse::<IpAddr>().is_ok()
    }

    /// Whether it leads back to whoever dials it.
    pub fn is_loopback(&self) -> bool {
        matches!(self.host, "localhost" | "127.0.0.1" | "::1")
    }

    /// Its scheme, host and port, which tell where a call goes; none if they cannot be told from a password.
    pub fn without_credentials(&self) -> Option<String> {
        // In `user:12/34@host`, what looks like a host and a port is not.
        let may_be_password = self.path.contains('@') && self.authority.contains(':');
        let server = without_user(self.authority);
        let has_odd_port = split_port(server).1.is_some() && self.port.is_none();
        let is_plain =
            |text: &str| text.chars().all(|it| it.is_ascii_alphanumeric() || "-._:[]".contains(it));
        if may_be_password || has_odd_port || !is_plain(server) || !self.scheme.is_none_or(is_plain) {
            return None;
        }
        Some(self.scheme.map_or(server.to_owned(), |scheme| format!("{scheme}://{server}")))
    }
}

impl fmt::Display for Address<'_> {
    /// The host and the port alone.
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.host)?;
        self.port.map_or(Ok(()), |port| write!(formatter, ":{port}"))
    }
}

fn without_user(authority: &str) -> &str {
    authority.rsplit('@').next().unwrap_or_default()
}

fn split_port(server: &str) -> (&str, Option<&str>) {
    match server.rsplit_once(':') {
        Some((host, port)) if !port.ends_with(']') => (host, Some(port)),
        _ => (server, None),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_host_port_and_path() {
        let cases = [
            ("db", ("db", None, "")),
            ("db.data.svc.:5432", ("db.data.svc", Some(5432), "")),
            ("postgres://user:word@db:5432/shop?ssl=true", ("db", Some(5432), "/shop?ssl=true")),
            ("https://[::1]:6443", ("::1", Some(6443), "")),
            ("https://[fd00::1]/a", ("fd00::1", None, "/a")),
        ];
        for (text, expected) in cases {
            let address = Address::parse(text);
            assert_eq!((address.host, address.port, address.path), expected);
        }
    }

    #[test]
    fn keeps_only_what_is_surely_no_password() {
        let cases = [
            (
                "https://user:hush@vault.example.com:8200/hush?token=hush",
                Some("https://vault.example.com:8200"),
            ),
            ("user:hush@db/hush", Some("db")),
            ("db:5432?password=hush", Some("db:5432")),
            ("https://[::1]:6443", Some("https://[::1]:6443")),
            ("https://user:12/hush@example.com", None),
            ("token=hush https://example.com", None),
            ("user:hush", None),
        ];
        for (text, kept) in cases {
            assert_eq!(Address::parse(text).without_credentials().as_deref(), kept);
        }
    }
}
