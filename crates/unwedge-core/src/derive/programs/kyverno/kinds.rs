//! The resources that an entry of a rule's `kinds` stands for:
//! <https://github.com/kyverno/kyverno/blob/v1.19.0/pkg/utils/kube/kind.go>

use super::rule;
use crate::cluster::Cluster;
use crate::model::resources;
use crate::value::{Text, Value, text};

/// The kinds that Kyverno writes a policy about pods out for, each with its group.
pub(super) const POD_CONTROLLERS: [(&str, &str); 7] = [
    ("apps", "DaemonSet"),
    ("apps", "Deployment"),
    ("apps", "ReplicaSet"),
    ("apps", "StatefulSet"),
    ("batch", "Job"),
    ("batch", "CronJob"),
    ("", "ReplicationController"),
];

/// Kinds that discovery lists only as a subresource.
const OF_SUBRESOURCES: [(&str, &str); 5] = [
    ("Eviction", "pods/eviction"),
    ("PodExecOptions", "pods/exec"),
    ("PodAttachOptions", "pods/attach"),
    ("TokenRequest", "serviceaccounts/token"),
    ("Scale", "*/scale"),
];

/// `group/version/Kind/subresource`, of which only the kind is needed. Any part may hold a `*`.
#[derive(Debug, PartialEq)]
pub(super) struct KindSelector<'a> {
    group: &'a str,
    version: &'a str,
    pub kind: &'a str,
    pub subresource: &'a str,
}

impl<'a> KindSelector<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut parts: Vec<&str> = text.split('/').collect();
        let last = parts.pop().unwrap_or_default();
        parts.extend(last.split('.'));
        let is_version = |part: &str| {
            part == "*"
                || part.strip_prefix('v').is_some_and(|it| it.starts_with(|it: char| it.is_ascii_digit()))
        };
        let [group, version, kind, subresource] = match parts[..] {
            [kind] => ["*", "*", kind, ""],
            ["*", subresource] if !subresource.contains(char::is_uppercase) => ["*", "*", "*", subresource],
            [version, kind] if is_version(version) => ["*", version, kind, ""],
            [kind, subresource] => ["*", "*", kind, subresource],
            [version, kind, subresource] if is_version(version) => ["*", version, kind, subresource],
            [group, version, kind] => [group, version, kind, ""],
            [group, version, kind, subresource] => [group, version, kind, subresource],
            _ => [""; 4],
        };
        Self { group, version, kind, subresource }
    }

    /// A rule for each resource that it stands for.
    pub fn rules(&self, cluster: &Cluster, operations: &Value) -> Vec<Value> {
        let mut rules = Vec::new();
        for (group, plural) in self.resources(cluster) {
            let resource =
                if self.subresource.is_empty() { plural } else { text!("{plural}/{}", self.subresource) };
            rules.push(rule(operations.clone(), &group, self.version, &resource));
            if matches!(resource.as_str(), "pods" | "*") && matches!(group.as_str(), "" | "*") {
                rules.push(rule(operations.clone(), "", "v1", "pods/ephemeralcontainers"));
            }
        }
        rules
    }

    fn resources(&self, cluster: &Cluster) -> Vec<(Text, Text)> {
        if self.kind == "*" {
            return vec![(self.group.into(), "*".into())];
        }
        let built_in = resources::all().map(|it| (it.group, it.kind));
        let kinds = built_in.chain(cluster.crds().map(|it| (it.group.as_str(), it.kind.as_str())));
        let found: Vec<(Text, Text)> = kinds
            .filter(|(group, kind)| fits(self.kind, kind) && fits(self.group, group))
            .map(|(group, kind)| (group.into(), cluster.resource_of(group, kind)))
            .collect();
        match OF_SUBRESOURCES.iter().find(|(kind, _)| *kind == self.kind) {
            _ if !found.is_empty() || self.kind.is_empty() || self.kind.contains('*') => found,
            Some((_, resource)) if self.subresource.is_empty() => vec![("*".into(), (*resource).into())],
            // Its definition is installed from elsewhere.
            _ => vec![(self.group.into(), resources::plural(self.kind))],
        }
    }
}

/// Whether `text` fits a pattern in which `*` stands for anything.
fn fits(pattern: &str, text: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = text.strip_prefix(first).and_then(|text| text.strip_suffix(last));
    between
        .and_then(|text| middle.split('*').try_fold(text, |text, part| Some(text.split_once(part)?.1)))
        .is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_each_way_to_write_a_kind() {
        let cases = [
            ("Pod", ["*", "*", "Pod", ""]),
            ("*/*", ["*", "*", "*", "*"]),
            ("*/status", ["*", "*", "*", "status"]),
            ("*/Pod", ["*", "*", "Pod", ""]),
            ("v1/Pod.status", ["*", "v1", "Pod", "status"]),
            ("Pod/exec", ["*", "*", "Pod", "exec"]),
            ("coordination.k8s.io/v1/*", ["coordination.k8s.io", "v1", "*", ""]),
            ("apps/v1/Deployment/scale", ["apps", "v1", "Deployment", "scale"]),
        ];
        for (text, [group, version, kind, subresource]) in cases {
            assert_eq!(KindSelector::new(text), KindSelector { group, version, kind, subresource });
        }
        assert!(fits("*Role*", "ClusterRoleBinding") && fits("No*", "Node") && !fits("*Role", "RoleBinding"));
    }
}
