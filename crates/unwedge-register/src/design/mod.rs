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

use std::sync::Arc;

use unwedge_core::cluster::{Cluster, Input};
use unwedge_core::model::{KubeVersion, Object, ObjectId};
use unwedge_core::value::{Path, Text, Value};
use unwedge_manifest::to_yaml;

pub(crate) use trust::awaits_injection;

use crate::manifest::{Manifest, webhook_names, with_each_webhook};
use crate::stored::{REGISTERED, Stored};
use crate::{Change, Configuration, Error, Note, ProgramSetting, Registration, Report, labels};

/// What was read from a cluster.
pub(crate) struct Seen {
    pub input: Input,
    /// One for each of the manifest's configurations.
    pub stored: Vec<Stored>,
}

/// One configuration, as it should be and as it is.
#[derive(Clone)]
pub(crate) struct Wanted {
    pub id: ObjectId,
    /// What to apply.
    pub body: Value,
    pub stored: Stored,
    /// The names of all the webhooks that the manifest has in it.
    offered: Vec<String>,
    prune: bool,
}

pub(crate) struct Design {
    pub configurations: Vec<Wanted>,
    /// Namespaces with the name label that their server does not write.
    pub namespaces: Vec<Value>,
    /// Services that lead out of the cluster, and so never have endpoints.
    pub external: Vec<ObjectId>,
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
    let labels = labels::parse(&registration.labels).map_err(|note| notes.push(note)).unwrap_or_default();
    let (live, stored) = seen.map(|seen| (seen.input, seen.stored)).unzip();
    let mut around = surroundings::gather(manifest, live.as_ref());
    let cluster = Cluster::new(&around);
    notes.extend(cluster.profile_errors.iter().map(|error| Note::Warning(error.to_string())));
    let choice = integrations::choose(registration, manifest, &cluster, &mut notes)?;
    let program_settings = programs::settings(registration, manifest, &choice.enabled, &labels, &mut notes);

    let mut configurations = Vec::new();
    let stored = stored.into_iter().flatten().chain(std::iter::repeat_with(Stored::default));
    for (object, stored) in manifest.configurations.iter().zip(stored) {
        let mut wanted = Wanted::new(object, stored, registration.prune);
        wanted.keep(|name| choice.keeps(name));
        let path = Path::of("metadata.labels");
        let all = Some(object.labels().merged(&labels)).filter(|all| !all.entries().is_empty());
        wanted.body = wanted.body.with_at(&path, all);
        wanted.fit_to(cluster.version, &mut notes);
        namespaces::exclude(&mut wanted, registration, &cluster, &mut notes);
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
    if live.is_none()
        && manifest.input.settings.version.is_none()
        && configurations.iter().any(Wanted::has_conditions)
    {
        notes.push(Note::Info(
            "matchConditions need Kubernetes 1.28; for an older server, give its version".into(),
        ));
    }
    let external = surroundings::external_services(&cluster);
    Ok(Design {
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

impl Wanted {
    pub fn new(object: &Arc<Object>, stored: Stored, prune: bool) -> Self {
        Self {
            id: object.id.clone(),
            body: object.body.clone(),
            stored,
            offered: webhook_names(&object.body),
            prune,
        }
    }

    pub fn webhooks(&self) -> &[Value] {
        self.body["webhooks"].items()
    }

    pub fn keep(&mut self, is_kept: impl Fn(&str) -> bool) {
        let kept: Value = self.webhooks().iter().filter(|webhook| is_kept(webhook["name"].str())).collect();
        self.body = self.body.with("webhooks", kept);
    }

    /// Stored webhooks that are not wanted, and that unwedge registered or the manifest names.
    pub fn left_over(&self) -> Vec<String> {
        let (mut names, wanted) = (webhook_names(&self.stored.0), webhook_names(&self.body));
        names.retain(|name| {
            !wanted.contains(name) && (self.stored.registered(name) || self.offered.contains(name))
        });
        names
    }

    /// Those of them that are ours to remove.
    pub fn removed(&self) -> Vec<String> {
        self.left_over().into_iter().filter(|name| self.prune || self.stored.registered(name)).collect()
    }

    /// What the server will hold.
    pub fn predicted(&self) -> Value {
        self.stored.after(&self.body, &self.removed())
    }

    pub fn change(&self) -> Change {
        match self.stored.exists() {
            false if self.webhooks().is_empty() => Change::Unchanged,
            false => Change::Created,
            true if self.stored.equals(&self.predicted()) => Change::Unchanged,
            true => Change::Updated,
        }
    }

    pub fn summary(&self) -> Configuration {
        Configuration {
            object: self.id.to_string(),
            webhooks: webhook_names(&self.body),
            change: self.change(),
        }
    }

    fn has_conditions(&self) -> bool {
        self.webhooks().iter().any(|webhook| !webhook["matchConditions"].items().is_empty())
    }

    /// Server-side apply refuses a field that the server does not know.
    fn fit_to(&mut self, version: KubeVersion, notes: &mut Vec<Note>) {
        if !version.has_match_conditions() && self.has_conditions() {
            notes.push(Note::Warning(format!(
                "Kubernetes {version} has no matchConditions, so the webhooks of {:#} are called without theirs",
                self.id
            )));
            self.body = with_each_webhook(&self.body, |webhook| webhook.with("matchConditions", Value::Null));
        }
    }
}
