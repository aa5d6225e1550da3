//! Up to 0.2.0, a snapshot stated each wait as a made-up command at the end of a container's arguments.

use std::collections::BTreeMap;
use std::sync::Arc;

use unwedge_core::cluster::{Awaited, StoredWait};
use unwedge_core::model::{Object, ObjectId, Spec};

/// Those waits, by workload.
pub(super) fn waits_in_commands(objects: &[Arc<Object>]) -> BTreeMap<ObjectId, Vec<StoredWait>> {
    let mut waits: BTreeMap<ObjectId, Vec<StoredWait>> = BTreeMap::new();
    for object in objects {
        let Spec::Workload(template) = &object.spec else { continue };
        for container in template.all_containers() {
            let words = container.body["command"].items().iter().chain(container.body["args"].items());
            for awaited in words.filter_map(|word| awaited_by(word.str().strip_prefix("; until ")?, objects))
            {
                let wait = StoredWait { container: container.body["name"].str().into(), awaited };
                waits.entry(object.id.clone()).or_default().push(wait);
            }
        }
    }
    waits
}

fn awaited_by(command: &str, objects: &[Arc<Object>]) -> Option<Awaited> {
    match command.split(' ').collect::<Vec<_>>()[..] {
        ["nc", address] => Some(Awaited::Answer { address: address.into() }),
        ["nslookup", host] => Some(Awaited::Lookup { host: host.into() }),
        ["kubectl", "wait", "-n", namespace, workload] => {
            let (kind, name) = workload.split_once('/')?;
            let kind =
                objects.iter().map(|object| &object.id.kind).find(|it| it.eq_ignore_ascii_case(kind))?;
            Some(Awaited::Object { kind: kind.clone(), namespace: namespace.into(), name: name.into() })
        }
        _ => None,
    }
}
