//! Decides what to register. Nothing here talks to a cluster.
//!
//! The steps, in order: `surroundings` gathers the cluster to analyse, `integrations` picks webhooks,
//! `namespaces` adds exclusions, `trust` settles each `caBundle`, and `safety` exempts what recovery needs.
//! `programs` covers those that register themselves.

mod integrations;
mod namespaces;
mod programs;
mod safety;
mod surroundings;
mod trust;
mod wanted;

use std::collections::BTreeMap;

use unwedge_core::Analysis;
use unwedge_core::cluster::Input;
use unwedge_core::live::dry_run::{self, Target};
use unwedge_core::model::{ObjectId, WebhookKey};
use unwedge_core::value::{Path, Text, Value};
use unwedge_manifest::to_yaml;

pub(crate) use trust::awaits_injection;
pub(crate) use wanted::Wanted;

use crate::manifest::{Manifest, object, webhook_names};
use crate::stored::{REGISTERED, Stored};
use crate::{Error, Note, ProgramSetting, Registration, Report, labels};

/// What was read from a cluster.
pub(crate) struct Seen {
    pub input: Input,
    /// One for each of the manifest's configurations.
    pub stored: Vec<Stored>,
}

pub(crate) struct Design {
    pub configurations: Vec<Wanted>,
    /// Namespaces with the name label that their server does not write.
    pub namespaces: Vec<Value>,
    /// Services that lead out of the cluster, and so never have endpoints.
    pub external: Vec<ObjectId>,
    /// The dry runs that would reach each `Kind/configuration/webhook` that is to fail closed.
    pub dry_runs: BTreeMap<WebhookKey, Vec<Target>>,
    pub notes: Vec<Note>,
    pub deadlocks: Vec<String>,
    enabled: Vec<Text>,
    program_settings: Vec<ProgramSetting>,
}

pub(crate) fn design(
    registration: &Registration,
    manifest: &Manifest,
    seen: Option<Seen>,
) -> Result<Design, Error> {
    let mut notes = Vec::new();
    let labels = labels::parse(&registration.labels).unwrap_or_else(|note| {
        notes.push(note);
        Value::Null
    });
    let (live, stored) = seen.map(|seen| (seen.input, seen.stored)).unzip();
    let mut around = surroundings::gather(manifest, live.as_ref());
    let analysis = Analysis::new(&around);
    let cluster = analysis.cluster();
    notes.extend(cluster.profile_errors.iter().map(|error| Note::Warning(error.to_string())));
    let choice = integrations::choose(registration, manifest, cluster, &mut notes)?;
    let program_settings = programs::settings(registration, manifest, &choice.enabled, &labels, &mut notes);

    let mut configurations = Vec::new();
    let stored = stored.into_iter().flatten().chain(std::iter::repeat_with(Stored::default));
    for (shipped, stored) in manifest.configurations.iter().zip(stored) {
        let mut wanted = Wanted::new(shipped, stored, registration.prune);
        wanted.keep(|name| choice.keeps(name));
        let path = Path::of("metadata.labels");
        let all = Some(shipped.labels().merged(&labels)).filter(|all| !all.entries().is_empty());
        wanted.body = wanted.body.with_at(&path, all);
        wanted.fit_to(cluster.version, &mut notes);
        namespaces::exclude(&mut wanted, registration, cluster, &mut notes);
        trust::settle(&mut wanted, manifest.ca_bundle.as_deref());
        configurations.push(wanted);
    }

    surroundings::stand_in_for_absent_backends(&mut around, &configurations, &mut notes)?;
    let deadlocks = safety::secure(&around, &mut configurations, &mut notes)?;
    for wanted in &mut configurations {
        let path = Path::of("metadata.annotations").key(REGISTERED);
        wanted.body = wanted.body.with_at(&path, webhook_names(&wanted.body).join(","));
    }
    let namespaces =
        namespaces::to_label(live.as_ref().unwrap_or(&manifest.input), &configurations, &mut notes);
    let is_version_assumed = live.is_none() && manifest.input.settings.version.is_none();
    if is_version_assumed && configurations.iter().any(Wanted::has_conditions) {
        notes.push(Note::Info(
            "matchConditions need Kubernetes 1.28; for an older server, give its version".into(),
        ));
    }
    let external = surroundings::external_services(cluster);
    let mut dry_runs = BTreeMap::new();
    for wanted in configurations.iter().filter(|_| live.is_some()) {
        let own = object(wanted.body.clone())?;
        let closed = own.webhooks().iter().filter(|spec| spec.fails_closed);
        dry_runs.extend(closed.map(|spec| (spec.key_in(&wanted.id), dry_run::targets(cluster, spec))));
    }
    Ok(Design {
        dry_runs,
        configurations,
        namespaces,
        external,
        notes: distinct(notes),
        deadlocks,
        enabled: choice.enabled,
        program_settings,
    })
}

fn distinct<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut all = Vec::new();
    for item in items {
        if !all.contains(&item) {
            all.push(item);
        }
    }
    all
}

impl Design {
    pub fn refuse_deadlocks(&self) -> Result<(), Error> {
        if self.deadlocks.is_empty() {
            Ok(())
        } else {
            Err(Error::Deadlock { reasons: self.deadlocks.clone() })
        }
    }

    pub fn report(&self) -> Report {
        let documents = self.namespaces.iter().chain(self.configurations.iter().map(|wanted| &wanted.body));
        Report {
            enabled: self.enabled.iter().map(Text::to_string).collect(),
            configurations: self.configurations.iter().map(Wanted::summary).collect(),
            differences: Vec::new(),
            notes: self.notes.clone(),
            program_settings: self.program_settings.clone(),
            yaml: documents.map(to_yaml).collect::<Vec<_>>().join("---\n"),
        }
    }
}
