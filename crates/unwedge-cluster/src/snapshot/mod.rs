//! A cluster's input as documents that are safe to hand on, and back.

mod migration;
mod observed;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use unwedge_core::Analysis;
use unwedge_core::cluster::Input;
use unwedge_core::map;
use unwedge_core::model::Object;
use unwedge_core::profile::API_VERSION;
use unwedge_core::reads::{Reads, WITHHELD};
use unwedge_core::value::Value;

use self::observed::StoredObserved;

const KIND: &str = "Snapshot";

/// The documents of a snapshot: a header with what was observed, then each object.
pub fn documents(input: &Input) -> Vec<Value> {
    let analysis = Analysis::new(input);
    let reads = Reads::of(analysis.cluster());
    let observed = input.observed.as_deref().map(|it| StoredObserved::of(it, &reads));
    let settings = &input.settings;
    let header = map! {
        "apiVersion" => API_VERSION,
        "kind" => KIND,
        "metadata" => map! { "name" => "cluster" },
        "kubeVersion" => settings.version.map(|version| version.to_string()),
        "platform" => settings.platform.as_ref().map(|platform| &platform.name),
        "observed" => &serde_json::to_value(observed).unwrap_or_default(),
    };
    [header].into_iter().chain(input.objects.iter().map(|object| reads.for_snapshot(object))).collect()
}

/// `value` with an unknown in the place of each that a snapshot has withheld; none if it has no such place.
fn with_unknowns(value: &Value) -> Option<Value> {
    value.with_strings_replaced(&|text| {
        (text == WITHHELD).then(|| Value::opaque("a value that snapshots leave out"))
    })
}

/// If `input` holds a snapshot's header, takes it out and into the settings. What is set there already wins.
pub fn recognise(input: &mut Input) -> Result<(), String> {
    let is_header = |object: &mut Arc<Object>| object.id.kind == KIND && object.id.group == "unwedge";
    let headers: Vec<Arc<Object>> = input.objects.extract_if(.., is_header).collect();
    let header = match headers.as_slice() {
        [] => return Ok(()),
        [only] if only.body["apiVersion"].str() == API_VERSION => &only.body,
        [_] => return Err(format!("this release reads only snapshots in the format {API_VERSION}")),
        _ => return Err("the input holds more than one snapshot".into()),
    };
    for object in &mut input.objects {
        if let Some(body) = with_unknowns(&object.body) {
            *object = Arc::new(
                object.with_body(body).map_err(|invalid| format!("the snapshot is damaged: {invalid}"))?,
            );
        }
    }
    let settings = &mut input.settings;
    let damaged = |error: String| format!("the snapshot's `observed` is damaged: {error}");
    let stored: StoredObserved = header["observed"].parse().map_err(|error| damaged(error.to_string()))?;
    let mut observed = stored.resolve(&input.objects).map_err(damaged)?;
    observed.waits.extend(migration::waits_in_commands(&input.objects));
    input.observed = Some(Arc::new(observed));
    if settings.version.is_none() {
        settings.version = header["kubeVersion"].as_str().map(str::parse).transpose()?;
    }
    if !settings.is_platform_stated {
        settings.platform =
            header["platform"].as_str().map(|name| settings.profiles.platform(name)).transpose()?;
    }
    Ok(())
}
