//! Runs the feeds that a cluster calls for.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::watch;
use tokio::task::AbortHandle;
use unwedge_core::Analysis;
use unwedge_core::model::Object;
use unwedge_core::reads::live::Projection;

use super::feed::Feed;
use super::join::{Joined, is_bearable};
use super::source::Source;
use super::store::{State, Store, Table};
use super::{Reading, View, needs};
use crate::{Api, Error};

const FIRST_ANSWER: Duration = Duration::from_secs(30);
/// The longest that a server is taken to need from its first answer until it has read its roles.
const STARTUP: Duration = Duration::from_secs(20);

/// A copy of what matters in a cluster, kept up to date by watches. Dropping it ends them.
pub struct Mirror {
    api: Api,
    reading: Reading,
    follow: bool,
    git_version: String,
    store: Arc<Store>,
    changes: watch::Receiver<()>,
    feeds: BTreeMap<Source, AbortHandle>,
    /// The objects from which the present feeds were chosen.
    chosen_for: Vec<Arc<Object>>,
    /// The Secrets that were then taken to exist.
    assumed: Vec<Arc<Object>>,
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
            chosen_for: Vec::new(),
            assumed: Vec::new(),
        };
        mirror.feed(Source::always().collect());
        Ok(mirror)
    }

    /// As [`follow`](Self::follow), with the first view. A server that is starting is waited for, so that what
    /// it refuses everybody is not taken for a lack of permission.
    pub async fn follow_once_started(api: &Api, reading: &Reading) -> Result<(Self, View), Error> {
        let (began, mut was_starting) = (Instant::now(), true);
        loop {
            let attempt = async {
                let mut mirror = Self::follow(api, reading.clone()).await?;
                let view = mirror.view().await?;
                Ok::<_, Error>((mirror, view))
            }
            .await;
            let patience = match &attempt {
                Ok((_, view)) if view.observed().unread.is_empty() => return attempt,
                Ok(_) => STARTUP,
                // Credentials that are really bad look the same, so this wait is short.
                Err(error) if error.may_be_startup() => STARTUP / 4,
                Err(_) => return attempt,
            };
            // It may have become ready just after it refused, so only a second refusal counts.
            let is_starting = api.read("/readyz", "*/*").await.is_err();
            if began.elapsed() > patience || !(is_starting || was_starting) {
                return attempt;
            }
            was_starting = is_starting;
            tokio::time::sleep(Duration::from_millis(300)).await;
        }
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
                let projection = Projection::of(&self.reading.settings.profiles, &source.group, &source.kind);
                let feed = Feed {
                    api: self.api.clone(),
                    store: self.store.clone(),
                    source,
                    projection,
                    follows: self.follow,
                };
                tokio::spawn(feed.run()).abort_handle()
            });
        }
        self.feeds.len() > before
    }

    /// None if the tables call for more feeds first.
    fn join(&mut self) -> Option<View> {
        let Joined { mut view, secrets_unlisted, has_slices } =
            Joined::of(&self.store.lock(), &self.reading, &self.git_version, self.api.now())?;
        let objects = &view.input.objects;
        let is_same = self.chosen_for.len() == objects.len()
            && self.chosen_for.iter().zip(objects).all(|(known, object)| Arc::ptr_eq(known, object));
        if !is_same || objects.is_empty() || self.assumed.is_empty() != secrets_unlisted.is_empty() {
            let analysis = Analysis::new(&view.input);
            let cluster = analysis.cluster();
            let classic = (!has_slices).then(|| Source::of("Endpoints"));
            let kept = self.feeds.keys().filter(|source| needs::is_still_mounted(cluster, source)).cloned();
            if self.feed(Source::always().chain(classic).chain(needs::sources(cluster)).chain(kept).collect())
            {
                return None;
            }
            self.chosen_for = objects.clone();
            self.assumed = needs::assumed_secrets(cluster, &secrets_unlisted);
        }
        view.input.objects.extend(self.assumed.iter().cloned());
        Some(view)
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
