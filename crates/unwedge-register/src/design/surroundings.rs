//! The cluster that the webhooks go into, with their backends in it even if those come later.

use std::collections::HashSet;

use unwedge_core::Analysis;
use unwedge_core::cluster::{Absence, Cluster, Input};
use unwedge_core::model::resources::ADMISSION_GROUP;
use unwedge_core::model::{ObjectId, Spec};
use unwedge_core::value::Value;
use unwedge_core::{list, map};

use super::Wanted;
use crate::manifest::{Manifest, object};
use crate::{Error, Note};

/// The live cluster, and what only the manifest has. Nobody applies the manifest's other objects, so the
/// cluster's own copy counts, and a policy that is not there protects nothing.
pub(super) fn gather(manifest: &Manifest, live: Option<&Input>) -> Input {
    let mut around = live.unwrap_or(&manifest.input).clone();
    let present: HashSet<ObjectId> = around.objects.iter().map(|object| object.id.clone()).collect();
    let coming = manifest
        .input
        .objects
        .iter()
        .filter(|it| !present.contains(&it.id) && it.id.group != ADMISSION_GROUP);
    around.objects.extend(coming.chain(&manifest.configurations).cloned());
    around
}

/// With no backend in sight no deadlock would show, so a plain Deployment takes its place.
pub(super) fn stand_in_for_absent_backends(
    around: &mut Input,
    configurations: &[Wanted],
    notes: &mut Vec<Note>,
) -> Result<(), Error> {
    let analysis = Analysis::new(around);
    let cluster = analysis.cluster();
    let is_wanted = |id: &ObjectId, name: &str| {
        configurations
            .iter()
            .any(|it| it.id == *id && it.webhooks().iter().any(|it| it["name"].str() == name))
    };
    let ours =
        cluster.all_webhooks().map(|(_, it)| it).filter(|it| is_wanted(&it.configuration.id, &it.spec.name));
    for backend in super::distinct(ours.filter_map(|webhook| webhook.backend)) {
        let Some(absence) = cluster.describe_absence(backend) else { continue };
        let backend = &cluster[backend];
        if backend.absence.is_some_and(Absence::is_in_service) {
            return Err(Error::Manifest(format!("{absence}, so its webhooks could never be called")));
        }
        notes.push(Note::Info(format!("{absence}; analysing as if a plain Deployment were behind it")));
        let service = &backend.service;
        let labels = match cluster.objects.get(service).map(|object| &object.body["spec"]["selector"]) {
            Some(selector) if !selector.entries().is_empty() => selector.clone(),
            _ => map! { "unwedge/stand-in" => &service.name },
        };
        for body in stand_in(service, &labels) {
            around.objects.push(object(body)?);
        }
    }
    Ok(())
}

fn stand_in(service: &ObjectId, labels: &Value) -> [Value; 2] {
    let named = |name: &str| map! { "name" => name, "namespace" => &service.namespace };
    let container = map! { "name" => "backend", "image" => Value::unknown_text("the backend's image", "") };
    let template = map! { "metadata" => map! { "labels" => labels }, "spec" => map! { "containers" => list![container] } };
    [
        map! { "apiVersion" => "v1", "kind" => "Service", "metadata" => named(&service.name), "spec" => map! { "selector" => labels } },
        map! {
            "apiVersion" => "apps/v1",
            "kind" => "Deployment",
            "metadata" => named(&format!("{}-stand-in", service.name)),
            "spec" => map! { "template" => template },
        },
    ]
}

pub(super) fn external_services(cluster: &Cluster) -> Vec<ObjectId> {
    let services = cluster.of_kind("", "Service");
    services
        .filter(|it| matches!(&it.spec, Spec::Service(spec) if spec.is_external))
        .map(|it| it.id.clone())
        .collect()
}
