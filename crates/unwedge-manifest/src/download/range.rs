//! Ranges of versions, as Helm and Flux write them: <https://github.com/Masterminds/semver#checking-version-constraints>
//!
//! Cargo's differ: there a bare `1.2.0` is a range, and `>=1.0.0-0` takes in no pre-release of a later version.

use std::sync::LazyLock;

use regex::Regex;
use semver::{Prerelease, Version};

/// Alternatives, each of which is bounds that must all hold.
pub(super) struct Range(Vec<Vec<Bound>>);

struct Bound {
    sign: String,
    /// With zero for each number that is left open.
    version: Version,
    /// How many of its three numbers are given.
    given: usize,
}

/// The version that a tag stands for, if it has all three numbers.
pub(super) fn version_of(tag: &str) -> Option<Version> {
    Bound::parse("", tag).filter(|it| it.given == 3).map(|it| it.version)
}

impl Range {
    pub fn parse(text: &str) -> Option<Self> {
        static SPAN: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(\S+)\s+-\s+(\S+)").expect("the pattern is valid"));
        static BOUND: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\s*([<>=!~^]*)\s*([^\s,]+)").expect("the pattern is valid"));
        let bounds = |text: &str| {
            let text = SPAN.replace_all(text, ">=$1 <=$2");
            let bounds: Option<Vec<Bound>> =
                BOUND.captures_iter(&text).map(|it| Bound::parse(&it[1], &it[2])).collect();
            bounds.filter(|it| !it.is_empty())
        };
        text.split("||").map(bounds).collect::<Option<_>>().map(Self)
    }

    /// A pre-release is only within bounds of which one names a pre-release.
    pub fn holds(&self, version: &Version) -> bool {
        self.0.iter().any(|bounds| {
            (version.pre.is_empty() || bounds.iter().any(|it| !it.version.pre.is_empty()))
                && bounds.iter().all(|it| it.holds(version))
        })
    }
}

fn numbers(version: &Version) -> [u64; 3] {
    [version.major, version.minor, version.patch]
}

impl Bound {
    fn parse(sign: &str, text: &str) -> Option<Self> {
        const SIGNS: [&str; 12] = ["", "=", "!=", ">", "<", ">=", "=>", "<=", "=<", "~", "~>", "^"];
        let text = text.strip_prefix('v').unwrap_or(text).split('+').next()?;
        let (core, pre) = text.split_once('-').unwrap_or((text, ""));
        let given = core.split('.').take_while(|it| !["x", "X", "*"].contains(it));
        let given: Vec<u64> = given.map(|it| it.parse().ok()).collect::<Option<_>>()?;
        let [major, minor, patch] = [0, 1, 2].map(|at| given.get(at).copied().unwrap_or(0));
        let version = Version { pre: Prerelease::new(pre).ok()?, ..Version::new(major, minor, patch) };
        (given.len() <= 3 && SIGNS.contains(&sign)).then(|| Self {
            sign: sign.into(),
            version,
            given: given.len(),
        })
    }

    fn holds(&self, version: &Version) -> bool {
        let (own, is_below) = (numbers(&self.version), *version < self.version);
        let shares = |count: usize| numbers(version)[..count] == own[..count];
        let is_named = if self.given == 3 { *version == self.version } else { shares(self.given) };
        match self.sign.as_str() {
            "!=" => !is_named,
            ">" => !is_below && !is_named,
            "<" => is_below,
            ">=" | "=>" => !is_below,
            "<=" | "=<" => is_below || is_named,
            "~" | "~>" => !is_below && ((self.given == 3 && own == [0; 3]) || shares(self.given.min(2))),
            "^" => !is_below && shares(own.iter().position(|it| *it > 0).map_or(self.given, |at| at + 1)),
            _ => !is_below && is_named,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_holds_what_it_does_for_flux() {
        let cases = [
            ("*", "v2.0.0", "2.0.0-rc.1"),
            ("1.x", "1.10.0", "2.0.0"),
            ("v1.2", "1.2.9", "1.3.0"),
            ("1.2.0 || 9.x", "9.1.0", "1.2.1"),
            (">= 1.0.0, <1.5", "1.4.9", "1.5.0"),
            (">1.2 != 1.4.x", "1.3.0", "1.2.9"),
            ("1.2 - 1.4", "1.4.9", "1.5.0"),
            ("~1.2.3", "1.2.9", "1.3.0"),
            ("^0.2.3", "0.2.9", "0.3.0"),
            ("^1.2", "1.9.0", "2.0.0"),
            (">=0.0.0-0", "3.0.0-rc.1", "latest"),
            (">=1.0.0-dev.2", "1.0.0-dev.10", "1.0.0-dev.1"),
            (">=1", "2024.01.02+build", "2.1"),
        ];
        for (range, within, outside) in cases {
            let holds = |tag| version_of(tag).is_some_and(|it| Range::parse(range).expect(range).holds(&it));
            assert_eq!((holds(within), holds(outside)), (true, false), "{range}");
        }
        for text in ["", "newest", ">>1", "1.2.3.4", "1 ||"] {
            assert!(Range::parse(text).is_none(), "{text}");
        }
    }
}
