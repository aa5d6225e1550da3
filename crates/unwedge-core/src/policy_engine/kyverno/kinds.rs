//! The resources that an entry of a rule's `kinds` stands for:
//! <https://github.com/kyverno/kyverno/blob/v1.19.0/pkg/utils/kube/kind.go>

use super::wildcard::fits;
use crate::cluster::Cluster;
use crate::model::resources;
use crate::request::Request;
use crate::value::{Text, text};

/// The kinds that Kyverno writes a policy about pods out for, each with its group.
pub(crate) const POD_CONTROLLERS: [(&str, &str); 7] = [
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
pub(crate) struct KindSelector<'a> {
    group: &'a str,
    version: &'a str,
    pub kind: &'a str,
    pub subresource: &'a str,
}

impl<'a> KindSelector<'a> {
    pub fn new(text: &'a str) -> Self {
        if text.bytes().all(|it| it.is_ascii_alphanumeric()) {
            return Self { group: "*", version: "*", kind: text, subresource: "" };
        }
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

    pub fn is_pod(&self) -> bool {
        self.kind == "Pod" && self.subresource.is_empty()
    }

    /// Whether `request` is for such an object. A subresource counts as its parent's kind, or as its own.
    pub(super) fn selects(&self, request: &Request) -> bool {
        let own_kind = request.kind["kind"].str();
        let is_kind = fits(self.kind, own_kind)
            || (!request.subresource.is_empty() && resources::plural(self.kind) == request.resource);
        let is_part = fits(self.subresource, &request.subresource)
            || (self.is_pod() && request.subresource == "ephemeralcontainers")
            || (self.kind == own_kind && OF_SUBRESOURCES.iter().any(|(kind, _)| *kind == own_kind));
        is_kind && is_part && fits(self.group, &request.group) && fits(self.version, &request.version)
    }

    /// The group, version and resource of each thing that it stands for.
    pub fn webhook_resources(&self, cluster: &Cluster) -> Vec<(Text, &'a str, Text)> {
        let mut found = Vec::new();
        for (group, plural) in self.resources(cluster) {
            let resource =
                if self.subresource.is_empty() { plural } else { text!("{plural}/{}", self.subresource) };
            let has_pods = matches!(resource.as_str(), "pods" | "*") && matches!(group.as_str(), "" | "*");
            found.push((group, self.version, resource));
            if has_pods {
                found.push((Text::default(), "v1", "pods/ephemeralcontainers".into()));
            }
        }
        found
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
    }
}
