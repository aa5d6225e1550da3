//! Kubernetes versions, and what changes between them.

use std::fmt;
use std::str::FromStr;

/// A Kubernetes release, by the number after `1.`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct KubeVersion(pub u16);

impl KubeVersion {
    /// Older servers are treated as this one.
    pub const OLDEST: Self = Self(16);
    /// What is assumed when no version is given.
    pub const NEWEST: Self = Self(36);

    /// The server labels each Namespace with its name.
    pub fn sets_name_label(self) -> bool {
        self.0 >= 21
    }

    /// Pods get their token from the TokenRequest API, and mount `kube-root-ca.crt`.
    pub fn binds_tokens(self) -> bool {
        self.0 >= 21
    }

    /// The server keeps `matchConditions`; an older one drops the field.
    pub fn has_match_conditions(self) -> bool {
        self.0 >= 28
    }

    /// ValidatingAdmissionPolicies are on by default.
    pub fn has_policies(self) -> bool {
        self.0 >= 30
    }

    /// MutatingAdmissionPolicies are on by default.
    pub fn has_mutating_policies(self) -> bool {
        self.0 >= 36
    }

    /// Webhooks no longer see token and access reviews.
    pub fn hides_reviews_from_webhooks(self) -> bool {
        self.0 >= 37
    }
}

impl fmt::Display for KubeVersion {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "1.{}", self.0)
    }
}

impl FromStr for KubeVersion {
    type Err = String;

    /// Takes what servers and people write: `1.20`, `v1.28.3-eks-4f4795d`, `1.30+`.
    fn from_str(text: &str) -> Result<Self, String> {
        let rest = text.trim().trim_start_matches('v').strip_prefix("1.");
        let minor = rest.and_then(|rest| rest.split(['.', '+', '-']).next()?.parse().ok());
        minor.map(Self).ok_or_else(|| format!("{text:?} is not a Kubernetes version such as 1.30"))
    }
}
