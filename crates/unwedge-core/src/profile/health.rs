//! Which kinds an installer's wait covers, and what their objects refer to. The facts are in `health.yaml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::model::resources;
use crate::value::{Text, yaml};

/// The name by which findings cite these facts.
pub(crate) const NAME: &str = "health-checks";

/// Kinds by API group. A `*` stands for any kind, or for the start of a group.
pub type Kinds = BTreeMap<Text, Vec<Text>>;

/// All that `health.yaml` says.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct HealthFacts {
    /// The kinds that Argo CD does not take for healthy until their controller has written a status.
    pub reconciled: Kinds,
    /// The other kinds that it has a check for.
    pub checked: Kinds,
    pub(crate) without_ready_condition: Vec<Text>,
    pub(crate) references: Vec<Reference>,
    pub(crate) volume_attributes: Vec<VolumeAttribute>,
}

/// A field by which the objects of some kinds name another object, without which they are not ready.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct Reference {
    pub group: Text,
    pub kinds: Vec<Text>,
    /// Keys with dots between, which lead through lists. It holds a name, or a map with `name` and perhaps `kind`,
    /// `group` and `namespace`.
    pub field: Text,
    /// What it names where it does not say, as `group/Kind`.
    pub to: Text,
    /// The kinds that it may name which have no namespace.
    #[serde(default)]
    pub cluster_wide: Vec<Text>,
    /// The kinds that it may name which have to be ready themselves.
    #[serde(default)]
    pub ready: Vec<Text>,
}

/// An attribute of an inline CSI volume that names an object beside the pod.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct VolumeAttribute {
    pub name: Text,
    /// As `group/Kind`.
    pub to: Text,
}

/// The facts.
pub fn facts() -> &'static HealthFacts {
    static FACTS: LazyLock<HealthFacts> = LazyLock::new(|| {
        let body = yaml::parse(include_str!("health.yaml")).expect("health.yaml is YAML");
        body.parse().expect("health.yaml has the right shape")
    });
    &FACTS
}

fn matches(pattern: &str, name: &str) -> bool {
    match pattern.split_once('*') {
        Some((start, end)) => {
            name.len() >= start.len() + end.len() && name.starts_with(start) && name.ends_with(end)
        }
        None => pattern == name,
    }
}

/// Whether `pattern`, which is `group/Kind` or a kind of the core group, covers a kind.
pub(crate) fn is_kind(pattern: &str, group: &str, kind: &str) -> bool {
    let (groups, kinds) = pattern.rsplit_once('/').unwrap_or(("", pattern));
    matches(groups, group) && matches(kinds, kind)
}

fn lists(kinds: &Kinds, group: &str, kind: &str) -> bool {
    let patterns = kinds.iter().filter(|(it, _)| it.starts_with('*') && matches(it, group));
    let mut listed = kinds.get(group).into_iter().chain(patterns.map(|(_, kinds)| kinds)).flatten();
    listed.any(|it| matches(it, kind))
}

pub(crate) fn is_reconciled(group: &str, kind: &str) -> bool {
    lists(&facts().reconciled, group, kind)
}

pub(crate) fn has_argo_cd_check(group: &str, kind: &str) -> bool {
    is_reconciled(group, kind) || lists(&facts().checked, group, kind)
}

/// Of a custom resource, kstatus reads the conditions `Ready`, `Reconciling` and `Stalled`.
pub(crate) fn may_have_ready_condition(group: &str) -> bool {
    !resources::is_built_in_group(group) && facts().without_ready_condition.iter().all(|it| it != group)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kinds_are_found_by_name_and_by_pattern() {
        let cases = [
            ("cert-manager.io", "Certificate", true),
            ("cert-manager.io", "CertificateRequest", false),
            ("s3.aws.upbound.io", "Bucket", true),
            ("upbound.io", "Bucket", false),
            ("", "PersistentVolumeClaim", true),
            ("", "ConfigMap", false),
        ];
        for (group, kind, expected) in cases {
            assert_eq!(has_argo_cd_check(group, kind), expected, "{group}/{kind}");
        }
    }
}
