//! What a live cluster is asked for.

use std::collections::BTreeSet;

use super::cut::Cutter;
use super::shapes::{self, LISTED, READ, lists};
use crate::cluster::{Cluster, Workload};
use crate::derive::stated;
use crate::model::{ObjectId, resources};
use crate::profile::Profiles;
use crate::value::{Path, Text, Value};

/// A kind that is listed wherever it is defined.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ListedKind {
    /// Its API group.
    pub group: Text,
    /// Its name.
    pub kind: Text,
    /// Whether it is listed only in the namespaces that recovery depends on.
    pub only_in_essential_namespaces: bool,
}

/// The built-in kinds that the readers read.
pub fn built_in_kinds() -> impl Iterator<Item = ListedKind> {
    let groups = READ["kinds"].entries().iter().filter(|(group, _)| resources::is_built_in_group(group));
    let kinds = groups.flat_map(|(group, kinds)| kinds.entries().iter().map(move |(kind, _)| (group, kind)));
    kinds.filter(|(_, kind)| !lists(&LISTED["live"]["never"], kind)).map(|(group, kind)| ListedKind {
        group: group.clone(),
        kind: kind.clone(),
        only_in_essential_namespaces: lists(&LISTED["live"]["onlyInEssentialNamespaces"], kind),
    })
}

/// The custom kinds whose fields a resource profile lists, among those in the groups that pass `is_defined`.
pub fn custom_kinds(profiles: &Profiles, is_defined: impl Fn(&str) -> bool) -> BTreeSet<ListedKind> {
    let mut listed = BTreeSet::new();
    for profile in profiles.resources(|matches| matches.groups.iter().any(|group| is_defined(group))) {
        let own = profile
            .matches
            .kinds
            .iter()
            .map(|kind| (kind, &profile.fields, profile.only_in_essential_namespaces));
        let related =
            profile.reads.iter().flat_map(|it| it.kinds.iter().map(|kind| (kind, &it.fields, false)));
        for (kind, _, only_in_essential_namespaces) in
            own.chain(related).filter(|(_, fields, _)| !fields.is_null())
        {
            for group in profile.matches.groups.iter().filter(|group| is_defined(group)) {
                listed.insert(ListedKind {
                    group: group.clone(),
                    kind: kind.clone(),
                    only_in_essential_namespaces,
                });
            }
        }
    }
    listed
}

/// Whether all objects of the kind of `id` are listed, so that one which is not among them does not exist.
pub(in crate::derive) fn is_always_listed(id: &ObjectId) -> bool {
    built_in_kinds().any(|it| it.kind == id.kind && !it.only_in_essential_namespaces)
}

/// The objects of `workload` that are read whole: those that its programs' profiles name, a scheduler's configuration, and if recovery depends on
/// it, the ConfigMaps with its scripts.
pub fn named_objects(cluster: &Cluster, workload: &Workload) -> Vec<ObjectId> {
    let mut named: Vec<ObjectId> =
        workload.programs.iter().flat_map(|program| &program.read).cloned().collect();
    named.extend(stated::schedulers::config_maps(workload).cloned());
    if workload.is_essential {
        named.extend(stated::waits::config_maps(cluster, workload));
    }
    named
}

/// What is kept in memory of the objects of one kind.
#[derive(Clone, Debug, Default)]
pub struct Projection(Option<Value>);

impl Projection {
    /// A kind that can hold credentials keeps only the fields that are read. One that recovery writes stays whole,
    /// since a gate may read any field of it.
    pub fn of(profiles: &Profiles, group: &str, kind: &str) -> Self {
        let is_cut_down = if resources::is_built_in_group(group) {
            lists(&LISTED["live"]["cutDown"], kind)
        } else {
            custom_kinds(profiles, |it| it == group)
                .iter()
                .any(|it| it.kind == kind && !it.only_in_essential_namespaces)
        };
        Self(shapes::of_kind(profiles, group, kind).filter(|_| is_cut_down))
    }

    /// What is kept of `body`.
    pub fn apply(&self, body: Value) -> Value {
        let Some(shape) = &self.0 else { return body };
        let kept = Cutter::in_memory(shape, &body);
        // Those of a Node change with every heartbeat of some agents.
        if body["kind"].str() == "Node" {
            kept.with_at(&Path::of("metadata.annotations"), Value::Null)
        } else {
            kept
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::yaml;

    #[test]
    fn keeps_addresses_and_names_and_no_value() {
        let cases = [
            (
                ("external-secrets.io", "SecretStore"),
                "{spec: {provider: {vault: {server: 'https://hush@vault.example.com/hush', headers: {a: hush}, auth: {tokenSecretRef: {name: token, key: hush}}}, fake: {data: [{url: hush}]}}}}",
                "{spec: {provider: {vault: {server: 'https://vault.example.com', auth: {tokenSecretRef: {name: token}}}}}}",
            ),
            (
                ("external-secrets.io", "ExternalSecret"),
                "{spec: {target: {name: a, template: {data: {name: hush}}}}}",
                "{spec: {target: {name: a}}}",
            ),
            (
                ("storage.k8s.io", "StorageClass"),
                "{provisioner: a, parameters: {restuserkey: hush}}",
                "{provisioner: a}",
            ),
            (
                ("", "PersistentVolume"),
                "{spec: {csi: {driver: a, volumeAttributes: {password: hush}}}}",
                "{spec: {csi: {driver: a}}}",
            ),
            (("apps", "Deployment"), "{spec: {minReadySeconds: 3}}", "{spec: {minReadySeconds: 3}}"),
        ];
        for ((group, kind), body, expected) in cases {
            let kept = Projection::of(&Profiles::built_in(), group, kind).apply(yaml::parse(body).unwrap());
            assert_eq!(kept, yaml::parse(expected).unwrap(), "{kind}");
        }
    }
}
