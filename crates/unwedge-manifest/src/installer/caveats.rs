//! The fields of a GitOps object that leave its install in doubt. `docs/installers.md` has a row for each field.

use unwedge_core::cluster::{Caveat, CaveatKind};
use unwedge_core::model::Site;
use unwedge_core::value::Path;

use super::context::Context;

/// The fields that are known at some place in an object: its path, and their names with spaces between.
pub(super) type KnownFields = &'static [(&'static str, &'static str)];

impl Context<'_> {
    pub(super) fn caveat(&self, kind: CaveatKind, field: Path) -> Caveat {
        let name = field.to_string();
        let site = Site { object: self.id.clone(), origin: self.origin.clone(), path: field };
        Caveat { kind, field: name.trim_start_matches("spec.").into(), site }
    }

    /// A field that a later version has added may bear on order too.
    pub(super) fn unknown_fields(&self, known: KnownFields) -> Vec<Caveat> {
        let mut caveats = Vec::new();
        for (parent, names) in known {
            let parent = if parent.is_empty() { Path::default() } else { Path::of(parent) };
            let set = self.body.at(&parent).entries().iter().filter(|(_, value)| !value.is_null());
            let unknown = set.filter(|(key, _)| names.split_whitespace().all(|name| name != key));
            caveats.extend(unknown.map(|(key, _)| self.caveat(CaveatKind::NotFollowed, parent.key(key))));
        }
        caveats
    }
}

#[cfg(test)]
mod tests {
    use crate::installer::{argocd, fleet, flux};

    #[test]
    fn the_manual_has_a_row_for_each_known_field() {
        let manual = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/installers.md");
        let manual = std::fs::read_to_string(manual).unwrap();
        let tables = [
            ("Argo CD", argocd::sync_policy::APPLICATION),
            ("Argo CD", argocd::sync_policy::APPLICATION_SET),
            ("Argo CD", &[("", argocd::sync_policy::SYNC_OPTIONS)]),
            ("Flux", flux::order::KUSTOMIZATION),
            ("Flux", flux::order::HELM_RELEASE),
            ("Flux", flux::order::RESOURCE_SET),
            ("Fleet", fleet::FIELDS),
        ];
        let mut missing = Vec::new();
        for (installer, known) in tables {
            let section = manual.split("\n## ").find(|it| it.starts_with(installer)).unwrap();
            let first_cells = section.lines().filter_map(|line| line.strip_prefix('|')?.split('|').next());
            let words: Vec<&str> =
                first_cells.flat_map(|cell| cell.split(|it: char| !it.is_alphanumeric())).collect();
            let names = known.iter().flat_map(|(_, names)| names.split_whitespace());
            missing.extend(names.filter(|name| !words.contains(name)).map(|name| (installer, name)));
        }
        assert_eq!(missing, []);
    }
}
