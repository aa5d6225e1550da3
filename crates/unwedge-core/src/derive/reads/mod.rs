//! What the analysis reads, said once: in `fields.yaml`, in the profiles, and by the gates' own expressions.
//!
//! The lists that a live cluster is asked for, the role that allows them, what a snapshot keeps, and the fields in
//! which a secret value matters all follow from that.

mod cut;
mod decisions;
mod decisive;
mod gates;
mod kinds;
pub mod live;
mod settings;
mod shapes;
pub(super) mod stores;
mod text;
mod waits;

use indexmap::IndexSet;
use rustc_hash::FxHashSet;

pub use cut::WITHHELD;
pub use decisive::is_read_annotation;
pub use kinds::is_workload_or_gate;

use super::kubernetes::volumes::driver_names;
use crate::cel::Vocabulary;
use crate::cluster::{Cluster, Workload};
use crate::model::ObjectId;
use crate::profile::Read;

/// What is read in one cluster.
pub struct Reads<'a> {
    cluster: &'a Cluster,
    /// The words of its webhooks' and policies' expressions.
    gates: Vocabulary,
    /// The words of the profiles that apply to it.
    profiles: Vocabulary,
    /// The names by which storage drivers are found among its workloads.
    drivers: IndexSet<&'a str>,
    /// The objects that profiles ask for. An empty name or namespace stands for any.
    asked_for: FxHashSet<ObjectId>,
    /// What the workloads mount that provide something, or run a known program.
    mounted_by_machinery: FxHashSet<&'a ObjectId>,
}

impl<'a> Reads<'a> {
    /// That of `cluster`.
    pub fn of(cluster: &'a Cluster) -> Self {
        let programs = cluster.workloads().flat_map(|(_, workload)| &workload.programs);
        let mut seen = IndexSet::new();
        let of_programs =
            programs.filter(|it| seen.insert(&it.profile.name)).map(|it| it.profile.vocabulary());
        let has_objects = |(group, kind): (&crate::value::Text, &crate::value::Text)| {
            cluster.of_kind(group, kind).next().is_some()
        };
        let resources = cluster.settings.profiles.resources(|matches| matches.each_kind().any(has_objects));
        let mut profiles = Vocabulary::default();
        for Vocabulary { names, fragments } in of_programs.chain(resources.map(|it| it.vocabulary())) {
            profiles.names.extend(names);
            profiles.fragments.extend(fragments);
        }
        let machinery = cluster.workloads().filter(|(_, it)| it.is_machinery());
        Self {
            cluster,
            gates: gates::vocabulary(cluster),
            profiles,
            drivers: driver_names(cluster),
            asked_for: cluster.workloads().flat_map(|(_, workload)| asked_for_by(workload)).collect(),
            mounted_by_machinery: machinery.flat_map(|(_, workload)| &workload.template.mounts).collect(),
        }
    }
}

fn asked_for_by(workload: &Workload) -> impl Iterator<Item = ObjectId> {
    workload.programs.iter().flat_map(|program| {
        let of_all = program.profile.reads.iter().filter(|read| read.is_of_all() && read.group.is_empty());
        let of_all = of_all.filter(|_| program.profile.vocabulary().names.contains("data"));
        let home = |read: &Read| if read.any_namespace { "" } else { workload.object.id.namespace.as_str() };
        program.read.iter().cloned().chain(of_all.map(move |read| ObjectId::of(&read.kind, home(read), "")))
    })
}

/// The names under which `fields.yaml` lists what is read.
#[cfg(test)]
pub(super) fn readers() -> impl Iterator<Item = &'static str> {
    shapes::LISTED["readers"].entries().iter().map(|(name, _)| name.as_str())
}
