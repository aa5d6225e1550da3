//! Makes one view of all tables.

use std::collections::BTreeMap;
use std::sync::Arc;

use unwedge_core::cluster::{Input, ListFailure, Observed, PodState};
use unwedge_core::model::{Object, ObjectId, Spec, resources};
use unwedge_core::value::Text;

use super::observe::Tables;
use super::source::{Detail, Source};
use super::status::Status;
use super::store::{State, Table};
use super::{Reading, View, platform};
use crate::Error;

/// A view, and what else decides which lists are needed.
pub(super) struct Joined {
    pub view: View,
    /// The namespaces in which Secrets may not be listed.
    pub secrets_unlisted: Vec<Text>,
    /// Whether the server has EndpointSlices.
    pub has_slices: bool,
}

impl Joined {
    /// None while a table is loading, or has failed in a way that leaves no view.
    pub fn of(
        tables: &BTreeMap<Source, Table>,
        reading: &Reading,
        git_version: &str,
        now: i64,
    ) -> Option<Self> {
        let present = Tables(tables);
        let mut observed = present.observed(now);
        let mut objects = Vec::new();
        let (mut secrets_unlisted, mut has_slices) = (Vec::new(), true);
        for (source, table) in tables {
            match &table.state {
                State::Loading => return None,
                State::Failed(_) if source.is_optional() => {}
                State::Failed(error) if !is_bearable(source, error) => return None,
                State::Failed(_) if source.detail == Detail::Names => {
                    secrets_unlisted.push(source.namespace.clone())
                }
                State::Failed(error) if error.code() == Some(403) => {
                    note_unread(&mut observed, source, ListFailure::Forbidden)
                }
                State::Failed(error) => {
                    note_unread(&mut observed, source, ListFailure::Error(error.to_string()))
                }
                State::NotServed => has_slices &= source.kind != "EndpointSlice",
                State::Current => {}
            }
            for entry in table.entries.values() {
                objects.extend(entry.object.clone());
                if let Status::Invalid(reason) = &entry.status {
                    note_unread(&mut observed, source, ListFailure::Error(reason.clone()));
                }
            }
        }
        observed.has_machinery = true;
        observed.secrets_assumed = !secrets_unlisted.is_empty();
        let lagging = present.lagging();
        let setups = present.observe_webhooks(&objects, &lagging, now, &mut observed);

        let mut settings = reading.settings.clone();
        let detected =
            platform::detect(git_version, &objects).and_then(|name| settings.profiles.platform(name).ok());
        settings.platform = settings.platform.or(detected.filter(|_| !settings.is_platform_stated));
        settings.version = settings.version.or(git_version.parse().ok());
        let previous = (!reading.overlay.is_empty()).then(|| objects.as_slice().into());
        let objects = overlaid(objects, &reading.overlay, &mut observed);
        let view = View {
            input: Input { objects, previous, observed: Some(Arc::new(observed)), settings },
            lagging,
            setups,
            pods: present.pods(),
            marked: present.marked(),
            controllers_are_down: present.controller_lease_has_run_out(now),
        };
        Some(Self { view, secrets_unlisted, has_slices })
    }
}

/// A check goes on without a forbidden list, and without a custom resource whose converter is down.
pub(super) fn is_bearable(source: &Source, error: &Error) -> bool {
    let is_custom = !resources::is_built_in_group(&source.group);
    source.is_optional() || error.code().is_some_and(|code| code == 403 || is_custom)
}

/// Several sources may list one resource. An error of one is reported even if RBAC forbids another.
fn note_unread(observed: &mut Observed, source: &Source, failure: ListFailure) {
    let known = observed.unread.entry(source.resource()).or_insert(ListFailure::Forbidden);
    if failure != ListFailure::Forbidden {
        *known = failure;
    }
}

/// Each object once, and last the `overlay` in its own order. What only the overlay has is taken to have come up.
fn overlaid(live: Vec<Arc<Object>>, overlay: &[Arc<Object>], observed: &mut Observed) -> Vec<Arc<Object>> {
    let mut objects: BTreeMap<&ObjectId, &Arc<Object>> =
        live.iter().map(|object| (&object.id, object)).collect();
    for object in overlay {
        match (objects.remove(&object.id), &object.spec) {
            (None, Spec::Workload(_)) => observed.pods.extend([(object.id.clone(), PodState::Ready)]),
            (None, Spec::Service(spec)) if !spec.selector.is_empty() => {
                observed.serving.extend([object.id.clone()])
            }
            _ => {}
        }
    }
    objects.into_values().chain(overlay).cloned().collect()
}
