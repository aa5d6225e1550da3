//! Tells the lab which workloads are policy engines, and gives it the real programs that decide for them.

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value;
use unwedge_core::cluster::{Cluster, Workload};
use unwedge_lab::{self as lab, Engine, Judge};

use super::stage::lab_id;

/// Finds or fetches an engine's program.
pub(super) type FindProgram<'a> = &'a dyn Fn(Engine) -> anyhow::Result<PathBuf>;

pub(super) fn engine_of(workload: &Workload) -> Option<Engine> {
    workload.programs.iter().find_map(|program| match program.profile.name.as_str() {
        "kyverno" => Some(Engine::Kyverno),
        "gatekeeper" => Some(Engine::Gatekeeper),
        _ => None,
    })
}

/// An engine with no policy that denies or mutates needs no program, and stays a backend like any other.
pub(super) fn describe(cluster: &Cluster, input: &mut lab::Input, find: FindProgram) {
    for engine in [Engine::Kyverno, Engine::Gatekeeper] {
        let workloads = cluster.workloads().filter(|(_, workload)| engine_of(workload) == Some(engine));
        let ids: Vec<_> = workloads.map(|(_, workload)| lab_id(&workload.object.id)).collect();
        if ids.is_empty() || !input.has_policies_of(engine) {
            continue;
        }
        let judge = Arc::new(match find(engine) {
            Ok(program) => Judge::new(engine, &program),
            Err(error) => {
                Judge::unavailable(engine, format!("{} could not be fetched: {error:#}", engine.program()))
            }
        });
        for id in ids {
            input.program(id).judge = Some(judge.clone());
        }
    }
}

/// Gives each webhook that has no path its name as one, so that the backend can tell which of them is called.
pub(super) fn name_paths(configuration: &mut Value) {
    for webhook in configuration["webhooks"].as_array_mut().into_iter().flatten() {
        let path = format!("/{}", webhook["name"].as_str().unwrap_or_default());
        if let Some(Value::Object(service)) = webhook.pointer_mut("/clientConfig/service") {
            service.entry("path").or_insert(path.into());
        }
    }
}
