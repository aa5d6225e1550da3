//! Keeps one table in step with the server, and decides what each kind of failure calls for.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use backon::ExponentialBuilder;
use futures::StreamExt;
use kube_runtime::utils::{Backoff, ResetTimerBackoff};
use kube_runtime::watcher::{Error as WatcherError, Event, ExponentialBackoff};
use tokio::time::sleep;
use unwedge_core::map;
use unwedge_core::model::resources::api_version;
use unwedge_core::reads::live::Projection;
use unwedge_core::value::{Text, Value};

use super::entry::Entry;
use super::source::{Detail, Source};
use super::store::{Key, State, Store, Table};
use super::watcher;
use crate::api::retry_after;
use crate::{Api, Error};

const FIRST_RETRY: Duration = Duration::from_millis(250);
/// Short, since a rescue is blind meanwhile. Jitter can double it.
const LAST_RETRY: Duration = Duration::from_secs(2);
/// How often a list that RBAC forbids, or that the server does not have, is tried again.
const RECHECK: Duration = Duration::from_secs(30);

/// Why a watcher was given up.
enum Stop {
    /// One list was all that was asked for.
    Listed,
    NotServed,
    /// etcd was compacted between two pages.
    ListExpired,
    WatchExpired,
    /// The list is allowed and the watch is not, so the list is repeated.
    WatchForbidden,
    Failed(Error),
}

pub(super) struct Feed {
    pub api: Api,
    pub store: Arc<Store>,
    pub source: Source,
    pub projection: Projection,
    /// Whether to go on watching after the list.
    pub follows: bool,
}

fn backoff(longest: Duration) -> ExponentialBackoff {
    ExponentialBuilder::new()
        .with_min_delay(FIRST_RETRY)
        .with_max_delay(longest)
        .with_jitter()
        .without_max_times()
        .into()
}

impl Feed {
    /// Lists once; if it follows, goes on until the task is dropped.
    pub async fn run(self) {
        let mut retries = ResetTimerBackoff::new(backoff(LAST_RETRY), LAST_RETRY * 5);
        // A starting server forbids everything for a moment, so even a refusal is soon tried again.
        let mut refusals = backoff(RECHECK);
        loop {
            let (state, pause) = match self.feed_from_any_version(&mut refusals).await {
                Stop::Listed => return,
                Stop::NotServed => (State::NotServed, Some(RECHECK)),
                Stop::ListExpired | Stop::WatchExpired => (State::Loading, retries.next()),
                Stop::WatchForbidden => (State::Current, retries.next()),
                Stop::Failed(error) if error.code() == Some(403) => (State::Failed(error), refusals.next()),
                Stop::Failed(error) => (State::Failed(error), retries.next()),
            };
            self.store.set_state(&self.source, state);
            if !self.follows {
                return;
            }
            sleep(pause.unwrap_or(RECHECK)).await;
        }
    }

    async fn feed_from_any_version(&self, refusals: &mut impl Backoff) -> Stop {
        for version in &self.source.versions {
            let stop = match self.feed(version, true, refusals).await {
                // As client-go's pager does: a list in one piece cannot expire.
                Stop::ListExpired => self.feed(version, false, refusals).await,
                stop => stop,
            };
            match &stop {
                _ if self.source.is_on_every_server() => return stop,
                Stop::Failed(error) if error.code() == Some(404) => {}
                // Authorization comes first, so a resource that does not exist can be forbidden too.
                Stop::Failed(error) if error.code() == Some(403) && !self.is_served(version).await => {}
                _ => return stop,
            }
        }
        self.fill(BTreeMap::new(), State::NotServed);
        Stop::NotServed
    }

    async fn is_served(&self, version: &str) -> bool {
        match self.api.get(&self.source.root(version)).await {
            Ok(listed) => listed["resources"].items().iter().any(|it| it["name"].str() == self.source.plural),
            Err(error) => error.code() != Some(404),
        }
    }

    async fn feed(&self, version: &Text, is_paged: bool, refusals: &mut impl Backoff) -> Stop {
        let (store, source) = (self.store.clone(), self.source.clone());
        let on_watch = move || store.set_state(&source, State::Current);
        let mut events = watcher::events(&self.api, &self.source, version, is_paged, on_watch);
        let mut listed = BTreeMap::new();
        while let Some(event) = events.next().await {
            match event {
                Ok(Event::Init) => listed.clear(),
                Ok(Event::InitApply(item)) => listed.extend([self.entry(version, &item.body)]),
                Ok(Event::InitDone) => {
                    self.fill(std::mem::take(&mut listed), State::Current);
                    refusals.reset();
                    if !self.follows {
                        break;
                    }
                }
                Ok(Event::Apply(item)) => self.put(self.entry(version, &item.body)),
                Ok(Event::Delete(item)) => {
                    let (key, _) = self.entry(version, &item.body);
                    self.store.update(&self.source, |table| table.entries.remove(&key).is_some());
                }
                Err(error) => {
                    if let Some(stop) = self.after_failure(&error, is_paged).await {
                        return stop;
                    }
                }
            }
        }
        Stop::Listed
    }

    /// None if the same watcher goes on from where it was.
    async fn after_failure(&self, cause: &WatcherError, is_paged: bool) -> Option<Stop> {
        let error = watcher::failure(&self.api, &self.source, cause);
        let is_watching = !matches!(cause, WatcherError::InitialListFailed(_));
        Some(match (error.code(), is_watching) {
            (Some(410), false) if is_paged => Stop::ListExpired,
            (Some(410), true) => Stop::WatchExpired,
            (Some(403), true) => Stop::WatchForbidden,
            // A new list is the last thing that a busy server needs.
            (Some(429), true) => {
                self.store.set_state(&self.source, State::Failed(error));
                if let WatcherError::WatchError(status) = cause {
                    let seconds = status.details.as_ref().map(|details| details.retry_after_seconds);
                    sleep(retry_after(seconds.unwrap_or_default().into())).await;
                }
                return None;
            }
            _ => Stop::Failed(error),
        })
    }

    fn fill(&self, entries: BTreeMap<Key, Entry>, state: State) {
        self.store.update(&self.source, |table| {
            *table = Table { state, entries };
            true
        });
    }

    fn put(&self, (key, entry): (Key, Entry)) {
        self.store.update(&self.source, |table| match table.entries.get_mut(&key) {
            Some(known) => known.replace(entry),
            None => table.entries.insert(key, entry).is_none(),
        });
    }

    fn entry(&self, version: &str, item: &Value) -> (Key, Entry) {
        let Source { group, kind, namespace, detail, .. } = &self.source;
        let head = map! { "apiVersion" => api_version(group, version), "kind" => kind };
        let body = match detail {
            Detail::Names => {
                // A watch sends a table of one row.
                let row = item["rows"].items().first().unwrap_or(item);
                head.with(
                    "metadata",
                    map! { "name" => row["cells"].items().first(), "namespace" => namespace },
                )
            }
            _ => head.merged(item).merged(&head),
        };
        let metadata = &body["metadata"];
        (
            (metadata["namespace"].str().into(), metadata["name"].str().into()),
            Entry::new(&self.source, &self.projection, &body),
        )
    }
}
