//! The `dependencies` of `unwedge.yaml`, and the names in them or in an annotation that match nothing.

use anyhow::{Context, bail};
use schemars::JsonSchema;
use serde::Deserialize;
use unwedge_core::Analysis;
use unwedge_core::cluster::{Declaration, DeclaredAt, Misnomer, NEEDS_ANNOTATION, Stance};
use unwedge_core::model::{Object, ObjectId, Spec};
use unwedge_core::value::{FieldError, Path, Text};
use unwedge_core::words::one_line;

use super::Loaded;
use super::config::Config;
use crate::output::{self, Status};

/// Confirms, adds or denies one dependency. Each name is written `Kind/namespace/name`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct DependencyConfig {
    /// Whose it is.
    workload: Text,
    /// A Service, a workload, a Job or an object without which it does not start.
    needs: Option<Text>,
    /// One that it does start without, whatever its command, a profile or a guess says.
    does_not_need: Option<Text>,
    /// The only one of `clusters` that it holds for.
    cluster: Option<String>,
}

impl DependencyConfig {
    fn declaration(&self, position: usize) -> Result<Declaration, FieldError> {
        let parse = |field: &str, name: &Text| {
            name.parse::<ObjectId>().map_err(|why| FieldError::new(entry(position).key(field), why))
        };
        let (stance, target) = match (&self.needs, &self.does_not_need) {
            (Some(name), None) => (Stance::Needs, parse("needs", name)?),
            (None, Some(name)) => (Stance::DoesNotNeed, parse("doesNotNeed", name)?),
            _ => return Err(FieldError::new(entry(position), "give either `needs` or `doesNotNeed`")),
        };
        Ok(Declaration { position, workload: parse("workload", &self.workload)?, target, stance })
    }
}

fn entry(position: usize) -> Path {
    Path::of("dependencies").index(position)
}

pub fn validate(config: &Config) -> Result<(), FieldError> {
    for (position, dependency) in config.dependencies.iter().enumerate() {
        dependency.declaration(position)?;
        if let Some(name) = &dependency.cluster
            && config.clusters.iter().all(|cluster| cluster.name != *name)
        {
            return Err(FieldError::new(
                entry(position).key("cluster"),
                format!("no cluster is called {name:?}"),
            ));
        }
    }
    Ok(())
}

/// Those that hold for the cluster of this name, or for one that the config does not list.
pub fn declared(config: &Config, cluster: Option<&str>) -> Vec<Declaration> {
    let all = config.dependencies.iter().enumerate();
    let own = all.filter(|(_, it)| it.cluster.is_none() || it.cluster.as_deref() == cluster);
    own.filter_map(|(position, it)| it.declaration(position).ok()).collect()
}

/// Fails on a name that matches nothing. One in a live object is not the user's own slip, and only leaves the run
/// incomplete.
pub fn check_names(loaded: &Loaded, config: &Config) -> anyhow::Result<Status> {
    let (input, mut status) = (&loaded.input, Status::Clean);
    if input.settings.dependencies.is_empty() && !input.objects.iter().any(|object| is_annotated(object)) {
        return Ok(status);
    }
    for Misnomer { place, message } in &Analysis::new(input).cluster().misnomers {
        match place {
            DeclaredAt::Config(position, field) => {
                let error = FieldError::new(entry(*position).key(field), message.clone());
                super::each_document(&config.file, |_| Err(error.clone()))
                    .context("the config file is invalid")?;
            }
            DeclaredAt::Annotation(site) => {
                let problem = format!("{:#}: {NEEDS_ANNOTATION}: {message}", site.object);
                if let Some(location) = loaded.manifests.sources.locate(&site.origin, &site.path) {
                    bail!(one_line(&format!("{location}: {problem}")));
                }
                output::error(one_line(&problem));
                status = Status::Incomplete;
            }
        }
    }
    Ok(status)
}

fn is_annotated(object: &Object) -> bool {
    let Spec::Workload(template) = &object.spec else { return false };
    [&object.body, &template.body]
        .iter()
        .any(|body| !body["metadata"]["annotations"][NEEDS_ANNOTATION].is_null())
}
