//! Knows an image by its name, as upstream publishes it or as a mirror renames it.

use crate::model::Image;

/// Words that rebuilds put at the end of a name. A number may follow, as in `ubi9`.
const VARIANTS: &[&str] = &[
    "fips",
    "ubi",
    "rhel",
    "distroless",
    "hardened",
    "nonroot",
    "debug",
    "alpine",
    "slim",
    "minimal",
    "multiarch",
    "linux",
    "amd",
    "arm",
];

/// Tags that follow the newest build.
const MOVING: &[&str] = &["", "latest", "main", "master", "edge", "devel", "nightly", "v0.0.0", "0.0.0"];

/// A mirror that has no nested paths joins their parts with any of these.
const SEPARATORS: [char; 4] = ['/', '-', '_', '.'];

/// An image, with what is compared of its name.
#[derive(Clone, Copy, Debug)]
pub(super) struct ImageName<'a> {
    pub image: Image<'a>,
    /// The path without what a rebuild or `ko` has added to its end.
    plain: &'a str,
    last_word: &'a str,
}

/// How much an image's name says of its being a known one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Likeness<'a> {
    /// Nothing.
    None,
    /// It is that image.
    Same,
    /// It is, if the workload goes by exactly this name.
    IfCalled(&'a str),
    /// It is, if one of the workload's names has this owner in it.
    IfOwnedBy(&'a str),
}

impl<'a> ImageName<'a> {
    pub fn new(reference: &'a str) -> Self {
        let image = Image::parse(reference);
        let mut plain = image.path;
        while let Some((rest, _)) = plain.rsplit_once(['-', '_']).filter(|(_, end)| is_added(end)) {
            plain = rest;
        }
        let last_word = words(plain).next_back().unwrap_or_default();
        Self { image, plain, last_word }
    }

    /// The release that its tag names.
    pub fn version(&self) -> Option<i64> {
        version_number(self.image.tag)
    }

    /// Whether it stands for whatever build is the newest.
    pub fn is_moving(&self) -> bool {
        !self.image.has_digest && MOVING.contains(&self.image.tag)
    }

    /// Whether its path ends in these whole parts.
    pub fn ends_in(&self, end: &str) -> bool {
        let fits =
            |path: &str| path.strip_suffix(end).is_some_and(|rest| rest.is_empty() || rest.ends_with('/'));
        fits(self.image.path) || fits(self.plain)
    }

    /// Compares it with `known`, the end of an upstream path.
    pub fn likeness<'k>(&self, known: &'k str) -> Likeness<'k> {
        if self.ends_in(known) {
            return Likeness::Same;
        }
        if !known.ends_with(self.last_word) {
            return Likeness::None;
        }
        let name = self.plain.rsplit('/').next().unwrap_or_default();
        let unprefixed = name.strip_prefix("mirrored-").or(name.strip_prefix("hardened-"));
        if ends_in_words(self.plain, known) {
            // One word alone also ends the names of other programs, as in `chaos-coredns`.
            let is_mirrored = unprefixed.is_some_and(|rest| words(rest).count() <= 2);
            let is_distinct = is_mirrored || words(known).count() > 1;
            return if is_distinct { Likeness::Same } else { Likeness::IfCalled(known) };
        }
        let Some((owner, rest)) = known.split_once('/') else { return Likeness::None };
        let lost_owner = rest.rsplit('/').next() == Some(unprefixed.unwrap_or(name))
            || (rest.contains('/') && ends_in_words(self.plain, rest));
        if lost_owner { Likeness::IfOwnedBy(owner) } else { Likeness::None }
    }
}

/// The path of an image without its registry, as a profile names it.
pub(crate) fn upstream_name(reference: &str) -> &str {
    let name = ImageName::new(reference);
    name.plain[name.image.registry().map_or(0, str::len)..].trim_start_matches('/')
}

/// `ko` ends a path with a dash and 32 hexadecimal digits.
fn is_added(word: &str) -> bool {
    VARIANTS.contains(&word.trim_end_matches(|it: char| it.is_ascii_digit()))
        || (word.len() == 32 && word.bytes().all(|it| it.is_ascii_hexdigit()))
}

fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(SEPARATORS).filter(|word| !word.is_empty())
}

fn ends_in_words(text: &str, end: &str) -> bool {
    let mut found = words(text).rev();
    words(end).rev().all(|word| found.next() == Some(word))
}

/// Whether `part` stands in `text` as whole words.
pub(super) fn has_words(text: &str, part: &str) -> bool {
    text.match_indices(part).any(|(at, _)| {
        let (before, after) = (&text[..at], &text[at + part.len()..]);
        (before.is_empty() || before.ends_with(SEPARATORS))
            && (after.is_empty() || after.starts_with(SEPARATORS))
    })
}

/// 1.6.3 as 1006003, so that profiles compare numbers.
pub(super) fn version_number(text: &str) -> Option<i64> {
    let parts = text.trim_start_matches('v').split(['.', '-', '+', '_']).take(3);
    let number = match parts.map_while(|it| it.parse::<u16>().ok()).map(i64::from).collect::<Vec<_>>()[..] {
        [major, minor] => (major * 1000 + minor) * 1000,
        [major, minor, patch] => (major * 1000 + minor) * 1000 + patch,
        _ => 0,
    };
    (number > 0).then_some(number)
}

/// 1006003 as 1.6.3.
pub(crate) fn version_text(number: i64) -> String {
    format!("{}.{}.{}", number / 1_000_000, number / 1000 % 1000, number % 1000)
}

#[cfg(test)]
mod tests {
    use super::Likeness::{IfCalled, IfOwnedBy, None as Unlike, Same};
    use super::*;

    #[test]
    fn reads_path_and_version() {
        let cases = [
            ("example.com:5000/a/b:v1.6.3", "example.com:5000/a/b", Some(1_006_003), false),
            ("example.com:5000/a/b", "example.com:5000/a/b", None, true),
            ("a/b:0.19-rc1@sha256:00", "a/b", Some(19_000), false),
            ("a/b@sha256:00", "a/b", None, false),
            ("a/b-fips-ubi9:1.2.3-fips", "a/b", Some(1_002_003), false),
            ("ko://example.com/cmd/webhook", "ko://example.com/cmd/webhook", None, true),
            ("a/webhook-0123456789abcdef0123456789abcdef:v0.0.0", "a/webhook", None, true),
        ];
        for (reference, path, version, is_moving) in cases {
            let image = ImageName::new(reference);
            assert_eq!((image.plain, image.version(), image.is_moving()), (path, version, is_moving));
        }
    }

    #[test]
    fn sees_through_a_mirror() {
        let cases = [
            ("rancher/mirrored-cilium-cilium:v1", "cilium/cilium", Same),
            ("rancher/mirrored-cilium-operator-generic", "cilium/operator-generic", Same),
            ("rancher/mirrored-cilium-cilium-envoy", "cilium/cilium", Unlike),
            ("example.com/ghcr.io_kyverno_kyverno-fips", "kyverno/kyverno", Same),
            ("rancher/mirrored-istio-pilot", "pilot", Same),
            ("rancher/hardened-coredns", "coredns", Same),
            ("rancher/mirrored-chaos-mesh-chaos-coredns", "coredns", IfCalled("coredns")),
            ("example.com/copilot", "pilot", Unlike),
            ("example.com/controller", "karpenter/controller", IfOwnedBy("karpenter")),
            ("example.com/other-controller", "karpenter/controller", Unlike),
            ("rancher/mirrored-cmd-webhook", "serving/cmd/webhook", IfOwnedBy("serving")),
        ];
        for (reference, known, expected) in cases {
            assert_eq!(ImageName::new(reference).likeness(known), expected, "{reference}");
        }
    }
}
