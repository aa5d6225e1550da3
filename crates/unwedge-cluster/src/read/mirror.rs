//! Runs the feeds that a cluster calls for, and joins their tables into a view.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::task::AbortHandle;
use unwedge_core::cluster::{Cluster, Input, Observed, PodState};
use unwedge_core::map;
use unwedge_core::model::{Document, Object, ObjectId, Origin, Spec};

use super::entry::Status;
use super::feed::{Feed, State, Store, Table};
use super::observe::Tables;
use super::source::{Detail, Source};
use super::{Reading, View, certificate, needs, platform};
use crate::{Api, Error, timestamp};

const FIRST_ANSWER: Duration = Duration::from_secs(30);

/// A copy of what matters in a cluster, kept up to date by watches. Dropping it ends them.
pub struct Mirror {
    api: Api,
    reading: Reading,
    follow: bool,
    git_version: String,
    store: Arc<Store>,
    changes: watch::Receiver<()>,
    feeds: BTreeMap<Source, AbortHandle>,
    /// The objects from which the present feeds were chosen, and the Secrets that were then assumed.
    chosen_for: (Vec<Arc<Object>>, Vec<Arc<Object>>),
}

impl Mirror {
    /// Starts to follow a cluster. Fails if the server does not answer.
    pub async fn follow(api: &Api, reading: Reading) -> Result<Self, Error> {
        Self::start(api, reading, true).await
    }

    pub(super) async fn start(api: &Api, reading: Reading, follow: bool) -> Result<Self, Error> {
        let store = Arc::new(Store::default());
        let mut mirror = Self {
            git_version: git_version(api).await?,
            api: api.clone(),
            reading,
            follow,
            changes: store.changes.subscribe(),
            store,
            feeds: BTreeMap::new(),
            chosen_for: Default::default(),
        };
        mirror.feed(Source::always().collect());
        Ok(mirror)
    }

    /// Waits until something has changed since the last view.
    pub async fn changed(&mut self) {
        // The sender is in the store, which outlives this receiver.
        let _ = self.changes.changed().await;
    }

    /// The cluster as it is now. Fails while the server is away; the watches keep trying.
    pub async fn view(&mut self) -> Result<View, Error> {
        loop {
            if let Err(error) = self.loaded().await {
                // It may come back as another version.
                self.git_version.clear();
                return Err(error);
            }
            if self.git_version.is_empty() {
                self.git_version = git_version(&self.api).await?;
            }
            if let Some(view) = self.join() {
                return Ok(view);
            }
        }
    }

    async fn loaded(&mut self) -> Result<(), Error> {
        loop {
            self.changes.mark_unchanged();
            let mut loading = false;
            for (source, table) in self.store.lock().iter() {
                match &table.state {
                    State::Loading => loading = true,
                    State::Failed(error) if !is_bearable(source, error) => return Err(error.clone()),
                    _ => {}
                }
            }
            if !loading {
                return Ok(());
            }
            self.changed().await;
        }
    }

    /// Runs exactly these feeds, and says whether any is new.
    fn feed(&mut self, sources: BTreeSet<Source>) -> bool {
        let mut tables = self.store.lock();
        tables.retain(|source, _| sources.contains(source));
        self.feeds.extract_if(.., |source, _| !sources.contains(source)).for_each(|(_, task)| task.abort());
        let before = self.feeds.len();
        for source in sources {
            self.feeds.entry(source.clone()).or_insert_with(|| {
                tables.insert(source.clone(), Table::default());
                let feed = Feed { api: self.api.clone(), store: self.store.clone(), source };
                tokio::spawn(feed.run(self.follow)).abort_handle()
            });
        }
        self.feeds.len() > before
    }

    /// None if the tables call for more feeds first.
    fn join(&mut self) -> Option<View> {
        let (store, now) = (self.store.clone(), self.api.now());
        let tables = store.lock();
        let mut observed = Tables(&tables).observed(now);
        let mut objects: Vec<Arc<Object>> = Vec::new();
        let (mut unlisted, mut has_slices) = (Vec::new(), true);
        for (source, table) in tables.iter() {
            match &table.state {
                State::Loading => return None,
                State::Failed(error) if !is_bearable(source, error) => return None,
                State::Failed(_) if source.detail == Detail::Names => unlisted.push(source.namespace.clone()),
                State::Failed(error) => {
                    note_unread(&mut observed, source, (error.code() != Some(403)).then(|| error.to_string()))
                }
                State::NotServed => has_slices &= source.kind != "EndpointSlice",
                State::Current => {}
            }
            for entry in table.entries.values() {
                objects.extend(entry.object.clone());
                if let Status::Invalid(reason) = &entry.status {
                    note_unread(&mut observed, source, Some(reason.clone()));
                }
            }
        }
        let (lagging, pods, marked) =
            (Tables(&tables).lagging(), Tables(&tables).pods(), Tables(&tables).marked());
        drop(tables);

        note_expired_bundles(&objects, now, &mut observed);
        let mut settings = self.reading.settings.clone();
        settings.version = settings.version.or(self.git_version.parse().ok());
        let detected = platform::detect(&self.git_version, &objects)
            .and_then(|name| settings.profiles.platform(name).ok());
        settings.platform = settings.platform.or(detected);
        let mut objects = overlaid(objects, &self.reading.overlay, &mut observed);
        observed.secrets_assumed = !unlisted.is_empty();
        settings.observed = Some(Arc::new(observed));

        let (known, assumed) = &self.chosen_for;
        let same = known.len() == objects.len() && known.iter().zip(&objects).all(|(a, b)| Arc::ptr_eq(a, b));
        if !same || known.is_empty() || assumed.is_empty() != unlisted.is_empty() {
            let cluster = Cluster::new(&Input { objects: objects.clone(), settings: settings.clone() });
            let classic = (!has_slices).then(|| Source::of("Endpoints"));
            if self.feed(Source::always().chain(classic).chain(needs::sources(&cluster)).collect()) {
                return None;
            }
            let secrets: BTreeSet<ObjectId> =
                unlisted.iter().flat_map(|namespace| needs::secrets_in(&cluster, namespace)).collect();
            let absent = secrets.iter().filter(|id| !cluster.objects.contains_key(*id));
            self.chosen_for = (objects.clone(), absent.filter_map(stand_in).collect());
        }
        objects.extend(self.chosen_for.1.iter().cloned());
        Some(View { input: Input { objects, settings }, lagging, pods, marked })
    }
}

impl Drop for Mirror {
    fn drop(&mut self) {
        self.feeds.values().for_each(AbortHandle::abort);
    }
}

async fn git_version(api: &Api) -> Result<String, Error> {
    let version = api.within(FIRST_ANSWER, api.get("/version")).await?;
    let text = version["gitVersion"].as_str().filter(|text| !text.is_empty());
    Ok(text.ok_or_else(|| api.unreachable("the answer is not an API server's".into()))?.to_owned())
}

/// A check goes on without a forbidden list, and without a custom resource whose converter is down.
fn is_bearable(source: &Source, error: &Error) -> bool {
    let is_custom = !unwedge_core::model::resources::is_built_in_group(&source.group);
    error.code().is_some_and(|code| code == 403 || is_custom)
}

fn note_unread(observed: &mut Observed, source: &Source, reason: Option<String>) {
    let resource = source.resource();
    observed.troubles.extend(reason.map(|reason| (resource.clone(), reason)));
    if !observed.unread.contains(&resource) {
        observed.unread.push(resource);
    }
}

fn note_expired_bundles(objects: &[Arc<Object>], now: i64, observed: &mut Observed) {
    for (object, webhook) in
        objects.iter().flat_map(|object| object.webhooks().iter().map(move |it| (object, it)))
    {
        let bundle = object.body.at(&webhook.path)["clientConfig"]["caBundle"].str();
        if let Some(end) = certificate::last_expiry(bundle).filter(|end| *end < now) {
            observed.expired.insert(format!("{}/{}", object.id, webhook.name), timestamp(end));
        }
    }
}

/// Each object once, with `overlay` on top. What only the overlay has is taken to have come up.
fn overlaid(live: Vec<Arc<Object>>, overlay: &[Arc<Object>], observed: &mut Observed) -> Vec<Arc<Object>> {
    let mut objects: BTreeMap<&ObjectId, &Arc<Object>> =
        live.iter().map(|object| (&object.id, object)).collect();
    for object in overlay {
        match (objects.insert(&object.id, object), &object.spec) {
            (None, Spec::Workload(_)) => observed.pods.extend([(object.id.to_string(), PodState::Ready)]),
            (None, Spec::Service(spec)) if !spec.selector.is_empty() => {
                observed.serving.extend([object.id.to_string()])
            }
            _ => {}
        }
    }
    objects.into_values().cloned().collect()
}

fn stand_in(secret: &ObjectId) -> Option<Arc<Object>> {
    let metadata =
        map! { "name" => &secret.name, "namespace" => &secret.namespace, "resourceVersion" => "0" };
    let body = map! { "apiVersion" => "v1", "kind" => "Secret", "metadata" => metadata };
    Object::new(Document { body, origin: Origin::Cluster, default_namespace: secret.namespace.clone() })
        .ok()
        .map(Arc::new)
}
