//! A script may hold anything, so a snapshot stores the waits that it states in its place.

use std::collections::BTreeMap;

use super::Reads;
use crate::cluster::{Awaited, Basis, Need, StoredWait, Wait, WorkloadId};
use crate::derive::routing::host_of;
use crate::derive::stated::waits::command_field;
use crate::derive::waits::needs;
use crate::model::{Address, ObjectId};

impl Reads<'_> {
    /// The waits that each workload's commands state, as far as they lead anywhere.
    pub fn waits(&self) -> BTreeMap<ObjectId, Vec<StoredWait>> {
        let mut all: BTreeMap<ObjectId, Vec<StoredWait>> = BTreeMap::new();
        for (id, workload) in self.cluster.workloads() {
            for wait in workload.waits.iter().filter(|wait| wait.basis == Basis::Stated) {
                let mut containers = workload.template.all_containers();
                let container = containers.find(|it| {
                    let mut fields =
                        it.handlers_before_ready().map(|(field, _)| field).chain([command_field(*it)]);
                    fields.any(|field| workload.site(&field).path == wait.field)
                });
                if let Some((container, awaited)) = container.zip(self.safe_to_store(id, wait)) {
                    let stored = StoredWait { container: container.body["name"].str().into(), awaited };
                    all.entry(workload.object.id.clone()).or_default().push(stored);
                }
            }
        }
        all
    }

    /// An address loses its user and its path. If a route has gone by that path, the Service stands in its place.
    fn safe_to_store(&self, id: WorkloadId, wait: &Wait) -> Option<Awaited> {
        let service = |needs: Vec<(Need, Basis)>| {
            needs.into_iter().find_map(|(need, _)| {
                if let Need::Service(route) = need { Some(route.service) } else { None }
            })
        };
        let own = needs(self.cluster, id, wait);
        let address = match &wait.awaited {
            Awaited::HiddenHost { .. } => return Some(wait.awaited.clone()),
            _ if own.is_empty() => return None,
            Awaited::Answer { address } => Address::parse(address),
            other => return Some(other.clone()),
        };
        let plain = Awaited::Answer { address: address.without_credentials()?.into() };
        let by_plain = service(needs(self.cluster, id, &Wait { awaited: plain.clone(), ..wait.clone() }));
        Some(match service(own) {
            Some(it) if by_plain.as_ref() != Some(&it) => Awaited::Answer { address: host_of(&it) },
            _ => plain,
        })
    }
}
